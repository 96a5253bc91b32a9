"""The knee's measures against flexion, and the charts of its validation."""

from functools import partial

import numpy as np
from matplotlib.figure import FigureBase

from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import MOVING_BONES, Knee
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.paper.linearity import linearity
from carpalknee_app.knee.paper.validation import PREDICTION, REPRESENTATION, Validation
from carpalknee_app.knee.planning.curves import Curves, curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.stats.gaussian import INTERVAL
from carpalknee_app.views.colours import BONE_COLOURS
from carpalknee_app.views.plot_style import HEALTHY, LINE, Cursor, Pages, panels, tidy, widen
from carpalknee_app.views.units import unit_of

KEYS = list(TITLES)
PAGES = {"Graft": KEYS[9:], "Grood-Suntay angles and shifts": KEYS[1:6], "Patella and ACL": KEYS[6:9]}
QUESTIONS = {
    REPRESENTATION: "Representation error: the pose is given",
    PREDICTION: "Prediction error: only the angle is given",
}
TARGET = 1.0  # mm: what the paper allows


def knee_pages(model: KneeModel, footprints: Footprints | None, plan: GraftPlan | None) -> Pages:
    def draw(keys: list[str], figure: FigureBase) -> Cursor:
        found = curves(model, footprints, plan)
        return draw_curves(figure, found, [key for key in keys if key in found.values])

    available = [plan, True, "patella" in model.knee.bones or footprints]
    pages: Pages = {
        title: partial(draw, keys) for (title, keys), has in zip(PAGES.items(), available, strict=True) if has
    }
    return pages | {"Linearity": partial(draw_linearity, knee=model.knee)}


def draw_curves(figure: FigureBase, curves: Curves, keys: list[str]) -> Cursor:
    """Each measure with its 95% band, and dots at the scans."""
    flexion = curves.values["flexion_deg"]
    grid = panels(figure, [f"{TITLES[key]} ({unit_of(key).strip()})" for key in keys], "Flexion (°)")
    for axes, key in zip(grid, keys, strict=True):
        values, band = curves.values[key], INTERVAL * curves.deviations[key]
        axes.fill_between(flexion, values - band, values + band, color=LINE, alpha=0.15, linewidth=0)
        axes.plot(flexion, values, color=LINE)
        axes.plot(curves.scanned["flexion_deg"], curves.scanned[key], "o", color=LINE, markersize=3.5)
        axes.set_xlim(flexion[0] - 3, flexion[-1] + 3)
        widen(axes)
        if key.endswith("clearance_mm"):
            axes.axhline(0, color="0.4", linewidth=0.8)
    return Cursor(grid)


def draw_errors(figure: FigureBase, validation: Validation, test: str) -> None:
    """Fig. 7's box plots: representation beside prediction, on one scale."""
    figure.suptitle(f"{test} tests")
    has_acl = any(np.isfinite(trial.acl_error) for trial in validation.trials)
    measures = {"surface_error": "Over the bones, Eq. 16 (mm)"} | (
        {"acl_error": "At the ACL, Eq. 17 (mm)"} if has_acl else {}
    )
    for row, (measure, label) in zip(
        figure.subplots(len(measures), 2, sharey="row", squeeze=False), measures.items(), strict=True
    ):
        for axes, (question, title) in zip(row, QUESTIONS.items(), strict=True):
            trials = validation.select(test, question)
            errors = [np.array([getattr(trial, measure) for trial in own]) for own in trials.values()]
            axes.boxplot(
                [own[np.isfinite(own)] for own in errors], tick_labels=[name.replace(" ", "\n") for name in trials]
            )
            axes.axhline(TARGET, color=HEALTHY, linewidth=1)
            axes.set_title(title, fontsize=10)
            tidy(axes)
        row[0].set_ylabel(label, fontsize=9)


def draw_parameter_errors(figure: FigureBase, validation: Validation, test: str) -> None:
    """Fig. 8: the median error of each parameter."""
    figure.suptitle(f"{test} tests: median error of each parameter (degrees or mm)")
    names = np.array([f"{bone}\n{name}" for bone in MOVING_BONES for name in PARAMETER_NAMES])
    for axes, (question, title) in zip(figure.subplots(2, 1, sharex=True), QUESTIONS.items(), strict=True):
        methods = validation.select(test, question)
        for offset, (method, trials) in enumerate(methods.items()):
            errors = np.ma.median(np.ma.masked_invalid([trial.parameter_errors for trial in trials]), axis=0)
            known = ~np.ma.getmaskarray(errors)
            axes.bar(np.arange(known.sum()) + 0.16 * (offset - 2), errors.compressed(), 0.16, label=method)
        axes.set_xticks(range(known.sum()), names[known])
        axes.set_title(title, fontsize=10)
        tidy(axes)
    axes.legend(fontsize=8, frameon=False)


def draw_linearity(figure: FigureBase, knee: Knee) -> None:
    """Fig. 4."""
    found = linearity(knee)
    misses = " and ".join(f"the {bone} by {miss:.1f} mm" for bone, miss in zip(knee.moving, found.misses, strict=True))
    middle, last = np.degrees(knee.flexions[[found.middle_scan, -1]])
    figure.suptitle(f"The motion to {middle:.0f}°, carried on to {last:.0f}°, misses {misses}")
    panels = (
        (found.per_unit, "per degree or mm of the parameter"),
        (found.over_range, "over the parameter's range in the scans"),
    )
    for axes, (moves, title) in zip(figure.subplots(1, 2), panels, strict=True):
        for offset, (bone, own) in enumerate(zip(knee.moving, moves, strict=True)):
            axes.bar(np.arange(6) + 0.36 * offset - 0.18, own, 0.36, label=bone, color=BONE_COLOURS[bone])
        axes.set_xticks(range(6), PARAMETER_NAMES)
        axes.set_title(f"mm that a bone's centre moves,\n{title}", fontsize=10)
        tidy(axes)
    axes.legend(fontsize=8, frameon=False)
