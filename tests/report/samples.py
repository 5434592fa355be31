"""Results whose every figure is known beforehand, and readers for what is written of them."""

import itertools
from html.parser import HTMLParser

import pandas as pd

import hubkit as hk

AWKWARD = [
    "<script>alert(1)</script>",
    "=1+cmd|x",
    r"$\nosuch{$ & 5% #_^~",
    "[a](b) *c* `d` {{e}}",
    "\x1b[31mred\nline",
    "_first",
    "@sum --x",
]
METHODS = ["knn", "hiknn", "whiknn"]
MEANS = {"first": [0.70, 0.80, 0.90], "second": [0.60, 0.60, 0.50]}


def made_up_comparison(ks=(5,), means=MEANS, backend="exact", recall=1.0):
    """Ten folds that wobble by a point around `means`, which fall a point with each further k."""
    rows = [
        (dataset, method, k, 0, fold, mean - 0.01 * step + 0.01 * (-1) ** (fold + place))
        for dataset, own in means.items()
        for place, (method, mean) in enumerate(zip(METHODS, own, strict=True))
        for (step, k), fold in itertools.product(enumerate(ks), range(10))
    ]
    scores = pd.DataFrame(rows, columns=["dataset", "method", "k", "repeat", "fold", "accuracy"])
    shape = {"n_rows": 100, "n_features": 4, "n_classes": 2, "majority_rate": 0.55, "hash": "ab12"}
    folds = {"cv": "KFold(n_splits=10)", "n_folds": 10, "n_repeats": 1, "test_train_ratio": 1 / 9}
    record = {"estimator": "X()", "parameters": {}, "metric": "chebyshev", "backend": backend}
    record["exact"] = backend == "exact"
    return hk.Comparison(
        scores=scores.astype({"k": "Int64"}),
        datasets=pd.DataFrame({"dataset": list(means), "recall": recall, **shape, **folds}),
        methods={m: record | {"plain": "hiknn" if m == "whiknn" else None} for m in METHODS},
        settings={"scoring": ["accuracy"], "random_state": 0},
        versions={"hubkit": "0.1"},
        notes=[],
    )


class Page(HTMLParser):
    """The tags, the text and the table rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self._in_cell = [], "", [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data
