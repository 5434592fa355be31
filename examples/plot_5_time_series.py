"""
Does time warping help, and does it remove hubs?
================================================

We classify series whose shapes come early or late, under Euclidean distance and under dynamic time
warping (DTW), and look at the hubs of each.
"""

# %%
# The series
# ----------
# In Saito's generated problem a series holds, at a random place and under noise, a plateau
# (*cylinder*), a rise (*bell*) or a fall (*funnel*). Neither distance normalises, so we standardise
# each series.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import hubkit as hk

rng = np.random.default_rng(0)
y = np.repeat(["cylinder", "bell", "funnel"], 50)
draws = []
for _ in range(10):
    X = rng.normal(0, 1.5, size=(len(y), 128))
    for series, shape in zip(X, y, strict=True):
        start, length = rng.integers(16, 33), rng.integers(32, 97)
        rise = np.linspace(0, 1, length)
        outline = {"cylinder": np.ones(length), "bell": rise, "funnel": 1 - rise}[shape]
        series[start : start + length] += rng.normal(6, 1) * outline
    draws.append((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True))

# %%
# The hubs
# --------
# ``metric="dtw"`` lets a step move by a tenth of the length. Bad hubness is the share of neighbours
# that are of another class. The skewness of 150 series varies much by chance, so we take ten draws.
metrics = {"Euclidean": "euclidean", "DTW": "dtw"}
analyses = {name: [hk.analyze(X, y, metric=metrics[name]) for X in draws] for name in metrics}
measures = pd.DataFrame(
    {"metric": name, **analysis.measures} for name in metrics for analysis in analyses[name]
).groupby("metric", sort=False)[["skewness", "bad_hubness"]]
print(measures.agg(["mean", "min", "max"]).round(2))

# %%
# The classifiers
# ---------------
# The baseline to beat is the nearest neighbour under DTW. From here on we use the first draw.
X = draws[0]
methods = {
    "Euclidean 1-NN": ("knn", {"n_neighbors": 1, "metric": "euclidean"}),
    "DTW 1-NN": ("knn", {"n_neighbors": 1, "metric": "dtw"}),
    "DTW HIKNN": ("hiknn", {"n_neighbors": 5, "metric": "dtw"}),
}
summary = (
    hk.compare((X, y), methods, ties="random").summary(baseline="DTW 1-NN").set_index("method")
)
print(summary[["mean", "difference", "adjusted_pvalue", "mark"]].round(3))

# %%
# The answer
# ----------
# Warping helps significantly, and far fewer neighbours are of another class. It also lowers the
# skewness on average, though not in every draw. HIKNN, which allows for hubs, is not significantly
# better than the baseline.
figure = plt.figure(figsize=(8, 5), layout="constrained")
grid = figure.add_gridspec(2, height_ratios=(1, 2))
top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
for shape, ax in zip(np.unique(y), top.subplots(1, 3, sharey=True), strict=True):
    ax.plot(X[y == shape][:2].T, linewidth=0.8)
    ax.set_title(f"two {shape}s")
for name, ax in zip(metrics, bottom.subplots(1, 2), strict=True):
    hk.plots.class_to_class(analyses[name][0], ax=ax)
    ax.set_title(name)
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
assert list(summary["mark"]) == ["-", "", ""]
ratios = measures.mean().loc["DTW"] / measures.mean().loc["Euclidean"]
assert ratios["skewness"] < 0.75 and ratios["bad_hubness"] < 0.5
first = measures.first()["skewness"]
assert first["DTW"] > first["Euclidean"]
# sphinx_gallery_end_ignore
