"""Inputs and results in a sentence or two each, for the window and the command line alike."""

import numpy as np

from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.scans import angle_groups
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.views.knee.text import describe_footprints
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.views.units import quantity
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.acquisition.run import GEOMETRY, Run
from carpalknee_app.xray.result import Track


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_knee(model: KneeModel) -> str:
    knee, counts = model.knee, model.enlargement.counts
    angles = ", ".join(f"{np.degrees(knee.flexions[group].mean()):z.0f}" for group in angle_groups(knee))
    return (
        f"{knee.side.capitalize()} knee at {angles} degrees of flexion, counted from {knee.scan_names[0]}. "
        f"Kept {counts['kept']:,} of {counts['tested']:,} poses, "
        f"which give {counted(len(model.enlarged.variances), 'mode')}."
    )


def describe_wrist_model(model: WristModel) -> str:
    subjects = counted(len(model.subject_names), "synthetic wrist" if model.synthetic else "wrist")
    return (
        f"Model of {subjects} in {counted(len(model.scan_names), 'scan')}: "
        f"{counted(len(model.shape.variances), 'shape mode')} and {counted(len(model.pose.variances), 'pose mode')}."
    )


def describe_faults(model: WristModel) -> list[str]:
    return [f"Check {model.scan_title(scan)}: {fault}." for scan, fault in enumerate(model.faults) if fault]


def describe_run(run: Run) -> str:
    frames, rows, columns = run.frames.shape
    side = f", {run.side} side" if run.side else ""
    scale = f"about {run.depth / run.camera.focal[0]:.2f} mm each at the bones" if run.calibrated else "of unknown size"
    text = " The pixels may hold burned-in text, such as a name: look before you share them." * run.may_hold_text
    return f"{counted(frames, 'frame')} of {columns} x {rows} pixels, {scale}{side}.{text}"


def geometry_rows(run: Run) -> list[tuple[str, str, str]]:
    """Each of `GEOMETRY`, its value, and where that came from."""
    pixel = (run.detector or run.depth) / run.camera.focal[0]
    values = [
        f"{pixel:.3f} mm at the {'detector' if run.detector else 'bones'}",
        f"{run.detector or 0:.0f} mm",
        f"{run.depth:.0f} ± {run.depth_doubt:.0f} mm",
    ]
    return [
        (key, value, run.sources[key]) if key in run.sources else (key, "", "not given")
        for key, value in zip(GEOMETRY, values, strict=True)
    ]


def describe_track(track: Track) -> str:
    names = ", ".join(name + " (metal)" * (name in track.metal) for name in track.bones)
    if track.is_start:
        return f"Placed, and not yet tracked: {names}."
    return f"Tracked in {track.fitted.sum()} of {counted(len(track.fitted), 'frame')}: {names}."


def describe_fit(fit: WristFit) -> str:
    source = "the patient's own bones" if fit.own_bones else "the model's bones"
    method = ", by the paper's method" if fit.method == "paper" else ""
    frames = f"{fit.fitted.sum()} of {counted(len(fit.fitted), 'frame')}"
    return f"{fit.side.capitalize()} wrist: {source} match {frames}{method}."


def describe_frame(project: Project, frame: int, plan: GraftPlan | None) -> str:
    fit = project.fit
    assert fit
    if fit.is_start:
        return "Drag the outlines onto their bones, then track."
    if not fit.fitted[frame]:
        return (
            "Pinned. Refit to get its measures."
            if fit.pinned[frame]
            else "The bones do not match it, so it has no measures."
        )
    readings = []
    if wrist := project.wrist_fit:
        titles = {GAP: "Gap", DEVIATION: "Ulnar deviation", FLEXION: "Flexion"}
        readings = [
            f"{title} {quantity(key, wrist.measures[key][frame], wrist.interval(key)[frame])}."
            for key, title in titles.items()
        ]
    elif project.track and project.track.of_knee:
        values, intervals = knee_measures(project, plan)
        keys = [key for key in ("flexion_deg", "acl_length_mm", "roof_clearance_mm") if key in values]
        readings = [f"{TITLES[key]} {quantity(key, values[key][frame], intervals[key][frame])}." for key in keys]
    return " ".join(
        ["Pinned."] * bool(fit.pinned[frame]) + readings + [f"Reliability {fit.reliability[frame]:.1f} mm."]
    )


def describe_project(project: Project) -> list[str]:
    lines = []
    if project.knee_model:
        lines.append(describe_knee(project.knee_model))
    elif project.knee:
        lines.append(
            f"{project.knee.side.capitalize()} knee in {counted(len(project.knee.poses), 'scan')}, with no model."
        )
    elif project.knee_scans:
        lines.append(f"{counted(len(project.knee_scans), 'knee scan')}, with no model built.")
    if project.knee:
        lines.append(describe_footprints(project.knee, project.footprints))
    if project.plans:
        lines.append(f"Graft plans: {', '.join(plan.name for plan in project.plans)}.")
    if scan := project.segmentation:
        lines.append(f"The scan {scan.name}, with {counted(len(scan.surfaces), 'bone')} segmented.")
    if project.wrist_model:
        lines += [describe_wrist_model(project.wrist_model), *describe_faults(project.wrist_model)]
    elif project.cohort:
        lines.append(f"A cohort of {counted(len(project.cohort), 'wrist')}, with no model trained.")
    if project.run:
        lines.append(describe_run(project.run))
    if project.second_run:
        lines.append(f"Second view: {describe_run(project.second_run)}")
    if project.track:
        lines.append(describe_track(project.track))
    if project.wrist_fit:
        lines.append(describe_fit(project.wrist_fit))
    return lines or ["An empty project."]
