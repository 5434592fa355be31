import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

import hubkit as hk
from tests.analysis.naive import suspect_scores
from tests.hubness import naive

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    return rng.normal(size=(60, 20)), rng.choice(["a", "b", "c"], 60)


@pytest.fixture(scope="module")
def ternary():
    return np.random.default_rng(0).integers(3, size=(600, 5)).astype(float)


@pytest.mark.parametrize("grouped", [False, True])
def test_every_figure_matches_its_definition(sample, grouped):
    X, y = sample
    groups = np.arange(60) // 7 if grouped else None
    indices, distances = naive.neighbors(X, 5, groups=groups)
    own_class = y[:, None] == np.array(["a", "b", "c"])

    analysis = hk.analyze(X, y, n_neighbors=5, groups=groups)

    points = analysis.points
    for prefix, weights in ("weighted_", naive.relative_weights(distances)), ("", None):
        table = np.array(naive.class_hubness(indices, y, "abc", 60, weights))
        assert_allclose(points[f"{prefix}occurrences"], table.sum(axis=1))
        assert_allclose(points[f"{prefix}good"], table[own_class])
        assert_allclose(points[f"{prefix}bad"], (table * ~own_class).sum(axis=1))
        assert_allclose(getattr(analysis, f"{prefix}class_to_class"), own_class.T @ table)
    counts = table.sum(axis=1)
    assert analysis.measures == pytest.approx(
        naive.measures(counts.tolist())
        | {
            "weighted_skewness": naive.skewness(points["weighted_occurrences"].tolist()),
            "bad_hubness": np.mean(y[indices] != y[:, None]),
            "tied_share": 0,
        }
    )
    assert list(analysis.chance) == list(analysis.measures)
    assert points["label"].tolist() == y.tolist()
    assert points["hub"].tolist() == (counts >= 10).tolist()
    assert points["antihub"].tolist() == (counts == 0).tolist()
    assert_allclose(points["neighbor_entropy"], [naive.entropy(y[row]) for row in indices])
    assert (analysis.metric, analysis.recall, analysis.notes) == ("manhattan", 1, [])


def test_chance_knows_that_a_group_is_barred(sample):
    X, y = sample

    assert hk.analyze(X, y, groups=y).chance["bad_hubness"] == 1


def test_what_needs_labels_or_distances_is_left_out(sample):
    analysis = hk.analyze(hk.NeighborGraph.from_arrays(naive.neighbors(sample[0], 4)[0]))

    assert list(analysis.measures) == list(naive.measures([1, 2]))
    assert list(analysis.points) == ["occurrences", "hub", "antihub"]
    assert analysis.class_to_class is None
    assert analysis.n_neighbors == 4


def test_every_form_of_input_gives_the_same_points(sample):
    X, y = sample
    expected = hk.analyze(X, y).points
    foreign = kneighbors_graph(X, 15, mode="distance", metric="manhattan")

    for analysis in (
        hk.analyze(hk.neighbor_graph(X, n_neighbors=20), y),
        hk.analyze(hk.NeighborGraph.from_sparse(foreign), y),
        hk.analyze(sparse.csr_matrix(X), y),
        hk.analyze(cdist(X, X, "cityblock"), y, metric="precomputed"),
        pickle.loads(pickle.dumps(hk.analyze(hk.Dataset(X, y)))),
    ):
        assert_frame_equal(analysis.points, expected)


def test_a_data_set_brings_its_name_ids_and_groups(sample):
    X, y = sample
    groups, ids = np.arange(60) // 20, np.array([f"row {i}" for i in range(60)])

    analysis = hk.analyze(hk.Dataset(X, y, name="toy", ids=ids, groups=groups))

    assert analysis.name == "toy"
    assert analysis.points["id"].tolist() == ids.tolist()
    assert analysis.measures == hk.analyze(X, y, groups=groups).measures


def test_separate_queries_count_over_the_items(sample):
    X, y = sample
    indices, _ = naive.neighbors(X[:45], 5, X[45:])
    counts = np.bincount(np.ravel(indices), minlength=45)

    unlabelled = hk.analyze(X[:45], y[:45], n_neighbors=5, queries=X[45:])
    labelled = hk.analyze(X[:45], y[:45], n_neighbors=5, queries=hk.Dataset(X[45:], y[45:]))

    assert unlabelled.points["occurrences"].tolist() == counts.tolist()
    assert unlabelled.points["hub"].tolist() == (counts >= 2 * 75 / 45).tolist()
    assert "label" in unlabelled.points and "bad_hubness" not in unlabelled.measures
    assert labelled.measures["bad_hubness"] == pytest.approx(np.mean(y[indices] != y[45:, None]))
    assert labelled.chance["antihub_occurrence"] == pytest.approx((1 - 5 / 45) ** 15)


def test_queries_skip_the_items_of_their_group(sample):
    X, _ = sample
    rows = np.arange(60)

    analysis = hk.analyze(X, queries=X, groups=rows, query_groups=rows)

    assert analysis.measures == hk.analyze(X).measures
    assert analysis.chance == hk.analyze(X).chance


def test_inner_products_give_unweighted_counts(sample):
    X, y = sample
    products = X @ X.T - np.diag(np.full(60, np.inf))

    analysis = hk.analyze(X, y, metric="inner_product")

    counts = np.bincount(np.argsort(-products)[:, :10].ravel(), minlength=60)
    assert analysis.points["occurrences"].tolist() == counts.tolist()
    assert "weighted_skewness" not in analysis.measures


@pytest.mark.slow
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed", "queries", "groups"])
def test_many_ties_bring_a_warning_and_the_skewness_of_shuffled_rows(ternary, form):
    order = np.random.default_rng(3).permutation(600)
    queries = ternary[:200] if form == "queries" else None
    groups = np.arange(600) // 200 if form == "groups" else np.arange(600)
    distances = cdist(ternary[order] if queries is None else queries, ternary[order], "cityblock")
    if queries is None:
        distances[groups[order, None] == groups[order]] = np.inf
    counts = np.bincount(np.argsort(distances, kind="stable")[:, :10].ravel(), minlength=600)
    data, options = {
        "sparse": (sparse.csr_matrix(ternary), {}),
        "precomputed": (cdist(ternary, ternary, "cityblock"), {"metric": "precomputed"}),
        "groups": (ternary, {"groups": groups}),
    }.get(form, (ternary, {"queries": queries}))

    with pytest.warns(hk.HubkitWarning, match="inside a tie.*rows permuted") as caught:
        analysis = hk.analyze(data, random_state=3, **options)

    ranked = np.sort(distances)
    assert analysis.measures["tied_share"] == np.mean(ranked[:, 9] == ranked[:, 10])
    assert analysis.permuted_skewness == pytest.approx(naive.skewness(counts.tolist()))
    assert analysis.notes == [str(warning.message) for warning in caught]
    noise = np.random.default_rng(0).random((20, *distances.shape), np.float32) / 2
    lists = np.argpartition(distances + noise, 10)[..., :10]
    fair = [naive.skewness(np.bincount(draw.ravel(), minlength=600).tolist()) for draw in lists]
    assert analysis.random_tie_skewness == pytest.approx(np.mean(fair), abs=4 * np.std(fair))


def test_only_random_ties_reveal_the_hubs_that_duplicates_make():
    X = np.random.default_rng(0).normal(size=(600, 3))
    X[:150] = 9

    with pytest.warns(hk.HubkitWarning, match="broken at random"):
        analysis = hk.analyze(X)
    drawn = hk.analyze(X, ties="random")

    assert min(analysis.measures["skewness"], analysis.permuted_skewness) > 5
    assert abs(analysis.random_tie_skewness) < 0.5
    assert drawn.measures["skewness"] == analysis.random_tie_skewness
    assert drawn.notes == []


def test_random_ties_leave_ternary_rows_as_skewed_as_chance():
    X = np.random.default_rng(0).integers(3, size=(3000, 6))

    analysis = hk.analyze(X, ties="random")

    assert analysis.measures["skewness"] == pytest.approx(analysis.chance["skewness"], abs=0.15)
    of_graph = hk.analyze(hk.neighbor_graph(X, 10, ties="random"))
    assert (of_graph.measures, of_graph.notes) == (analysis.measures, [])
    with pytest.raises(ValueError, match="needs the data"):
        hk.analyze(hk.neighbor_graph(X, 10), ties="random")


def test_only_wide_ties_among_distinct_rows_cost_the_random_tie_figure(monkeypatch):
    monkeypatch.setattr("hubkit.analysis._ties._MOST_TIED_PAIRS", 5000)

    with pytest.warns(hk.HubkitWarning, match="rows permuted"):
        distinct, identical = hk.analyze(np.eye(100)), hk.analyze(np.ones((100, 100)))

    assert distinct.random_tie_skewness is None and identical.random_tie_skewness < 1


def test_identical_queries_draw_apart_for_the_random_tie_figure():
    with pytest.warns(hk.HubkitWarning, match="pass ties='random'"):
        analysis = hk.analyze(np.eye(300), queries=np.zeros((300, 300)))

    assert analysis.measures["skewness"] > 5 and abs(analysis.random_tie_skewness) < 0.7


def test_scattered_ties_bring_no_warning():
    analysis = hk.analyze(hk.load("digits").X[:500])

    assert analysis.measures["tied_share"] > 0.1
    assert analysis.permuted_skewness is None


def test_a_tied_graph_warns_but_cannot_be_shuffled(ternary):
    with pytest.warns(hk.HubkitWarning, match="inside a tie"):
        analysis = hk.analyze(hk.neighbor_graph(ternary, n_neighbors=10))

    assert analysis.permuted_skewness is None


def test_equal_rows_give_no_nan():
    with pytest.warns(hk.HubkitWarning, match="inside a tie"):
        analysis = hk.analyze(np.ones((30, 3)), np.arange(30) % 2)

    assert np.isfinite([*analysis.measures.values(), *analysis.chance.values()]).all()
    assert not analysis.points.isna().any(axis=None)


def test_low_recall_is_shown_and_warned_of(sample):
    indices = np.array(naive.neighbors(sample[0], 10)[0])

    def analyze(recall):
        return hk.analyze(hk.NeighborGraph(indices, None, 60, same_points=True, recall=recall))

    assert analyze(0.99).notes == []
    with pytest.warns(hk.HubkitWarning, match="recall of 0.98"):
        assert analyze(0.98).recall == 0.98


@pytest.mark.parametrize("run", [hk.analyze, partial(hk.audit, reductions=[])])
def test_a_careless_backend_brings_the_warning(run):
    X = np.random.default_rng(0).normal(size=(500, 50))
    backend = hk.FaissHNSW(M=4, ef_construction=8, ef=11)

    with pytest.warns(hk.HubkitWarning, match="recall of"):
        result = run(X, metric="euclidean", backend=backend)

    assert (
        result.recall
        == hk.neighbor_graph(X, n_neighbors=10, metric="euclidean", backend=backend).recall
    )


@pytest.mark.parametrize("name", ["nicdm", "csls", "mp_gaussian", "simhub"])
def test_a_reduction_is_analysed_as_its_own_graph_would_be(sample, name):
    X, y = sample
    graph = hk.reducer(name, metric="euclidean").fit(X, y).neighbor_graph(n_neighbors=10)

    analysis = hk.analyze(X, y, reduction=name, metric="euclidean")

    assert_frame_equal(analysis.points, hk.analyze(graph, y).points)
    assert analysis.reduction == name
    assert analysis.measures["skewness"] != hk.analyze(X, metric="euclidean").measures["skewness"]
    assert ("weighted_skewness" in analysis.measures) == (name != "csls")


def test_a_reducer_keeps_its_parameters_and_the_groups_apart(sample):
    X, y = sample
    reducer = hk.NICDM(3, metric="cosine")

    analysis = hk.analyze(X, y, groups=y, reduction=reducer)

    graph = reducer.fit(X, groups=y).neighbor_graph()
    assert analysis.points["occurrences"].tolist() == hk.occurrences(graph).total.tolist()
    assert (analysis.metric, analysis.measures["bad_hubness"]) == ("cosine", 1)


def test_worst_hubs_are_hubs_with_the_most_bad_occurrences(sample):
    analysis = hk.analyze(*sample, n_neighbors=5)
    hubs = analysis.points.query("hub")

    assert analysis.worst_hubs(3)["bad"].tolist() == sorted(hubs["bad"], reverse=True)[:3]
    assert len(analysis.worst_hubs(1000)) == len(hubs)


def test_as_many_classes_as_points_need_no_square_table():
    X = np.random.default_rng(0).normal(size=(2500, 2))

    with pytest.warns(hk.HubkitWarning, match="2500 classes"):
        analysis = hk.analyze(X, np.arange(2500))

    assert analysis.class_to_class is None
    assert analysis.measures["bad_hubness"] == 1


def test_suspect_scores_match_their_definition(sample):
    X, y = sample
    indices, _ = naive.neighbors(X, 5)

    suspects = hk.analyze(X, y, n_neighbors=5).suspects()

    assert suspects["score"].is_monotonic_decreasing
    assert_allclose(suspects["score"].sort_index(), suspect_scores(indices, y))
    assert_allclose(suspects["disagreement"].sort_index(), np.mean(y[indices] != y[:, None], 1))


def test_flipped_labels_are_the_first_suspects():
    true = np.repeat([10, 20, 30], 40)
    X = np.random.default_rng(0).normal(size=(120, 4)) + true[:, None]
    y = true.copy()
    y[[3, 50, 119]] = 30, 10, 20

    suspects = hk.analyze(X, y).suspects(3)

    assert sorted(suspects.index) == [3, 50, 119]
    assert suspects["suggested"].tolist() == true[suspects.index].tolist()


def test_suspects_need_labels(sample):
    with pytest.raises(ValueError, match="need labelled points.*give y"):
        hk.analyze(sample[0]).suspects()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 1]}, "60 rows"),
        ({"n_neighbors": 60}, "60"),
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"query_labels": [0]}, "without queries"),
        ({"queries": np.ones((5, 20)), "groups": np.arange(60)}, "query_groups"),
        ({"queries": np.ones((5, 3))}, "3"),
        ({"reduction": "nope"}, "nope"),
    ],
)
def test_bad_arguments_are_refused(sample, options, message):
    with pytest.raises(ValueError, match=message):
        hk.analyze(sample[0], **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 6}, "6"),
        ({"queries": np.ones((5, 20))}, "queries"),
        ({"reduction": "nicdm"}, "reduction"),
        ({"groups": np.arange(60) % 2}, "own group"),
    ],
)
def test_a_graph_cannot_be_searched_again(sample, options, message):
    with pytest.raises(ValueError, match=message):
        hk.analyze(hk.neighbor_graph(sample[0], n_neighbors=5), **options)


def test_slips_that_would_measure_something_else_are_refused(sample):
    X, y = sample
    frame, graph = pd.DataFrame(X), hk.neighbor_graph(X, n_neighbors=10, metric="euclidean")
    with pytest.raises(ValueError, match="columns in another order"):
        hk.analyze(frame, queries=frame.iloc[:, ::-1])
    with pytest.raises(
        ValueError, match="metric='cosine', but the graph was made with 'euclidean'"
    ):
        hk.analyze(graph, metric="cosine")
    with pytest.raises(ValueError, match="got 5; .* n_neighbors=10"):
        hk.analyze(X, 5)
    with pytest.raises(ValueError, match=r"call analyze\(X, y\)"):
        hk.analyze((X, y))
    assert hk.analyze(frame, queries=frame).n_queries == 60
    assert hk.analyze(graph, metric="l2").measures == hk.analyze(graph).measures
