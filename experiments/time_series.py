"""Whether hubness-aware classifiers and INSIGHT beat 1-NN under dynamic time warping."""

from dataclasses import replace

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline

import hubkit as hk
from experiments.study import Results, count, parser_for, wide

BASELINE = "1-NN"
TUNED = ["knn", "hw-knn", "h-fnn", "hiknn", "nhbnn"]


def generated() -> hk.Dataset:
    """Noisy waves of two frequencies and any phase."""
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    phases = np.outer(2 + y / 2, np.linspace(0, 6, 30)) + rng.uniform(0, 6, (80, 1))
    X = np.sin(phases) + rng.normal(0, 0.5, phases.shape)
    return hk.Dataset(X, y, "waves", splits=[(np.arange(40), np.arange(40, 80))])


def methods() -> dict[str, object]:
    nearest = hk.KNNClassifier(1, metric="precomputed")
    insight = make_pipeline(hk.InsightSelector(metric="precomputed"), nearest)
    return {BASELINE: nearest, **{name: name for name in TUNED}, "INSIGHT": insight}


def facts(data: hk.Dataset) -> dict[str, object]:
    measures = hk.analyze(data, n_neighbors=10, metric="precomputed").measures
    kept = hk.InsightSelector(metric="precomputed").fit(data.X, data.y).sample_indices_
    return {
        "dataset": data.name,
        "skewness": measures["skewness"],
        "bad hubness": measures["bad_hubness"],
        "share that INSIGHT keeps": len(kept) / len(data.X),
    }


def main(arguments: list[str] | None = None) -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--repeats", type=count, help="of the ten folds; default: 10")
    options = parser.parse_args(arguments)
    loaded = [generated()] if options.quick else hk.load(options.data / "series")
    # A pipeline is fitted afresh in each fold, so measure every pair once for all of them.
    sets = [replace(data, X=hk.DTW().pairwise(data.X, data.X)) for data in loaded]
    results = Results("time_series", options)
    hubness = pd.DataFrame(map(facts, sets)).set_index("dataset")
    results.table("hubness", "All series of each set, at k = 10", hubness, "{:.2f}")

    settings = {"metric": "precomputed", "n_neighbors": "auto"}
    n_repeats = options.repeats or (1 if options.quick else 10)
    pooled = [replace(data, splits=None) for data in sets]
    folds = results.compare("folds", pooled, methods(), n_repeats=n_repeats, **settings)
    summary = folds.summary(baseline=BASELINE)
    cells = (100 * summary["mean"]).map("{:.1f}".format) + summary["mark"].fillna("")
    title = f"Accuracy, {n_repeats}x10 folds; marks are tests against {BASELINE}"
    results.table("folds", title, wide(summary, "dataset", "method", cells))

    scores = results.compare("split", sets, methods(), **settings).scores
    table = wide(scores, "dataset", "method", 100 * scores["accuracy"])
    results.table("split", "Accuracy on the archive's own test files", table)


if __name__ == "__main__":
    main()
