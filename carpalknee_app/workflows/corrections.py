"""Correcting a wrist's fit or a track by hand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert, shift, turn, unit
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import TrackStudy, WristStudy, XrayStudy
from carpalknee_app.workflows.checks import check_choice
from carpalknee_app.workflows.tracking import track_meshes
from carpalknee_app.workflows.wrist import refit_wrist
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.result import Fit, Track

__all__ = ["nudge", "refit"]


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
    """Move one bone, or all if `bone` is None, in the image of one frame; and pin that frame. Frames count from 0.

    `pixels` is a shift along the columns and the rows, and `turn_deg` is clockwise. `tilt_deg` rolls the near side
    towards the right, and downwards. All are as the first view shows them, unless `second_view` is set. A frame that
    was moved has no measures and no exported poses until it is refitted.
    """
    study, fit = fitted_study(project)
    if not 0 <= frame < len(fit.poses):
        raise InputError(f"The run has no frame {frame}.", f"Give 0 to {len(fit.poses) - 1}.")
    if bone:
        check_choice("bone", bone, fit.bones)
    chosen = [index for index, name in enumerate(fit.bones) if bone in (None, name)]

    run = study.views[-1] if second_view else study.views[0]
    view_from_first = run.camera_from(study.views[0])
    in_view = view_from_first @ fit.poses[frame, chosen]
    centre = apply(in_view @ fit.centres[chosen], np.zeros((1, 3))).mean(axis=(0, 1))
    poses = fit.poses.copy()
    poses[frame, chosen] = invert(view_from_first) @ _motion(run.camera, centre, pixels, turn_deg, tilt_deg) @ in_view

    here = np.arange(len(poses)) == frame
    if fit.is_start and fit.pinned.sum() == 1:  # The one start goes to wherever the user is working.
        return _with_fit(project, study, replace(fit, poses=poses[[frame] * len(poses)], pinned=here))
    fit = replace(fit, poses=poses, pinned=fit.pinned | here)
    if any(pixels) or turn_deg or any(tilt_deg):
        fit = _unconfirmed(fit, here)
    return _with_fit(project, study, fit)


def unpin(project: Project, frame: int) -> Project:
    study, fit = fitted_study(project)
    here = np.arange(len(fit.poses)) == frame
    # Being pinned may be all that marks the frame as placed by hand.
    fit = _unconfirmed(fit, here & fit.pinned & ~fit.fitted)
    return _with_fit(project, study, replace(fit, pinned=fit.pinned & ~here))


def refit(project: Project, progress: Progress = SILENT) -> Project:
    """Track the run again, outwards from its pinned frames. A wrist gets a new finding."""
    study, _ = fitted_study(project)
    step = track_meshes if isinstance(study, TrackStudy) else refit_wrist
    return step(project.choose_study(study), progress)


def fitted_study(project: Project) -> tuple[XrayStudy, Fit]:
    study = project.find(XrayStudy)
    if study is None or study.result is None:
        raise InputError("This project has no fit.", "Fit a run first.")
    return study, study.result


def _motion(
    camera: Camera, centre: Array, pixels: Sequence[float], turn_deg: float, tilt_deg: Sequence[float]
) -> Array:
    """In the camera's frame, about `centre`."""
    across = np.append(np.divide(pixels, camera.focal) * centre[2], 0)
    rotation = turn_deg * unit(centre) + [tilt_deg[1], -tilt_deg[0], 0]
    return shift(across) @ turn(np.radians(rotation), centre)


def _unconfirmed(fit: Fit, frames: Array) -> Fit:
    """Until they are refitted, nothing says that the image agrees with these frames."""
    if isinstance(fit, Track):
        fit = replace(fit, matched=fit.matched & ~frames[:, None])
    return replace(fit, fitted=fit.fitted & ~frames)


def _with_fit(project: Project, study: XrayStudy, fit: Fit) -> Project:
    if isinstance(study, WristStudy) and isinstance(fit, WristFit):
        return project.with_study(replace(study, fit=fit))
    assert isinstance(study, TrackStudy) and isinstance(fit, Track)
    return project.with_study(replace(study, track=fit))
