"""From any result to any format."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from hubkit._core import PathLike, check_choice, csv_text
from hubkit._displayable import Displayable, ReportOption
from hubkit.analysis import Analysis, Survey
from hubkit.evaluation import Comparison, Ranking
from hubkit.report._document import Document
from hubkit.report.formats._data import json_text
from hubkit.report.formats._images import write_pdfs
from hubkit.report.formats._latex import to_latex
from hubkit.report.formats._markdown import to_markdown
from hubkit.report.formats._terminal import to_text
from hubkit.report.views._analysis import AnalysisView
from hubkit.report.views._audit import AuditView
from hubkit.report.views._audit_change import AuditChangeView
from hubkit.report.views._survey import SurveyView
from hubkit.report.views.comparison._ranking import RankingView
from hubkit.report.views.comparison._view import ComparisonView
from hubkit.retrieval import Audit, AuditChange

FORMATS = ("table", "csv", "json", "markdown", "latex", "html")
_VIEWS: dict[type, Any] = {
    Comparison: ComparisonView,
    Ranking: RankingView,
    Analysis: AnalysisView,
    Survey: SurveyView,
    Audit: AuditView,
    AuditChange: AuditChangeView,
}


class View(Protocol):
    """A result with the options that it is shown with."""

    def document(self, medium: str) -> Document:
        """What to show in a "terminal", a "paper", a "notebook" or a "page"."""

    def frame(self) -> pd.DataFrame:
        """The one table of the CSV form."""

    def record(self) -> object:
        """The content of the JSON form."""


def render(
    result: Displayable | Survey,
    format: str = "table",
    command: str = "",
    reword: Callable[[str], str] = str,
    /,
    **options: ReportOption,
) -> str:
    """Return `result` as text in one of `FORMATS`.

    `command` is what made it, if anything. `reword` is applied to each finding, note and advice.
    """
    check_choice("format", format, FORMATS)
    view = _view(result, command, options)
    if format == "csv":
        return csv_text(view.frame())
    if format == "json":
        return json_text(view.record())
    if format == "table":
        return to_text(_reworded(view.document("terminal"), reword))
    if format == "html":
        from hubkit.report.formats._html import to_fragment

        return to_fragment(_reworded(view.document("notebook"), reword))
    if format == "latex":
        return to_latex(view.document("paper"))
    return to_markdown(_reworded(view.document("paper"), reword))


def render_page(
    result: Displayable | Survey,
    command: str = "",
    reword: Callable[[str], str] = str,
    /,
    **options: ReportOption,
) -> str:
    """Return one self-contained HTML page."""
    from hubkit.report.formats._html import to_page

    return to_page(_reworded(_view(result, command, options).document("page"), reword))


def write_figures(
    result: Displayable | Survey, folder: PathLike, /, **options: ReportOption
) -> list[Path]:
    """Write each figure of the page as a PDF file, and return their paths."""
    return write_pdfs(_view(result, "", options).document("page"), folder)


def _reworded(document: Document, reword: Callable[[str], str]) -> Document:
    advice = document.advice
    return replace(
        document,
        findings=[reword(finding) for finding in document.findings],
        tables=[replace(table, note=reword(table.note)) for table in document.tables],
        notes=[reword(note) for note in document.notes],
        advice=advice and replace(advice, text=reword(advice.text)),
    )


def _view(result: Displayable | Survey, command: str, options: dict[str, ReportOption]) -> View:
    kind = next(view for shown, view in _VIEWS.items() if isinstance(result, shown))
    for name in options:
        check_choice(f"An option of {type(result).__name__}'s report", name, kind.OPTIONS)
    view: View = kind(result, command, **options)
    return view
