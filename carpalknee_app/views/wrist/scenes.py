"""The wrist in the 3D viewer."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, invert, mirror_if_left
from carpalknee_app.views.scene import (
    OF_WRIST,
    Paint,
    Posture,
    Scene,
    Scenes,
    Slider,
    Viewpoint,
    counting_slider,
    frame_slider,
    mode_sliders,
)
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, RADIUS, SCAPHOID, bone_mesh
from carpalknee_app.wrist.anatomy.kinematics import move, to_poses
from carpalknee_app.wrist.anatomy.measures import joint_spaces
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel

BACK_OF_HAND: Viewpoint = ((0, 1, 0), (0, 0, -1))
ANGLE_DIALS = [
    Slider("Flexion", low=-60, high=60, step=1, unit="°"),
    Slider("Ulnar deviation", low=-25, high=40, step=1, unit="°"),
]
JOINT_SPACES = "Wrist: joint spaces"
CHANGE_LIMIT = 3.0  # mm from the mean shape, at the top of the colour scale
SPACE_LIMIT = 5.0  # mm: a wider space is no joint
AXIS_REACH = 35.0  # mm that a helical axis is drawn to either side of its bone
AXIS_RADIUS = 0.5  # mm
SCORES_SHOWN = 4  # modes, in a training scan's note


def fit_scenes(fit: WristFit) -> Scenes:
    maker = _FitSceneMaker(fit)
    scenes: Scenes = {"Wrist: the fitted run": maker.run, JOINT_SPACES: maker.joint_spaces}
    if fit.fitted.any():
        scenes["Wrist: helical axes"] = maker.helical_axes
    return scenes


class _FitSceneMaker:
    """The scenes of a fitted run, in which the radius stays still."""

    def __init__(self, fit: WristFit) -> None:
        self.fit = fit
        self.poses = invert(fit.poses[:, [RADIUS]]) @ fit.poses
        self._painted: dict[int, Posture] = {}  # by frame, since joint spaces are slow to measure

    def run(self) -> Scene:
        return self._scene(self.fit.surfaces, self._bones)

    def joint_spaces(self) -> Scene:
        return replace(self._scene(self.fit.bones, self._bones_with_spaces), slow=True)

    def helical_axes(self) -> Scene:
        return replace(self._scene(self.fit.bones, self._bones_with_axes), faded=frozenset(BONES))

    def _scene(self, meshes: dict[str, Mesh], posture: Callable[[int], Posture]) -> Scene:
        return Scene(
            meshes,
            sliders=[frame_slider(len(self.poses))],
            posture=lambda values: posture(int(values[0])),
            viewpoint=BACK_OF_HAND,
            follows="frame",
            compass=OF_WRIST.mirrored(self.fit.side),
        )

    def _bones(self, frame: int) -> Posture:
        poses = _named(self.poses[frame])
        if self.fit.fitted[frame]:
            return Posture(poses)
        return Posture(poses, "The bones do not match this frame.", marked=frozenset(BONES), doubtful=True)

    @cached_property
    def _surfaces(self) -> list[Surface]:
        return [Surface(mesh) for mesh in self.fit.bones.values()]

    def _bones_with_spaces(self, frame: int) -> Posture:
        if not self.fit.fitted[frame]:
            return self._bones(frame)
        if frame not in self._painted:
            widths = joint_spaces(self._surfaces, self.poses[frame], SPACE_LIMIT)
            paints = _paints(widths, SPACE_LIMIT, "Joint space (mm)")
            self._painted[frame] = replace(self._bones(frame), paints=paints)
        return self._painted[frame]

    def _bones_with_axes(self, frame: int) -> Posture:
        if not self.fit.fitted[frame]:
            return self._bones(frame)
        shapes = {}
        for bone in (SCAPHOID, LUNATE, CAPITATE):
            if np.isfinite(self.fit.helical_axes.points[frame, bone]).all():
                shapes[f"{BONES[bone]} axis"] = self._axis(frame, bone)
        note = f"Each bone's turn from frame {self.fit.neutral_frame}. A turn of under 8° has no sure axis."
        return replace(self._bones(frame), shapes=shapes, note=note)

    def _axis(self, frame: int, bone: int) -> Mesh:
        """A rod along a bone's helical axis, centred where that passes nearest to the bone."""
        point = self.fit.helical_axes.points[frame, bone]
        direction = self.fit.helical_axes.directions[frame, bone]
        centroid = self.fit.wrist.poses[frame, bone, :3, 3]
        middle = point + direction * (direction @ (centroid - point))
        ends = middle + np.outer([-AXIS_REACH, AXIS_REACH], direction)
        return capsule(apply(mirror_if_left(self.fit.side), ends), AXIS_RADIUS)


def model_scenes(model: WristModel) -> Scenes:
    kind = "Synthetic wrist model" if model.synthetic else "Wrist model"
    return {
        f"{kind}: pose modes": partial(_pose_modes, model),
        f"{kind}: shape modes": partial(_shape_modes, model, painted=False),
        f"{kind}: change from the mean": partial(_shape_modes, model, painted=True),
        f"{kind}: flexion and deviation": partial(_motion, model),
        f"{kind}: training scans": partial(_training_scans, model),
    }


def _model_scene(model: WristModel, sliders: list[Slider], posture: Callable[[Array], Posture]) -> Scene:
    return Scene(_meshes(model.mean_shapes), sliders, posture, BACK_OF_HAND)


def _pose_modes(model: WristModel) -> Scene:
    return _model_scene(model, mode_sliders(model.pose), lambda values: Posture(_named(model.poses_at(values))))


def _motion(model: WristModel) -> Scene:
    neutral = to_poses(model.neutral_poses.mean(0))

    def posture(values: Array) -> Posture:
        flexion, deviation = np.radians(values)
        return Posture(_named(move(neutral, np.array([flexion, deviation, 0]))))

    return _model_scene(model, ANGLE_DIALS, posture)


def _shape_modes(model: WristModel, *, painted: bool) -> Scene:
    neutral = _named(to_poses(model.neutral_poses.mean(0)))

    def posture(values: Array) -> Posture:
        shapes = model.shapes_at(values)
        paints = {}
        if painted:
            changes = np.linalg.norm(shapes - model.mean_shapes, axis=2)
            paints = _paints(changes, CHANGE_LIMIT, "From the mean (mm)")
        return Posture(neutral, shapes=_meshes(shapes), paints=paints)

    return _model_scene(model, mode_sliders(model.shape), posture)


def _training_scans(model: WristModel) -> Scene:
    return _model_scene(model, [counting_slider("Scan", len(model.scan_names))], partial(_training_scan, model))


def _training_scan(model: WristModel, values: Array) -> Posture:
    scan = int(values[0]) - 1
    shape_scores = model.subject_coefficients[model.scan_subjects[scan]]
    fault = model.faults[scan]

    notes = [f"{model.scan_title(scan)}."]
    for kind, scores in (("Shape", shape_scores), ("Pose", model.scan_coefficients[scan])):
        if len(scores):
            listed = ", ".join(f"{score:+.1f}" for score in scores[:SCORES_SHOWN])
            notes.append(f"{kind} scores: {listed} SD.")
    if fault:
        notes.append(f"Check it: {fault}.")

    shapes = _meshes(model.shapes_at(shape_scores))
    return Posture(_named(model.scan_poses[scan]), " ".join(notes), shapes=shapes, doubtful=bool(fault))


def _paints(by_bone: list[Array] | Array, limit: float, title: str) -> dict[str, Paint]:
    return {name: Paint(values, limit, title) for name, values in zip(BONES, by_bone, strict=True)}


def _meshes(shapes: Array) -> dict[str, Mesh]:
    return dict(zip(BONES, map(bone_mesh, shapes), strict=True))


def _named(poses: Array) -> dict[str, Array]:
    return dict(zip(BONES, poses, strict=True))
