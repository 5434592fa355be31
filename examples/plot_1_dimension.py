"""
Do more features mean more hubs?
================================

A hub is a point that is in far more neighbour lists than the rest. We measure hubness as the
skewness of those counts, on random data with more and more features.
"""

# %%
# Two kinds of data
# -----------------
# In a *cloud* every feature is independent. A *sheet* has as many features, but all are mixtures
# of the same four numbers, so it spans four dimensions however wide the table is.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import hubkit as hk

rng = np.random.default_rng(0)
records = []
for n_features in (4, 8, 16, 32, 64, 128, 256):
    for _ in range(3):
        cloud = rng.normal(size=(1000, n_features))
        sheet = rng.normal(size=(1000, 4)) @ rng.normal(size=(4, n_features))
        for kind, X in {"cloud": cloud, "sheet": sheet}.items():
            graph = hk.neighbor_graph(X, n_neighbors=10, metric="euclidean")
            skewness = hk.skewness(hk.occurrences(graph).total)
            records.append((kind, n_features, skewness, hk.intrinsic_dimension(graph, "twonn")))

table = pd.DataFrame(records, columns=["kind", "features", "skewness", "dimension"])
means = table.pivot_table(["skewness", "dimension"], index="features", columns="kind")
print(means.round(1))

# %%
# The sheet's estimated dimension stays near 4, and its skewness below that of random lists. The
# cloud's dimension and skewness both rise. Its estimate falls far short of 256, since a thousand
# points are too few to show a large dimension.
#
# Which points become hubs?
# -------------------------
# ``hk.analyze`` checks for ties, duplicates, short rows and central points.
widest = hk.analyze(cloud, n_neighbors=10, metric="euclidean")
print(widest.causes)

# %%
# The answer
# ----------
# Hubness follows the dimensions that the data spans, and not its number of features (left, with a
# dot for each of three draws). The hubs are the points nearest the centre (right): where distances
# are nearly equal, a small lead puts a point in many lists.
figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
for kind, color in {"cloud": "#d55e00", "sheet": "#0072b2"}.items():
    left.plot(means["skewness"][kind], color=color, label=kind)
    left.plot("features", "skewness", ".", data=table[table["kind"] == kind], color=color, label="")
left.axhline(widest.chance["skewness"], color="grey", linestyle=":", label="random lists")
left.set(xscale="log", xlabel="features", ylabel="skewness of $N_{10}$", title="Hubness")
left.set_xticks(means.index, means.index)
left.minorticks_off()
left.legend(frameon=False)
hk.plots.occurrence_against_centroid(widest, ax=right)
right.set_title("A cloud with 256 features")
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
assert means["dimension"]["sheet"].between(3.5, 4.5).all()
assert (means["skewness"]["sheet"] < widest.chance["skewness"]).all()
assert means.xs("cloud", axis=1, level="kind").diff().min().min() > 0
assert means["dimension"]["cloud"][256] < 128
assert widest.causes == ["centrality"]
# sphinx_gallery_end_ignore
