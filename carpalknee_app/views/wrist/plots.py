"""A fitted run's measures, against the wrist's angle or through the run."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from carpalknee_app.arrays import Array
from carpalknee_app.views.colours import colour_of
from carpalknee_app.views.plot_style import CURSOR, HEALTHY, LINE, Cursor, Pages, panels, widen
from carpalknee_app.views.units import with_unit
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.views.wrist.text import measure_title
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, SCAPHOID, TRIQUETRUM
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, bone_rotations
from carpalknee_app.wrist.assessment.finding import DISSOCIATED_GAP

DISTANCE = "Mahalanobis distance"
JOINT_KEYS = [GAP, "scapholunate_mid_joint_mm", "scapholunate_point_distance_mm", DISTANCE]
ALIGNMENT_KEYS = [
    "lunotriquetral_gap_mm",
    "scapholunate_angle_deg",
    "radiolunate_angle_deg",
    "capitolunate_angle_deg",
    "ulnar_variance_mm",
]
SHOWN_BONES = (SCAPHOID, LUNATE, TRIQUETRUM, CAPITATE)
LEGEND_ROOM = 0.15  # of the y axis, added at its top
THRESHOLD_ROOM = 1.35  # A y axis reaches at least this many times its threshold.


def fit_pages(review: WristReview) -> Pages:
    draw = partial(draw_measures, review=review)
    return {
        "Scapholunate gap": partial(draw, keys=[GAP]),
        "Scapholunate joint": partial(draw, keys=JOINT_KEYS),
        "Carpal alignment": partial(draw, keys=ALIGNMENT_KEYS),
        "Rotation of the bones": partial(draw_rotations, review=review),
        "Through the run": partial(draw, keys=[GAP, DEVIATION, FLEXION], by_frame=True),
    }


def draw_measures(figure: FigureBase, review: WristReview, keys: list[str], *, by_frame: bool = False) -> Cursor:
    """Each frame with its 95% interval, over the healthy band; and the other run's frames, if there is one.

    `by_frame` plots this run alone, against the frame's number and not the wrist's angle.
    """
    if by_frame:
        along = "Frame"
        places = np.arange(len(review.fit.fitted))
    else:
        along = _title(review, review.fit.along)
        places = review.fit.measures[review.fit.along]

    grid = panels(figure, [_title(review, key) for key in keys], along)
    for axes, key in zip(grid, keys, strict=True):
        _draw_run(axes, review, key, places, colour=LINE, label="This run")
        if not by_frame:
            _draw_comparisons(axes, review, key)
        _draw_threshold(axes, review, key)
        widen(axes)
    if not by_frame:
        _add_legend(grid[0])
    return Cursor(grid, places)


def _draw_run(axes: Axes, review: WristReview, key: str, places: Array, *, colour: str, label: str) -> None:
    if key == DISTANCE:
        values = review.finding.test.distances
    else:
        values = review.fit.measures[key]
        interval = review.fit.interval(key)
        axes.vlines(places, values - interval, values + interval, colour, alpha=0.25)
    axes.plot(places, values, ".-", color=colour, linewidth=0.6, markersize=4, label=label)


def _draw_comparisons(axes: Axes, review: WristReview, key: str) -> None:
    """The other run, and the healthy band."""
    along = review.fit.along
    if other := review.other:
        _draw_run(axes, other, key, other.fit.measures[along], colour=CURSOR, label=review.other_name)
    if key != DISTANCE:
        low, high = review.band[key]
        angles = review.band[along].mean(0)
        axes.fill_between(angles, low, high, color=HEALTHY, alpha=0.2, linewidth=0, label="Healthy")


def _draw_threshold(axes: Axes, review: WristReview, key: str) -> None:
    thresholds = {GAP: (DISSOCIATED_GAP, "Dissociated"), DISTANCE: (review.finding.test.threshold, "Threshold")}
    if key not in thresholds:
        return
    level, label = thresholds[key]
    axes.axhline(level, color="0.5", linewidth=0.8, linestyle="--", label=label)
    _, top = axes.get_ylim()
    axes.set_ylim(0, max(top, THRESHOLD_ROOM * level))


def _add_legend(axes: Axes) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + LEGEND_ROOM * (high - low))
    axes.legend(fontsize=7, frameon=False, ncols=4, columnspacing=1, handlelength=1.4, loc="upper left")


def draw_rotations(figure: FigureBase, review: WristReview) -> Cursor:
    """In the radius's frame, from the neutral wrist."""
    fit = review.fit
    places = fit.measures[fit.along]
    rotations = np.degrees(bone_rotations(fit.wrist.poses))  # (F, 10, 3)

    titles = [_title(review, FLEXION), _title(review, DEVIATION), "Pronation * (°)"]
    grid = panels(figure, titles, f"Wrist: {_title(review, fit.along)}")
    for component, axes in enumerate(grid):
        for bone in SHOWN_BONES:
            name = BONES[bone]
            angles = rotations[:, bone, component]
            axes.plot(places, angles, ".-", color=colour_of(name), linewidth=0.6, markersize=4, label=name)
        widen(axes)
    grid[0].legend(fontsize=7, frameon=False, ncols=2)
    return Cursor(grid, places)


def _title(review: WristReview, key: str) -> str:
    return key if key == DISTANCE else with_unit(measure_title(review, key), key)
