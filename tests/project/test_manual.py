"""Runs every code block of the README and the manual, a page at a time, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hubkit.cli._main import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```(\S*)[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
NOT_CODE = re.compile(r"text|json|\{[a-z-]+\}")
SHOWN_OUTPUT = re.compile(r"```python\n(?:(?!```).)*```\n\n```text\n(.*?)```", re.DOTALL)
# These install the project, so .ci/run runs them itself, in the checkout.
RUN_BY_CI = re.compile(r"^(make \S+).*\n", re.MULTILINE)


def code_blocks(page):
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return [
        (language, re.sub(f"^{indent}", "", code, flags=re.MULTILINE))
        for indent, language, code in blocks
        if not NOT_CODE.fullmatch(language)
    ]


def as_script(page):
    """One Python program with the page's blocks in order; shell blocks run as its children."""
    lines = ["import subprocess"]
    for number, (language, code) in enumerate(code_blocks(page), start=1):
        if language == "python":
            lines.append(f"exec(compile({code!r}, 'block {number}', 'exec'))")
        else:
            command = ["bash", "-euo", "pipefail", "-c", RUN_BY_CI.sub("", code)]
            lines.append(f"subprocess.run({command!r}, check=True)")
    return "\n".join(lines)


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_no_block_escapes_being_run(page):
    ci = (ROOT / ".ci" / "run").read_text().splitlines()
    for language, code in code_blocks(page):
        assert language in ("python", "sh")
        assert set(RUN_BY_CI.findall(code)) <= set(ci)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page)], ids=name)
def test_every_block_runs_and_prints_what_the_page_shows(page, tmp_path):
    (tmp_path / "experiments").symlink_to(ROOT / "experiments")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}

    run = subprocess.run(
        [sys.executable, "-c", as_script(page)],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )

    assert run.returncode == 0, run.stdout[-2000:] + run.stderr[-4000:]
    for shown in SHOWN_OUTPUT.findall(page.read_text(encoding="utf-8")):
        assert shown in run.stdout


@pytest.mark.slow
def test_the_readme_shows_what_the_demo_prints(capsys):
    [command] = re.findall(
        r"^\t\$\(BIN\)/hubkit (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE
    )
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    [shown] = [code for _, language, code in FENCE.findall(readme) if language == "text"]

    assert main(command.split()) == 0
    assert shown in capsys.readouterr().out
