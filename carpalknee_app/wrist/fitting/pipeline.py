"""Fitting the ten bones to a run (section IV), and refitting from the user's corrections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, apply, at_scale, invert, mirror_if_left
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.threads import single_threaded_blas
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CARPALS,
    LUNATE,
    RADIUS,
    SCAPHOID,
    Subject,
    Template,
    WristScan,
    bone_mesh,
    size_of,
)
from carpalknee_app.wrist.anatomy.kinematics import to_poses, to_vectors
from carpalknee_app.wrist.fitting.estimate import Estimate, Person
from carpalknee_app.wrist.fitting.prior import Prior, patient_prior, population_prior
from carpalknee_app.wrist.fitting.result import Method, WristFit
from carpalknee_app.wrist.fitting.solver import Engine
from carpalknee_app.wrist.fitting.tracking import FINE, FINEST, find, find_in_second_view, key_frames, retrack, track
from carpalknee_app.wrist.fitting.uncertainty import deviations
from carpalknee_app.wrist.paper.method import VOXEL, Hybrid, fit_by_paper
from carpalknee_app.wrist.training.model import PAPER_SHAPE_MODES, POSE_WEIGHTS, WristModel
from carpalknee_app.wrist.training.registration import RegisteredSubject, register_subject
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import FrameDone
from carpalknee_app.xray.solver.view import LOST

SLACK = 0.05  # of correlation
LEAST_SECOND = 0.5  # correlation in a second view
UNSEEN_OPENING = 0.05  # of a gap
LEAST_IN_VIEW = 0.9  # of the scaphoid and the lunate


@dataclass(frozen=True, eq=False)
class Case:
    """What a fit starts from."""

    run: Run
    model: WristModel
    template: Template
    side: Side
    own_bones: WristScan | None = None
    second_run: Run | None = None

    @property
    def mirror(self) -> Array:
        return mirror_if_left(self.side)

    @cached_property
    def patient(self) -> RegisteredSubject | None:
        if self.own_bones is None:
            return None
        patient = register_subject(Subject("the patient", (self.own_bones,)), self.template)
        if patient.side != self.side:
            raise InputError(
                f"The bones in {self.own_bones.name} are a {patient.side} wrist, but the run is of a {self.side} one. "
                "Check the side, and that these are the bones of the wrist in the run."
            )
        return patient

    @cached_property
    def prior(self) -> Prior:
        return (
            patient_prior(self.model, self.template, self.patient)
            if self.patient
            else population_prior(self.model, self.template)
        )

    def engine(self, progress: Progress) -> Engine:
        progress.report("Preparing the model")
        runs = [run.mirrored() if self.side == "left" else run for run in (self.run, self.second_run) if run]
        return Engine(runs, self.prior, progress)

    def meshes(self, shapes: Array) -> dict[str, Mesh]:
        return {name: bone_mesh(shape).moved(self.mirror) for name, shape in zip(BONES, shapes, strict=True)}

    def preview(self, estimate: Estimate) -> FrameDone:
        poses = self.mirror @ estimate.view.poses(estimate.states[0]) @ self.mirror
        return FrameDone(int(estimate.frames[0]), self.meshes(estimate.person.shapes), poses)


def fit_run(
    case: Case,
    *,
    radius_at: Array | None = None,
    method: Method = "default",
    local_scale: bool = True,
    progress: Progress = SILENT,
) -> WristFit:
    """`radius_at` is a column and a row in the first frame, on the radius near the wrist.

    `local_scale` is the paper's method's: without it, Table I's last column.
    """
    rows, columns = case.run.frames.shape[1:]
    click = None if radius_at is None else np.array(radius_at, float)
    if click is not None:
        if not (0 <= click[0] < columns and 0 <= click[1] < rows):
            raise InputError(
                f"The point {click[0]:g},{click[1]:g} is outside the image, which has {columns} columns and "
                f"{rows} rows. Give a column and a row on the radius."
            )
        click[0] = columns - 1 - click[0] if case.side == "left" else click[0]
    with single_threaded_blas():
        engine = case.engine(progress)
        first = find(engine, click)
        _refuse_unless(first.margins[0] > -SLACK)
        if case.second_run:
            first, correlation = find_in_second_view(engine, first)
            if correlation < LEAST_SECOND:
                raise InputError(
                    "The wrist of the first view is not where the second view shows one. "
                    "Check that each run has its own camera file, and that both come from one calibration."
                )
        fit = (
            _by_paper(case, engine, first, local_scale)
            if method == "paper"
            else _result(case, engine, track(engine, first, case.preview))
        )
    _refuse_unless(fit.fitted.any())
    return replace(fit, radius_at=None if radius_at is None else np.array(radius_at, float))


def refit(case: Case, fit: WristFit, progress: Progress = SILENT) -> WristFit:
    """Track again from the pinned frames, which stay as the user left them."""
    with single_threaded_blas():
        engine = case.engine(progress)
        person = Person(case.prior, fit.shared)
        states = fit.view.states(
            at_scale(case.mirror @ fit.poses @ case.mirror, size_of(person.shapes) / size_of(fit.shapes))
        )
        engine.pins = {frame: states[frame] for frame in np.flatnonzero(fit.pinned).tolist()}
        estimate = Estimate(fit.view, person, np.arange(len(states)), states, fit.correlations)
        starts = [engine.refine(estimate.only(np.array([frame])), [FINE], 1) for frame in engine.pins]
        refitted = _result(case, engine, retrack(engine, starts, case.preview))
    _refuse_unless(refitted.fitted.any())
    return replace(refitted, radius_at=fit.radius_at, pinned=fit.pinned)


def _refuse_unless(matched: bool | np.bool_) -> None:
    if not matched:
        raise InputError(
            "The bones match no frame of this run. If it shows a wrist, click the radius within 2 cm of the joint "
            "in the first frame (--radius-at), and check the pixel size and the distances."
        )


def _result(case: Case, engine: Engine, estimate: Estimate) -> WristFit:
    scale = engine.true_scale(estimate)
    shapes, poses = scale * estimate.person.shapes, at_scale(estimate.view.poses(estimate.states), scale)
    correlations = estimate.correlations
    in_view = [
        frame.share_shown(apply(pose[[SCAPHOID, LUNATE]], shapes[[SCAPHOID, LUNATE], ::10]))
        for frame, pose in zip(engine.frames, poses, strict=True)
    ]
    # Noise moves single frames, so the run as a whole must pass, and each frame come near it.
    usual = np.percentile(correlations, 90)
    matched = (usual >= estimate.view.least_correlation) & (estimate.margins > -SLACK) & (correlations >= LOST * usual)
    fitted = matched & (np.array(in_view) >= LEAST_IN_VIEW)
    keys = key_frames(estimate)
    doubts = [np.interp(estimate.frames, keys.frames, each) for each in deviations(engine, keys, FINEST).T]
    own_bones = None
    if case.own_bones and case.patient:
        placed = zip(BONES, case.mirror @ case.patient.bones_from_scan, strict=True)
        own_bones = {name: case.own_bones.meshes[name].moved(pose) for name, pose in placed}
    fit = WristFit(
        method="default",
        side=case.side,
        radius_at=None,
        bones=case.meshes(shapes),
        own_bones=own_bones,
        poses=case.mirror @ poses @ case.mirror,
        correlations=correlations,
        fitted=fitted,
        pinned=np.zeros(len(poses), bool),
        reliability=_reliability(case.model, shapes, poses),
        deviations=np.transpose(doubts),
        scale_doubt=engine.scale_doubt,
        views=len(engine.sights),
        view=estimate.view,
        shared=estimate.person.shared,
    )
    lengths = [np.nan_to_num(values) * key.endswith("_mm") for key, values in fit.measures.items()]
    # A gap opens partly along the beam, where one view does not see it.
    shares = [np.hypot(engine.scale_doubt, UNSEEN_OPENING * ("_gap_" in key or "_mid_" in key)) for key in fit.measures]
    by_scale = shares * np.transpose(lengths)
    return replace(fit, deviations=np.hypot(fit.deviations, by_scale))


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

    default = _result(case, engine, track(engine, first, lambda _: None))
    reliability = _reliability(model, shapes, poses)
    fitted = default.fitted & (reliability - reliability.mean() < VOXEL)
    placed, unknown = case.mirror @ poses @ case.mirror, np.full_like(default.deviations, np.nan)
    return replace(
        default,
        method="paper",
        bones=case.meshes(shapes),
        poses=placed,
        fitted=fitted,
        reliability=reliability,
        deviations=unknown,
    )


def _reliability(model: WristModel, shapes: Array, poses: Array) -> Array:
    """Eq. 12 is in mm squared, yet the paper compares it with a voxel. So this is its root."""
    scale = size_of(shapes) / size_of(model.mean_shapes)
    in_wrist = invert(poses[:, [RADIUS]]) @ poses
    vectors = to_vectors(at_scale(in_wrist, 1 / scale))
    kinematic = to_poses(model.kinematic.project(vectors * POSE_WEIGHTS) / POSE_WEIGHTS)
    kinematic[..., :3, 3] *= scale
    return np.sqrt((apply((in_wrist - kinematic)[:, CARPALS], shapes[CARPALS, ::10]) ** 2).sum(-1).mean((1, 2)))
