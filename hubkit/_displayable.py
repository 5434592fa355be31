"""What every result can do to show itself. The report package is imported only when called."""

from pathlib import Path

from hubkit._core import PathLike, Picklable, atomic_write

ReportOption = str | float | bool | None


class Displayable(Picklable):
    """A result that prints as tables, shows in Jupyter and writes an HTML page."""

    def render(self, format: str = "table", **options: ReportOption) -> str:
        """Return the result as `table`, `csv`, `json`, `markdown`, `latex` or `html` text.

        A comparison's `options` are `alpha`, `correction`, `baseline` and `score`, as in its
        `summary`; `control`, as in its `ranking`; and `rope`, `at_k`, `digits`, `details` and
        `confusion`. For a paper, `table` shows one table alone, such as "means" or "ranks", with
        your `caption` and `table_label`; `deviations=True` adds ± the folds' standard deviation,
        and `footer` a row of "means", "ranks", "both" or "none". A ranking takes `table`,
        `caption`, `table_label` and `digits`. An analysis takes `hubs` and `suspects`, the numbers
        of each to list, and an audit takes `hubs`.
        """
        from hubkit.report import render

        return render(self, format, **options)

    def report(self, path: PathLike, **options: ReportOption) -> None:
        """Write one self-contained HTML page. `options` are those of `render`."""
        from hubkit.report import render_page

        page = render_page(self, **options)
        with atomic_write(path) as stream:
            stream.write(page.encode())

    def save_figures(self, folder: PathLike, **options: ReportOption) -> list[Path]:
        """Write each figure of the page into `folder` as a PDF file, and return their paths."""
        from hubkit.report import write_figures

        return write_figures(self, folder, **options)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")
