"""Ids, labels and groups that look like numbers."""

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit.datasets import load_for_prediction

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")
CODES = ["1.1", "1.10", "1.2"] * 10


@pytest.mark.parametrize(
    "ids",
    [
        [f"1.{n}" for n in range(1, 31)],
        [f"{n}e2" for n in range(30)],
        [f"+{n}" for n in range(30)],
        [*map(str, range(1000)), "007"],
    ],
    ids=["sections", "wells", "signs", "late padding"],
)
def test_ids_are_kept_as_written(ids, write, small_blocks):
    rows = "".join(f"{name},{at / 8},{'uv'[at % 2]}\n" for at, name in enumerate(ids))
    labels = "".join(f"{name},{at}\n" for at, name in reversed(list(enumerate(ids))))

    path = write("code,a,kind\n" + rows)
    data = hk.load(path, ids="code", labels=write("id,class\n" + labels, "labels.csv"))

    assert (data.ids.tolist(), data.y.tolist()) == (ids, list(range(len(ids))))


def test_ids_that_pandas_wrote_as_floats_still_join(frame, write):
    labels = write(frame["kind"][::-1].to_csv(), "labels.csv")

    data = hk.load(write(frame.iloc[:, :3].set_axis(np.arange(30.0)).to_csv()), labels=labels)

    assert data.y.tolist() == frame["kind"].tolist()
    assert list(map(str, data.ids)) == [f"{n}.0" for n in range(30)]


@pytest.mark.slow
@pytest.mark.parametrize("codes", [CODES, ["1E2", "100", "3"] * 10, ["1.0", "1.00", "2.0"] * 10])
@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "transposed"])
@pytest.mark.parametrize(("option", "attribute"), [("label", "y"), ("groups", "groups")])
def test_two_spellings_of_a_number_stay_apart(option, attribute, form, codes, frame, tmp_path):
    frame = frame.assign(code=codes).iloc[:, [0, 4, 1, 2, 3]].set_axis([f"s{n}" for n in range(30)])
    save = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    save.get(form, frame.T.to_csv)(path := tmp_path / f"set.{form}")

    with pytest.warns(hk.HubkitWarning, match="equal as numbers"):
        data = hk.load(path, transpose=form == "transposed", **{option: "code"})

    assert getattr(data, attribute).tolist() == codes


def test_a_second_spelling_far_down_the_file(write, small_blocks):
    labels = ["1", "2"] * 500 + ["01"]

    with pytest.warns(hk.HubkitWarning, match="'1' and '01'"):
        data = hk.load(write("".join(f"0.5,{label}\n" for label in labels)))

    assert data.y.tolist() == labels


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("codes", [["1.50", "2.00", "2.50"], ["1.0", "+1", "2.000e+00"]])
def test_other_labels_and_groups_stay_numbers(codes, decimal, frame, write):
    text = frame.assign(kind=codes * 10, visit=codes * 10).to_csv(sep=";").replace(".", decimal)

    data = hk.load(write(text), label="kind", groups="visit")

    assert data.y.tolist() == data.groups.tolist() == [float(code) for code in codes] * 10


def test_a_regression_target_stays_numeric(frame, write):
    targets = ["1.5", "1.50", *map(str, frame["a"][2:])]

    data = hk.load(write(frame.assign(kind=targets).to_csv()), label="kind")

    assert data.y.tolist() == list(map(float, targets))


def test_a_test_file_has_the_training_file_s_codes(frame, write):
    train = write(frame.assign(kind=["250.0", "250.00", "401.9"] * 10).to_csv())
    test = write(frame.assign(kind="250.0").to_csv(), "test.csv")

    with pytest.warns(hk.HubkitWarning, match="equal as numbers"):
        (chunk,) = load_for_prediction(train, test, label="kind")[1]
        both = hk.load(train, test=test, label="kind")

    assert set(chunk.y) == set(both.y[30:]) == {"250.0"}


WIDE = {
    "plain": lambda f: f.to_csv(),
    "R": lambda f: f.to_csv(quoting=2),
    "spaces": lambda f: f.to_csv(sep=" ", quoting=2),
    "space before a quote": lambda f: f.to_csv(quoting=2).replace(',"', ', "'),
    "decimal commas": lambda f: f.to_csv(sep=";", decimal=","),
    "blank rows": lambda f: f.to_csv().replace("\n", "\n\n"),
}


@pytest.mark.parametrize("variant", WIDE)
def test_a_wide_table(variant, write):
    X = np.random.default_rng(0).normal(size=(12, 1100))
    ids, y = [f"{n:03}" for n in range(12)], ["big, old", "small"] * 6
    frame = pd.DataFrame(X, pd.Index(ids, name="id")).add_prefix("g").assign(kind=y)

    data = hk.load(write(WIDE[variant](frame)))

    assert (data.X.tolist(), data.y.tolist(), data.ids.tolist()) == (X.tolist(), y, ids)


@pytest.mark.parametrize(("cell", "message"), [("oops,", "'oops'"), ("", "has 1,100 values")])
def test_a_faulty_row_of_a_wide_table(cell, message, write):
    row = "0.5," * 1100 + "u\n"

    with pytest.raises(ValueError, match=f"line 13.* {message}"):
        hk.load(write(row * 12 + "0.5," + cell + row[8:]), label=1101)
