"""What the user is told of a guess, and that an option overrides it."""

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit.cli import main
from hubkit.datasets import load_for_prediction

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", np.arange(30) % 7 + 1),
        ("acid", np.arange(30) * 3),
        ("name", list("pqr") * 10),
    ],
)
def test_a_column_left_out_on_a_doubtful_guess_warns(name, values, frame, write):
    frame.insert(0, name, values)
    path = write(frame.to_csv(index=False))

    with pytest.warns(hk.HubkitWarning, match=f"column '{name}' looks like ids"):
        assert hk.load(path).X.shape == (30, 3)
    assert hk.load(path, ids=False).feature_names[0].startswith(name)
    assert hk.load(path, ids=name).X.shape == hk.load(path, drop=name).X.shape == (30, 3)


@pytest.mark.parametrize("name", ["", "id", "sample", "n"])
def test_plain_ids_draw_no_warning(name, frame, write, assert_is_frame):
    assert_is_frame(hk.load(write(frame.to_csv(index_label=name))))


def test_an_option_that_applies_to_no_file_warns(frame, tmp_path, capsys):
    frame.to_csv(text := tmp_path / "a.csv"), frame.to_parquet(binary := tmp_path / "b.parquet")

    for source, option, value in [
        (text, "sheet", 2),
        (tmp_path, "features", "X"),
        (binary, "header", False),
        (binary, "encoding", "cp1252"),
        ("iris", "transpose", True),
    ]:
        with pytest.warns(hk.HubkitWarning, match=f"{option}= applies to none"):
            hk.load(source, **{option: value})
    assert len(hk.load(tmp_path, sep=",")) == 2
    assert len(hk.load(binary, test=text, sep=",").y) == 60
    assert len(list(load_for_prediction(binary, text, sep=",")[1])) == 1
    main(["analyze", str(text), str(binary), "-k", "3", "--sep", ",", "--sheet", "2"])
    (warning,) = [line for line in capsys.readouterr().err.splitlines() if "applies" in line]
    assert "--sheet" in warning


@pytest.mark.parametrize("name", ["sex", "class"])
@pytest.mark.parametrize("labels", [["", *"MF" * 14, "M"], [*"01" * 14, "0", "x"]])
def test_a_faulty_guessed_label_is_named_or_left_out(labels, name, frame, write):
    path = write(frame.iloc[:, :3].assign(**{name: labels}).to_csv(index=False))

    with pytest.raises(ValueError, match=f"line .* only guessed to be column '{name}'.*--label"):
        hk.load(path)
    with pytest.warns(hk.HubkitWarning, match=f"column '{name}' .* left out"):
        data = hk.load(path, require_label=False)
    assert data.y is None and data.feature_names == list("abc")
    with pytest.raises(ValueError, match=r"line (?!.*guessed)"):
        hk.load(path, label=name, require_label=False)


def test_a_continuous_target_does_not_stop_an_analysis(frame, write):
    path = write(frame.iloc[:, :3].rename(columns={"c": "target"}).to_csv(index=False))

    with pytest.warns(hk.HubkitWarning, match="'target' .* left out"):
        assert hk.load(path, require_label=False).feature_names == ["a", "b"]


def test_a_row_of_totals_still_stops_an_analysis(frame, write):
    with pytest.raises(ValueError, match="the row 'Total'"):
        hk.load(write(frame.to_csv() + "Total,1,2,3,\n"), require_label=False)


@pytest.mark.parametrize("sep", ", \t")
@pytest.mark.parametrize("numbered", [True, False])
def test_the_label_may_be_a_first_column_that_the_header_leaves_out(numbered, sep, frame, write):
    labels = np.repeat([3, 1, 2], 10) if numbered else frame["kind"]
    text = frame.iloc[:, :3].set_axis(labels).to_csv(sep=sep, index_label=False)

    data = hk.load(write(text), label=1)

    assert (data.y.tolist(), data.feature_names) == (list(labels), list("abc"))


def test_a_label_s_name_shows_the_header(write):
    path = write("y,n,party\n" + "y,n,left\nn,y,right\n" * 5)

    assert hk.load(path, label="party").y.tolist() == ["left", "right"] * 5


def test_the_label_may_be_the_header_of_a_transposed_file(frame, write, assert_is_frame):
    text = frame.set_index("kind").T.to_csv(index_label="kind")

    assert_is_frame(hk.load(write(text), transpose=True, label="kind"))


def test_two_whole_numbers_after_more_varied_columns_are_classes(frame, write):
    counts = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (30, 5)))
    counts.insert(0, "kind", frame["kind"])
    y = [1, 2, 2] * 10

    assert hk.load(write(counts.assign(y=y).to_csv(index=False, header=False))).y.tolist() == y
    with pytest.raises(ValueError, match="label=1 "):  # the last of several flags is no label
        hk.load(write((counts.iloc[:, 1:] % 2).set_axis(frame["kind"]).to_csv(header=False)))


@pytest.mark.parametrize("options", [{}, {"label": "kind"}, {"require_label": False, "label": 1}])
def test_free_text_is_named_as_the_cause(options, write):
    rng, words = np.random.default_rng(0), ["rain", "sun", "wind", "fog", "hail", "2", "10"]
    remarks = [" ".join(rng.choice(words, rng.integers(4, 15))) for _ in range(40)]
    frame = pd.DataFrame({"kind": ["calm", "storm"] * 20, "remark": remarks})

    with pytest.raises(ValueError, match="column 'remark' holds free text"):
        hk.load(write(frame.to_csv(index=False, quoting=1)), **options)
