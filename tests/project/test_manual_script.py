"""The manual's script from a class to a table keeps what the manual says of it."""

from pathlib import Path

import pytest
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from tests.project.test_manual import ROOT, code_blocks


@pytest.mark.slow
def test_the_script_is_short_and_scores_as_nested_cross_validation(tmp_path, monkeypatch):
    blocks = code_blocks(ROOT / "docs" / "custom-methods.md")
    [script] = [code for _, code in blocks if "class AdaptiveKNN" in code]
    monkeypatch.chdir(tmp_path)
    space = {"__name__": "script"}

    exec(script, space)

    assert len(script.splitlines()) < 40
    assert "adaptive" in Path("accuracy.tex").read_text(encoding="utf-8")
    assert Path("figures/mean-ranks-by-accuracy.pdf").exists()
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(
        space["AdaptiveKNN"](ties="random"), {"n_neighbors": [3, 7, 15]}, cv=inner
    )
    outer = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    for name, rows in space["result"].scores.query("method == 'adaptive'").groupby("dataset"):
        data = hk.load(name)
        expected = cross_val_score(make_pipeline(MinMaxScaler(), search), data.X, data.y, cv=outer)
        assert rows["accuracy"].tolist() == expected.tolist()
