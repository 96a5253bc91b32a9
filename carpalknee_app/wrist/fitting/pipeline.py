"""Fitting the ten bones to a run (section IV), and refitting from the user's corrections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, apply, at_scale, invert, mirror_if_left
from carpalknee_app.progress import SILENT, Progress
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
from carpalknee_app.wrist.fitting.estimate import Estimate
from carpalknee_app.wrist.fitting.prior import Prior, patient_prior, population_prior
from carpalknee_app.wrist.fitting.recovery import recover_estimate, sound_frames
from carpalknee_app.wrist.fitting.result import WristFit, measure_frames
from carpalknee_app.wrist.fitting.solver import Engine
from carpalknee_app.wrist.fitting.tracking import (
    FINE,
    FINEST,
    KEY_FRAMES,
    MEDIUM,
    find,
    find_in_second_view,
    key_frames,
    retrack,
    track,
)
from carpalknee_app.wrist.fitting.uncertainty import deviations
from carpalknee_app.wrist.training.model import POSE_WEIGHTS, WristModel
from carpalknee_app.wrist.training.registration import RegisteredSubject, register_subject
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import FrameDone
from carpalknee_app.xray.solver.view import LOST, spread

NO_MATCH = "The bones match no frame of this run."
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


def fit_run(case: Case, *, radius_at: Array | None = None, progress: Progress = SILENT) -> WristFit:
    """`radius_at` is a column and a row in the first frame, on the radius near the wrist."""
    with single_threaded_blas():
        engine, first = locate(case, radius_at, progress)
        fit = to_result(case, engine, track(engine, first, case.preview))
    return accepted(fit, radius_at)


def locate(case: Case, radius_at: Array | None, progress: Progress) -> tuple[Engine, Estimate]:
    rows, columns = case.run.frames.shape[1:]
    click = None if radius_at is None else np.array(radius_at, float)
    if click is not None:
        if not (0 <= click[0] < columns and 0 <= click[1] < rows):
            raise InputError(
                f"The point {click[0]:g},{click[1]:g} is outside the image, which has {columns} columns and "
                f"{rows} rows.",
                "Give a column and a row on the radius.",
                action=Action.CLICK_RADIUS,
            )
        click[0] = columns - 1 - click[0] if case.side == "left" else click[0]
    engine = case.engine(progress)
    first = find(engine, click)
    if not first.margins[0] > -SLACK:
        raise _no_match()
    if case.second_run:
        first, correlation = find_in_second_view(engine, first)
        if correlation < LEAST_SECOND:
            raise InputError(
                "The wrist of the first view is not where the second view shows one.",
                "Check that each run has its own camera file, and that both come from one calibration.",
            )
    return engine, first


def accepted(fit: WristFit, radius_at: Array | None) -> WristFit:
    if not fit.fitted.any():
        raise _no_match()
    return replace(fit, radius_at=None if radius_at is None else np.array(radius_at, float))


def refit(case: Case, fit: WristFit, progress: Progress = SILENT) -> WristFit:
    """Track again from the pinned frames, which stay as the user left them."""
    with single_threaded_blas():
        engine = case.engine(progress)
        estimate = recover_estimate(fit, case.prior)
        engine.pins = {frame: estimate.states[frame] for frame in np.flatnonzero(fit.pinned).tolist()}
        progress.report("Fitting the shape")
        keys = estimate.only(spread(sound_frames(fit), KEY_FRAMES))
        estimate = replace(estimate, person=engine.refine(keys, [MEDIUM, FINE], 3, offset=True, shapes=True).person)
        starts = [engine.refine(estimate.only(np.array([frame])), [FINE], 1) for frame in engine.pins]
        refitted = to_result(case, engine, retrack(engine, starts, case.preview))
    if not refitted.fitted.any():
        raise InputError(NO_MATCH, "Check that the bones lie on their shadows in the pinned frames.")
    return replace(refitted, radius_at=fit.radius_at, pinned=fit.pinned)


def _no_match() -> InputError:
    return InputError(
        NO_MATCH,
        "If it shows a wrist, click the radius within 2 cm of the joint in the first frame, "
        "and check the pixel size and the distances.",
        action=Action.CLICK_RADIUS,
    )


def to_result(case: Case, engine: Engine, estimate: Estimate) -> WristFit:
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
    bones = case.meshes(shapes)
    placed = case.mirror @ poses @ case.mirror
    measured = measure_frames(bones, placed, fitted, case.side)
    # A gap opens partly along the beam, where one view does not see it.
    shares = [
        np.hypot(engine.scale_uncertainty, UNSEEN_OPENING * ("_gap_" in key or "_mid_" in key)) for key in measured
    ]
    return WristFit(
        method="default",
        side=case.side,
        radius_at=None,
        bones=bones,
        own_bones=own_bones,
        poses=placed,
        correlations=correlations,
        fitted=fitted,
        pinned=np.zeros(len(poses), bool),
        reliability=reliability_of(case.model, shapes, poses),
        measured=measured,
        deviations={
            key: np.hypot(own, share * np.nan_to_num(measured[key]) * key.endswith("_mm"))
            for key, own, share in zip(measured, doubts, shares, strict=True)
        },
        scale_uncertainty=engine.scale_uncertainty,
        facing=estimate.view.rotation,
        polarities=tuple(estimate.view.polarities),
    )


def reliability_of(model: WristModel, shapes: Array, poses: Array) -> Array:
    """Eq. 12 is in mm squared, yet the paper compares it with a voxel. So this is its root."""
    scale = size_of(shapes) / size_of(model.mean_shapes)
    in_wrist = invert(poses[:, [RADIUS]]) @ poses
    vectors = to_vectors(at_scale(in_wrist, 1 / scale))
    kinematic = to_poses(model.kinematic.project(vectors * POSE_WEIGHTS) / POSE_WEIGHTS)
    kinematic[..., :3, 3] *= scale
    return np.sqrt((apply((in_wrist - kinematic)[:, CARPALS], shapes[CARPALS, ::10]) ** 2).sum(-1).mean((1, 2)))
