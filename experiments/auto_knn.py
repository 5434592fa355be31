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


def accuracies(result: hk.Comparison) -> pd.DataFrame:
    """Each set's means, the corrected t-tests against the two rivals, and what was chosen."""
    names = list(result.datasets["dataset"])
    means = result.scores.pivot_table("accuracy", "dataset", "method")
    table = 100 * means.loc[names, list(result.methods)]
    table.loc["mean"] = table.mean()
    for rival in ("svm", "forest"):
        tests = [result.test(OURS, rival, dataset=name) for name in names]
        table[f"p, {rival}"] = pd.Series([f"{test.pvalue:.2g}" for test in tests], names)
    assert result.choices is not None
    scalings = result.choices[result.choices["method"] == OURS].groupby("dataset")["scaling"]
    return table.assign(scaling=scalings.agg(lambda each: each.mode().iloc[0]))


def contrasts(result: hk.Comparison) -> pd.DataFrame:
    ranking = result.ranking(control=OURS)
    rows = {
        pair.other: {
            "mean difference": 100 * (ranking.means[OURS] - ranking.means[pair.other]).mean(),
            "better / equal / worse": f"{pair.wins} / {pair.ties} / {pair.losses}",
            "p": f"{pair.adjusted_pvalue:.2g}",
        }
        for pair in ranking.pairs.itertuples()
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
        result = hk.Comparison.merge([measure(results, data) for data in sets])
        results.table(group, f"Accuracy (%) on the {group} sets", accuracies(result))
        title = f"{OURS} on the {group} sets, by Wilcoxon's test with Holm's correction"
        results.table(f"{group}-tests", title, contrasts(result))


if __name__ == "__main__":
    main()
