"""Correcting a wrist's fit or a track by hand."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert, shift, turn, unit
from carpalknee_app.io.project import Project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.workflows.tracking import track_meshes
from carpalknee_app.workflows.wrist import refit_wrist
from carpalknee_app.xray.result import Fit


def nudge(
    project: Project,
    frame: int,
    bone: str | None,
    pixels: Sequence[float] = (0, 0),
    turn_deg: float = 0.0,
    *,
    tilt_deg: Sequence[float] = (0, 0),
    second_view: bool = False,
) -> Project:
    """Move one bone, or all, in the plane of one frame; and pin that frame.

    A turn is clockwise. A tilt rolls the near side towards the right, and downwards.
    """
    fit = fit_of(project)
    assert project.run
    run = project.second_run if second_view and project.second_run else project.run
    chosen = [list(fit.bones).index(bone)] if bone else list(range(len(fit.bones)))
    poses, seen_from = fit.poses.copy(), run.camera_from(project.run)
    meshes = list(fit.bones.values())
    centre = np.mean([apply(seen_from @ poses[frame, index], meshes[index].centroid) for index in chosen], axis=0)
    across = np.append(np.divide(pixels, run.camera.focal) * centre[2], 0)
    motion = shift(across) @ turn(np.radians(turn_deg * unit(centre) + [tilt_deg[1], -tilt_deg[0], 0]), centre)
    poses[frame, chosen] = invert(seen_from) @ motion @ seen_from @ poses[frame, chosen]
    here = np.arange(len(poses)) == frame
    if fit.is_start and fit.pinned.sum() == 1:  # The one start goes to wherever the user is working.
        return _with(project, poses=poses[[frame] * len(poses)], pinned=here)
    # Until it is refitted, nothing says that the image agrees with the frame, so it has no measures.
    fitted = fit.fitted & ~here if any(pixels) or turn_deg or any(tilt_deg) else fit.fitted
    return _with(project, poses=poses, pinned=fit.pinned | here, fitted=fitted)


def unpin(project: Project, frame: int) -> Project:
    pinned = fit_of(project).pinned
    return _with(project, pinned=pinned & (np.arange(len(pinned)) != frame))


def refit(project: Project, progress: Progress = SILENT) -> Project:
    return track_meshes(project, progress) if project.track else refit_wrist(project, progress)


def fit_of(project: Project) -> Fit:
    if project.fit is None:
        raise InputError("This project has no fit. Fit a run first.")
    return project.fit


def _with(project: Project, **changes: Any) -> Project:
    if project.track:
        return replace(project, track=replace(project.track, **changes))
    assert project.wrist_fit
    return replace(project, wrist_fit=replace(project.wrist_fit, **changes))
