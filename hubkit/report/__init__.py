"""Tables, plots and pages. Matplotlib and Jinja are imported only when one is drawn."""

from hubkit.report._render import FORMATS, render, render_page, write_figures
from hubkit.report._words import RANDOM_TIES, metric_words, search_words
from hubkit.report.formats._data import with_rows
from hubkit.report.views.comparison._statistics import FOOTERS, TABLES, ComparisonOptions
from hubkit.report.views.comparison._view import ComparisonView

__all__ = [
    "FOOTERS",
    "FORMATS",
    "RANDOM_TIES",
    "TABLES",
    "ComparisonOptions",
    "ComparisonView",
    "metric_words",
    "render",
    "render_page",
    "search_words",
    "with_rows",
    "write_figures",
]
