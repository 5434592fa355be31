"""A correction in production: new items, other libraries' indexes, and its file."""

import pickle
from pathlib import Path

import faiss
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp

import hubkit as hk
from tests.retrieval.naive import unit

METHODS = ["csls", "inverted_softmax", "nnn", "sinkhorn"]
SPACES = ["inner_product", "euclidean", "cosine"]
every_method = pytest.mark.parametrize("method", METHODS)


def vectors(n, seed, lean=0.3, n_features=24):
    return np.random.default_rng(seed).normal(size=(n, n_features)) + lean


ITEMS, ADDED = vectors(400, 0), vectors(40, 1)
BANK, QUERIES = vectors(150, 2, 0.8), vectors(200, 3, 0.8)


def share_found(lists, similarities, offsets):
    exact = np.argsort(offsets - similarities, axis=1)[:, :10]
    return np.mean([np.isin(ours, found) for ours, found in zip(exact, lists, strict=True)])


def naive_offsets(method, items):
    similarities = unit(BANK) @ unit(items).T
    if method in ("csls", "nnn"):
        size, weight = (10, 0.5) if method == "csls" else (16, 0.75)
        return weight * np.sort(similarities, axis=0)[-size:].mean(axis=0)
    potentials = np.zeros((len(BANK), 1))
    if method == "sinkhorn":
        fitted, offsets = unit(BANK) @ unit(ITEMS).T, 0
        for _ in range(10):
            potentials = logsumexp(20 * (fitted - offsets), axis=1, keepdims=True) / 20
            offsets = logsumexp(20 * (fitted - potentials), axis=0) / 20
    return logsumexp(20 * (similarities - potentials), axis=0) / 20


@every_method
def test_old_and_new_items_get_offsets_centred_on_the_old(method):
    fix, centre = hk.Correction.fit(ITEMS, BANK, method), naive_offsets(method, ITEMS).mean()

    for items in (ITEMS, ADDED, ADDED[:1], 7 * ADDED):
        assert_allclose(fix.offsets(items), naive_offsets(method, items) - centre, atol=1e-12)


@every_method
@pytest.mark.parametrize("metric", ["cosine", "inner_product", "manhattan"])
@pytest.mark.parametrize("bank", [None, BANK])
def test_offsets_are_those_of_the_reducer(method, metric, bank):
    items = np.vstack([ITEMS[:120], ITEMS[:3]])  # a copy stays in its twin's terms
    expected = hk.reducer(method, metric=metric).fit(items, bank=bank).offsets_

    fix = hk.Correction.fit(items, bank, method, metric=metric)

    assert_allclose(fix.offsets(items[::-1])[::-1], expected - expected.mean(), atol=1e-11)


def test_without_a_bank_a_new_item_is_measured_against_all_the_old():
    fix = hk.Correction.fit(ITEMS, None, "nnn:n_neighbors=3", alpha=1)

    among_old = np.sort(unit(ITEMS) @ unit(ITEMS).T)[:, -4:-1].mean()
    expected = np.sort(unit(ADDED) @ unit(ITEMS).T)[:, -3:].mean(axis=1) - among_old
    assert_allclose(fix.offsets(ADDED), expected, atol=1e-12)


@pytest.mark.slow
@every_method
@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("metric", ["cosine", "inner_product"])
def test_a_flat_faiss_index_returns_the_corrected_order(method, space, metric):
    items, queries = np.vstack([ITEMS, ADDED]).astype(np.float32), QUERIES.astype(np.float32)
    if metric == "inner_product" and space != "inner_product":
        items = unit(items).astype(np.float16)
    fix = hk.Correction.fit(items[:400], BANK, method, metric=metric)
    batches = [fix.transform_items(batch, space) for batch in (items[:400], items[400:])]
    asked = fix.transform_queries(queries, space)
    index = (faiss.IndexFlatL2 if space == "euclidean" else faiss.IndexFlatIP)(asked.shape[1])

    for batch in batches:
        index.add(unit(batch) if space == "cosine" else batch)
    lists = index.search(unit(asked) if space == "cosine" else asked, 10)[1]

    similarities = unit(QUERIES) @ unit(items).T if metric == "cosine" else QUERIES @ items.T
    assert share_found(lists, similarities, fix.offsets(items)) >= 0.999
    assert share_found(lists, similarities, 0) < 0.9


@pytest.mark.slow
@pytest.mark.parametrize("space", SPACES)
def test_an_embedded_vector_database_with_items_added_later(space, tmp_path):
    qdrant = pytest.importorskip("qdrant_client", reason="needs qdrant-client")
    models = qdrant.models
    distance = {"inner_product": "Dot", "euclidean": "Euclid", "cosine": "Cosine"}[space]
    hk.audit(ITEMS, np.vstack([BANK, vectors(300, 4, 0.8)])).correction().save(tmp_path / "fix.npz")
    client = qdrant.QdrantClient(":memory:")

    for first, batch in ((0, ITEMS), (len(ITEMS), ADDED)):
        fix = hk.Correction.load(tmp_path / "fix.npz")
        stored = fix.transform_items(batch, space)
        if not first:
            settings = models.VectorParams(size=stored.shape[1], distance=distance)
            client.create_collection("items", settings)
        ids = list(range(first, first + len(batch)))
        client.upsert("items", models.Batch(ids=ids, vectors=stored.tolist()))
    lists = [
        [point.id for point in client.query_points("items", query, limit=10).points]
        for query in fix.transform_queries(QUERIES, space).tolist()
    ]

    items = np.vstack([ITEMS, ADDED])
    assert share_found(lists, unit(QUERIES) @ unit(items).T, fix.offsets(items)) >= 0.999
    assert np.mean(np.array(lists) >= len(ITEMS)) == pytest.approx(40 / 440, abs=0.03)


@pytest.mark.parametrize("space", SPACES)
def test_sparse_rows_fold_as_dense_ones_do(space):
    dense = hk.Correction.fit(ITEMS, BANK)
    fix = hk.Correction.fit(sparse.csr_array(ITEMS), sparse.csr_array(BANK))

    for name in ("transform_items", "transform_queries"):
        found = getattr(fix, name)(sparse.coo_matrix(ADDED), space)
        assert_allclose(found.toarray(), getattr(dense, name)(ADDED, space), atol=1e-12)


@every_method
@pytest.mark.parametrize(
    ("bank", "metric"),
    [(BANK.astype(np.float32), "cosine"), (None, hk.Minkowski(3)), (sparse.csr_array(BANK), "l2")],
)
def test_the_file_and_a_pickle_give_the_same_offsets(method, bank, metric, tmp_path):
    fix = hk.Correction.fit(ITEMS[:60], bank, method, metric=metric)

    fix.save(tmp_path / "fix")

    for again in (hk.Correction.load(tmp_path / "fix"), pickle.loads(pickle.dumps(fix))):
        assert_array_equal(again.offsets(ADDED), fix.offsets(ADDED))
        assert (repr(again), again.bound) == (repr(fix), fix.bound)
    assert (tmp_path / "fix").stat().st_size < 50_000  # the bank, and none of the items


def test_a_file_of_version_1_opens():
    fix = hk.Correction.load(Path(__file__).with_name("correction-v1.npz"))

    fitted = hk.Correction.fit(ITEMS[:20, :4], BANK[:8, :4], "sinkhorn", temperature=0.2)

    assert (fix.method, fix.parameters["temperature"]) == ("sinkhorn", 0.2)
    assert_allclose(fix.transform_items(ADDED[:, :4]), fitted.transform_items(ADDED[:, :4]))


def test_another_file_is_refused(tmp_path):
    hk.neighbor_graph(ITEMS[:20], 3).save(tmp_path / "graph.npz")
    (tmp_path / "pickle").write_bytes(pickle.dumps(hk.Correction.fit(ITEMS, BANK)))

    for name in ("graph.npz", "pickle"):
        with pytest.raises(ValueError, match="not a saved correction"):
            hk.Correction.load(tmp_path / name)


def test_changing_the_bank_afterwards_changes_nothing():
    bank = BANK.copy()
    fix = hk.Correction.fit(ITEMS, bank)

    bank[:] = 1

    assert fix.offsets(ITEMS).mean() == pytest.approx(0, abs=1e-15)


def fit(**options):
    return hk.Correction.fit(ITEMS, BANK, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: fit(bound=0.01).transform_items(ADDED, "cosine"),
            "passes this correction's bound",
        ),
        (lambda: fit(metric="inner_product").transform_items(100 * ADDED), "bound"),
        (lambda: fit(metric="inner_product").transform_items(ADDED, "cosine"), "unit length"),
        (lambda: fit(metric="euclidean").transform_items(ADDED, "euclidean"), "cannot be folded"),
        (lambda: fit(metric="manhattan").transform_queries(QUERIES), "cannot be folded"),
        (lambda: fit().transform_items(ADDED, "l1"), "space must be"),
        (lambda: fit().offsets(fit().transform_items(ADDED)), "25 columns"),
        (lambda: fit().offsets(0 * ADDED), "all zero"),
        (lambda: fit(method="nicdm"), "must be one of csls"),
        (lambda: fit(method="inverted_softmax", dynamic=True), "not one offset"),
        (lambda: fit(beta=3), "nnn has no parameter 'beta'"),
        (lambda: fit(bound=0), "bound must be"),
        (lambda: fit(metric="seuclidean").save("never written"), "cannot be saved"),
    ],
)
def test_what_cannot_be_right_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
