"""
Is my new method better?
========================

We write a classifier in a few lines, test it against four others on eight data sets, and make the
table and the diagram for a paper.
"""

# %%
# The method
# ----------
# A voting classifier is a table with a row of class votes for each training point. Ours lets a
# point vote for its own class, but less for each list of another class that holds it.
# The base class supplies ``fit``, ``predict`` and the search.
import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import make_classification

import hubkit as hk


class DampedKNN(hk.NeighborClassifier):
    def votes(self, graph: hk.NeighborGraph, y: NDArray[np.intp]) -> NDArray[np.float64]:
        bad = hk.occurrences(graph, y).bad
        assert bad is not None  # it is None only without labels
        return np.eye(y.max() + 1)[y] / (1 + bad[:, None])


# %%
# The experiment
# --------------
# Four data sets come with scikit-learn, and four generated ones stand in for yours. Every method
# gets the same folds, and chooses its k inside each training fold. A paper would keep the default
# of 10 repeats of 10 folds, and use independent, real data sets.
data = {name: hk.load(name) for name in ("iris", "wine", "breast_cancer", "digits")}
generated = {
    f"generated_{n}": make_classification(400, n, n_informative=n // 2, n_classes=3, random_state=n)
    for n in (10, 20, 40, 80)
}
result = hk.compare(
    {**data, **generated},
    {"damped": DampedKNN, "knn": "knn", "dw-knn": "dw-knn", "hw-knn": "hw-knn", "hiknn": "hiknn"},
    param_grid={"n_neighbors": [3, 7, 15]},
    scale="minmax",
    ties="random",
    n_splits=5,
    n_repeats=2,
)
means = result.summary().pivot_table("mean", index="dataset", columns="method", sort=False)
print((100 * means).round(1))

# %%
# The test
# --------
# With our method as the ``control``, Wilcoxon's test sets it against each of the others over the
# data sets, and Holm's adjustment allows for there being four tests.
ranking = result.ranking(control="damped")
print(ranking.pairs[["other", "wins", "ties", "losses", "adjusted_pvalue"]].round(3))

# %%
# The table
# ---------
# Its caption states the protocol.
print(result.render("latex", table="means", control="damped", deviations=True))

# %%
# The answer
# ----------
# Not on this evidence. By mean rank our method is ahead of only plain kNN, and none of its four
# differences is significant. Eight data sets give the test little power, so that does not show the
# methods to be equal either.
figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
hk.plots.critical_difference(ranking, ax=ax)
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
assert list(ranking.mean_ranks.nlargest(2).index) == ["knn", "damped"]
assert (ranking.pairs["adjusted_pvalue"] > 0.05).all()
# sphinx_gallery_end_ignore
