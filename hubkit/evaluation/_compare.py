"""Comparing classifiers by cross-validation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch, check_random_state

from hubkit._core import DaskClient, PathLike, as_text, check_count, record_call, thread_count, warn
from hubkit.datasets import Dataset, explaining_guess
from hubkit.evaluation._comparison import Comparison
from hubkit.evaluation._configured import Configured, Settings
from hubkit.evaluation._methods import (
    are_regressors,
    check_grid,
    check_n_neighbors,
    choose_by,
    default_methods,
    describe_methods,
    name_methods,
    plan_runs,
    unequal_terms,
)
from hubkit.evaluation._notes import missed_warning
from hubkit.evaluation._order_check import check_order
from hubkit.evaluation._problems import make_problem, named_datasets
from hubkit.evaluation._tables import result_tables
from hubkit.evaluation._tuners import tuning_remarks
from hubkit.evaluation.folds._noise import LabelNoise, noise_levels
from hubkit.evaluation.folds._splits import check_splitter
from hubkit.evaluation.running._execute import execute
from hubkit.evaluation.running._job import Job
from hubkit.evaluation.running._preflight import check_job, remarks
from hubkit.evaluation.running._resume import versions
from hubkit.evaluation.running._runs import DistinctSearches
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    IndexOptions,
    MetricLike,
    RowsLike,
    Ties,
    resolve_cache,
)
from hubkit.preprocessing import StepLike, check_preprocessing, preprocessing_steps
from hubkit.reduction import ReductionLike
from hubkit.scores import DEFAULT_SCORING, Score, ScoringLike, check_scoring, listed_scoring

DatasetLike: TypeAlias = Dataset | Bunch | tuple[RowsLike, ArrayLike] | PathLike
MethodLike: TypeAlias = str | type | tuple[str | type, Mapping[str, object]] | BaseEstimator


class Splitter(Protocol):
    """A cross-validation splitter, as in scikit-learn."""

    @property
    def split(self) -> Callable[..., Iterable[tuple[ArrayLike, ArrayLike]]]: ...


def compare(
    data: DatasetLike | Iterable[DatasetLike] | Mapping[str, DatasetLike],
    methods: MethodLike | Iterable[MethodLike] | Mapping[str, MethodLike] | None = None,
    *,
    n_neighbors: int | Iterable[int] | Literal["auto"] | None = None,
    param_grid: Mapping[str, Iterable[object]] | Iterable[int] | None = None,
    cv: int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]] | None = None,
    n_splits: int = 10,
    n_repeats: int = 10,
    groups: ArrayLike | Mapping[str, ArrayLike] | None = None,
    scale: StepLike = None,
    impute: StepLike = None,
    scoring: ScoringLike = DEFAULT_SCORING,
    reduction: ReductionLike = None,
    label_noise: float | Iterable[float] = 0.0,
    noise_on: str = "random",
    keep_predictions: bool = False,
    ties: Ties = "first",
    random_state: int | None = 0,
    progress: bool | None = None,
    client: DaskClient | None = None,
    metric: MetricLike = "manhattan",
    backend: BackendLike = "exact",
    cache: CacheLike = True,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate several classifiers, or regressors, on the same folds of some data sets.

    With the exact backend the scores are those of `cross_val_score`, fold for fold, but one
    search serves every fold, every k and every method.

    Parameters
    ----------
    data : Dataset, (X, y) or a source for `load`, or a list or dict of these
        The data sets. A dict's keys name them in the results.
    methods : list or dict of names, classes and estimators, optional
        A name of `hubkit.classifier`, or a class, takes the settings below; a pair such as
        ``("h-fnn", {"theta": 2})`` or ``(MyClassifier, {"reduction": "nicdm"})`` overrides them.
        An instance runs exactly as given. A dict's keys name the methods in the results. By
        default knn, dw-knn, hw-knn, whw-knn, h-fnn, wh-fnn, hiknn, whiknn and frnn-owa.
    n_neighbors : int, list of int or "auto", optional
        k for the names and classes; by default each method's own. "auto" chooses from 1, 2,
        3, 5, 7, 10, 15, 20 and 30 by the first score, on five folds inside each training fold.
    param_grid : dict of lists, or list of int, optional
        Values to tune on those inner folds, as in ``{"n_neighbors": [5, 15], "theta": [0, 2]}``.
        Each name or class tunes the parameters that it has. A plain list is of k.
    cv : splitter, int or list of (train, test) rows, optional
        A scikit-learn splitter, a number of folds, or the folds themselves. By default the data
        set's own splits, else repeated stratified folds, which keep groups whole.
    n_splits, n_repeats : int, default=10
        The shape of those repeated stratified folds.
    groups : array-like, or a dict of these by data set, optional
        Rows with equal values stay on one side of each default split. A `cv` gets them as in
        scikit-learn, with a warning if it splits a group. By default the data set's own.
    scale : {"minmax", "standard"} or transformer, optional
        Fitted on each training fold, for all methods. Sparse data is divided and not shifted.
        Under a name, a mismatch in one of the data set's nominal features counts 1.
    impute : {"mean", "median", "most_frequent"} or transformer, optional
        Fills missing values from each training fold, before scaling. A name is skipped for a
        metric that takes them as they are.
    scoring : str, scorer or Score, or a list or dict of these, default="accuracy"
        From accuracy, balanced_accuracy, f1_macro, g_mean, mcc, kappa, auc, log_loss, f1_minority,
        recall_minority and average_precision_minority; any scikit-learn scorer or its name; or a
        `hubkit.evaluation.Score`. For regressors the default is rmse, mae and r2.
    reduction : str or reducer, optional
        A hubness reduction for the names and classes, fitted on each training fold.
    label_noise : float or list of float, default=0
        The share of each training fold that gets a wrong label. Test labels stay true. With
        several shares, each data set is listed once for each, as in "wine (20% noise)".
    noise_on : {"random", "hubs"}, default="random"
        Which rows get one: random rows, or those most often among the 10 nearest of another.
    keep_predictions : bool, default=False
        Keep the out-of-fold predictions, which confusion matrices need.
    ties : {"first", "random"}, default="first"
        Whether equally near rows and tied votes go to the first row and class, as in published
        results, or are drawn, so that the order of the file favours no method. Like `metric`, it
        is not applied to instances.
    random_state : int or None, default=0
        Seeds the default folds, the ties, the inner folds of "auto" and the label noise.
    progress : bool, optional
        Show a bar on standard error. By default only if that is a terminal.
    client : dask.distributed.Client, optional
        Spreads data sets and folds over its workers. It is left open.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine". Like the next three, it is for
        the names and classes.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in. With a folder, a
        comparison that was stopped continues from its finished folds.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    Comparison

    References
    ----------
    Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

    Examples
    --------
    >>> import hubkit as hk
    >>> result = hk.compare(hk.load("wine"), ["knn", "hiknn"], n_neighbors=10, scale="minmax")
    >>> result.test("hiknn", "knn").pvalue < 0.05
    False
    """
    arguments = dict(locals())
    seed = _check_seed(random_state)
    n_splits = check_count("n_splits", n_splits, minimum=2)
    n_repeats = check_count("n_repeats", n_repeats)
    check_preprocessing(impute, scale)
    thread_count(n_jobs)
    store, searches = resolve_cache(cache), DistinctSearches()
    options = IndexOptions(metric, backend, cache, n_jobs, ties, seed)
    search = searches.resolve(options, reduction)
    noises = noise_levels(label_noise, noise_on, searches.resolve(options))
    datasets = named_datasets(data)  # before the methods, which in `compare(X, y)` are labels
    methods, notes = default_methods(options, reduction) if methods is None else (methods, [])
    named, ks = name_methods(methods), check_n_neighbors(n_neighbors)
    grid = check_grid(param_grid, ks)
    ks = "auto" if "n_neighbors" in grid else ks
    given = Settings(options, reduction, ks, grid, seed)
    runs = plan_runs(named, given, searches)
    is_regression, shares = are_regressors(runs), [noise.share for noise in noises]
    if is_regression and any(shares):
        raise ValueError("label_noise gives rows another class, which regression lacks; omit it.")
    label_noise = shares if len(shares) > 1 else shares[0]
    cv = None if cv is None else check_splitter(cv, is_regression)
    scoring = listed_scoring(scoring, is_regression)
    scores = check_scoring(scoring)
    choose_by(scores[0], named, runs)
    if any(score.reads == "estimator" for score in scores):
        runs = [run.fitted_afresh() for run in runs]
    notes += unequal_terms(named, runs, given) + tuning_remarks(runs, scores[0])
    # An iterator is used up by now, and a drawn seed must be kept.
    arguments |= {"n_neighbors": ks, "param_grid": grid or None, "cv": cv, "random_state": seed}
    arguments |= {"scoring": scoring, "label_noise": label_noise}
    call = _record(arguments, named)

    def make_job(dataset: Dataset) -> Job:
        own_groups = groups.get(dataset.name) if isinstance(groups, Mapping) else groups
        problem = make_problem(dataset, cv, own_groups, n_splits, n_repeats, seed, is_regression)
        steps = preprocessing_steps(problem.X, impute, scale, problem.nominal)
        own_scores = tuple(score.on_labels(problem.classes, problem.codes) for score in scores)
        job = Job(problem, runs, steps, own_scores, noises[0], seed, bool(keep_predictions))
        check_job(job)
        return job

    jobs = _for_all(datasets, groups, make_job)
    if len(noises) > 1:
        jobs = [_at_level(job, noise) for job in jobs for noise in noises]
    run = partial(execute, store=store, client=client, progress=progress)
    outcomes = run(jobs)
    settings = {
        "metric": as_text(search.metric),
        "backend": as_text(search.backend),
        "reduction": as_text(reduction),
        "scale": as_text(scale),
        "impute": as_text(impute),
        "n_neighbors": ks,
        "scoring": [score.name for score in scores],
        "label_noise": label_noise,
        "noise_on": noise_on,
        "n_splits": n_splits,
        "n_repeats": n_repeats,
        "ties": ties,
        "random_state": seed,
    }
    result = Comparison(
        methods=describe_methods(named, runs),
        settings=settings,
        versions=versions(with_backends=searches.any_approximate()),
        notes=notes,
        score_facts={score.name: score.facts() for score in scores},
        call=call,
        **result_tables(jobs, outcomes),
    )
    for job, outcome in zip(jobs, outcomes, strict=True):
        missed = missed_warning(result.missed_classes, job.problem.name)
        found = [*remarks(job), missed, check_order(result, job, outcome, run)]
        if any(found):
            notes.append(f"{job.problem.name}: {' '.join(filter(None, found))}")
    for note in notes:
        warn(note)
    return result


def _record(arguments: dict[str, Any], methods: dict[str, Any]) -> str:
    """The call, with its methods and scores in one form whichever they were given in."""

    def as_given(method: Any) -> Any:
        if not isinstance(method, Configured):
            return method
        return (method.source, method.parameters) if method.parameters else method.source

    written: dict[str, Any] = {}
    if isinstance(given := arguments["scoring"], list):
        written["scoring"] = [
            s.name if isinstance(s, Score) and s.is_built_in else s for s in given
        ]
    if arguments["methods"] is not None:
        written["methods"] = {name: as_given(method) for name, method in methods.items()}
    data = ["data", "groups", "cv"] if isinstance(arguments["cv"], list) else ["data", "groups"]
    return record_call("result", compare, arguments | written, data)


def _at_level(job: Job, noise: LabelNoise) -> Job:
    """The copies share the searches that serve all folds, since those read no labels."""
    source = job.problem.name
    name = f"{source} ({100 * noise.share:.10g}% noise)"
    shortcuts = job.shortcuts if noise.target == "random" else {}  # hubs need longer lists
    problem = replace(job.problem, name=name, source=source)
    return replace(job, problem=problem, noise=noise, shortcuts=shortcuts)


def _check_seed(random_state: Any) -> int:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        # A drawn seed is recorded like any other, so the run can be repeated.
        return int(check_random_state(random_state).randint(2**31 - 1))
    return check_count("random_state", random_state, minimum=0)


def _for_all(datasets: list[Dataset], groups: Any, make_job: Callable[[Dataset], Job]) -> list[Job]:
    """Make every job, or report every data set that is at fault."""
    names = [dataset.name for dataset in datasets]
    if isinstance(groups, Mapping) and (unknown := [key for key in groups if key not in names]):
        raise ValueError(f"groups names {unknown[0]!r}, but the data sets are {', '.join(names)}.")
    jobs, faults = [], []
    for dataset in datasets:
        try:
            with explaining_guess(dataset.guessed_label):
                jobs.append(make_job(dataset))
        except ValueError as error:
            faults.append(f"{dataset.name}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return jobs
