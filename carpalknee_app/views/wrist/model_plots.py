"""Charts of a wrist model."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.ticker import MaxNLocator

from carpalknee_app.arrays import Array
from carpalknee_app.stats.quality import Quality, quality
from carpalknee_app.views.plot_style import CURSOR, LINE, Pages, literal, tidy
from carpalknee_app.wrist.anatomy.bones import BONES, POINTS_PER_BONE
from carpalknee_app.wrist.paper.detection import Detector
from carpalknee_app.wrist.training.model import WristModel

MOST_NAMED = 30  # subjects: more names would hide the dots
PICTURE_DPI = 130


def model_pages(model: WristModel) -> Pages:
    return {
        "Wrist model: quality": partial(draw_quality, model=model),
        "Wrist model: scores": partial(draw_scores, model=model),
    }


def draw_quality(figure: FigureBase, model: WristModel) -> None:
    """Errors are root mean squares: in mm over the points, and over the bones with a radian as 8 mm."""
    rng = np.random.default_rng(0)
    subjects = np.arange(len(model.shape_scores))
    shape_quality = quality(model.shape_scores, subjects, rng)
    pose_quality = quality(model.pose_vectors, model.scan_subjects, rng)

    shape_column, pose_column = figure.subplots(3, 2, sharex="col").T
    _draw_quality_column(shape_column, "Shape", shape_quality, parts=len(BONES) * POINTS_PER_BONE)
    _draw_quality_column(pose_column, "Pose", pose_quality, parts=len(BONES))


def _draw_quality_column(column: Sequence[Axes], kind: str, result: Quality, parts: int) -> None:
    """`parts` counts the points or the bones over which the errors were summed."""
    series = {
        "compactness (%)": 100 * result.compactness,
        "generalisation (mm)": result.generalisation / np.sqrt(parts),
        "specificity (mm)": result.specificity / np.sqrt(parts),
    }
    for axes, (title, values) in zip(column, series.items(), strict=True):
        modes = np.arange(1, len(values) + 1)
        axes.plot(modes, values, ".-", color=LINE)
        axes.set_title(f"{kind} {title}", fontsize=9, loc="left")
        highest = np.nanmax([*values, 0.1])  # A model of one wrist has no values.
        axes.set_ylim(0, 1.1 * highest)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        tidy(axes)
    column[-1].set_xlabel("Modes", fontsize=9)


def draw_scores(figure: FigureBase, model: WristModel) -> None:
    """Each training subject's first two shape scores, and each scan's first two pose scores."""
    shape_axes, pose_axes = figure.subplots(2, 1)

    shape_scores = _first_two(model.subject_coefficients)
    _scatter_scores(shape_axes, "Shape", shape_scores, [LINE] * len(shape_scores))
    if len(model.subject_names) <= MOST_NAMED:
        for name, place in zip(model.subject_names, shape_scores, strict=True):
            _name_point(shape_axes, name, place)

    pose_scores = _first_two(model.scan_coefficients)
    _scatter_scores(pose_axes, "Pose", pose_scores, [CURSOR if fault else LINE for fault in model.faults])
    for scan, fault in enumerate(model.faults):
        if fault:
            _name_point(pose_axes, model.scan_title(scan), pose_scores[scan])


def _scatter_scores(axes: Axes, kind: str, scores: Array, colours: list[str]) -> None:
    axes.scatter(scores[:, 0], scores[:, 1], c=colours, s=14)
    axes.set(xlabel=f"{kind} mode 1 (SD)", ylabel=f"{kind} mode 2 (SD)")
    tidy(axes)


def _name_point(axes: Axes, name: str, place: Array) -> None:
    axes.annotate(name, tuple(place), xytext=(3, 3), textcoords="offset points", fontsize=7, parse_math=False)


def _first_two(scores: Array) -> Array:
    """(N, 2), with zeros for the modes that a small model lacks."""
    return np.pad(scores, ((0, 0), (0, 2)))[:, :2]


def pose_scores_picture(runs: dict[str, Array]) -> Figure:
    """The wrist paper's Fig. 6: each fitted frame's first two pose scores."""
    figure = Figure((6, 5), dpi=PICTURE_DPI, layout="constrained")
    axes = figure.subplots()
    for name, scores in runs.items():
        axes.plot(*scores.T, ".-", linewidth=0.5, label=literal(name))
    axes.set(xlabel="Pose mode 1 (SD)", ylabel="Pose mode 2 (SD)")
    axes.legend(fontsize=8, frameon=False)
    tidy(axes)
    return figure


def roc_picture(detectors: dict[str, Detector]) -> Figure:
    """The wrist paper's Fig. 9 and 10. A dot marks the rates at held-out thresholds."""
    figure = Figure((5.5, 5.5), dpi=PICTURE_DPI, layout="constrained")
    axes = figure.subplots()
    for title, detector in detectors.items():
        curve = detector.curve
        (line,) = axes.plot(1 - curve.specificity, curve.sensitivity, label=f"{title}: {curve.area:.2f}")
        axes.plot(1 - detector.specificity, detector.sensitivity, "o", color=line.get_color())
    axes.set(xlabel="1 - specificity", ylabel="Sensitivity", aspect="equal")
    axes.legend(fontsize=8, frameon=False, title="Area under the curve")
    tidy(axes)
    return figure
