"""A metric and a backend that are defined outside the package, each as one object."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial import distance
from sklearn.model_selection import StratifiedKFold, cross_val_score

import hubkit as hk
from hubkit.neighbors import Backend, Metric

rng = np.random.default_rng(0)
y = np.arange(90) % 3
X = rng.normal(size=(90, 6)) + y[:, None] / 2
CV = StratifiedKFold(3)


class Lorentzian(Metric):
    name = "lorentzian"

    def pairwise(self, queries, items):
        return np.log1p(np.abs(queries[:, None] - items)).sum(axis=2)


class FullSort(Backend):
    name = "full-sort"
    is_exact = True
    searches = []

    def prepare(self, items, metric, offsets, n_expected):
        def search(queries, k, query_tags, item_tags, n_threads):
            self.searches.append(k)
            distances = metric.pairwise(queries, items)
            distances[query_tags[:, None] == item_tags] = np.inf
            distances = np.pad(distances, [(0, 0), (0, k)], constant_values=np.inf)
            order = np.argsort(distances, axis=1, kind="stable")[:, :k]
            return order, np.take_along_axis(distances, order, axis=1)

        return SimpleNamespace(search=search)


class ExactlyNamed(FullSort):
    """Its name starts as an exact backend's does."""

    is_exact = False


def compare(**options):
    return hk.compare((X, y), ["knn", "hiknn", "frnn-owa"], n_neighbors=5, cv=CV, **options)


def page(result, folder):
    result.report(folder / "page.html")
    return (folder / "page.html").read_text(encoding="utf-8")


def test_a_metric_runs_through_compare_and_its_report(tmp_path):
    result = compare(metric=Lorentzian())
    as_function = compare(metric=lambda a, b: np.log1p(np.abs(a - b)).sum())
    knn = hk.KNNClassifier(5, metric=Lorentzian())

    assert result.scores.equals(as_function.scores)
    assert not result.scores.equals(compare().scores)
    assert result.scores.query("method == 'knn'")["accuracy"].tolist() == pytest.approx(
        cross_val_score(knn, X, y, cv=CV)
    )
    assert "metric: lorentzian" in page(result, tmp_path).lower()


def test_a_backend_runs_through_compare_and_is_reported_as_exact(tmp_path):
    expected = compare()
    FullSort.searches.clear()
    result = compare(backend=FullSort())
    result.save(tmp_path / "saved")

    assert FullSort.searches  # the cache of our own search did not answer for it
    assert result.scores.equals(expected.scores)
    for shown in (result, hk.Comparison.load(tmp_path / "saved")):
        text = page(shown, tmp_path).lower()
        assert "exact search" in text
        assert "approximate search" not in text
    assert hk.analyze(X, backend=FullSort()).backend == "exact"


def test_a_backend_that_is_not_exact_claims_no_recall(tmp_path):
    assert hk.neighbor_graph(X, 5, backend=ExactlyNamed()).recall is None
    assert "approximate search" in page(compare(backend=ExactlyNamed()), tmp_path).lower()


def test_a_backend_refuses_metrics_that_it_does_not_list():
    class OnlyCosine(FullSort):
        metrics = ("cosine",)

    with pytest.raises(ValueError, match="full-sort backend has no manhattan distance"):
        hk.neighbor_graph(X, 5, backend=OnlyCosine())


def test_estimators_go_by_a_metrics_facts_and_not_its_name():
    class Signed(Lorentzian):
        is_signed = True

    class Impostor(Lorentzian):
        name = "manhattan"

    hk.neighbor_graph(X, 5)
    graph = hk.neighbor_graph(X, 5, metric=Impostor())

    assert np.array_equal(graph.distances, hk.neighbor_graph(X, 5, metric=Lorentzian()).distances)
    with pytest.raises(ValueError, match="has no manhattan distance"):
        hk.neighbor_graph(X, 5, metric=Impostor(), backend="faiss")
    with pytest.raises(ValueError, match="divides by distances"):
        hk.reducer("nicdm", metric=Signed()).fit(X)
    with pytest.raises(ValueError, match="no largest value"):
        hk.FRNNClassifier(metric=Signed()).fit(X, y)


def test_scipys_function_counts_as_the_metric_of_its_name():
    graphs = [
        hk.reducer("dis_sim_local", metric=metric).fit(X).neighbor_graph(5)
        for metric in ("euclidean", distance.euclidean)
    ]

    assert np.array_equal(graphs[0].indices, graphs[1].indices)


def test_distances_of_the_wrong_shape_are_refused():
    class Transposed(Lorentzian):
        def pairwise(self, queries, items):
            return super().pairwise(items, queries)

    with pytest.raises(ValueError, match=r"shape \(90, 4\) for 4 queries and 90 items"):
        hk.neighbor_graph(X, 5, queries=X[:4], metric=Transposed())


@pytest.mark.parametrize(
    ("backend", "exact"),
    [("exact", True), ("DaskExact(client)", True), ("faiss", False), (None, None)],
)
def test_a_comparison_of_the_first_release_gets_its_exactness(tmp_path, backend, exact):
    path = tmp_path / "saved.json"
    hk.compare((X, y), ["knn"], cv=CV).save(path)
    document = json.loads(path.read_text()) | {"format_version": 1}
    del document["methods"]["knn"]["exact"]
    document["methods"]["knn"]["backend"] = backend
    path.write_text(json.dumps(document))

    assert hk.Comparison.load(path).methods["knn"]["exact"] is exact
