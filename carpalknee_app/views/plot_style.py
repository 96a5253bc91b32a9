"""What every plot shares."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from carpalknee_app.arrays import Array

LINE = "#2E86C8"
CURSOR = "#D55E00"
HEALTHY = "#009E73"
LEAST_SPAN = 4.0  # mm or degrees on an axis, so that noise never looks like a trend
PANEL_ASPECT = 1.7  # the width over the height at which a plot reads best


@dataclass(frozen=True, eq=False)
class Cursor:
    """The plots in which the window marks where the user is: at each frame's place, or else at the knee's flexion."""

    axes: list[Axes]
    places: Array | None = None


# By title: how to draw each.
type Pages = dict[str, Callable[[FigureBase], Cursor | None]]


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)


def panels(figure: FigureBase, titles: Sequence[str], along: str) -> list[Axes]:
    """A plot for each title, in as many columns as keep them from being thin. `along` names their x axis."""
    rows, columns = _grid_shape(figure, len(titles))
    grid = []
    for number, title in enumerate(titles, 1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set_title(title, fontsize=9, loc="left", parse_math=False)
        if along == "Frame":
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        tidy(axes)
        grid.append(axes)
    figure.supxlabel(along, fontsize=8)
    return grid


def _grid_shape(figure: FigureBase, count: int) -> tuple[int, int]:
    width, height = figure.get_window_extent().size
    best_columns = round(math.sqrt(count * width / height / PANEL_ASPECT))
    rows = math.ceil(count / max(best_columns, 1))
    return rows, math.ceil(count / rows)


def literal(label: str) -> str:
    """A user's name as a legend's label. matplotlib takes `$` for mathematics, and hides what starts with `_`."""
    return label.replace("$", r"\$").lstrip("_")


def recolour(figure: Figure, ink: str, paper: str) -> None:
    """For the window's theme."""
    figure.set_facecolor(paper)
    for axes in figure.axes:
        axes.set_facecolor(paper)
        axes.tick_params(colors=ink)
        axes.spines[:].set_color(ink)
    for artist in figure.findobj():
        if isinstance(artist, Text | Line2D) and same_color(artist.get_color(), "black"):
            artist.set_color(ink)


def widen(axes: Axes) -> None:
    """Make the y axis span at least `LEAST_SPAN`."""
    low, high = axes.get_ylim()
    spare = max(LEAST_SPAN - (high - low), 0) / 2
    axes.set_ylim(low - spare, high + spare)
