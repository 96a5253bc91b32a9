"""Inputs and results in a sentence or two each, for the window and the command line alike."""

import numpy as np

from carpalknee_app.knee.anatomy.scans import angle_groups
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.views.knee.text import describe_footprints
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.views.units import counted, quantity
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.acquisition.run import GEOMETRY, Run
from carpalknee_app.xray.result import Track

# The measures that are read out beside a frame.
WRIST_READINGS = {GAP: "Gap", DEVIATION: "Ulnar deviation", FLEXION: "Flexion"}
KNEE_READINGS = ("flexion_deg", "acl_length_mm", "roof_clearance_mm")


def describe_project(project: Project) -> list[str]:
    """The patient, and then each study. Several studies get a numbered heading each."""
    if not project.studies:
        return ["An empty project."]

    patient = project.patient
    lines = [line for line in (patient.label, str(patient.identity or "")) if line]
    for number, study in enumerate(project.studies, 1):
        if len(project.studies) > 1:
            lines.append(f"{number}. {study.summary}")
        lines += describe_study(project, study)
    return lines


def describe_study(project: Project, study: Study) -> list[str]:
    match study:
        case WristStudy():
            return _describe_wrist_study(study)
        case TrackStudy():
            return _describe_track_study(study)
        case KneeStudy():
            return _describe_knee_study(study)
        case ModelStudy():
            return _describe_model_study(study)
    return []


def _describe_wrist_study(study: WristStudy) -> list[str]:
    lines = []
    if study.model:
        lines += [describe_wrist_model(study.model), *describe_faults(study.model)]
    lines += _describe_views(study)
    if study.fit:
        lines.append(describe_fit(study.fit))
    return lines


def _describe_track_study(study: TrackStudy) -> list[str]:
    lines = _describe_views(study)
    if study.track:
        lines.append(describe_track(study.track))
    return lines


def _describe_views(study: XrayStudy) -> list[str]:
    lines = []
    if study.run:
        lines.append(describe_run(study.run))
    if study.second_run:
        lines.append(f"Second view: {describe_run(study.second_run)}")
    return lines


def _describe_knee_study(study: KneeStudy) -> list[str]:
    lines = []
    if study.model:
        lines.append(describe_knee(study.model))
    elif study.knee:
        scans = counted(len(study.knee.poses), "scan")
        lines.append(f"{study.knee.side.capitalize()} knee in {scans}, with no model.")
    elif study.scans:
        lines.append(f"{counted(len(study.scans), 'knee scan')}, with no model built.")

    if study.knee:
        lines.append(describe_footprints(study.knee, study.footprints))
    if study.plans:
        names = ", ".join(plan.name for plan in study.plans)
        lines.append(f"Graft plans: {names}.")
    return lines


def _describe_model_study(study: ModelStudy) -> list[str]:
    lines = []
    if scan := study.segmentation:
        lines.append(f"The scan {scan.name}, with {counted(len(scan.surfaces), 'bone')} segmented.")
    if study.model:
        lines += [describe_wrist_model(study.model), *describe_faults(study.model)]
    elif study.cohort:
        lines.append(f"A cohort of {counted(len(study.cohort), 'wrist')}, with no model trained.")
    if study.loose_meshes:
        lines.append(f"Opened meshes: {', '.join(study.loose_meshes)}.")
    return lines


def describe_knee(model: KneeModel, *, name_scan: bool = True) -> str:
    """A scan's name may hold a record number, so a report leaves it out."""
    knee = model.knee
    flexions = [np.degrees(knee.flexions[group].mean()) for group in angle_groups(knee)]
    angles = ", ".join(f"{flexion:z.0f}" for flexion in flexions)
    reference = knee.scan_names[0] if name_scan else "the most extended scan"
    counts = model.enlargement.counts
    modes = counted(len(model.enlarged.variances), "mode")
    return (
        f"{knee.side.capitalize()} knee at {angles} degrees of flexion, counted from {reference}. "
        f"Kept {counts['kept']:,} of {counts['tested']:,} poses, which give {modes}."
    )


def describe_wrist_model(model: WristModel) -> str:
    subjects = counted(len(model.subject_names), "synthetic wrist" if model.synthetic else "wrist")
    scans = counted(len(model.scan_names), "scan")
    shape_modes = counted(len(model.shape.variances), "shape mode")
    pose_modes = counted(len(model.pose.variances), "pose mode")
    return f"Model of {subjects} in {scans}: {shape_modes} and {pose_modes}."


def describe_faults(model: WristModel) -> list[str]:
    return [f"Check {model.scan_title(scan)}: {fault}." for scan, fault in enumerate(model.faults) if fault]


def describe_run(run: Run) -> str:
    frames, rows, columns = run.frames.shape
    parts = [f"{counted(frames, 'frame')} of {columns} x {rows} pixels"]
    if run.calibrated:
        parts.append(f"about {run.depth / run.camera.focal[0]:.2f} mm each at the bones")
    else:
        parts.append("of unknown size")
    if run.side:
        parts.append(f"{run.side} side")

    text = f"{', '.join(parts)}."
    if run.may_hold_text:
        text += " The pixels may hold burned-in text, such as a name: look before you share them."
    return text


def geometry_rows(run: Run) -> list[tuple[str, str, str]]:
    """Each of `GEOMETRY`, its value, and where that came from."""
    pixel = (run.detector or run.depth) / run.camera.focal[0]
    values = [
        f"{pixel:.3f} mm at the {'detector' if run.detector else 'bones'}",
        f"{run.detector or 0:.0f} mm",
        f"{run.depth:.0f} ± {run.depth_uncertainty:.0f} mm",
    ]
    return [
        (key, value, run.sources[key]) if key in run.sources else (key, "", "not given")
        for key, value in zip(GEOMETRY, values, strict=True)
    ]


def describe_track(track: Track) -> str:
    names = ", ".join(f"{name} (metal)" if name in track.metal else name for name in track.bones)
    if track.is_start:
        return f"Placed, and not yet tracked: {names}."
    return f"Tracked in {track.fitted.sum()} of {counted(len(track.fitted), 'frame')}: {names}."


def describe_fit(fit: WristFit) -> str:
    source = "the patient's own bones" if fit.own_bones else "the model's bones"
    method = ", by the paper's method" if fit.method == "paper" else ""
    frames = f"{fit.fitted.sum()} of {counted(len(fit.fitted), 'frame')}"
    return f"{fit.side.capitalize()} wrist: {source} match {frames}{method}."


def describe_frame(project: Project, study: XrayStudy, frame: int, plan: GraftPlan | None) -> str:
    """The main measures of one frame, or why it has none."""
    fit = study.result
    assert fit
    if fit.is_start:
        return "Drag the outlines onto their bones, then track."
    if not fit.fitted[frame]:
        if fit.pinned[frame]:
            return "Pinned. Refit to get its measures."
        return "The bones do not match it, so it has no measures."

    sentences = ["Pinned."] if fit.pinned[frame] else []
    if isinstance(fit, WristFit):
        sentences += _wrist_readings(fit, frame)
    elif isinstance(study, TrackStudy) and isinstance(fit, Track):
        sentences += _knee_readings(project.tracked_knee(study), fit, frame, plan)
    sentences.append(f"Reliability {fit.reliability[frame]:.1f} mm.")
    return " ".join(sentences)


def _wrist_readings(fit: WristFit, frame: int) -> list[str]:
    return [
        f"{title} {quantity(key, fit.measures[key][frame], fit.interval(key)[frame])}."
        for key, title in WRIST_READINGS.items()
    ]


def _knee_readings(knee: KneeStudy | None, track: Track, frame: int, plan: GraftPlan | None) -> list[str]:
    if knee is None or knee.model is None:
        return []
    values, intervals = knee_measures(knee, track, plan)
    keys = [key for key in KNEE_READINGS if key in values]
    return [f"{TITLES[key]} {quantity(key, values[key][frame], intervals[key][frame])}." for key in keys]
