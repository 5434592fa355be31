"""A document's figures as SVG for a page, or as PDF files for a paper."""

import io
import re
import warnings
from pathlib import Path
from typing import Any, BinaryIO

from hubkit._core import PathLike, atomic_write
from hubkit.report._document import Document, Figure, distinct_slugs

# The same result gives the same bytes.
_NO_DATE = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "pdf.fonttype": 42,  # publishers refuse Matplotlib's default, Type 3
    "svg.fonttype": "none",  # the browser has fonts for scripts that Matplotlib lacks
    "svg.hashsalt": "hubkit",
}


def to_svg(figure: Figure) -> bytes:
    stream = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        _draw(figure, stream, "svg")
    return stream.getvalue()


def write_pdfs(document: Document, folder: PathLike) -> list[Path]:
    """Each file is named after the first clause of its figure's caption."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    clauses = (re.split(r"[,.:;] ", figure.caption)[0] for figure in document.figures)
    paths = [folder / f"{name}.pdf" for name in distinct_slugs(clauses)]
    for figure, path in zip(document.figures, paths, strict=True):
        with atomic_write(path) as stream:
            _draw(figure, stream, "pdf")
    return paths


def _draw(figure: Figure, stream: BinaryIO, format: str) -> None:
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas

    styles: list[Any] = ["default", _STYLE]
    with style.context(styles):
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas.add_subplot())
        dpi = 300 if format == "pdf" else 100  # of the layers with too many dots for vectors
        canvas.savefig(stream, format=format, dpi=dpi, metadata=_NO_DATE[format])
