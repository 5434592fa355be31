import os
import pickle
import signal

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import hubkit as hk
from hubkit.learn.fuzzy_rough import _ranges
from hubkit.neighbors.backends import _dask
from hubkit.neighbors.cache import _resume
from tests.neighbors.naive import assert_same_graph

pytestmark = pytest.mark.xdist_group("dask")

X = np.random.default_rng(0).integers(1, 4, (900, 7)) / 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "job",
    [
        {"X": X},
        {"X": X.astype(np.float32), "queries": X[:50], "metric": "cosine"},
        {"X": sparse.csr_array(X), "groups": np.arange(900) // 440},
        {"X": X, "metric": "mahalanobis"},
        {"X": X[:13]},
    ],
)
def test_dask_gives_the_same_bits(dask_client, job):
    spread = hk.neighbor_graph(
        n_neighbors=12, backend=hk.DaskExact(dask_client), cache=False, **job
    )

    assert_same_graph(spread, hk.neighbor_graph(n_neighbors=12, cache=False, **job))
    assert dask_client.status == "running"


@pytest.fixture
def sent(dask_client, monkeypatch):
    """The worker and the number of rows, for each shard that is sent."""
    sent, scatter = [], dask_client.scatter

    def recording(payloads, workers, **options):
        sent.append((workers[0], len(payloads[0].tags)))
        return scatter(payloads, workers=workers, **options)

    monkeypatch.setattr(dask_client, "scatter", recording)
    return sent


def test_each_worker_is_sent_its_half_once(dask_client, sent, monkeypatch, tmp_path):
    monkeypatch.setattr(_resume, "LONG_SEARCH", 0)
    monkeypatch.setattr(_resume, "FIRST_BLOCK_ROWS", 50)

    spread = hk.neighbor_graph(X, 5, backend=hk.DaskExact(dask_client), cache=tmp_path)

    assert sorted(sent) == sorted((worker, 450) for worker in dask_client.nthreads())
    assert_same_graph(spread, hk.neighbor_graph(X, 5, cache=False))


def test_frnn_sends_each_class_once_for_all_batches_of_queries(dask_client, sent, monkeypatch):
    y = np.arange(900) % 3
    monkeypatch.setattr(_ranges, "BATCH_ENTRIES", 60 * 200)

    model = hk.FRNNClassifier(backend=hk.DaskExact(dask_client), cache=False).fit(X, y)
    spread = model.predict_proba(X)

    assert sum(n_rows for _, n_rows in sent) == 900
    np.testing.assert_array_equal(spread, hk.FRNNClassifier().fit(X, y).predict_proba(X))


def test_an_index_sends_its_items_once_for_all_searches(dask_client, sent):
    offsets = np.random.default_rng(1).integers(0, 3, 900) / 3
    options = {"metric": "manhattan", "offsets": offsets, "cache": False}
    index, local = hk.Index(X, backend=hk.DaskExact(dask_client), **options), hk.Index(X, **options)

    for queries, k in ((X[:3], 5), (X[3:90], 12), (None, 2)):
        assert_same_graph(index.search(queries, k), local.search(queries, k))

    assert sum(n_rows for _, n_rows in sent) == 900
    groups = np.arange(900) % 7
    assert_same_graph(index.search(groups=groups), local.search(groups=groups))


def test_an_estimator_on_dask_clones_and_pickles(dask_client):
    y = np.arange(900) % 3
    model = clone(hk.HIKNNClassifier(backend=hk.DaskExact(dask_client), cache=False)).fit(X, y)
    expected = hk.HIKNNClassifier(cache=False).fit(X, y).predict_proba(X)

    assert model.backend.client is dask_client
    np.testing.assert_array_equal(model.predict_proba(X), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)


def test_an_error_on_a_worker_reaches_the_caller(dask_client):
    with pytest.raises(ValueError, match="gives NaN"):
        hk.neighbor_graph(
            np.ones((9, 3)), 2, metric="correlation", backend=hk.DaskExact(dask_client)
        )


def test_a_closed_client_is_named(dask_client):
    with type(dask_client)(dask_client.scheduler.address, set_as_default=False) as client:
        backend = hk.DaskExact(client)

    with pytest.raises(ValueError, match="client of this DaskExact is closed"):
        hk.neighbor_graph(X, 5, backend=backend, cache=False)


@pytest.mark.slow
def test_a_worker_may_die_part_way(start_cluster, monkeypatch):
    merges, merge = [], _dask.merge_lists
    with start_cluster() as client:
        victim = next(iter(client.run(os.getpid).values()))

        def kill_at_third_merge(*arguments):
            merges.append(1)
            if len(merges) == 3:
                os.kill(victim, signal.SIGKILL)
            merge(*arguments)

        monkeypatch.setattr(_dask, "merge_lists", kill_at_third_merge)
        monkeypatch.setattr(_dask, "BLOCK_ROWS", 30)

        spread = hk.neighbor_graph(X, 5, backend=hk.DaskExact(client), cache=False)

    assert len(merges) == 60
    assert_same_graph(spread, hk.neighbor_graph(X, 5, cache=False))
