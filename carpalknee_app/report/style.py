"""What every plot shares."""

from matplotlib.axes import Axes

LINE, CURSOR = "#0072B2", "#D55E00"


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
