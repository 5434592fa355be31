"""Set auto-knn against a grid-searched SVM, a random forest and tuned kNN."""

import warnings
from pathlib import Path

import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import hubkit as hk
from experiments.auto_knn_rivals import FOLDS, SEEN, UNSEEN, load, svm
from experiments.study import Results, parser_for

OURS = "auto-knn"


def measure(results: Results, data: hk.Dataset) -> hk.Comparison:
    """Each method is saved by itself, so that `--reuse` spares the slow ones."""
    methods = {
        "dw-knn": ("dw-knn", {"n_neighbors": "auto"}),
        "hiknn": ("hiknn", {"n_neighbors": "auto"}),
        "forest": RandomForestClassifier(random_state=0),
        "svm": svm(data),
        OURS: OURS,
    }
    parts = []
    for name, method in methods.items():
        (results.folder / name).mkdir(exist_ok=True)
        path = f"{name}/{data.name}"
        parts.append(results.compare(path, data, {name: method}, cv=FOLDS, impute="mean"))
    return hk.Comparison.merge(parts)


def _means(by_set: dict[str, hk.Comparison]) -> pd.DataFrame:
    means = {
        n: r.scores.groupby("method", sort=False)["accuracy"].mean() for n, r in by_set.items()
    }
    return pd.DataFrame(means).T.rename_axis("set")


def accuracies(by_set: dict[str, hk.Comparison]) -> pd.DataFrame:
    """Each set's means, the corrected t-tests against the two rivals, and what was chosen."""
    table = 100 * _means(by_set)
    table.loc["mean"] = table.mean()
    for name, result in by_set.items():
        for rival in ("svm", "forest"):
            table.loc[name, f"p, {rival}"] = f"{result.test(OURS, rival).pvalue:.2g}"
        assert result.choices is not None
        table.loc[name, "scaling"] = result.choices["scaling"].mode().iloc[0]
    return table


def contrasts(by_set: dict[str, hk.Comparison]) -> pd.DataFrame:
    means = _means(by_set)
    rows = {
        pair.other: {
            "mean difference": 100 * (means[OURS] - means[pair.other]).mean(),
            "better / equal / worse": f"{pair.wins} / {pair.ties} / {pair.losses}",
            "p": f"{pair.adjusted_pvalue:.2g}",
        }
        for pair in hk.rank(means, control=OURS).pairs.itertuples()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("against")


def main() -> None:
    options = parser_for(__doc__).parse_args()
    results = Results("auto_knn", options)
    groups = {"bundled": ["iris", "wine"]} if options.quick else {"seen": SEEN, "unseen": UNSEEN}
    # Small classes and tied lists are expected here, and would bury the tables.
    warnings.simplefilter("ignore", hk.HubkitWarning)
    for group, sources in groups.items():
        sets = (load(options.data or Path(), source) for source in sources)
        by_set = {data.name: measure(results, data) for data in sets}
        results.table(group, f"Accuracy (%) on the {group} sets", accuracies(by_set))
        title = f"{OURS} on the {group} sets, by Wilcoxon's test with Holm's correction"
        results.table(f"{group}-tests", title, contrasts(by_set))


if __name__ == "__main__":
    main()
