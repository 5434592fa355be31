"""
Why does my search keep returning the same items?
=================================================

We audit an embedding search, ship the correction that the audit recommends to a faiss index, and
check it on queries that the audit never saw.
"""

# %%
# A search with hubs
# ------------------
# Query *i* is a noisy copy of item *i*, which is its one right answer. All queries also lean one
# way, as questions do beside passages, so the items that lie that way come back for everything.
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import matplotlib.pyplot as plt
import numpy as np

import hubkit as hk

rng = np.random.default_rng(0)
items = rng.normal(size=(1500, 64))
lean = 1.5 * rng.normal(size=64)
queries = items + 2 * rng.normal(size=items.shape) + lean
tomorrow = items + 2 * rng.normal(size=items.shape) + lean
truth = np.arange(len(items))

# %%
# The audit
# ---------
# It fits each correction on some of the queries, chooses on others, and measures on the rest.
# Without ``reductions`` it tries more corrections, and tunes their parameters.
audit = hk.audit(items, queries, truth=truth, reductions=["csls", "nnn", "inverted_softmax"])
print(audit.severity, "hubness, with", len(audit.hubs), "hubs")
trials = audit.trials.set_index("reduction")
print(trials[["recall", "recall_change", "recall_low", "recall_high"]].round(3))
print(textwrap.fill(audit.advice, 80))

# %%
# Shipping the correction
# -----------------------
# The correction is one offset for each item. Folded into the vectors as one more coordinate, it
# makes an ordinary index return the corrected order. Items that come later need no new fit.
with TemporaryDirectory() as folder:
    audit.correction().save(Path(folder, "correction.npz"))
    fix = hk.Correction.load(Path(folder, "correction.npz"))

index = faiss.IndexFlatIP(64 + 1)
index.add(fix.transform_items(items, space="inner_product"))
_, corrected = index.search(fix.transform_queries(tomorrow, space="inner_product"), 10)

# %%
# Did it hold?
# ------------
# An audit also takes the lists that a real system returned. ``recall`` is the share of queries
# whose right item is among their 10 results.
served = hk.NeighborGraph.from_arrays(corrected, n_items=len(items), same_points=False)
before = hk.audit(items, tomorrow, truth=truth, reductions=[])
after = hk.audit(served, truth=truth)
gain = after.measures["recall"] - before.measures["recall"]
print(f"hubness went from {before.severity} to {after.severity}, and recall changed by {gain:+.3f}")

# %%
# The answer
# ----------
# A few items lay in the direction that all queries share. With the correction they stop crowding
# the lists (left), and the right item comes back more often (right), by a margin inside the
# audit's interval, ``recall_low`` to ``recall_high``. In CI,
# ``hubkit audit --baseline FILE --fail-on worse`` can watch for a relapse.
figure, (left, right) = plt.subplots(
    1, 2, figsize=(8, 3.4), width_ratios=(5, 2), layout="constrained"
)
audits = {"before": before, "after": after}
hk.plots.occurrence_distribution(audits, ax=left)
recalls = [100 * each.measures["recall"] for each in audits.values()]
right.bar_label(right.bar(list(audits), recalls, color=["#0072b2", "#d55e00"]), fmt="%.1f")
right.set(ylabel="right item in the first 10 (%)", ylim=(0, 100))
plt.show()

# sphinx_gallery_start_ignore
# What the text says of the results; the build fails if it is not so.
promised = trials.loc[audit.recommended]
assert 0 < promised["recall_low"] < gain < promised["recall_high"]
assert before.severity == "severe" and after.severity in ("none", "mild")
# sphinx_gallery_end_ignore
