"""A fitted run's measures, against the wrist's angle or through the run."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from carpalknee_app.views.colours import colour_of
from carpalknee_app.views.plot_style import CURSOR, HEALTHY, LINE, Cursor, Pages, panels, widen
from carpalknee_app.views.units import unit_of
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, SCAPHOID, TRIQUETRUM
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, MEASURES, bone_rotations
from carpalknee_app.wrist.assessment.finding import DISSOCIATED_GAP

DISTANCE = "Mahalanobis distance"
KEYS = list(MEASURES)
JOINT_KEYS, ALIGNMENT_KEYS = [GAP, *KEYS[3:5], DISTANCE], KEYS[5:]
SHOWN_BONES = (SCAPHOID, LUNATE, TRIQUETRUM, CAPITATE)


def fit_pages(review: WristReview) -> Pages:
    return {
        "Scapholunate gap": partial(draw_measures, review=review, keys=[GAP]),
        "Scapholunate joint": partial(draw_measures, review=review, keys=JOINT_KEYS),
        "Carpal alignment": partial(draw_measures, review=review, keys=ALIGNMENT_KEYS),
        "Rotation of the bones": partial(draw_rotations, review=review),
        "Through the run": partial(draw_measures, review=review, keys=[GAP, DEVIATION, FLEXION], by_frame=True),
    }


def draw_measures(figure: FigureBase, review: WristReview, keys: list[str], *, by_frame: bool = False) -> Cursor:
    """Each frame with its 95% interval, over the healthy band; and the other run's frames, if there is one."""
    titles = [_title(review, key) for key in keys]
    grid = panels(figure, titles, "Frame" if by_frame else _title(review, review.fit.along))
    for axes, key in zip(grid, keys, strict=True):
        for run, colour, label in ((review, LINE, "This run"), (review.other, CURSOR, "Other run")):
            if run and (run is review or not by_frame):
                places = np.arange(len(run.fit.fitted)) if by_frame else run.fit.measures[review.fit.along]
                values = run.finding.test.distances if key == DISTANCE else run.fit.measures[key]
                if key != DISTANCE:
                    interval = run.fit.interval(key)
                    axes.vlines(places, values - interval, values + interval, colour, alpha=0.25)
                axes.plot(places, values, ".-", color=colour, linewidth=0.6, markersize=4, label=label)
        if key != DISTANCE and not by_frame:
            band = review.band
            axes.fill_between(
                band[review.fit.along].mean(0), *band[key], color=HEALTHY, alpha=0.2, lw=0, label="Healthy"
            )
        if key in (GAP, DISTANCE):
            _threshold(
                axes,
                *((DISSOCIATED_GAP, "Dissociated") if key == GAP else (review.finding.test.threshold, "Threshold")),
            )
        widen(axes)
    if not by_frame:
        low, high = grid[0].get_ylim()
        grid[0].set_ylim(low, high + 0.15 * (high - low))  # Room for the legend.
        grid[0].legend(fontsize=7, frameon=False, ncols=4, columnspacing=1, handlelength=1.4, loc="upper left")
    return Cursor(grid, np.arange(len(review.fit.fitted)) if by_frame else review.fit.measures[review.fit.along])


def draw_rotations(figure: FigureBase, review: WristReview) -> Cursor:
    """In the radius's frame, from the neutral wrist."""
    fit = review.fit
    titles = [_title(review, FLEXION), _title(review, DEVIATION), "Pronation * (°)"]
    grid, places = panels(figure, titles, f"Wrist: {_title(review, review.fit.along)}"), fit.measures[review.fit.along]
    for axes, angles in zip(grid, np.degrees(bone_rotations(fit.wrist.poses)).T, strict=True):
        for bone in SHOWN_BONES:
            axes.plot(places, angles[bone], ".-", color=colour_of(BONES[bone]), lw=0.6, ms=4, label=BONES[bone])
        widen(axes)
    grid[0].legend(fontsize=7, frameon=False, ncols=2)
    return Cursor(grid, places)


def _threshold(axes: Axes, level: float, label: str) -> None:
    axes.axhline(level, color="0.5", linewidth=0.8, linestyle="--", label=label)
    axes.set_ylim(0, max(axes.get_ylim()[1], 1.35 * level))


def _title(review: WristReview, key: str) -> str:
    if key == DISTANCE:
        return key
    return f"{MEASURES[key].title}{' *' * review.seen_poorly(key)} ({unit_of(key).strip()})"
