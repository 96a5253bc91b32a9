"""Fitting the ten bones to a run (section IV)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, invert, mirror_if_left
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import single_threaded_blas
from carpalknee_app.wrist.bones import BONES, LUNATE, RADIUS, SCAPHOID, Subject, Template, WristScan, bone_mesh
from carpalknee_app.wrist.engine import Engine
from carpalknee_app.wrist.kinematics import wrist_angles
from carpalknee_app.wrist.measures import joint_gaps
from carpalknee_app.wrist.model import WristModel
from carpalknee_app.wrist.prior import patient_prior, population_prior
from carpalknee_app.wrist.registration import register_subject
from carpalknee_app.wrist.tracking import track
from carpalknee_app.xray.run import Run

LEAST_CORRELATION = 0.42  # fits to other body parts and to noise reach 0.35; a wrist at low dose gives 0.5


@dataclass(frozen=True, eq=False)
class WristFit:
    """The bones in each frame, on the patient's own side."""

    side: Side
    radius_at: Array  # the click: a column and a row
    bones: dict[str, Mesh]  # corresponded, each in its own frame
    own_bones: dict[str, Mesh] | None  # the patient's CT surfaces in those same frames, if they were given
    poses: Array  # (F, 10, 4, 4): `camera_from_bone`
    correlations: Array  # (F,): of each frame with the bones' projection

    @property
    def surfaces(self) -> dict[str, Mesh]:
        return self.own_bones or self.bones

    @property
    def fitted(self) -> Array:
        """(F,): the frames that the bones match. The others have no measures."""
        return self.correlations >= LEAST_CORRELATION

    @cached_property
    def gaps(self) -> Array:
        """(F,) mm: the scapholunate gap, or NaN."""
        scaphoid, lunate = self.bones["scaphoid"], self.bones["lunate"]
        gaps = joint_gaps(scaphoid, self.poses[:, SCAPHOID], lunate, self.poses[:, LUNATE])
        return np.where(self.fitted, gaps, np.nan)

    @property
    def deviations(self) -> Array:
        """(F,) radians of ulnar deviation, or NaN."""
        mirror = mirror_if_left(self.side)
        angles = wrist_angles(mirror @ invert(self.poses[:, [RADIUS]]) @ self.poses @ mirror)
        return np.where(self.fitted, angles[:, 1], np.nan)


def fit_run(
    run: Run,
    model: WristModel,
    template: Template,
    *,
    side: Side,
    radius_at: Array,
    own_bones: WristScan | None = None,
    progress: Progress = SILENT,
) -> WristFit:
    """`radius_at` is a column and a row in the first frame, on the radius near the wrist."""
    rows, columns = run.frames.shape[1:]
    if not (0 <= radius_at[0] < columns and 0 <= radius_at[1] < rows):
        raise InputError(
            f"The point {radius_at[0]:g},{radius_at[1]:g} is outside the image, which has {columns} columns and "
            f"{rows} rows. Give a column and a row on the radius."
        )
    mirror, click = mirror_if_left(side), np.array(radius_at, float)
    if side == "left":
        run, click[0] = run.mirrored(), columns - 1 - click[0]

    with single_threaded_blas():
        progress.report("Preparing the model")
        surfaces = None
        if own_bones is None:
            prior = population_prior(model, template)
        else:
            patient = register_subject(Subject("the patient", (own_bones,)), template, progress)
            if patient.side != side:
                raise InputError(
                    f"The bones in {own_bones.name} are a {patient.side} wrist, but the run is of a {side} one. "
                    "Check the side, and that these are the bones of the wrist in the run."
                )
            prior = patient_prior(model, template, patient)
            surfaces = {
                name: own_bones.meshes[name].moved(mirror @ bone_from_scan)
                for name, bone_from_scan in zip(BONES, patient.bones_from_scan, strict=True)
            }
        estimate = track(Engine(run, prior, progress), click)

    shapes = zip(BONES, estimate.person.shapes, strict=True)
    bones = {name: bone_mesh(shape).moved(mirror) for name, shape in shapes}
    poses = mirror @ estimate.view.poses(estimate.states) @ mirror
    fit = WristFit(side, np.array(radius_at, float), bones, surfaces, poses, estimate.correlations)
    if not fit.fitted.any():
        raise InputError(
            "The bones match no frame of this run. It must show a wrist from the front or the back, and the "
            "point must be on the radius, within 2 cm of the joint. Check the pixel size and the distances too."
        )
    return fit
