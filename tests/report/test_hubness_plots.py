import numpy as np
import pytest
from matplotlib.figure import Figure

import hubkit as hk

# N_2 = (2, 3, 3, 0), of which bad: (1, 3, 1, 0).
POINTS, LABELS = np.array([[0.0], [1], [3], [7]]), ["A", "B", "A", "A"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_antihubs_have_a_bar_of_their_own_when_bins_are_wide(ax):
    analysis = hk.analyze(np.random.default_rng(0).normal(size=(500, 200)))
    bars = hk.plots.occurrence_distribution(analysis, ax).containers[0]

    assert bars[1].get_width() > 1 and sum(bar.get_height() for bar in bars) == 500
    assert bars[0].get_height() == analysis.points["antihub"].sum() > 0
    assert bars[0].get_facecolor() != bars[1].get_facecolor()


def test_several_analyses_are_overlaid(ax):
    hk.plots.occurrence_distribution([hk.analyze(POINTS, n_neighbors=k) for k in (2, 1)], ax)

    assert legend_of(ax)[:2] == ["data, k = 2", "data, k = 1"]
    assert ax.patches[0].get_data().values.tolist() == [0, 25, 50]
    assert ax.lines[0].get_xydata().tolist() == [[0, 25]]


def test_occurrence_against_centroid(ax):
    hk.plots.occurrence_against_centroid(hk.analyze(POINTS, n_neighbors=2), ax)

    assert ax.collections[0].get_offsets().tolist() == [[2.75, 2], [1.75, 3], [0.25, 3], [4.25, 0]]
    with pytest.raises(ValueError, match="pass X"):
        hk.plots.occurrence_against_centroid(hk.analyze(hk.neighbor_graph(POINTS, 2)), ax)


def test_good_against_bad_colours_by_class(ax):
    hk.plots.good_against_bad(hk.analyze(POINTS, LABELS, n_neighbors=2), ax, by_class=True)
    dots = ax.collections[0]
    colors = dict(zip(map(tuple, dots.get_offsets().tolist()), dots.get_facecolors(), strict=True))

    assert legend_of(ax) == ["A", "B", "bad = good"]
    assert tuple(colors[0, 0]) == tuple(colors[2, 1]) != tuple(colors[0, 3])


def test_many_classes_share_a_colour(ax):
    analysis = hk.analyze(np.arange(60.0)[:, None] ** 1.5, np.arange(60) // 3, n_neighbors=2)

    assert legend_of(hk.plots.good_against_bad(analysis, ax, by_class=True))[9] == "other classes"
