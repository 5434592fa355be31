import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import hubkit as hk


@pytest.fixture
def load(write):
    def load(frame, header=True, **options):
        return hk.load(write(frame.to_csv(index=False, header=header)), **options)

    return load


def test_a_last_column_of_measurements_stops_and_names_the_likely_one(frame, load):
    frame = frame.assign(kind=np.repeat([1, 2, 3], 10)).iloc[:, ::-1]

    with pytest.raises(
        ValueError, match=r"column 'a' does not look .* Likely: column 'kind' \(3 values\)"
    ):
        load(frame)
    for label in ("kind", "KIND", 1, "1"):
        assert load(frame, label=label).y.tolist() == frame["kind"].tolist()
    for label in ("sort", 0, 5, -1):
        with pytest.raises(ValueError, match="position from 1 to 4"):
            load(frame, label=label)


def test_a_constant_last_column_is_not_the_label(frame, load):
    with pytest.raises(ValueError, match="label='kind'"):
        load(frame.assign(source="export"))


def test_counts_after_a_first_column_of_words_are_not_the_label(frame, load):
    counts = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (30, 5)))

    with pytest.raises(ValueError, match="label=1 "):
        load(pd.concat([frame["kind"], counts], axis=1), header=False)


def test_a_label_that_is_asked_for_may_be_continuous(frame, load):
    assert load(frame, label="c", drop="kind").y.tolist() == frame["c"].tolist()


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("options", [{"label": False}, {"require_label": False}])
@pytest.mark.parametrize("whole", [True, False])
def test_embeddings_keep_their_last_column(whole, options, header, load):
    X = np.random.default_rng(0).normal(size=(60, 6)).round(0 if whole else 5)

    data = load(pd.DataFrame(X), header=header, **options)

    assert data.y is None
    assert data.X.tolist() == X.tolist()


def test_a_clear_label_is_used_even_when_none_is_required(frame, load):
    numbered = frame.assign(kind=np.repeat([1, 2, 3], 10))

    for table in (frame, numbered):
        assert load(table, require_label=False).y.tolist() == table["kind"].tolist()
    assert load(numbered, label=False).X.shape == (30, 4)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("ID", list(range(500, 800, 10))),
        ("Sample code number", list(range(500, 800, 10))),
        ("n", list(range(1, 31))),
        ("protein", [f"p{n}x" for n in range(30)]),
        ("patient_id", [f"{n:03}" for n in range(30)]),
        ("uuid", [str(10**25 + n) for n in range(30)]),
        ("id", [str(10**18 + n) for n in range(30)]),
    ],
)
def test_ids_are_kept_but_are_not_features(name, ids, frame, load, assert_is_frame):
    frame.insert(0, name, ids)

    data = load(frame)

    assert_is_frame(data)
    assert data.ids.tolist() == ids


def test_ids_can_be_chosen_or_declined(frame, load):
    frame.insert(0, "n", range(30))

    assert load(frame, ids=False).feature_names == ["n", "a", "b", "c"]
    assert load(frame, ids="b", drop=["n"]).ids.tolist() == frame["b"].tolist()
    assert load(frame, drop="a,3").feature_names == ["c"]


@pytest.mark.parametrize("pattern", ["S{0}", "S{0}_{1}"])
def test_repeating_ids_suggest_groups(pattern, frame, load, assert_is_frame):
    frame.insert(0, "subject", [pattern.format(n // 3, n % 3) for n in range(30)])

    grouped = load(frame, groups="subject")

    assert "groups='subject'" in load(frame).notes
    assert_is_frame(grouped)
    assert grouped.groups.tolist() == [f"S{n // 3}" for n in range(30)]


def test_groups_of_one_row_warn(frame, load):
    with pytest.warns(hk.HubkitWarning, match="group of its own"):
        load(frame, groups="a")


def test_a_nominal_mismatch_costs_one(load):
    rng = np.random.default_rng(0)
    values = {"colour": ["red", "Red", "None"], "flag": ["y", "n"], "doors": ["2", "4", "5more"]}
    frame = pd.DataFrame({name: rng.permutation(kinds * 18)[:36] for name, kinds in values.items()})
    frame["code"] = rng.integers(0, 5, 36)
    rows = frame.to_numpy().tolist()

    X = load(frame.assign(label=["u", "v"] * 18), nominal="code").X

    mismatches = [[sum(a != b for a, b in zip(r, s, strict=True)) for s in rows] for r in rows]
    assert cdist(X, X, "cityblock").tolist() == mismatches


def test_missing_values_are_nan(write):
    text = "x,colour,class\n1,red,a\n?,green,b\nNA,,a\n,blue,b\n2,?,a\n3,red,b\n4,red,a\n"

    data = hk.load(write(text))

    assert data.feature_names == ["x", "colour=blue", "colour=green", "colour=red"]
    nan = np.nan
    expected = [[1, 0, 0, 0.5], [nan, 0, 0.5, 0], [nan] * 4, [nan, 0.5, 0, 0], [2, nan, nan, nan]]
    np.testing.assert_array_equal(data.X[:5], expected)
    assert "5 missing values" in data.notes


@pytest.mark.parametrize("typo", ["U", "u.", "\uff55"])
def test_a_rare_lookalike_label_stays_distinct_with_a_warning(typo, frame, load):
    frame.loc[3, "kind"] = typo

    with pytest.warns(hk.HubkitWarning, match="in 1 row and 'u' in 9"):
        assert load(frame).y[3] == typo


GENES = "g1,1.5,2.5,3.5,4.5\ng2,5.5,?,7.5,8.5\n"
SAMPLES = [[1.5, 5.5], [2.5, np.nan], [3.5, 7.5], [4.5, 8.5]]


@pytest.mark.parametrize("corner", ["gene,", ",", ""])
@pytest.mark.parametrize("header", ["sample,type\n", ""])
def test_an_expression_matrix_joins_its_labels_by_id(corner, header, write):
    matrix = write(f"{corner}s1,s2,s3,s4\n{GENES}")
    labels = write(f"{header}s4,d\ns2,a\ns1,a\ns3,b\n", "labels.csv")

    data = hk.load(matrix, transpose=True, labels=labels)

    np.testing.assert_array_equal(data.X, SAMPLES)
    assert data.y.tolist() == ["a", "a", "b", "d"]
    assert (data.ids.tolist(), data.feature_names) == (["s1", "s2", "s3", "s4"], ["g1", "g2"])


@pytest.mark.parametrize("top", ["gene,7,9,8,3\nclass,a,b,a,b\n", "class,a,b,a,b\n"])
def test_a_transposed_file_may_hold_its_labels(top, write):
    data = hk.load(write(top + GENES), transpose=True)

    np.testing.assert_array_equal(data.X, SAMPLES)
    assert data.y.tolist() == ["a", "b", "a", "b"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("id,class\ns1,a\ns2,a\ns3,b\n", "no row for the id 's4'"),
        ("id,class\ns1,a\ns2,a\ns3,b\ns4,b\ns5,a\n", "the data has no row for the id 's5'"),
        ("id,class\ns1,a\ns2,a\ns3,b\ns4,b\ns1,b\n", "'s1' has two different values"),
        ("id,sex,type\ns1,m,a\ns2,f,a\ns3,m,b\ns4,f,b\n", "several columns"),
        ("a\nb\na\n", "3 labels for 4 rows"),
    ],
)
def test_labels_that_do_not_match(labels, message, write):
    with pytest.raises(ValueError, match=message):
        hk.load(write(",s1,s2,s3,s4\n" + GENES), transpose=True, labels=write(labels, "l.csv"))


def test_a_transposed_row_of_totals_warns(write):
    path = write(f",s1,s2,s3,s4\n{GENES}Total,7,2.5,11,13\n")

    with pytest.warns(hk.HubkitWarning, match="'Total' is a feature"):
        hk.load(path, transpose=True, label=False)
    assert hk.load(path, transpose=True, label=False, drop="Total").X.shape == (4, 2)


def test_label_and_groups_from_columns_of_the_labels_file(write):
    labels = write("id,donor,type\n4,q,b\n2,p,a\n1,p,b\n3,q,a\n", "l.csv")

    data = hk.load(
        write("gene,1,2,3,4\n" + GENES), transpose=True, labels=labels, label="type", groups="donor"
    )

    assert (data.y.tolist(), data.groups.tolist()) == (list("baab"), list("ppqq"))


def test_lists_of_labels_and_groups_go_by_row(write, tmp_path):
    np.save(tmp_path / "X.npy", np.eye(3))
    np.save(tmp_path / "groups.npy", [7, 7, 8])
    labels = write("class\nbig cat\ndog, small\nNA\n", "y.txt")

    data = hk.load(tmp_path / "X.npy", labels=labels, groups=str(tmp_path / "groups.npy"))

    assert (data.y.tolist(), data.groups.tolist()) == (["big cat", "dog, small", "NA"], [7, 7, 8])
