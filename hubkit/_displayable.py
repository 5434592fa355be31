"""What every result can do to show itself. The report package is imported only when called."""

from pathlib import Path

from hubkit._core import PathLike, Picklable, atomic_write

ReportOption = str | float | bool | None


class Displayable(Picklable):
    """A result that prints as tables, shows in Jupyter and writes an HTML page."""

    def render(self, format: str = "table", **options: ReportOption) -> str:
        """Return the result as text.

        Parameters
        ----------
        format : {"table", "csv", "json", "markdown", "latex", "html"}, default="table"
            "table" is for a terminal, and is what `print` shows. "html" is a fragment of a page.
        **options
            What to show. A comparison takes the level `alpha`; the `correction` of its p-values;
            the `baseline` that marks are against; one `score`; a `control` that the rest are tested
            against; `rope` for the Bayesian test; `at_k`, the k at which a sweep is ranked;
            `digits`; `details` for each interval and p-value; and `confusion`. For a paper, `table`
            shows one table alone, such as "means" or "ranks", with your `caption` and
            `table_label`; `deviations=True` adds ± the folds' standard deviation, and `footer` a
            row of "means", "ranks", "both" or "none". A ranking takes `table`, `caption`,
            `table_label` and `digits`. An analysis takes `hubs` and `suspects`, the numbers of each
            to list, and an audit takes `hubs`.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.render("markdown", digits=2).splitlines()[0]
        '## Classifiers compared on wine'
        >>> "booktabs" in result.render("latex", table="means")
        True
        """
        from hubkit.report import render

        return render(self, format, **options)

    def report(self, path: PathLike, **options: ReportOption) -> None:
        """Write one self-contained HTML page.

        Parameters
        ----------
        path : path
            The file to write.
        **options
            What to show, such as a comparison's `score`, `baseline` and `control`, or the number of
            `hubs` to list. `render` lists them all.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.report("wine.html", baseline="knn")
        """
        from hubkit.report import render_page

        page = render_page(self, **options)
        with atomic_write(path) as stream:
            stream.write(page.encode())

    def save_figures(self, folder: PathLike, **options: ReportOption) -> list[Path]:
        """Write each figure of the page into `folder` as a PDF file, and return their paths.

        Parameters
        ----------
        folder : path
            It is made if it is missing.
        **options
            What to show, such as a comparison's `score`, `baseline` and `control`, or the number of
            `hubs` to list. `render` lists them all.

        Examples
        --------
        >>> import pandas as pd
        >>> import hubkit as hk
        >>> ranking = hk.rank(pd.DataFrame({"mine": [91, 78, 66], "knn": [89, 77, 61]}))
        >>> [path.name for path in ranking.save_figures("figures")]
        ['mean-ranks-by-score.pdf']
        """
        from hubkit.report import write_figures

        return write_figures(self, folder, **options)

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")
