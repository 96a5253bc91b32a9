"""What the 3D viewer can show: each exhibit is some meshes, some sliders, and how the sliders move them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import invert, mirror_if_left
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.parameters import to_poses
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.workflows.knee import pose_at_flexion
from carpalknee_app.wrist.bones import BONES, RADIUS, bone_mesh
from carpalknee_app.wrist.fitting import WristFit
from carpalknee_app.wrist.model import WristModel

# The way from the bones to the eye, and the way up, in a joint's own axes.
Viewpoint = tuple[tuple[float, float, float], tuple[float, float, float]]
BACK_OF_HAND: Viewpoint = ((0, 1, 0), (0, 0, -1))
MODE_LIMIT = 3.0  # standard deviations
BEYOND_SCANS = 15.0  # degrees that the flexion slider reaches past the scans


@dataclass(frozen=True)
class Dial:
    name: str
    low: float
    high: float
    step: float
    unit: str


@dataclass(frozen=True, eq=False)
class Posture:
    poses: dict[str, Array]
    note: str = ""
    shapes: dict[str, Mesh] = field(default_factory=dict)  # of the meshes that change shape
    marked: frozenset[str] = frozenset()  # bones to warn of


@dataclass(frozen=True, eq=False)
class Exhibit:
    title: str
    meshes: dict[str, Mesh]
    dials: list[Dial]
    posture: Callable[[Array], Posture]
    viewpoint: Viewpoint
    follows_player: bool = False  # its one dial is the frame


def knee_exhibits(model: KneeModel) -> list[Exhibit]:
    knee, mirror = model.knee, mirror_if_left(model.knee.side)
    meshes = {name: mesh.moved(mirror) for name, mesh in knee.bones.items()}
    viewpoint: Viewpoint = ((-mirror[0, 0], -0.45, 0.1), (0, 0, 1))

    def placed(poses: Array, note: str) -> Posture:
        hits = knee.collisions(poses)
        if hits:
            note = f"{note} Colliding: {', '.join(' and '.join(pair) for pair in hits)}.".strip()
        matrices = dict(zip(knee.moving, mirror @ poses @ mirror, strict=True))
        return Posture(matrices, note, marked=frozenset(pair[1] for pair in hits))

    def along_path(values: Array) -> Posture:
        pose = pose_at_flexion(model, float(values[0]))
        note = f"Predicted to about {pose.doubts['tibia']:.1f} mm at the tibia."
        return placed(
            model.path.predict(np.radians(values[0])).poses,
            note if pose.within_scans else f"Outside the scanned range. {note}",
        )

    def of_modes(title: str, modes: GaussianModel) -> Exhibit:
        return Exhibit(
            title, meshes, _mode_dials(modes), lambda values: placed(to_poses(modes.instance(values)), ""), viewpoint
        )

    flexion = Dial("Flexion", -BEYOND_SCANS, min(np.degrees(knee.flexions.max()) + BEYOND_SCANS, 160), 1, "°")
    return [
        Exhibit("Knee: flexion", meshes, [flexion], along_path, viewpoint),
        of_modes("Knee: modes after enlargement", model.enlarged),
        of_modes("Knee: modes before enlargement", model.plain),
    ]


def wrist_model_exhibits(model: WristModel) -> list[Exhibit]:
    meshes = {name: bone_mesh(shape) for name, shape in zip(BONES, model.mean_shapes, strict=True)}
    kind, none = "Synthetic wrist model" if model.synthetic else "Wrist model", np.zeros(0)

    def by_pose(values: Array) -> Posture:
        return Posture(dict(zip(BONES, model.instance(none, values).poses, strict=True)))

    def by_shape(values: Array) -> Posture:
        wrist = model.instance(values, none)
        shapes = dict(zip(BONES, map(bone_mesh, wrist.shapes), strict=True))
        return Posture(dict(zip(BONES, wrist.poses, strict=True)), shapes=shapes)

    return [
        Exhibit(f"{kind}: pose modes", meshes, _mode_dials(model.pose), by_pose, BACK_OF_HAND),
        Exhibit(f"{kind}: shape modes", meshes, _mode_dials(model.shape), by_shape, BACK_OF_HAND),
    ]


def fit_exhibits(fit: WristFit) -> list[Exhibit]:
    def at_frame(values: Array) -> Posture:
        frame = int(values[0])
        poses = dict(zip(BONES, invert(fit.poses[frame, RADIUS]) @ fit.poses[frame], strict=True))
        return (
            Posture(poses)
            if fit.fitted[frame]
            else Posture(poses, "The bones do not match this frame.", marked=frozenset(BONES))
        )

    frames = Dial("Frame", 0, len(fit.poses) - 1, 1, "")
    return [Exhibit("Wrist: the fitted run", fit.surfaces, [frames], at_frame, BACK_OF_HAND, follows_player=True)]


def _mode_dials(model: GaussianModel) -> list[Dial]:
    return [
        Dial(f"Mode {number} ({share:.1%})", -MODE_LIMIT, MODE_LIMIT, 0.1, " SD")
        for number, share in enumerate(model.shares, 1)
    ]
