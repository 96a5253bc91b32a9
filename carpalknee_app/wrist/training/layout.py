"""A scan's side and rough pose, from where its bones' centres lie; and whether they lie as a wrist's do."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side, apply, best_fit, mirror_if_left, scale_of
from carpalknee_app.notes import note
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, FOREARM, Wrist
from carpalknee_app.wrist.anatomy.kinematics import move

# The template is tried through the whole range of flexion and of deviation.
TRIAL_ANGLES = np.radians(
    [(flexion, deviation, 0) for flexion in range(-75, 76, 15) for deviation in range(-30, 46, 15)]
)
WORST_MISFIT = 7.0  # mm: the carpals' centres lie within 3 of the template's, and 5 in a collapsed wrist
SIZE_LIMITS = (0.4, 1.8)  # of the template's: beyond these, the unit is not mm

TEMPLATE_SHAFT = 28.0  # mm of a forearm bone, from its end, that the template has
SHAFT_SAMPLES = 4000  # enough for the centre of that part of a whole forearm bone


@dataclass(frozen=True, eq=False)
class Layout:
    """The template laid on a scan's centres. For a left wrist, those are mirrored."""

    side: Side
    centres: Array  # (10, 3)
    poses: Array  # (10, 4, 4): a rough `scan_from_bone`, with the wrist's size
    misfit: float  # mm at the template's size: the root mean square distance between its centres and the scan's


def find_layout(meshes: list[Mesh], template: Wrist, *, title: str, named_side: Side | None) -> Layout:
    """Of the ten bones' meshes, with each pose moved to its bone's centre. `title` names the scan in messages."""
    centres = _centres(meshes)
    trials = move(template.poses, TRIAL_ANGLES)
    right = _best_layout(trials, centres, "right")
    left = _best_layout(trials, centres, "left")
    layout = left if left.misfit < right.misfit else right

    _check_is_wrist(layout, title)
    _check_names(layout, title)
    if named_side not in (None, layout.side):
        note(
            f"{title} is named as a {named_side} wrist, but its bones lie as a {layout.side} one's, "
            "and were taken so. They may be mirrored."
        )

    poses = layout.poses.copy()
    poses[:, :3, 3] = layout.centres
    return replace(layout, poses=poses)


def _centres(meshes: list[Mesh]) -> Array:
    """However long a shaft is, its centre is that of the part that the template has."""
    centres = np.array([mesh.centroid for mesh in meshes])
    carpus = centres[CARPALS].mean(0)
    for bone in FOREARM:
        points, _ = meshes[bone].sample(SHAFT_SAMPLES, np.random.default_rng(0))
        distances = np.linalg.norm(points - carpus, axis=1)
        centres[bone] = points[distances < distances.min() + TEMPLATE_SHAFT].mean(0)
    return centres


def _best_layout(trials: Array, centres: Array, side: Side) -> Layout:
    """The best of the template's (T, 10, 4, 4) trial poses, if the scan is of this side."""
    centres = apply(mirror_if_left(side), centres)
    placed = best_fit(trials[..., :3, 3], centres, scaling=True)[:, None] @ trials
    squares = ((placed[..., :3, 3] - centres) ** 2).sum(2)
    misfits = np.sqrt(squares.mean(1)) / scale_of(placed[:, 0])
    return Layout(side, centres, poses=placed[misfits.argmin()], misfit=misfits.min())


def _check_is_wrist(layout: Layout, title: str) -> None:
    smallest, largest = SIZE_LIMITS
    if layout.misfit > WORST_MISFIT or not smallest < scale_of(layout.poses[0]) < largest:
        raise InputError(
            f"The bones of {title} do not lie as a wrist's do.",
            "Check their names, and that all are in mm and in one coordinate frame.",
        )


def _check_names(layout: Layout, title: str) -> None:
    """Paired up by place alone, each of the template's bones must get the bone of its own name."""
    costs = cdist(layout.poses[:, :3, 3], layout.centres, "sqeuclidean")
    bones, partners = linear_sum_assignment(costs)
    mixed = [BONES[bone] for bone in bones[bones != partners]]
    if mixed:
        raise InputError(
            f"In {title}, the {' and the '.join(mixed)} lie in each other's places.", "Check their names or labels."
        )
