"""What every plot shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from carpalknee_app.arrays import Array

LINE, CURSOR, HEALTHY = "#2E86C8", "#D55E00", "#009E73"
LEAST_SPAN = 4.0  # mm or degrees on an axis, so that noise never looks like a trend


@dataclass(frozen=True, eq=False)
class Cursor:
    """The plots in which the window marks where the user is: at each frame's place, or else at the knee's flexion."""

    axes: list[Axes]
    places: Array | None = None


# By title: how to draw each.
Pages = dict[str, Callable[[FigureBase], Cursor | None]]


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)


def panels(figure: FigureBase, titles: Sequence[str], along: str) -> list[Axes]:
    """A plot for each title, in as many columns as keep them from being thin."""
    across, down = figure.get_window_extent().size
    columns = min(max(round((len(titles) * across / down / 1.7) ** 0.5), 1), len(titles))
    rows, grid = -(-len(titles) // columns), []
    for index, title in enumerate(titles):
        grid.append(axes := figure.add_subplot(rows, -(-len(titles) // rows), index + 1))
        axes.set_title(title, fontsize=9, loc="left", parse_math=False)
        if along == "Frame":
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        tidy(axes)
    figure.supxlabel(along, fontsize=8)
    return grid


def recolour(figure: Figure, ink: str, paper: str) -> None:
    """For the window's theme."""
    figure.set_facecolor(paper)
    for axes in figure.axes:
        axes.set_facecolor(paper)
        axes.tick_params(colors=ink)
        axes.spines[:].set_color(ink)
    for artist in figure.findobj(lambda artist: isinstance(artist, Text | Line2D)):
        if isinstance(artist, Text | Line2D) and same_color(artist.get_color(), "black"):
            artist.set_color(ink)


def widen(axes: Axes) -> None:
    low, high = axes.get_ylim()
    spare = max(LEAST_SPAN - (high - low), 0) / 2
    axes.set_ylim(low - spare, high + spare)
