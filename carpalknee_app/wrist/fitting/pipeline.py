"""Fitting the ten bones to a run (section IV), and refitting from the user's corrections."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, at_scale, mirror_if_left
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import single_threaded_blas
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, Template, WristScan, bone_mesh
from carpalknee_app.wrist.fitting.estimate import Estimate
from carpalknee_app.wrist.fitting.prior import Prior, patient_prior, population_prior
from carpalknee_app.wrist.fitting.quality import joint_in_view, margins, matched_frames, reliability_of
from carpalknee_app.wrist.fitting.recovery import recover_estimate, sound_frames
from carpalknee_app.wrist.fitting.result import WristFit, measure_frames
from carpalknee_app.wrist.fitting.scale import likeliest_scale, scale_uncertainty
from carpalknee_app.wrist.fitting.settings import DEFAULT_SETTINGS, FitSettings
from carpalknee_app.wrist.fitting.solver import Solver
from carpalknee_app.wrist.fitting.starts import fit_one_frame, fit_second_view
from carpalknee_app.wrist.fitting.tracking import retrack, track
from carpalknee_app.wrist.fitting.uncertainty import deviations
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.registration import RegisteredSubject, register_subject
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import FrameDone
from carpalknee_app.xray.solver.schedule import spread
from carpalknee_app.xray.solver.view import views_of

NO_MATCH = "The bones match no frame of this run."


@dataclass(frozen=True, eq=False)
class Case:
    """What a fit starts from. The solver knows only right wrists, so a left one is mirrored on the way in and out."""

    run: Run
    model: WristModel
    template: Template
    side: Side
    own_bones: WristScan | None = None
    second_run: Run | None = None
    settings: FitSettings = DEFAULT_SETTINGS

    @property
    def mirror(self) -> Array:
        return mirror_if_left(self.side)

    @cached_property
    def patient(self) -> RegisteredSubject | None:
        """The patient's own bones, in correspondence with the template."""
        if self.own_bones is None:
            return None
        patient = register_subject(Subject("the patient", (self.own_bones,)), self.template)
        if patient.side != self.side:
            raise InputError(
                f"The bones in {self.own_bones.name} are a {patient.side} wrist, but the run is of a {self.side} one.",
                "Check the side, and that these are the bones of the wrist in the run.",
            )
        return patient

    @cached_property
    def prior(self) -> Prior:
        if self.patient:
            return patient_prior(self.model, self.template, self.patient)
        return population_prior(self.model, self.template)

    def solver(self, progress: Progress) -> Solver:
        progress.report("Preparing the model")
        prior = self.prior
        runs = [self.run, self.second_run] if self.second_run else [self.run]
        if self.side == "left":
            runs = [run.mirrored() for run in runs]
        views = views_of(runs, progress)
        return Solver(run=runs[0], views=views, prior=prior, settings=self.settings, progress=progress)

    def mirrored(self, poses: Array) -> Array:
        """A right wrist's poses, on the patient's own side."""
        return self.mirror @ poses @ self.mirror

    def meshes(self, shapes: Array) -> dict[str, Mesh]:
        """A right wrist's shapes, on the patient's own side."""
        return {name: bone_mesh(shape).moved(self.mirror) for name, shape in zip(BONES, shapes, strict=True)}

    def own_meshes(self) -> dict[str, Mesh] | None:
        """The patient's scanned surfaces, each in its bone's frame."""
        if self.own_bones is None or self.patient is None:
            return None
        bones_from_scan = self.mirror @ self.patient.bones_from_scan
        meshes = self.own_bones.meshes
        return {name: meshes[name].moved(pose) for name, pose in zip(BONES, bones_from_scan, strict=True)}

    def preview(self, estimate: Estimate) -> FrameDone:
        bones = self.meshes(estimate.person.shapes)
        return FrameDone(int(estimate.frames[0]), bones, self.mirrored(estimate.poses(0)))


def fit_run(case: Case, *, radius_at: Array | None = None, progress: Progress = SILENT) -> WristFit:
    """`radius_at` is a column and a row in the first frame, on the radius near the wrist."""
    with single_threaded_blas():
        solver, first = locate(case, radius_at, progress)
        fit = to_result(case, solver, track(solver, first, case.preview))
    return accepted(fit, radius_at)


def refit(case: Case, fit: WristFit, progress: Progress = SILENT) -> WristFit:
    """Track again from the pinned frames, which stay as the user left them."""
    settings = case.settings
    pinned = np.flatnonzero(fit.pinned).tolist()
    with single_threaded_blas():
        solver = case.solver(progress)
        estimate = recover_estimate(fit, case.prior)
        solver = replace(solver, pins={frame: estimate.states[frame] for frame in pinned})

        progress.report("Fitting the shape")
        keys = estimate.only(spread(sound_frames(fit), settings.key_frames))
        estimate = replace(estimate, person=solver.refine(keys, settings.restore_shape).person)

        starts = [solver.refine(estimate.only([frame]), settings.score_pin) for frame in pinned]
        refitted = to_result(case, solver, retrack(solver, starts, case.preview))

    if not refitted.fitted.any():
        raise InputError(NO_MATCH, "Check that the bones lie on their shadows in the pinned frames.")
    return replace(refitted, radius_at=fit.radius_at, pinned=fit.pinned)


def locate(case: Case, radius_at: Array | None, progress: Progress) -> tuple[Solver, Estimate]:
    """The case's solver, and the wrist fitted to one frame, in every view. Both methods start from these."""
    click = None if radius_at is None else _as_right_click(case, radius_at)
    solver = case.solver(progress)
    first = fit_one_frame(solver, click)
    if not margins(first, case.settings)[0] > -case.settings.slack:
        raise _not_found()
    if case.second_run is None:
        return solver, first

    first, correlation = fit_second_view(solver, first)
    if correlation < case.settings.least_second_view:
        raise InputError(
            "The wrist of the first view is not where the second view shows one.",
            "Check that each run has its own camera file, and that both come from one calibration.",
        )
    return solver, first


def to_result(case: Case, solver: Solver, estimate: Estimate) -> WristFit:
    """From an estimate of every frame."""
    scale = likeliest_scale(solver, estimate)
    shapes = scale * estimate.person.shapes
    poses = at_scale(estimate.poses(), scale)
    in_view = joint_in_view(solver.views[0].frames, shapes, poses, case.settings)
    fitted = matched_frames(estimate, case.settings) & in_view

    bones = case.meshes(shapes)
    own_side_poses = case.mirrored(poses)
    measured = measure_frames(bones, own_side_poses, fitted, case.side)
    return WristFit(
        bones=bones,
        poses=own_side_poses,
        correlations=estimate.correlations,
        fitted=fitted,
        pinned=np.zeros(len(poses), bool),
        reliability=reliability_of(case.model, shapes, poses),
        method="default",
        side=case.side,
        radius_at=None,
        own_bones=case.own_meshes(),
        measured=measured,
        deviations=deviations(solver, estimate, measured),
        scale_uncertainty=scale_uncertainty(solver),
        facing=estimate.orientation.facing,
        polarities=estimate.orientation.polarities,
    )


def accepted(fit: WristFit, radius_at: Array | None) -> WristFit:
    """A new fit, with the click that it started from. One that matches no frame is refused."""
    if not fit.fitted.any():
        raise _not_found()
    if radius_at is None:
        return fit
    return replace(fit, radius_at=np.array(radius_at, float))


def _as_right_click(case: Case, radius_at: Array) -> Array:
    """The click in the image that the solver sees."""
    rows, columns = case.run.frames.shape[1:]
    column, row = np.array(radius_at, float)
    if not (0 <= column < columns and 0 <= row < rows):
        raise InputError(
            f"The point {column:g},{row:g} is outside the image, which has {columns} columns and {rows} rows.",
            "Give a column and a row on the radius.",
            action=Action.CLICK_RADIUS,
        )
    if case.side == "left":
        column = columns - 1 - column
    return np.array([column, row])


def _not_found() -> InputError:
    return InputError(
        NO_MATCH,
        "If it shows a wrist, click the radius within 2 cm of the joint in the first frame, "
        "and check the pixel size and the distances.",
        action=Action.CLICK_RADIUS,
    )
