"""The report that a surgeon reads of a knee: the graft plan on one page, and the knee's motion on a second."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import FigureBase
from reportlab.lib.units import mm
from reportlab.platypus import Table

from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.curves import Curves, curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.knee.planning.review import review
from carpalknee_app.report.blocks import (
    FOOTNOTE,
    SMALL,
    SUBTITLE,
    TITLE,
    dated,
    header_of,
    heading,
    paragraph,
    passage,
    table,
)
from carpalknee_app.report.figures import Chart
from carpalknee_app.report.page import Section, write_report
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, TrackStudy
from carpalknee_app.views.drawing import draw_scene
from carpalknee_app.views.knee.measure_groups import LIGAMENT_KEYS
from carpalknee_app.views.knee.plots import draw_curves
from carpalknee_app.views.knee.scenes import FEMORAL_SITE, FLEXION, TIBIAL_SITE, knee_scenes
from carpalknee_app.views.knee.text import describe_footprints, describe_plan
from carpalknee_app.views.summaries import describe_knee, describe_track
from carpalknee_app.views.tracking.plots import LIGAMENT_IN_RUN, track_pages

PLAN_NAME = replace(SUBTITLE, size=11)
PLAN_COLUMNS = (0.2, 0.8)  # shares of the width
BANDS = "Bands are 95% intervals of the motion between scans. They leave out the uncertainty in the sites."
# By its caption: each picture's scene, and the values of its sliders.
PICTURES = {
    "In the most extended scan": (FLEXION, [0.0]),
    "Femoral site": (FEMORAL_SITE, []),
    "Tibial site": (TIBIAL_SITE, []),
}


def write_knee_report(
    path: Path, project: Project, study: KneeStudy, plan: GraftPlan | None, tracking: TrackStudy | None = None
) -> None:
    """The study must have a model. `tracking` follows this knee through a run, and is printed with it."""
    model = study.model
    assert model
    measured = curves(model, study.footprints, plan)

    first = [*_title(study, plan), *passage("Surgeon's conclusion", study.conclusion)]
    second: Section = [_motion_chart(measured)]
    notes = passage("Notes", study.notes)
    if tracking:
        first += passage("Surgeon's conclusion on the tracked run", tracking.conclusion)
        second += _tracked_run(study, tracking, plan)
        notes += passage("Notes on the tracked run", tracking.notes)
    first += _graft(study, model, plan, measured)
    second += [*notes, *passage("Inputs and settings", _inputs(model), SMALL)]

    write_report(path, header_of(project, study), [first, second])


def _title(study: KneeStudy, plan: GraftPlan | None) -> Section:
    if plan is None:
        return [paragraph(f"{study.title}: flexion", TITLE), paragraph("No graft has been planned.")]
    return [paragraph(f"{study.title}: ACL graft plan", TITLE), paragraph(plan.name, PLAN_NAME)]


def _graft(study: KneeStudy, model: KneeModel, plan: GraftPlan | None, measured: Curves) -> Section:
    """The sites, and the graft or else the ACL through flexion."""
    blocks: Section = [Chart(partial(_draw_sites, study=study, plan=plan), least_height=48 * mm)]
    if plan:
        blocks.append(_plan_table(study, model, plan))
    blocks.append(paragraph(describe_footprints(model.knee, study.footprints)))
    if keys := [key for key in LIGAMENT_KEYS if key in measured.values]:
        blocks.append(Chart(partial(draw_curves, curves=measured, keys=keys), least_height=60 * mm))
    blocks.append(paragraph(BANDS, FOOTNOTE))
    return blocks


def _draw_sites(figure: FigureBase, study: KneeStudy, plan: GraftPlan | None) -> None:
    scenes = knee_scenes(study, plan)
    grid = figure.subplots(1, len(PICTURES))
    for axes, (caption, (title, values)) in zip(grid, PICTURES.items(), strict=True):
        draw_scene(axes, scenes[title](), values)
        axes.set_title(caption, fontsize=9)


def _plan_table(study: KneeStudy, model: KneeModel, plan: GraftPlan) -> Table:
    findings = describe_plan(review(model, study.footprints, plan))
    findings["Diameter"] = f"{plan.diameter:g} mm"
    findings["Femoral aim"] = "{:.0f}° lateral, {:.0f}° forward".format(*np.degrees(plan.femoral_aim))
    findings["Tibial aim"] = "{:.0f}° medial, {:.0f}° forward".format(*np.degrees(plan.tibial_aim))
    return table([("The graft", ""), *findings.items()], PLAN_COLUMNS)


def _motion_chart(measured: Curves) -> Chart:
    """Every measure that the first page does not show."""
    shown = ("flexion_deg", *LIGAMENT_KEYS)
    keys = [key for key in TITLES if key in measured.values and key not in shown]
    return Chart(partial(draw_curves, curves=measured, keys=keys), least_height=110 * mm)


def _tracked_run(study: KneeStudy, tracking: TrackStudy, plan: GraftPlan | None) -> Section:
    track = tracking.track
    if track is None or not track.fitted.any():
        return []
    draw = track_pages(track, study, plan)[LIGAMENT_IN_RUN]
    return [
        *heading(f"The tracked run, {dated(tracking)}"),
        paragraph(describe_track(track)),
        Chart(draw, least_height=55 * mm),
    ]


def _inputs(model: KneeModel) -> str:
    scans = describe_knee(model, name_scan=False)
    return f"{scans}\nThe enlargement's step was {model.step:g} standard deviations."
