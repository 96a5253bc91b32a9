"""The wrist in the 3D viewer."""

from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.gui.exhibit import Dial, Exhibit, Exhibits, Paint, Posture, Viewpoint, mode_dials
from carpalknee_app.wrist.bones import BONES, RADIUS, bone_mesh
from carpalknee_app.wrist.fit import WristFit
from carpalknee_app.wrist.kinematics import move, to_poses
from carpalknee_app.wrist.model import WristModel
from carpalknee_app.wrist.segmentation import Segmentation

BACK_OF_HAND: Viewpoint = ((0, 1, 0), (0, 0, -1))
FROM_THE_FRONT: Viewpoint = ((0, -1, 0), (0, 0, 1))
ANGLE_DIALS = [Dial("Flexion", -60, 60, 1, "°"), Dial("Ulnar deviation", -25, 40, 1, "°")]
CHANGE_LIMIT = 3.0  # mm
SCORES_SHOWN = 4


def segmentation_exhibits(scan: Segmentation) -> Exhibits:
    return {"Wrist: the segmented scan": lambda: Exhibit(scan.surfaces, [], lambda _: Posture({}), FROM_THE_FRONT)}


def model_exhibits(model: WristModel) -> Exhibits:
    kind = "Synthetic wrist model" if model.synthetic else "Wrist model"
    return {
        f"{kind}: pose modes": partial(_pose_modes, model),
        f"{kind}: shape modes": partial(_shape_modes, model, painted=False),
        f"{kind}: change from the mean": partial(_shape_modes, model, painted=True),
        f"{kind}: flexion and deviation": partial(_motion, model),
        f"{kind}: training scans": partial(_training_scans, model),
    }


def fit_exhibits(fit: WristFit) -> Exhibits:
    def at_frame(values: Array) -> Posture:
        frame = int(values[0])
        poses = dict(zip(BONES, invert(fit.poses[frame, RADIUS]) @ fit.poses[frame], strict=True))
        if fit.fitted[frame]:
            return Posture(poses)
        return Posture(poses, "The bones do not match this frame.", marked=frozenset(BONES), doubtful=True)

    frames = Dial("Frame", 0, len(fit.poses) - 1, 1, "")
    return {"Wrist: the fitted run": lambda: Exhibit(fit.surfaces, [frames], at_frame, BACK_OF_HAND, follows="frame")}


def _pose_modes(model: WristModel) -> Exhibit:
    return Exhibit(
        _meshes(model.mean_shapes),
        mode_dials(model.pose),
        lambda values: Posture(_named(model.poses_at(values))),
        BACK_OF_HAND,
    )


def _motion(model: WristModel) -> Exhibit:
    neutral = to_poses(model.neutral_poses.mean(0))
    return Exhibit(
        _meshes(model.mean_shapes),
        ANGLE_DIALS,
        lambda values: Posture(_named(move(neutral, np.radians([*values, 0])))),
        BACK_OF_HAND,
    )


def _shape_modes(model: WristModel, *, painted: bool) -> Exhibit:
    neutral = _named(to_poses(model.neutral_poses.mean(0)))

    def posture(values: Array) -> Posture:
        shapes = model.shapes_at(values)
        changes = np.linalg.norm(shapes - model.mean_shapes, axis=2) if painted else ()
        paints = {
            name: Paint(change, CHANGE_LIMIT, "From the mean (mm)")
            for name, change in zip(BONES, changes, strict=False)
        }
        return Posture(neutral, shapes=_meshes(shapes), paints=paints)

    return Exhibit(_meshes(model.mean_shapes), mode_dials(model.shape), posture, BACK_OF_HAND)


def _training_scans(model: WristModel) -> Exhibit:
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

    return Exhibit(_meshes(model.mean_shapes), [Dial("Scan", 1, len(model.scan_names), 1, "")], posture, BACK_OF_HAND)


def _meshes(shapes: Array) -> dict[str, Mesh]:
    return dict(zip(BONES, map(bone_mesh, shapes), strict=True))


def _named(poses: Array) -> dict[str, Array]:
    return dict(zip(BONES, poses, strict=True))
