"""A reducer of one's own, written with the two hooks."""

import numpy as np
import pytest

import hubkit as hk
from tests.reduction.samples import assert_same_graph, points


class OwnNICDM(hk.Reducer):
    def __init__(self, n_neighbors=4, *, power=0.5):
        self.n_neighbors, self.power = n_neighbors, power

    def rescore(self, distances, of_queries, of_items):
        return distances / (of_queries * of_items) ** self.power


class OwnSimCos(hk.Reducer):
    def describe(self, graph):
        return graph.indices

    def rescore(self, distances, of_queries, of_items):
        return self.n_neighbors - (of_queries[..., None] == of_items[..., None, :]).sum(axis=(2, 3))


@pytest.mark.parametrize("bank", [None, points(15, seed=2)])
def test_it_equals_the_built_in_method(bank):
    own, built_in = OwnNICDM(), hk.NICDM(4)
    for queries in (None, points(7, seed=1)):
        graph = own.fit(points(30), bank=bank).neighbor_graph(5, queries)
        expected = built_in.fit(points(30), bank=bank).neighbor_graph(5, queries)
        assert_same_graph(graph, expected, rtol=1e-13)
    assert graph.reduction == "OwnNICDM"


def test_a_description_can_be_a_row():
    own, built_in = (kind(6).fit(points(30)).neighbor_graph(5) for kind in (OwnSimCos, hk.SimCos))

    assert_same_graph(own, built_in)


@pytest.mark.filterwarnings("ignore:.*fewer to choose from")
def test_the_hooks_see_no_padding_among_uneven_groups():
    groups = np.minimum(np.arange(20)[::-1], 3)

    own, built_in = (r.fit(points(20), groups=groups) for r in (OwnNICDM(), hk.NICDM(4)))

    assert_same_graph(own.neighbor_graph(3), built_in.neighbor_graph(3), rtol=1e-13)


def test_compare_tries_it_under_the_callers_metric():
    options = {"metric": "cosine", "n_neighbors": 5, "n_repeats": 1}

    own, built_in, none = (
        hk.compare("wine", ["knn"], reduction=reduction, **options).summary()["mean"].item()
        for reduction in (OwnNICDM(), hk.NICDM(4), None)
    )

    assert own == built_in != none


def test_an_audit_tries_it_and_writes_its_code():
    items = points(300, n_features=32) + 1
    audit = hk.audit(items, reductions=[OwnNICDM(power=0.5), OwnNICDM(power=0.1)])
    built_in = hk.audit(items, reductions=["nicdm:n_neighbors=4"])

    own, expected = ({"items": items, "OwnNICDM": OwnNICDM} for _ in range(2))
    exec(audit.code, own), exec(built_in.code, expected)

    assert audit.trials["reduction"].tolist() == ["OwnNICDM", "OwnNICDM:power=0.1", "none"]
    assert audit.trials["overlap"][0] == built_in.trials["overlap"][0]
    np.testing.assert_array_equal(own["neighbors"], expected["neighbors"])


@pytest.mark.parametrize(
    ("base", "hooks", "message"),
    [
        (hk.Reducer, {"rescore": lambda self, d, q, x: d - 1e9}, "can_be_negative"),
        (hk.Reducer, {"rescore": lambda self, d, q, x: d * np.nan}, "NaN"),
        (hk.Reducer, {"rescore": lambda self, d, q, x: q}, "a value for each"),
        (hk.Reducer, {"describe": lambda self, graph: 1.0}, "a value or a row for each"),
        (hk.CSLS, {"rescore": lambda self, d, q, x: d}, "derive Mine from hk.Reducer"),
    ],
)
def test_a_faulty_hook_is_named(base, hooks, message):
    with pytest.raises(ValueError, match=message):
        type("Mine", (base,), hooks)().fit(points(30)).neighbor_graph(5)
