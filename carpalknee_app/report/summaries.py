"""Inputs and results in a sentence or two each, for the window and the command line alike."""

import numpy as np

from carpalknee_app.io.project import Project
from carpalknee_app.knee.model import KneeModel, angle_groups
from carpalknee_app.report.knee_text import describe_footprints
from carpalknee_app.wrist.fit import WristFit
from carpalknee_app.wrist.model import WristModel
from carpalknee_app.xray.run import Run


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
    pixel = run.depth / run.camera.focal[0]
    return f"{counted(frames, 'frame')} of {columns} x {rows} pixels, about {pixel:.2f} mm each at the bones{side}."


def describe_fit(fit: WristFit) -> str:
    source = "the patient's own bones" if fit.own_bones else "the model's bones"
    method = ", by the paper's method" if fit.method == "paper" else ""
    frames = f"{fit.fitted.sum()} of {counted(len(fit.fitted), 'frame')}"
    matched = f"{fit.side.capitalize()} wrist: {source} match {frames}{method}."
    if not fit.fitted.any():
        return matched
    widest = int(np.nanargmax(fit.gaps))
    gap = with_interval(fit.gaps[widest], fit.intervals[widest, 0], 1)
    where = f" at its widest, in frame {widest}" if len(fit.poses) > 1 else ""
    return f"{matched} Scapholunate gap (nearest points): {gap} mm{where}."


def describe_frame(fit: WristFit, frame: int) -> str:
    if not fit.fitted[frame]:
        return (
            "Pinned. Refit to get its measures."
            if fit.pinned[frame]
            else "The bones do not match it, so it has no measures."
        )
    gap, (flexion, deviation), angles = (
        fit.gaps[frame],
        np.degrees(fit.angles[frame]),
        np.degrees(fit.intervals[frame, 1:]),
    )
    return (
        f"{'Pinned. ' * bool(fit.pinned[frame])}Scapholunate gap {with_interval(gap, fit.intervals[frame, 0], 1)} mm. "
        f"Ulnar deviation {with_interval(deviation, angles[1], 0)}°, flexion {with_interval(flexion, angles[0], 0)}°. "
        f"Reliability {fit.reliability[frame]:.1f} mm."
    )


def with_interval(value: float, interval: float, digits: int) -> str:
    return f"{value:z.{digits}f}" + ("" if np.isnan(interval) else f" ± {interval:.{digits}f}")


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
    if project.wrist_fit:
        lines.append(describe_fit(project.wrist_fit))
    return lines or ["An empty project."]
