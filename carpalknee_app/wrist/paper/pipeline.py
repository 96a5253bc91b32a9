"""Fitting a run by the paper's own method (section IV)."""

from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import single_threaded_blas
from carpalknee_app.wrist.anatomy.bones import RADIUS
from carpalknee_app.wrist.anatomy.kinematics import to_vectors
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.fitting.estimate import Estimate
from carpalknee_app.wrist.fitting.pipeline import Case, accepted, locate, to_result
from carpalknee_app.wrist.fitting.quality import reliability_of
from carpalknee_app.wrist.fitting.result import WristFit, measure_frames
from carpalknee_app.wrist.fitting.tracking import track
from carpalknee_app.wrist.paper.cost import VOXEL
from carpalknee_app.wrist.paper.hybrid import Hybrid
from carpalknee_app.wrist.paper.method import fit_by_paper
from carpalknee_app.wrist.training.model import PAPER_SHAPE_MODES, POSE_WEIGHTS


def fit_run_by_paper(
    case: Case, *, radius_at: Array | None = None, local_scale: bool = True, progress: Progress = SILENT
) -> WristFit:
    """`radius_at` is as for `fit_run`. Without `local_scale`, this is Table I's last column.

    A frame counts as fitted by the paper's own rule, and if the default method finds a wrist in it too.
    """
    with single_threaded_blas():
        solver, first = locate(case, radius_at, progress)
        hybrid, start = _starting_model(case, first, local_scale=local_scale)
        shapes, poses = fit_by_paper(
            hybrid, solver.views[0].frames, polarity=first.orientation.polarities[0], start=start, progress=progress
        )
        by_default = to_result(case, solver, track(solver, first))
        fit = _with_bones(by_default, case, shapes, poses)
    return accepted(fit, radius_at)


def _starting_model(case: Case, first: Estimate, *, local_scale: bool) -> tuple[Hybrid, Array]:
    """The hybrid model where the search found the wrist, and its pose coefficients there."""
    poses = first.poses(0)
    pose_model = case.model.kinematic
    if case.patient:
        # The shape model is the patient's bones alone, and the pose model is moved to pass through their scan.
        shape_model = GaussianModel.from_samples(case.patient.shapes.reshape(1, -1))
        scanned = to_vectors(case.patient.poses[0]) * POSE_WEIGHTS
        pose_model = replace(pose_model, mean=pose_model.mean + scanned - pose_model.project(scanned))
    else:
        # The paper holds the wrist at its known distance, and fits its size.
        shape_model = case.model.shape.truncate(PAPER_SHAPE_MODES)
        poses[:, :3, 3] *= case.run.depth / poses[RADIUS, 2, 3]

    hybrid = Hybrid(
        shape=shape_model,
        pose=pose_model,
        camera_from_wrist=poses[RADIUS],
        free_size=case.patient is None,
        local_scale=local_scale,
    )
    in_wrist = invert(poses[RADIUS]) @ poses
    return hybrid, pose_model.coefficients(to_vectors(in_wrist) * POSE_WEIGHTS)


def _with_bones(by_default: WristFit, case: Case, shapes: Array, poses: Array) -> WristFit:
    """The default method's fit, with the paper's shapes and poses of the right wrist in place of its own."""
    reliability = reliability_of(case.model, shapes, poses)
    is_reliable = reliability - reliability.mean() < VOXEL
    fitted = by_default.fitted & is_reliable

    bones = case.meshes(shapes)
    poses = case.mirrored(poses)
    return replace(
        by_default,
        method="paper",
        bones=bones,
        poses=poses,
        fitted=fitted,
        reliability=reliability,
        measured=measure_frames(bones, poses, fitted, case.side),
        deviations={key: np.full(len(poses), np.nan) for key in MEASURES},
    )
