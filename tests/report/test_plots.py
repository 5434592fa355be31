import io
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure

import hubkit as hk
from tests.report.samples import AWKWARD, made_up_comparison

POINTS, LABELS = np.array([[0.0], [1], [3], [7]]), ["A", "B", "A", "A"]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture
def small():
    return hk.analyze(POINTS, LABELS, n_neighbors=2)


def test_occurrence_distribution(small, ax):
    assert hk.plots.occurrence_distribution(small, ax=ax) is ax
    assert [bar.get_height() for bar in ax.containers[0]] == [1, 0, 1, 2]
    # Each of the 3 other points lists a given one with probability 2/3.
    assert ax.patches[-1].get_data().values == pytest.approx(4 * np.array([1, 6, 12, 8]) / 27)


def test_good_against_bad(small, ax):
    hk.plots.good_against_bad(small, ax=ax)

    assert sorted(ax.collections[0].get_offsets().tolist()) == [[0, 0], [0, 3], [1, 1], [2, 1]]


def test_class_to_class(small, ax):
    hk.plots.class_to_class(small, ax=ax)

    assert ax.images[0].get_array().tolist() == [[50, 100], [50, 0]]
    assert "query" in ax.get_xlabel()


def test_skewness_against_k(ax):
    analyses = [hk.analyze(POINTS, n_neighbors=k) for k in (2, 1)]
    hk.plots.skewness_against_k(analyses, ax=ax)

    assert ax.lines[0].get_xydata() == pytest.approx(np.array([[1, 0], [2, -((2 / 3) ** 0.5)]]))


def test_weighted_skewness(small, ax):
    hk.plots.weighted_skewness({"mine": small}, ax=ax)

    expected = [hk.skewness([2, 3, 3, 0]), hk.skewness([5 / 3, 8 / 3, 11 / 6, 0])]
    assert [bars[0].get_width() for bars in ax.containers] == pytest.approx(expected)
    assert ax.get_yticklabels()[0].get_text() == "mine"


def test_accuracy_against_k(ax):
    sweep = made_up_comparison(ks=(2, 4))
    hk.plots.accuracy_against_k(sweep, ax=ax, dataset="second")
    own = sweep.summary().query("dataset == 'second' and method == 'whiknn'")
    band = ax.collections[2].get_paths()[0].vertices[:, 1]

    assert ax.lines[2].get_xydata() == pytest.approx(np.array([[2, 50], [4, 49]]))
    assert (band.min(), band.max()) == pytest.approx((100 * own.low.min(), 100 * own.high.max()))
    with pytest.raises(ValueError, match="first, second"):
        hk.plots.accuracy_against_k(sweep, ax=ax)


def test_critical_difference_joins_only_close_ranks(ax):
    # Ten data sets give a critical difference of 1.05: neighbours are joined, the ends are not.
    result = made_up_comparison(means={str(n): [0.7, 0.8, 0.9] for n in range(10)})
    hk.plots.critical_difference(result, ax=ax)

    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() > 3]
    assert bars == [[1, 2], [2, 3]]
    assert {"whiknn (1.00)", "knn (3.00)", "CD = 1.05"} <= {text.get_text() for text in ax.texts}
    assert "Nemenyi" in ax.get_title() and "accuracy" in ax.get_title()


def test_the_diagram_can_show_exactly_the_pairs_of_the_table(ax):
    # The middle method always beats the last by a little, and the first is erratic.
    means = {str(n): [0.70, 0.71 + n / 1000, 0.9 if n < 7 else 0.2] for n in range(10)}
    ranking = made_up_comparison(means=means).ranking()
    hk.plots.critical_difference(ranking, ax=ax, test="wilcoxon")

    assert ranking.pairs["significant"].tolist() == [False, False, True]
    first, middle, last = ranking.mean_ranks
    bars = [list(line.get_xdata()) for line in ax.lines if line.get_linewidth() > 3]
    links = [list(line.get_xdata()) for line in ax.lines if line.get_linestyle() == "--"]
    assert (bars, links) == ([[first, middle]], [[first, last]])
    assert "Wilcoxon" in ax.get_title()


def test_a_page_uses_one_test_over_data_sets(tmp_path):
    made_up_comparison(means={str(n): [0.7, 0.8, 0.9] for n in range(3)}).report(
        tmp_path / "p.html"
    )

    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert "Wilcoxon" in page and "Nemenyi" not in page


@pytest.mark.parametrize(
    "plot",
    [
        lambda r, ax: hk.plots.class_to_class(r["analysis"], ax),
        lambda r, ax: hk.plots.weighted_skewness(dict.fromkeys(AWKWARD, r["analysis"]), ax),
        lambda r, ax: hk.plots.accuracy_against_k(r["comparison"], ax, dataset=AWKWARD[2]),
        lambda r, ax: hk.plots.critical_difference(r["comparison"], ax),
    ],
)
def test_names_are_never_read_as_formulas(awkward_results, plot, ax):
    plot(awkward_results, ax)
    stream = io.StringIO()
    ax.figure.savefig(stream, format="svg")

    assert r"$\nosu" in stream.getvalue() and "_first" in stream.getvalue()


def test_a_plot_says_what_it_lacks(ax):
    with pytest.raises(ValueError, match="need labels"):
        hk.plots.good_against_bad(hk.analyze(POINTS, n_neighbors=2), ax)
    with pytest.raises(ValueError, match="result of hk.analyze"):
        hk.plots.skewness_against_k(POINTS, ax)


@pytest.mark.slow
def test_matplotlib_is_loaded_only_to_draw():
    script = (
        "import sys, hubkit as hk, hubkit.cli\n"
        "analysis = hk.analyze(hk.load('wine')); str(analysis)\n"
        "assert not {'matplotlib', 'jinja2', 'faiss', 'distributed'} & set(sys.modules)\n"
        "import matplotlib; matplotlib.use('agg')\n"
        "assert hk.plots.occurrence_distribution(analysis).get_ylabel() == 'items'"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_band_stops_where_the_score_does():
    sweep = made_up_comparison(ks=(1, 2), means={"only": [0.999, 0.8, 0.7]})

    ax = hk.plots.accuracy_against_k(sweep, Figure().add_subplot())

    assert sweep.summary()["high"].max() > 1
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == 100
