"""The knee's measures against flexion, and the charts of its validation."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase

from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import MOVING_BONES, Knee
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.paper.linearity import linearity
from carpalknee_app.knee.paper.validation import PREDICTION, REPRESENTATION, Trial, Validation
from carpalknee_app.knee.planning.curves import Curves, curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.stats.gaussian import INTERVAL
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.views.knee.measure_groups import GRAFT_KEYS, GROOD_SUNTAY_KEYS, PATELLA_AND_ACL_KEYS
from carpalknee_app.views.plot_style import HEALTHY, LINE, Cursor, Pages, panels, tidy, widen
from carpalknee_app.views.units import with_unit

QUESTIONS = {
    REPRESENTATION: "Representation error: the pose is given",
    PREDICTION: "Prediction error: only the angle is given",
}
TARGET = 1.0  # mm: what the paper allows
FLEXION_MARGIN = 3.0  # degrees, so that the end scans' dots are whole
METHOD_BAR = 0.16  # of the space between two parameters, which up to five methods share
BONE_BAR = 0.36  # likewise, for two bones


def knee_pages(model: KneeModel, footprints: Footprints | None, plan: GraftPlan | None) -> Pages:
    draw = partial(_draw_measures, model=model, footprints=footprints, plan=plan)
    pages: Pages = {}
    if plan:
        pages["Graft"] = partial(draw, keys=GRAFT_KEYS)
    # Flexion itself is the x axis.
    pages["Grood-Suntay angles and shifts"] = partial(draw, keys=GROOD_SUNTAY_KEYS[1:])
    if "patella" in model.knee.bones or footprints:
        pages["Patella and ACL"] = partial(draw, keys=PATELLA_AND_ACL_KEYS)
    pages["Linearity"] = partial(draw_linearity, knee=model.knee)
    return pages


def _draw_measures(
    figure: FigureBase, model: KneeModel, footprints: Footprints | None, plan: GraftPlan | None, keys: Sequence[str]
) -> Cursor:
    measured = curves(model, footprints, plan)
    return draw_curves(figure, measured, [key for key in keys if key in measured.values])


def draw_curves(figure: FigureBase, curves: Curves, keys: list[str]) -> Cursor:
    """Each measure with its 95% band, and dots at the scans."""
    grid = panels(figure, [with_unit(TITLES[key], key) for key in keys], "Flexion (°)")
    for axes, key in zip(grid, keys, strict=True):
        _draw_curve(axes, curves, key)
    return Cursor(grid)


def _draw_curve(axes: Axes, curves: Curves, key: str) -> None:
    flexion = curves.values["flexion_deg"]
    values = curves.values[key]
    interval = INTERVAL * curves.deviations[key]
    axes.fill_between(flexion, values - interval, values + interval, color=LINE, alpha=0.15, linewidth=0)
    axes.plot(flexion, values, color=LINE)
    axes.plot(curves.scanned["flexion_deg"], curves.scanned[key], "o", color=LINE, markersize=3.5)

    axes.set_xlim(flexion[0] - FLEXION_MARGIN, flexion[-1] + FLEXION_MARGIN)
    widen(axes)
    if key.endswith("clearance_mm"):
        axes.axhline(0, color="0.4", linewidth=0.8)


def draw_errors(figure: FigureBase, validation: Validation, test: str) -> None:
    """Fig. 7's box plots: representation beside prediction, on one scale."""
    figure.suptitle(f"{test} tests")
    measures = {"surface_error": "Over the bones, Eq. 16 (mm)"}
    if any(np.isfinite(trial.acl_error) for trial in validation.trials):
        measures["acl_error"] = "At the ACL, Eq. 17 (mm)"

    rows = figure.subplots(len(measures), len(QUESTIONS), sharey="row", squeeze=False)
    for row, (measure, label) in zip(rows, measures.items(), strict=True):
        for axes, (question, title) in zip(row, QUESTIONS.items(), strict=True):
            _draw_boxes(axes, validation.select(test, question), measure)
            axes.set_title(title, fontsize=10)
        row[0].set_ylabel(label, fontsize=9)


def _draw_boxes(axes: Axes, methods: dict[str, list[Trial]], measure: str) -> None:
    boxes = []
    for trials in methods.values():
        errors = np.array([getattr(trial, measure) for trial in trials])
        boxes.append(errors[np.isfinite(errors)])
    axes.boxplot(boxes, tick_labels=[name.replace(" ", "\n") for name in methods])
    axes.axhline(TARGET, color=HEALTHY, linewidth=1)
    tidy(axes)


def draw_parameter_errors(figure: FigureBase, validation: Validation, test: str) -> None:
    """Fig. 8: the median error of each parameter."""
    figure.suptitle(f"{test} tests: median error of each parameter (degrees or mm)")
    grid = figure.subplots(len(QUESTIONS), 1, sharex=True)
    for axes, (question, title) in zip(grid, QUESTIONS.items(), strict=True):
        _draw_parameter_bars(axes, validation.select(test, question))
        axes.set_title(title, fontsize=10)
    grid[-1].legend(fontsize=8, frameon=False)


def _draw_parameter_bars(axes: Axes, methods: dict[str, list[Trial]]) -> None:
    names = np.array([f"{bone}\n{name}" for bone in MOVING_BONES for name in PARAMETER_NAMES])
    for index, (method, trials) in enumerate(methods.items()):
        errors = np.ma.masked_invalid([trial.parameter_errors for trial in trials])
        medians = np.ma.median(errors, axis=0)
        known = ~np.ma.getmaskarray(medians)  # A knee may have no patella.
        places = np.arange(known.sum())
        axes.bar(places + METHOD_BAR * (index - 2), medians.compressed(), METHOD_BAR, label=method)
        axes.set_xticks(places, names[known])
    tidy(axes)


def draw_linearity(figure: FigureBase, knee: Knee) -> None:
    """Fig. 4."""
    result = linearity(knee)
    misses = [f"the {bone} by {miss:.1f} mm" for bone, miss in zip(knee.moving, result.misses, strict=True)]
    middle, last = np.degrees(knee.flexions[[result.middle_scan, -1]])
    figure.suptitle(f"The motion to {middle:.0f}°, carried on to {last:.0f}°, misses {' and '.join(misses)}")

    charts = {
        "per degree or mm of the parameter": result.per_unit,
        "over the parameter's range in the scans": result.over_range,
    }
    grid = figure.subplots(1, len(charts))
    places = np.arange(len(PARAMETER_NAMES))
    for axes, (title, by_bone) in zip(grid, charts.items(), strict=True):
        for index, (bone, moves) in enumerate(zip(knee.moving, by_bone, strict=True)):
            axes.bar(places + BONE_BAR * (index - 0.5), moves, BONE_BAR, label=bone, color=BONE_COLOURS[bone])
        axes.set_xticks(places, PARAMETER_NAMES)
        axes.set_title(f"mm that a bone's centre moves,\n{title}", fontsize=10)
        tidy(axes)
    grid[-1].legend(fontsize=8, frameon=False)
