"""One knee as scanned, and as aligned (section II-B)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.collision import Solid, collide, solid
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import MIRROR, Side, invert
from carpalknee_app.knee.anatomy.grids import SiteGrid, femoral_grid, groove_position, roof_patch, tibial_grid
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.threads import fan_out

# In the order of the paper's 12 parameters. The tibia is last, and a knee may lack the patella.
MOVING_BONES = ("patella", "tibia")
BONES = ("femur", *MOVING_BONES)
STRUCTURES = (*BONES, "acl")
LONG_BONES = ("femur", "tibia")

# Places among the moving bones.
PATELLA = 0
TIBIA = -1

SAME_ANGLE = np.radians(3)  # scans closer than this in flexion were meant to be at one angle


@dataclass(frozen=True, eq=False)
class KneeScan:
    """The surfaces of one scan, by their names in `STRUCTURES`, in the scanner's coordinates."""

    name: str
    meshes: dict[str, Mesh]
    named_side: Side | None = None  # as its files' names give it


@dataclass(frozen=True, eq=False)
class Knee:
    """A knee's scans in one frame, from the most extended (the reference) to the most flexed.

    That frame is the femur's: x medial, y posterior and z proximal, from the middle of the condyles.
    A left knee is mirrored into it. A pose moves a bone from where it lies in the reference scan.
    """

    side: Side
    scan_names: tuple[str, ...]
    femur_from_scans: Array  # (N, 4, 4), with the mirror
    bones: dict[str, Mesh]  # the reference scan's
    bone_axes: Array  # (B, 3, 3): each moving bone's own anatomical axes, as columns
    poses: Array  # (N, B, 4, 4)
    misfits: Array  # (N, 1 + B) mm: how far each scan's femur and moving bones lie from the reference's
    roof: Array  # (2, 3): the back and the front of Blumensaat's line

    @property
    def moving(self) -> tuple[str, ...]:
        return tuple(bone for bone in MOVING_BONES if bone in self.bones)

    @cached_property
    def own_bones(self) -> dict[str, Mesh]:
        """On the patient's own side, as they are shown."""
        if self.side == "left":
            return {name: mesh.moved(MIRROR) for name, mesh in self.bones.items()}
        return self.bones

    @cached_property
    def surfaces(self) -> dict[str, Surface]:
        surfaces = fan_out(Surface, self.bones.values())
        return dict(zip(self.bones, surfaces, strict=True))

    @cached_property
    def solids(self) -> dict[str, Solid]:
        trees = [surface.tree for surface in self.surfaces.values()]
        return dict(zip(self.bones, fan_out(solid, trees), strict=True))

    @cached_property
    def cut_ends(self) -> dict[str, Array]:
        return {name: cut_end(self.bones[name]) for name in LONG_BONES}

    @cached_property
    def femoral_grid(self) -> SiteGrid:
        return femoral_grid(self.bones["femur"], self.roof)

    @cached_property
    def tibial_grid(self) -> SiteGrid:
        return tibial_grid(self.bones["tibia"], self.bone_axes[TIBIA])

    @cached_property
    def roof_surface(self) -> Surface:
        return Surface(roof_patch(self.bones["femur"], self.roof))

    @cached_property
    def groove(self) -> float:
        return groove_position(self.bones["femur"])

    @cached_property
    def flexions(self) -> Array:
        """(N,) Grood-Suntay flexion of each scan, less the reference's."""
        return self.flexion_of(self.poses)

    def flexion_of(self, poses: Array) -> Array:
        """The tibia's flexion at (..., B, 4, 4) poses, less the reference's."""
        axes = self.bone_axes[TIBIA]
        posed_axes = poses[..., TIBIA, :3, :3] @ axes
        return euler_angles(posed_axes)[..., 0] - euler_angles(axes)[0]

    def collisions(self, poses: Array) -> list[tuple[str, str]]:
        """The pairs of bones that overlap at (B, 4, 4) poses."""
        placed = dict(zip(self.bones, [np.eye(4), *poses], strict=True))
        pairs = []
        for first, second in combinations(self.bones, 2):
            table = collide(self.solids[first], placed[first][None], self.solids[second], placed[second][None])
            if table.item():
                pairs.append((first, second))
        return pairs

    def in_reference_scan(self, poses: Array) -> Array:
        """Poses as they act in the reference scan's own coordinates, on the patient's own side."""
        femur_from_reference = self.femur_from_scans[0]
        return invert(femur_from_reference) @ poses @ femur_from_reference


def angle_groups(knee: Knee) -> list[list[int]]:
    """The scans, with those at one flexion together."""
    groups: list[list[int]] = []
    for index in np.argsort(knee.flexions).tolist():
        if groups and knee.flexions[index] - knee.flexions[groups[-1][0]] < SAME_ANGLE:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups
