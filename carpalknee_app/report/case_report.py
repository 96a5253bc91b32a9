"""The two pages that a surgeon reads, for a wrist or for a knee."""

from functools import partial
from textwrap import shorten

import numpy as np
from matplotlib.figure import FigureBase

from carpalknee_app import __version__
from carpalknee_app.io.project import Project
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.knee.planning.review import review as review_plan
from carpalknee_app.report.page import DISCLAIMER, Page
from carpalknee_app.views.colours import VERDICT_COLOURS
from carpalknee_app.views.drawing import draw_frame, draw_scene
from carpalknee_app.views.knee import scenes as knee_scenes
from carpalknee_app.views.knee.plots import draw_curves
from carpalknee_app.views.knee.text import describe_footprints, describe_plan
from carpalknee_app.views.summaries import (
    describe_fit,
    describe_knee,
    describe_run,
    describe_track,
    describe_wrist_model,
    geometry_rows,
)
from carpalknee_app.views.tracking.scenes import track_pages
from carpalknee_app.views.wrist.plots import ALIGNMENT_KEYS, JOINT_KEYS, draw_measures
from carpalknee_app.views.wrist.review import WristReview, matching_frame
from carpalknee_app.views.wrist.scenes import JOINT_SPACES, fit_scenes
from carpalknee_app.views.wrist.text import HEADLINES, POORLY_SEEN, describe_finding, describe_other, measure_table
from carpalknee_app.wrist.anatomy.measures import GAP

NOTE_LETTERS = 1500  # more would crowd out the plots


def wrist_pages(project: Project, review: WristReview) -> list[Page]:
    fit, finding, other = review.fit, review.finding, review.other
    first, second, frame = Page(), Page(), finding.key_frame
    first.text(f"{fit.side.capitalize()} wrist: carpal motion", 16, bold=True)
    first.text(HEADLINES[finding.verdict], 13, bold=True, colour=VERDICT_COLOURS[finding.verdict])
    first.text("\n".join([*describe_finding(finding), *describe_other(review)]))

    def key_frame(figure: FigureBase) -> None:
        left, right = figure.subplots(1, 2)
        draw_frame(left, fit, review.run, frame)
        left.set_title(f"Frame {frame}, where the gap is widest", fontsize=9)
        if other:
            draw_frame(right, other.fit, other.run, matching_frame(fit, other.fit, frame))
        else:
            draw_scene(right, fit_scenes(fit)[JOINT_SPACES](), [frame])
        right.set_title("The other run, at the same angle" if other else "Its joint spaces, from the back", fontsize=9)

    first.figure(key_frame, 1.6)
    first.figure(partial(draw_measures, review=review, keys=[GAP]))
    first.table(measure_table(review, frame), (0, 0.4, 0.62, 0.82))
    first.text(POORLY_SEEN, 7.5)

    second.figure(partial(draw_measures, review=review, keys=JOINT_KEYS[1:] + ALIGNMENT_KEYS))
    assert project.wrist_model
    click = "by itself" if fit.radius_at is None else "from a click at {:.0f},{:.0f}".format(*fit.radius_at)
    settings = (
        f"The wrist was found {click}. Frames pinned by hand: {fit.pinned.sum()}. Lengths are known to "
        f"{fit.scale_uncertainty:.0%} of themselves. "
        f"Healthy ranges are two standard deviations of {finding.reference_title}."
    )
    geometry = " ".join(f"{key}: {value}, from {source}." for key, value, source in geometry_rows(review.run) if value)
    inputs = [
        describe_run(review.run) + " A second view was fitted too." * (fit.views > 1),
        geometry,
        describe_wrist_model(project.wrist_model),
        describe_fit(fit),
        settings,
    ]
    _close(second, project, inputs)
    return [first, second]


def knee_pages(project: Project, plan: GraftPlan | None) -> list[Page]:
    model, first, second = project.knee_model, Page(), Page()
    assert model
    scenes, found = knee_scenes.knee_scenes(project, plan), curves(model, project.footprints, plan)
    first.text(f"{model.knee.side.capitalize()} knee: {'ACL graft plan' if plan else 'flexion'}", 16, bold=True)
    first.text(shorten(plan.name, 80) if plan else "No graft has been planned.", 11, bold=bool(plan))

    def sites(figure: FigureBase) -> None:
        shown = {
            "In the most extended scan": (knee_scenes.FLEXION, [0.0]),
            "Femoral site": (knee_scenes.FEMORAL_SITE, []),
            "Tibial site": (knee_scenes.TIBIAL_SITE, []),
        }
        for axes, (title, (name, values)) in zip(figure.subplots(1, 3), shown.items(), strict=True):
            draw_scene(axes, scenes[name](), values)
            axes.set_title(title, fontsize=9)

    first.figure(sites, 0.8)
    findings = describe_plan(review_plan(model, project.footprints, plan)) if plan else {}
    if plan:
        findings["Diameter"] = f"{plan.diameter:g} mm"
        findings["Femoral aim"] = "{:.0f}° lateral, {:.0f}° forward".format(*np.degrees(plan.femoral_aim))
        findings["Tibial aim"] = "{:.0f}° medial, {:.0f}° forward".format(*np.degrees(plan.tibial_aim))
        first.table([["The graft", ""], *findings.items()], (0, 0.2))
    first.text(describe_footprints(model.knee, project.footprints))
    keys = [key for key in list(TITLES)[1:] if key in found.values]
    ligament = [key for key in keys if "length" in key or "clearance" in key]
    if ligament:
        first.figure(partial(draw_curves, curves=found, keys=ligament))
    first.text("Bands are 95% intervals of the motion between scans. They leave out the doubt in the sites.", 7.5)

    second.figure(partial(draw_curves, curves=found, keys=[key for key in keys if key not in ligament]), 2)
    if project.track and project.track.of_knee and project.track.fitted.any():
        second.text(describe_track(project.track), 10, bold=True)
        second.figure(next(iter(track_pages(project, plan).values())))
    _close(second, project, [describe_knee(model), f"The enlargement's step was {model.step:g} standard deviations."])
    return [first, second]


def _close(page: Page, project: Project, inputs: list[str]) -> None:
    if project.notes.strip():
        page.text("Notes", 10, bold=True)
        notes = "\n".join(project.notes.strip().splitlines()[:12])[:NOTE_LETTERS]
        page.text(notes + " … (the rest is in the project)" * (len(notes.split()) < len(project.notes.split())))
    page.text("Inputs and settings", 10, bold=True)
    page.text("\n".join(inputs), 8)
    page.text(f"Made by version {__version__}. {DISCLAIMER}", 8, bold=True)
