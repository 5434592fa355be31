"""`hubkit predict`."""

import sys
from argparse import Namespace
from typing import Any

from hubkit._core import as_text, counted
from hubkit.cli import _flags, _values
from hubkit.cli._console import say
from hubkit.cli._parser import add_command
from hubkit.cli._values import argument
from hubkit.datasets import load_for_prediction
from hubkit.learn import METHODS, check_parameters, classifier, predict_rows
from hubkit.neighbors import IndexOptions, resolve_backend, resolve_metric
from hubkit.report import RANDOM_TIES, metric_words, search_words


def register(commands: Any) -> None:
    summary = "classify a test file of any size, and write labels and probabilities as CSV"
    parser = add_command(commands, "predict", run, "TRAIN TEST", summary)
    parser.add_argument("train", metavar="TRAIN", help="labelled rows")
    parser.add_argument("test", metavar="TEST", help="rows to classify; labels are optional")
    group = parser.add_argument_group("method")
    group.add_argument(
        *("--method", "--methods"),
        type=argument(_values.method),
        default="hiknn",
        metavar="NAME[:KEY=VALUE,...]",
        help=f"one of {', '.join(METHODS)} (default: hiknn)",
    )
    _flags.add_k(group, _values.whole_number, "neighbours (default: the method's own)")
    _flags.add_preparation(group, "TRAIN")
    _flags.add_ties(group, "equally near rows and tied classes")
    _flags.add_seed(group, "the ties")
    _flags.add_search(parser)
    _flags.add_reading(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--output", metavar="FILE", help="write here, not to standard output")
    _flags.add_progress(group)


def run(args: Namespace) -> None:
    name, parameters = args.method
    given = _flags.given(args, ("n_neighbors", "reduction", "random_state"))
    with _flags.search(args) as search:
        if classifier(name).chooses_search:  # only a flag that was given is refused
            defaults = IndexOptions().keywords()
            search = {key: value for key, value in search.items() if value != defaults.get(key)}
        model = classifier(name, **search | given | parameters)
        check_parameters(model)
        data, chunks = load_for_prediction(args.train, args.test, **_flags.load_options(args))
        _flags.say_read(args, data)
        outcome = predict_rows(
            data,
            chunks,
            args.output or sys.stdout,
            model,
            progress=args.progress,
            **_flags.preparation(args),
        )
    accuracy, is_exact = outcome["accuracy"], resolve_backend(args.backend).is_exact
    facts = [
        f"classified {counted(outcome['n_rows'], 'row')} by {name}",
        *_search_facts(model, args),
        search_words(as_text(args.backend), [outcome["recall"]], is_exact),
    ]
    if model.ties == "random":
        facts.append(f"{RANDOM_TIES} with seed {model.random_state}")
    say("; ".join(facts) + ("" if accuracy is None else f"; accuracy {accuracy:.2%}"))


def _search_facts(model: Any, args: Namespace) -> list[str]:
    if model.chooses_search:
        return ["scaling, metric, reduction, rule and k chosen by leave-one-out"]
    reduction = as_text(getattr(model, "reduction", None))
    return [f"k = {model.n_neighbors}", metric_words(resolve_metric(args.metric).name, reduction)]
