"""
Does less hubness give better clusters of cells?
================================================

We give scanpy a neighbour graph with and without a hubness reduction, run Leiden and UMAP on each,
and compare the clusters with the cells' known types. This needs ``pip install scanpy igraph``.
"""

# %%
# The graphs
# ----------
# ``pbmc68k_reduced`` comes with scanpy: 700 blood cells from 10x Genomics (Zheng et al., 2017),
# with 50 principal components and a type for each cell.
#
# **Pass** ``metric="euclidean"`` **to the transformer.** ``hk.NeighborsTransformer`` keeps
# its own default, Manhattan distance, while scanpy records its default, Euclidean, whatever the
# transformer measured. Without it the graph would not be the one that ``uns["neighbors"]`` names.
import matplotlib.pyplot as plt
import pandas as pd
import scanpy as sc
from sklearn.metrics import adjusted_rand_score

import hubkit as hk

cells = sc.datasets.pbmc68k_reduced()
types = cells.obs["bulk_labels"].to_numpy()
versions = {"plain": cells.copy(), "nicdm": cells.copy()}
skewness = {}
for name, version in versions.items():
    reduction = None if name == "plain" else name
    transformer = hk.NeighborsTransformer(15, metric="euclidean", reduction=reduction)
    sc.pp.neighbors(version, use_rep="X_pca", transformer=transformer)
    graph = hk.NeighborGraph.from_sparse(version.obsp["distances"])
    skewness[name] = hk.skewness(hk.occurrences(graph).total)
    print(f"{name}: skewness {skewness[name]:.2f}")

# %%
# The clusters
# ------------
# The adjusted Rand index is 1 if the clusters are the types, and about 0 by chance. Leiden is
# random and has a resolution to choose, so we take five seeds at each of several.
records = []
for name, version in versions.items():
    for resolution in (0.25, 0.5, 0.75, 1, 1.5, 2):
        for seed in range(5):
            key = f"leiden_{resolution}_{seed}"
            sc.tl.leiden(
                version,
                resolution,
                flavor="igraph",
                n_iterations=2,
                random_state=seed,
                key_added=key,
            )
            records.append((name, resolution, adjusted_rand_score(types, version.obs[key])))

table = pd.DataFrame(records, columns=["graph", "resolution", "agreement"])
means = table.pivot_table("agreement", index="resolution", columns="graph")[list(versions)]
print(means.round(3))

# %%
# The answer
# ----------
# **Less hubness need not mean better clusters, and here it does not.** NICDM removes most of the
# skewness. But its clusters agree no better with the types at scanpy's default resolution of 1,
# and the highest agreement of all is the plain graph's. NICDM is ahead at some resolutions,
# and the resolution matters more than the graph. The types are themselves estimates, from each
# cell's likeness to purified populations. The maps are coloured by cluster, at resolution 1.
figure, axes = plt.subplot_mosaic(
    [["plain", "nicdm"], ["scores", "scores"]], figsize=(7, 6), layout="constrained"
)
for (name, version), color in zip(versions.items(), ("#0072b2", "#d55e00"), strict=True):
    sc.tl.umap(version, random_state=0)
    title = f"{name}: skewness {skewness[name]:.2f}"
    sc.pl.umap(
        version,
        color="leiden_1_0",
        title=title,
        size=30,
        legend_loc=None,
        ax=axes[name],
        show=False,
    )
    runs = table[table["graph"] == name]
    axes["scores"].plot(runs["resolution"], runs["agreement"], ".", color=color)
    axes["scores"].plot(means[name], color=color, label=name)
axes["scores"].set(xlabel="Leiden's resolution", ylabel="adjusted Rand index")
axes["scores"].legend(frameon=False)
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
assert skewness["nicdm"] < skewness["plain"] / 2
lead = means["nicdm"] - means["plain"]
assert lead[1] <= 0 < lead.max() and means.max().idxmax() == "plain"
assert (means.max() - means.min()).min() > lead.abs().max()
assert versions["plain"].uns["neighbors"]["params"]["metric"] == "euclidean"
# sphinx_gallery_end_ignore
