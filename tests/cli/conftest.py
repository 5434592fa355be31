import io
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from hubkit.cli._main import main
from hubkit.datasets.formats._delimited import EXACT_FLOATS


@dataclass
class Run:
    status: int
    out: str
    err: list

    @property
    def table(self):
        assert self.status == 0, self.err
        return pd.read_csv(io.StringIO(self.out), **EXACT_FLOATS)


@pytest.fixture
def hubkit(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        return Run(status, out, [each for each in err.splitlines() if "compiling" not in each])

    return run


@pytest.fixture
def people(tmp_path):
    """people.csv: three rows each of 30 people, with one missing value."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 4)).round(4) * [1, 2, 4, 8], columns=list("abcd"))
    table.loc[3, "b"] = np.nan
    table["person"] = np.arange(90) // 3
    table["class"] = np.where(table["a"] > 0, "yes", "no")
    table.to_csv(tmp_path / "people.csv", index=False)
    return table
