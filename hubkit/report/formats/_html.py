"""A document as HTML: a fragment for Jupyter, or a page that needs no other file."""

import base64
import functools
import itertools

import jinja2
from markupsafe import Markup, escape

from hubkit._core import VERSION, printable
from hubkit.report._document import Document, Figure, Number, Table
from hubkit.report.formats._escape import printable_lines
from hubkit.report.formats._images import to_svg
from hubkit.report.formats._markdown import ARROWS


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
    environment.filters["sections"] = _sections
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.globals["arrows"] = ARROWS
    return environment


def _sections(tables: list[Table]) -> list[tuple[str, list[Table]]]:
    return [(name, list(own)) for name, own in itertools.groupby(tables, lambda each: each.section)]


def _image(figure: Figure) -> str:
    """The figure as a data address. As an image, its ids and styles cannot touch the page."""
    return f"data:image/svg+xml;base64,{base64.b64encode(to_svg(figure)).decode()}"
