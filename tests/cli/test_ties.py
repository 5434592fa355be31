"""--ties and --seed give what the library's keywords do."""

import numpy as np
import pandas as pd
import pytest

import hubkit as hk


@pytest.fixture
def ternary(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (120, 4)), rng.choice(["a", "b"], 120)
    pd.DataFrame(X, columns=list("pqrs")).assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    return X, y


def test_predict(hubkit, ternary):
    X, y = ternary
    run = hubkit("predict t.csv t.csv --method knn -k 4 --ties random --seed 3")
    model = hk.KNNClassifier(4, ties="random", random_state=3).fit(X, y)
    assert run.table.predicted.tolist() == model.predict(X).tolist()
    assert "ties drawn at random with seed 3" in " ".join(run.err)


def test_compare(hubkit, ternary):
    hubkit("compare t.csv --methods knn --repeats 1 --ties random --seed 3 --output run.json")
    expected = hk.compare(ternary, ["knn"], n_repeats=1, ties="random", random_state=3)
    assert hk.Comparison.load("run.json").scores.accuracy.equals(expected.scores.accuracy)


def test_analyze(hubkit, ternary):
    run = hubkit("analyze t.csv --ties random --seed 3 --points points.csv")
    expected = hk.analyze(*ternary, ties="random", random_state=3)
    assert pd.read_csv("points.csv").occurrences.tolist() == expected.points.occurrences.tolist()
    assert "ties drawn at random" in " ".join(run.out.split())
    assert "--ties random" in " ".join(hubkit("analyze t.csv").err)
