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
from carpalknee_app.wrist.fitting.pipeline import Case, accepted, locate, reliability_of, to_result
from carpalknee_app.wrist.fitting.result import WristFit, measure_frames
from carpalknee_app.wrist.fitting.solver import Engine
from carpalknee_app.wrist.fitting.tracking import track
from carpalknee_app.wrist.paper.method import VOXEL, Hybrid, fit_by_paper
from carpalknee_app.wrist.training.model import PAPER_SHAPE_MODES, POSE_WEIGHTS


def fit_run_by_paper(
    case: Case, *, radius_at: Array | None = None, local_scale: bool = True, progress: Progress = SILENT
) -> WristFit:
    """`radius_at` is as for `fit_run`. Without `local_scale`, this is Table I's last column."""
    with single_threaded_blas():
        engine, first = locate(case, radius_at, progress)
        fit = _by_paper(case, engine, first, local_scale)
    return accepted(fit, radius_at)


def _by_paper(case: Case, engine: Engine, first: Estimate, local_scale: bool) -> WristFit:
    """Its frames count as fitted by the paper's own rule, and if the default engine finds a wrist in them too."""
    model, poses = case.model, first.view.poses(first.states[0])
    shape, pose = model.shape.truncate(PAPER_SHAPE_MODES), model.kinematic
    if case.patient:
        shape = GaussianModel.from_samples(case.patient.shapes.reshape(1, -1))
        scanned = to_vectors(case.patient.poses[0]) * POSE_WEIGHTS
        pose = replace(pose, mean=pose.mean + scanned - pose.project(scanned))
    else:  # The paper holds the wrist at its known distance, and fits its size.
        poses[:, :3, 3] *= engine.run.depth / poses[RADIUS, 2, 3]
    start = pose.coefficients(to_vectors(invert(poses[RADIUS]) @ poses) * POSE_WEIGHTS)
    hybrid = Hybrid(shape, pose, poses[RADIUS], case.patient is None, local_scale)
    shapes, poses = fit_by_paper(hybrid, engine.frames, first.view.polarity, start, engine.progress)

    default = to_result(case, engine, track(engine, first, lambda _: None))
    reliability = reliability_of(model, shapes, poses)
    fitted = default.fitted & (reliability - reliability.mean() < VOXEL)
    bones = case.meshes(shapes)
    placed = case.mirror @ poses @ case.mirror
    return replace(
        default,
        method="paper",
        bones=bones,
        poses=placed,
        fitted=fitted,
        reliability=reliability,
        measured=measure_frames(bones, placed, fitted, case.side),
        deviations={key: np.full(len(fitted), np.nan) for key in MEASURES},
    )
