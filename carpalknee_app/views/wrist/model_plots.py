"""Charts of a wrist model."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from carpalknee_app.arrays import Array
from carpalknee_app.stats.quality import quality
from carpalknee_app.views.plot_style import CURSOR, LINE, Pages, tidy
from carpalknee_app.wrist.anatomy.bones import BONES, POINTS_PER_BONE
from carpalknee_app.wrist.paper.detection import Detector
from carpalknee_app.wrist.training.model import WristModel

MOST_NAMED = 30


def model_pages(model: WristModel) -> Pages:
    return {
        "Wrist model: quality": partial(draw_quality, model=model),
        "Wrist model: scores": partial(draw_scores, model=model),
    }


def draw_quality(figure: FigureBase, model: WristModel) -> None:
    """Errors are root mean squares: in mm over the points, and over the bones with a radian as 8 mm."""
    rng = np.random.default_rng(0)
    columns = {
        "Shape": (quality(model.shape_scores, np.arange(len(model.shape_scores)), rng), len(BONES) * POINTS_PER_BONE),
        "Pose": (quality(model.pose_vectors, model.scan_subjects, rng), len(BONES)),
    }
    for panels, (kind, (found, count)) in zip(figure.subplots(3, 2, sharex="col").T, columns.items(), strict=True):
        series = {
            "compactness (%)": 100 * found.compactness,
            "generalisation (mm)": found.generalisation / np.sqrt(count),
            "specificity (mm)": found.specificity / np.sqrt(count),
        }
        for axes, (title, values) in zip(panels, series.items(), strict=True):
            axes.plot(np.arange(len(values)) + 1, values, ".-", color=LINE)
            axes.set_title(f"{kind} {title}", fontsize=9, loc="left")
            axes.set_ylim(0, 1.1 * np.nanmax([*values, 0.1]))
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            tidy(axes)
        panels[-1].set_xlabel("Modes", fontsize=9)


def draw_scores(figure: FigureBase, model: WristModel) -> None:
    """Each training subject's first two shape scores, and each scan's first two pose scores."""
    shape_axes, pose_axes = figure.subplots(2, 1)
    odd = np.array(model.faults) != ""
    for axes, kind, scores, colours in (
        (shape_axes, "Shape", model.subject_coefficients, LINE),
        (pose_axes, "Pose", model.scan_coefficients, np.where(odd, CURSOR, LINE)),
    ):
        axes.scatter(*_first_two(scores).T, c=colours, s=14)
        axes.set(xlabel=f"{kind} mode 1 (SD)", ylabel=f"{kind} mode 2 (SD)")
        tidy(axes)
    named = (
        [(shape_axes, model.subject_names, model.subject_coefficients)]
        if len(model.subject_names) <= MOST_NAMED
        else []
    )
    named.append(
        (
            pose_axes,
            tuple(model.scan_title(scan) for scan in np.flatnonzero(odd).tolist()),
            model.scan_coefficients[odd],
        )
    )
    for axes, names, scores in named:
        for name, place in zip(names, _first_two(scores), strict=True):
            axes.annotate(name, place, xytext=(3, 3), textcoords="offset points", fontsize=7, parse_math=False)


def _first_two(scores: Array) -> Array:
    return np.pad(scores, ((0, 0), (0, 2)))[:, :2]


def pose_scores_picture(runs: dict[str, Array]) -> Figure:
    """The wrist paper's Fig. 6: each fitted frame's first two pose scores."""
    figure = Figure((6, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, scores in runs.items():
        axes.plot(*scores.T, ".-", linewidth=0.5, label=name.replace("$", r"\$"))
    axes.set(xlabel="Pose mode 1 (SD)", ylabel="Pose mode 2 (SD)")
    axes.legend(fontsize=8, frameon=False)
    tidy(axes)
    return figure


def roc_picture(detectors: dict[str, Detector]) -> Figure:
    """The wrist paper's Fig. 9 and 10. A dot marks the rates at held-out thresholds."""
    figure = Figure((5.5, 5.5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for title, each in detectors.items():
        (line,) = axes.plot(1 - each.curve.specificity, each.curve.sensitivity, label=f"{title}: {each.curve.area:.2f}")
        axes.plot(1 - each.specificity, each.sensitivity, "o", color=line.get_color())
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(fontsize=8, frameon=False, title="Area under the curve")
    tidy(axes)
    return figure
