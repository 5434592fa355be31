"""A document as HTML: a fragment for Jupyter, or a page that needs no other file."""

import base64
import functools
import io
import warnings
from typing import Any

import jinja2
from markupsafe import Markup, escape

from hubkit._core import VERSION, printable
from hubkit.report._document import Document, Figure, Number
from hubkit.report.formats._escape import printable_lines
from hubkit.report.formats._markdown import ARROWS

_STYLE = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "svg.fonttype": "none",  # the browser has fonts for scripts that Matplotlib lacks
    "svg.hashsalt": "hubkit",  # the same result gives the same page
}


def to_fragment(document: Document) -> str:
    """Return the findings and tables, styled so as to leave the notebook around them alone."""
    return _environment().get_template("fragment.html").render(document=document)


def to_page(document: Document) -> str:
    figures = [(figure, _image(figure)) for figure in document.figures]
    template = _environment().get_template("page.html")
    return template.render(document=document, figures=figures, version=VERSION)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hubkit.report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["lines"] = lambda code: escape(printable_lines(code))
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.globals["arrows"] = ARROWS
    return environment


def _image(figure: Figure) -> str:
    """The figure as a data address. As an image, its ids and styles cannot touch the page."""
    from matplotlib import style
    from matplotlib.figure import Figure as Canvas

    stream = io.BytesIO()
    styles: list[Any] = ["default", _STYLE]
    with style.context(styles), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas.add_subplot())
        canvas.savefig(stream, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
