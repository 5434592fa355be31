"""
Which method finds the rare class in a messy table?
===================================================

The table mixes numbers with categories and has gaps, and few of its rows are of the class that we
care about. We compare four methods by four scores, which disagree.
"""

# %%
# The table
# ---------
# Generated machines fail more often when they are old, run hot, come from maker C or work at sea.
# Of 1000, 80 fail, and about one value in twenty is missing.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import hubkit as hk

rng = np.random.default_rng(0)
n = 1000
machines = pd.DataFrame(
    {
        "hours": rng.gamma(4, 2000, n).round(),
        "heat": rng.normal(60, 8, n).round(1),
        "load": rng.random(n).round(2),
        "maker": rng.choice(["A", "B", "C", "D"], n),
        "site": rng.choice(["plant", "mine", "sea"], n),
    }
)
wear = machines["hours"] / 4000 + machines["heat"] / 8 + rng.normal(size=n)
wear += 1.5 * (machines["maker"] == "C") + 1.5 * (machines["site"] == "sea")
state = np.where(wear > wear.quantile(0.92), "fails", "works")
machines = machines.mask(rng.random(machines.shape) < 0.05)
print(machines.assign(state=state).head())

# %%
# How hard is each class?
# -----------------------
# Gower's distance takes categories and gaps as they are. A point is *safe* if at least four of its
# five nearest are of its class.
analysis = hk.analyze(machines, state, metric="gower")
classes = analysis.classes
assert classes is not None  # it is None only without labels
print(classes[["size", "safe", "borderline", "rare", "outlier"]].round(2))

# %%
# Nearly every working machine is safe, and few of the failing ones are.
#
# The comparison
# --------------
# FROVOCO is built for classes of unequal size. G-mean is the geometric mean of the two classes'
# recalls. Average precision judges the ranking of the machines, wherever the line is drawn.
scores = {
    "accuracy": "accuracy",
    "recall_minority": "recall of failures",
    "g_mean": "G-mean",
    "average_precision_minority": "average precision",
}
result = hk.compare(
    (machines, state),
    ["knn", "hiknn", "frnn-owa", "frovoco"],
    n_neighbors=15,
    metric="gower",
    scoring=list(scores),
    ties="random",
    n_splits=5,
    n_repeats=3,
)
summary = result.summary(baseline="knn")
print(summary[["score", "method", "mean", "mark"]].round(3).to_string(index=False))

# %%
# A ``+`` or ``-`` marks a significant difference from kNN.
#
# The answer
# ----------
# FROVOCO finds the most failures, and pays with false alarms: its accuracy is the lowest. The other
# three are within a point of always answering "works", and miss most failures. None ranks the
# machines significantly better than kNN, so FROVOCO's gain may lie only in where it draws the line.
# Choose the score by what a miss costs, before you see the results. The bars are 95% intervals.
figure, axes = plt.subplots(2, 2, figsize=(7, 4.5), sharey=True, layout="constrained")
for ax, (score, title) in zip(axes.flat, scores.items(), strict=True):
    rows = summary[summary["score"] == score]
    ax.hlines(rows["method"], rows["low"].clip(0, 1), rows["high"].clip(0, 1), color="#0072b2")
    ax.plot(rows["mean"], rows["method"], "o", color="#0072b2")
    ax.set(title=title, xlim=(0, 1), ylim=(3.5, -0.5))
majority = summary["majority_rate"].iloc[0]
axes[0, 0].axvline(majority, color="grey", linestyle=":", label='always "works"')
axes[0, 0].legend(frameon=False, loc="upper left")
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
means = summary.pivot_table("mean", index="method", columns="score")
others = means.drop("frovoco")
assert classes["size"]["fails"] == 80
assert classes["safe"]["works"] > 0.9 and classes["safe"]["fails"] < 0.2
assert means["recall_minority"].idxmax() == means["accuracy"].idxmin() == "frovoco"
assert (abs(others["accuracy"] - majority) < 0.01).all() and others["recall_minority"].max() < 0.5
assert "+" not in set(summary.query("score == 'average_precision_minority'")["mark"])
# sphinx_gallery_end_ignore
