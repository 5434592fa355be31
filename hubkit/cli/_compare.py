"""`hubkit compare`."""

from argparse import Namespace
from functools import partial
from typing import Any

from hubkit._core import listed, warn, write_csv
from hubkit.cli import _flags, _values
from hubkit.cli._parser import add_command
from hubkit.cli._report import add_presentation, check_run_name, save_run
from hubkit.cli._values import argument
from hubkit.cli._writing import write_result
from hubkit.evaluation import (
    DEFAULT_METHODS,
    SCORE_NAMES,
    check_scoring,
    compare,
    default_methods,
    default_scores,
)
from hubkit.learn import METHODS, REGRESSORS
from hubkit.neighbors import IndexOptions
from hubkit.report import ComparisonOptions, ComparisonView

_PASSED_ON = (
    "n_neighbors",
    "param_grid",
    "reduction",
    "label_noise",
    "noise_on",
    "random_state",
    "progress",
)


def register(commands: Any) -> None:
    summary = "cross-validate classifiers on the same folds, and test their differences"
    parser = add_command(commands, "compare", run, "SOURCE...", summary)
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=_flags.SOURCE_HELP)
    _add_methods(parser.add_argument_group("methods"))
    _add_folds(parser.add_argument_group("folds"))
    _flags.add_search(parser)
    _flags.add_reading(parser).add_argument(
        "--test", metavar="FILE", help="test rows, for a single split"
    )
    group = add_presentation(parser)
    group.add_argument("--output", metavar="FILE", help="save the run as JSON, for hubkit report")
    group.add_argument(
        "--keep-predictions", action="store_true", help="keep out-of-fold predictions in that file"
    )
    _flags.add_progress(group)


def _add_methods(group: Any) -> None:
    others = [name for name in METHODS if name not in DEFAULT_METHODS]
    group.add_argument(
        "--methods",
        type=argument(_values.methods),
        metavar="NAME[:KEY=VALUE,...],...",
        help=f"as in knn,h-fnn:theta=2 (default: {', '.join(DEFAULT_METHODS)}; there are also "
        f"{', '.join(others)}, and for regression {', '.join(REGRESSORS)}). MODULE:CLASS names "
        "any class, as in sklearn.svm:SVC:C=10",
    )
    _flags.add_k(
        group,
        _values.k_or_auto,
        "30, a list 5,10, a sweep 2:30 or 5:50:5 with both ends included, or auto to choose "
        "inside each training fold, or auto:1,5,9 to choose among those (default: each method's "
        "own)",
    )
    group.add_argument(
        "--param-grid",
        type=argument(_values.grid),
        metavar="KEY=[VALUE,...],...",
        help="tune these inside each training fold, as in theta=[0,2]",
    )
    _flags.add_preparation(group, "each training fold")
    _flags.add_ties(group, "equally near rows and tied classes")


def _add_folds(group: Any) -> None:
    add = partial(_flags.add_count, group)
    add("--folds", "--n-splits", dest="n_splits", help="how many stratified folds (default: 10)")
    add("--repeats", "--n-repeats", dest="n_repeats", help="how often they are drawn (default: 10)")
    group.add_argument(
        "--cv",
        metavar="SPLITTER",
        help="instead of those: a number of unshuffled stratified folds, loo, or a scikit-learn "
        "splitter, as in ShuffleSplit:n_splits=20,test_size=0.2",
    )
    _flags.add_seed(group, "the folds, the ties and the label noise")
    group.add_argument(
        "--scoring",
        type=argument(lambda text: [score.name for score in check_scoring(_values.names(text))]),
        metavar="NAME,...",
        help=f"any of {', '.join(SCORE_NAMES)} or of scikit-learn's names (default: accuracy, or "
        "rmse,mae,r2 for regressors)",
    )
    group.add_argument(
        "--label-noise",
        type=argument(_values.shares),
        default=[0.0],
        metavar="SHARE,...",
        help="give this share of each training fold a wrong label, as in 0.2 or 0,0.1,0.2",
    )
    group.add_argument(
        "--noise-on",
        choices=["random", "hubs"],
        default="random",
        help="which rows get one (default: random)",
    )


def run(args: Namespace) -> None:
    options = _flags.given(args, ComparisonView.OPTIONS)
    ks = args.n_neighbors if isinstance(args.n_neighbors, list) else []
    check_run_name(args.output)
    if isinstance(args.n_neighbors, dict):
        if "n_neighbors" in (args.param_grid or ()):
            raise ValueError("-k and --param-grid both give values of k; give them once.")
        args.n_neighbors, args.param_grid = "auto", args.n_neighbors | (args.param_grid or {})
    has_confusion = args.confusion or args.table == "confusion"
    cv, shape = _splitter(args), _flags.given(args, ("n_splits", "n_repeats"))
    with _flags.search(args, takes_client=True) as search:
        methods = args.methods or default_methods(IndexOptions(args.metric), args.reduction)[0]
        asked = ComparisonOptions(**options)
        asked.check(methods, args.scoring or default_scores(args.methods), ks)
        datasets = _flags.load_all(args, test=args.test)
        asked.check_ranks(len(datasets), len(methods))
        _warn_of_halves({data.name for data in datasets})
        if shape and cv is not None:
            warn("--folds and --repeats are not used with --cv.")
        elif shape and (split := [data.name for data in datasets if data.splits]):
            warn(f"--folds and --repeats are not used where splits are given: {listed(split)}.")
        if args.noise_on == "hubs" and not any(args.label_noise):
            warn("--noise-on changes no label without --label-noise, as in --label-noise 0.2.")
        result = compare(
            datasets,
            args.methods,
            cv=cv,
            **shape,
            scoring=args.scoring,
            keep_predictions=bool(args.keep_predictions or args.predictions or has_confusion),
            **_flags.preparation(args),
            **search | {keyword: getattr(args, keyword) for keyword in _PASSED_ON},
        )
    command = _flags.command_line(args)
    write_result(
        result,
        args,
        command,
        options,
        output=partial(save_run, result, command, options),
        predictions=partial(write_csv, result.predictions),
    )


def _splitter(args: Namespace) -> Any:
    if args.cv is None:
        return None
    if args.test is not None:  # the test rows would be pooled with the others and trained on
        raise ValueError("--test gives the split, and so does --cv; give one.")
    cv = _values.splitter(args.cv, args.random_state)
    if "Group" in type(cv).__name__ and args.groups is None:
        raise ValueError(f"--cv {type(cv).__name__} needs --groups.")
    return cv


def _warn_of_halves(names: set[str]) -> None:
    """A shell's `*` lists both files of an archive's data set, and ranks would count it twice."""
    stems = {name.removesuffix("_TRAIN") for name in names if name.endswith("_TRAIN")}
    if split := sorted(stem for stem in stems if f"{stem}_TEST" in names):
        warn(
            f"The _TRAIN and _TEST files of {listed(split)} count as separate data sets. For one "
            "set with its split, give --test; or, for .ts and UCR's .tsv, give their folder."
        )
