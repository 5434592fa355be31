"""What the plots share. Matplotlib is imported only when there is something to draw."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hubkit.report.formats._escape import shortened

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#666666"
COLORS = (BLUE, ORANGE, GREEN, "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#882255", "#999933")
# Otherwise a label with two dollar signs would be parsed as a formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
LONGEST_NAME = 26


def axes(ax: Axes | None) -> Axes:
    """Return `ax`, or that of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def title(ax: Axes, text: str) -> None:
    ax.set_title(shortened([text], 40)[0], **AS_TEXT)


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Label the heights 0, 1, 2 and so on, from the top down."""
    labels = shortened(names, LONGEST_NAME)
    ax.set_yticks(range(len(labels)), labels, **AS_TEXT)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def legend(
    ax: Axes,
    handles: Sequence[Artist | tuple[Artist, ...]],
    labels: Sequence[object],
    **options: Any,
) -> None:
    """A legend that keeps labels which start with an underscore or hold dollar signs."""
    box = ax.legend(handles, ["-"] * len(handles), frameon=False, fontsize="small", **options)
    for text, label in zip(box.get_texts(), shortened(labels, LONGEST_NAME), strict=True):
        text.set(text=label, **AS_TEXT)


def whole_ticks(axis: Axis) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def check_result(result: object, kinds: type | tuple[type, ...], source: str) -> None:
    if not isinstance(result, kinds):
        raise ValueError(f"This plot takes the result of {source}, got {type(result).__name__}.")
