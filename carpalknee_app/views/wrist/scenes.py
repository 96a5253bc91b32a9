"""The wrist in the 3D viewer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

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
    frame_slider,
    mode_sliders,
)
from carpalknee_app.wrist.anatomy.bones import BONES, CAPITATE, LUNATE, RADIUS, SCAPHOID, bone_mesh
from carpalknee_app.wrist.anatomy.kinematics import move, to_poses
from carpalknee_app.wrist.anatomy.measures import joint_spaces
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel

BACK_OF_HAND: Viewpoint = ((0, 1, 0), (0, 0, -1))
ANGLE_DIALS = [Slider("Flexion", -60, 60, 1, "°"), Slider("Ulnar deviation", -25, 40, 1, "°")]
JOINT_SPACES = "Wrist: joint spaces"
CHANGE_LIMIT, SPACE_LIMIT, AXIS_REACH = 3.0, 5.0, 35.0  # mm
SCORES_SHOWN = 4


def model_scenes(model: WristModel) -> Scenes:
    kind = "Synthetic wrist model" if model.synthetic else "Wrist model"
    return {
        f"{kind}: pose modes": partial(_pose_modes, model),
        f"{kind}: shape modes": partial(_shape_modes, model, painted=False),
        f"{kind}: change from the mean": partial(_shape_modes, model, painted=True),
        f"{kind}: flexion and deviation": partial(_motion, model),
        f"{kind}: training scans": partial(_training_scans, model),
    }


def fit_scenes(fit: WristFit) -> Scenes:
    poses = invert(fit.poses[:, [RADIUS]]) @ fit.poses

    def bones(frame: int) -> Posture:
        if fit.fitted[frame]:
            return Posture(_named(poses[frame]))
        note = "The bones do not match this frame."
        return Posture(_named(poses[frame]), note, marked=frozenset(BONES), doubtful=True)

    @cache
    def spaces(frame: int) -> Posture:
        widths = joint_spaces(surfaces(), poses[frame], SPACE_LIMIT) if fit.fitted[frame] else []
        paints = {name: Paint(own, SPACE_LIMIT, "Joint space (mm)") for name, own in zip(BONES, widths, strict=False)}
        return replace(bones(frame), paints=paints)

    @cache
    def surfaces() -> list[Surface]:
        return [Surface(mesh) for mesh in fit.bones.values()]

    def axes(frame: int) -> Posture:
        found, shapes = fit.helical_axes, {}
        for bone in (SCAPHOID, LUNATE, CAPITATE):
            point, direction = found.points[frame, bone], found.directions[frame, bone]
            if fit.fitted[frame] and np.isfinite(point).all():
                middle = point + direction * (direction @ (fit.wrist.poses[frame, bone, :3, 3] - point))
                ends = apply(mirror_if_left(fit.side), middle + np.outer([-AXIS_REACH, AXIS_REACH], direction))
                shapes[f"{BONES[bone]} axis"] = capsule(ends, 0.5)
        note = f"Each bone's turn from frame {fit.neutral_frame}. A turn of under 8° has no sure axis."
        return replace(bones(frame), shapes=shapes, note=bones(frame).note or note)

    def scene(meshes: dict[str, Mesh], posture: Callable[[int], Posture], faded: Sequence[str] = ()) -> Scene:
        sliders = [frame_slider(len(poses))]
        return Scene(
            meshes,
            sliders,
            lambda values: posture(int(values[0])),
            BACK_OF_HAND,
            "frame",
            frozenset(faded),
            compass=OF_WRIST.mirrored(fit.side),
        )

    scenes: Scenes = {
        "Wrist: the fitted run": partial(scene, fit.surfaces, bones),
        JOINT_SPACES: lambda: replace(scene(fit.bones, spaces), slow=True),
    }
    return scenes | ({"Wrist: helical axes": partial(scene, fit.bones, axes, BONES)} if fit.fitted.any() else {})


def _pose_modes(model: WristModel) -> Scene:
    return Scene(
        _meshes(model.mean_shapes),
        mode_sliders(model.pose),
        lambda values: Posture(_named(model.poses_at(values))),
        BACK_OF_HAND,
    )


def _motion(model: WristModel) -> Scene:
    neutral = to_poses(model.neutral_poses.mean(0))
    return Scene(
        _meshes(model.mean_shapes),
        ANGLE_DIALS,
        lambda values: Posture(_named(move(neutral, np.radians([*values, 0])))),
        BACK_OF_HAND,
    )


def _shape_modes(model: WristModel, *, painted: bool) -> Scene:
    neutral = _named(to_poses(model.neutral_poses.mean(0)))

    def posture(values: Array) -> Posture:
        shapes = model.shapes_at(values)
        changes = np.linalg.norm(shapes - model.mean_shapes, axis=2) if painted else ()
        paints = {
            name: Paint(change, CHANGE_LIMIT, "From the mean (mm)")
            for name, change in zip(BONES, changes, strict=False)
        }
        return Posture(neutral, shapes=_meshes(shapes), paints=paints)

    return Scene(_meshes(model.mean_shapes), mode_sliders(model.shape), posture, BACK_OF_HAND)


def _training_scans(model: WristModel) -> Scene:
    def posture(values: Array) -> Posture:
        scan = int(values[0]) - 1
        scores = {"Shape": model.subject_coefficients[model.scan_subjects[scan]], "Pose": model.scan_coefficients[scan]}
        notes = [f"{model.scan_title(scan)}."]
        notes += [
            f"{kind} scores: {', '.join(f'{s:+.1f}' for s in own[:SCORES_SHOWN])} SD."
            for kind, own in scores.items()
            if len(own)
        ]
        notes += [f"Check it: {model.faults[scan]}."] if model.faults[scan] else []
        shapes = _meshes(model.shapes_at(scores["Shape"]))
        return Posture(_named(model.scan_poses[scan]), " ".join(notes), shapes, doubtful=bool(model.faults[scan]))

    return Scene(_meshes(model.mean_shapes), [Slider("Scan", 1, len(model.scan_names), 1, "")], posture, BACK_OF_HAND)


def _meshes(shapes: Array) -> dict[str, Mesh]:
    return dict(zip(BONES, map(bone_mesh, shapes), strict=True))


def _named(poses: Array) -> dict[str, Array]:
    return dict(zip(BONES, poses, strict=True))
