"""Data whose hubs have a known cause, and the classes that an average hides."""

import json

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist

import hubkit as hk

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

RNG = np.random.default_rng(0)
CLOUD = RNG.normal(size=(600, 50))
SPHERE = CLOUD / np.linalg.norm(CLOUD, axis=1, keepdims=True)
ROWS = np.arange(600)[:, None]
CLAIMS = {
    "centrality": "Centrality accounts",
    "row_length": "Row length accounts",
    "ties": "Ties account",
    "duplicates": "Duplicates account",
}
KNOWN = {
    "cloud": (CLOUD, {}, ["centrality"]),
    "smaller cloud": (CLOUD[:, :16], {}, ["centrality"]),
    "cone": (CLOUD + 1, {"metric": "cosine"}, ["centrality"]),
    "precomputed": (cdist(CLOUD, CLOUD), {"metric": "precomputed"}, ["centrality"]),
    "one at the centre": (5 + SPHERE * (ROWS > 0), {"metric": "euclidean"}, ["centrality"]),
    "scaled rows": (CLOUD * RNG.lognormal(0, 0.5, (600, 1)), {}, ["row_length"]),
    "a few short rows": (
        sparse.csr_matrix(SPHERE * np.where(ROWS < 9, 0.3, 1)),
        {},
        ["row_length"],
    ),
    "empty rows": (sparse.csr_matrix(SPHERE * (ROWS > 2)), {}, ["row_length"]),
    "an empty item": (SPHERE[:400] * (ROWS[:400] > 0), {"queries": SPHERE[400:]}, ["row_length"]),
    "long rows": (CLOUD * np.where(ROWS < 30, 2, 1), {"metric": "inner_product"}, ["row_length"]),
    "equal distances": (np.eye(200), {}, ["ties"]),
    "copies": (np.where(ROWS % 2, CLOUD[:, :3], 9), {}, ["ties", "duplicates"]),
    "repeated query": (
        CLOUD[:, :2],
        {"queries": np.where(ROWS % 2, CLOUD[:, 2:4], 0.5)},
        ["duplicates"],
    ),
    "far clusters": (CLOUD + 20 * RNG.normal(size=(5, 50))[ROWS[:, 0] % 5], {}, []),
    "no hubs": (CLOUD[:, :3], {}, []),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", KNOWN)
def test_the_finding_names_the_known_cause_and_no_other(name):
    X, options, causes = KNOWN[name]
    analysis = hk.analyze(X, **options)
    text = " ".join(str(analysis).split())

    assert analysis.causes == causes
    assert [cause for cause, words in CLAIMS.items() if words in text] == causes
    assert ("found no main cause" in text) == (name == "far clusters")
    assert ("without the 3 rows of zeros" in text) == (name == "empty rows")
    assert ("auto-knn" in text) == ("strong hubness" in text)
    assert np.isfinite([*analysis.dimension.values(), *analysis.correlations.values()]).all()


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["cityblock", "euclidean", "cosine", "chebyshev"])
def test_correlations_and_dimension_match_their_definitions(metric, layout):
    X = np.maximum(CLOUD[:80, :20], 0)
    analysis, distances = hk.analyze(layout(X), metric=metric), cdist(X, X, metric)
    if metric == "chebyshev":
        central = distances.sum(axis=1) / 79
    elif metric == "cosine":
        unit = X / np.linalg.norm(X, axis=1, keepdims=True)
        central = np.linalg.norm(unit - unit.mean(axis=0), axis=1)
    else:
        central = cdist(X, [X.mean(axis=0)], metric)[:, 0]
    counts = stats.rankdata(analysis.points["occurrences"])

    assert analysis.geometry["centroid_distance"].to_numpy() == pytest.approx(central)
    for name, values in (("centroid_distance", central), ("density", -np.sort(distances)[:, 10])):
        expected = np.corrcoef(counts, stats.rankdata(values.round(12)))[0, 1]
        assert analysis.correlations[name] == pytest.approx(expected, abs=1e-3)
    assert analysis.dimension == {
        method: pytest.approx(hk.intrinsic_dimension(X, method, metric=metric))
        for method in ("mle", "twonn")
    }


def test_a_strong_trend_is_centrality_though_hubs_lie_outside_the_nearest_quarter(shared):
    analysis = hk.analyze(hk.load(shared / "data/uci/colon.csv.gz"))

    assert analysis.central_share < 2 / 3 and analysis.correlations["centroid_distance"] < -0.7
    assert analysis.causes == ["centrality"]


def test_a_graph_gives_what_needs_no_rows():
    of_rows, of_graph = hk.analyze(CLOUD), hk.analyze(hk.neighbor_graph(CLOUD, 30))

    assert of_graph.dimension == of_rows.dimension and of_graph.causes is None
    assert of_graph.correlations == {"density": of_rows.correlations["density"]}
    assert "analyse the rows" in str(of_graph) and "auto-knn" in str(of_graph)


def test_large_data_takes_its_dimension_from_a_sample():
    X = np.random.default_rng(0).random((6000, 3))

    assert hk.analyze(X).dimension["mle"] == pytest.approx(hk.intrinsic_dimension(X), rel=0.02)


def test_identical_rows_give_no_nan():
    analysis = hk.analyze(np.ones((40, 3)))

    assert analysis.dimension == analysis.correlations == {} and analysis.causes == ["ties"]


@pytest.mark.parametrize("k", [2, 10])
def test_classes_match_their_definitions(k):
    X, y = CLOUD[:90, :2], np.digitize(CLOUD[:90, 0] + CLOUD[:90, 5], [0, 1.5])
    order = np.argsort(cdist(X, X, "cityblock"))[:, 1:]
    classes = hk.analyze(X, y, n_neighbors=k).classes

    for label in range(3):
        own = np.flatnonzero(y == label)
        alike = [sum(y[order[row, :5]] == label) for row in own]
        owners = [y[row] for row in range(90) for item in order[row, :k] if y[item] == label]
        assert classes.loc[label].to_dict() == pytest.approx(
            {
                "size": len(own),
                "bad_hubness": np.mean(np.array(owners) != label),
                "chance": (90 - len(own)) / 89,
                "bad_neighbors": np.mean(y[order[own, :k]] != label),
                "safe": np.mean([count >= 4 for count in alike]),
                "borderline": np.mean([count in (2, 3) for count in alike]),
                "rare": alike.count(1) / len(own),
                "outlier": alike.count(0) / len(own),
            }
        )


def test_classes_of_queries():
    items, queries = np.array([[0.0], [1], [9]]), np.array([[0.1], [0.9], [0.8]])
    options = {"queries": queries, "query_labels": list("aab"), "n_neighbors": 1}
    classes = hk.analyze(items, list("abc"), **options).classes

    assert classes["queries"].tolist() == [2, 1, 0] and "safe" not in classes
    assert classes["bad_hubness"].tolist() == pytest.approx([0, 0.5, np.nan], nan_ok=True)
    assert classes["chance"].tolist() == pytest.approx([1 / 3, 2 / 3, 1])


def test_only_a_class_that_is_much_worse_is_named():
    X, halves = CLOUD[:, :2], np.where(CLOUD[:, 0] > 0, "east", "west")
    analysis = hk.analyze(X, np.where(ROWS[:, 0] < 12, "few", halves))
    record = json.loads(analysis.render("json"))
    [named] = [finding for finding in record["findings"] if "much worse" in finding]

    assert "Class few (12 points)" in named
    assert f"{analysis.classes.loc['few', 'bad_hubness']:.1%}" in named
    assert [row["class"] for row in record["classes"]] == ["east", "few", "west"]
    assert "much worse" not in str(hk.analyze(X, halves))


def test_the_report_names_its_rules():
    text = " ".join(str(hk.analyze(CLOUD)).split())

    assert "graded by skewness" in text and "any item in 20 lists or more" in text
