"""The grids on which surgeons give an ACL's sites, and the bones' landmarks that they rest on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sections import crossings, section
from carpalknee_app.geometry.transforms import compose, invert, unit

# The mean footprints, as shares of each grid. docs/knee.md gives the sources.
BERNARD_HERTEL = np.array([0.248, 0.285])
TIBIAL_CENTRE = np.array([0.39, 0.48])
ROOF_HALF_WIDTH = 7.0  # mm; further out lie the condyles
PLATEAU_DEPTH = 22.0  # mm below the spines, which takes in the widest part of the tibia


@dataclass(frozen=True, eq=False)
class SiteGrid:
    """A rectangle seen along its normal. A site is given by its shares of the two sides, from the corner."""

    corner: Array
    sides: Array  # (2, 3), at right angles
    towards_bone: Array  # the normal, from the joint into the bone

    def shares(self, point: Array) -> Array:
        return self.sides @ (point - self.corner) / (self.sides**2).sum(1)

    def site(self, bone: Mesh, shares: Array) -> Array:
        """Where the bone lies under a place on the grid."""
        start = self.corner + shares @ self.sides
        distances, entering = crossings(bone, start, self.towards_bone)
        if not entering.any():
            raise InputError(
                f"There is no bone at {shares[0]:.0%} and {shares[1]:.0%} of the grid. Choose a site on the bone."
            )
        # The grid's plane passes through the notch, where it may graze the roof, so the entry can be behind it.
        return start + distances[entering][np.abs(distances[entering]).argmin()] * self.towards_bone

    def lines(self) -> Array:
        """(10, 2, 3): the ends of the lines that quarter it."""
        steps = np.linspace(0, 1, 5)
        shares = np.array([[[step, 0], [step, 1]] for step in steps] + [[[0, step], [1, step]] for step in steps])
        return self.corner + shares @ self.sides


def notch_roof(femur: Mesh) -> Array:
    """Blumensaat's line: (2, 3) points at the back and the front of the notch's roof, in the femur's frame."""
    width = np.ptp(femur.points[femur.points[:, 2] < 15, 0])
    places = np.linspace(-0.1, 0.1, 9) * width
    cuts = [section(femur, 0, place)[:, 1:] for place in places]
    # The notch is where the bone reaches least far backwards and downwards.
    reaches = np.array([(cut[cut[:, 1] < 15] @ unit(np.array([1.0, -1]))).max() for cut in cuts])
    middle = float(places[reaches < reaches.min() + 1.5].mean())
    cut = section(femur, 0, middle)[:, 1:]
    cut = cut[cut[:, 1] < 0.25 * width]
    # The roof runs from the corner where the trochlea ends to the one where the back of the shaft begins.
    front, back = cut[(cut @ [0.2, -1]).argmax()], cut[(cut @ [1, -0.3]).argmax()]
    along = unit(back - front)
    distal = np.array([along[1], -along[0]])
    share, height = (cut - front) @ along / np.linalg.norm(back - front), (cut - front) @ distal
    on_roof = (share > 0.1) & (share < 0.9) & (np.abs(height) < 0.08 * width)
    ends = least_squares(
        lambda ends: np.interp(share[on_roof], [0, 1], ends) - height[on_roof], np.zeros(2), loss="soft_l1"
    ).x
    return np.column_stack([[middle, middle], [back + ends[1] * distal, front + ends[0] * distal]])


def roof_patch(femur: Mesh, roof: Array) -> Mesh:
    """The triangles over the notch that face more downwards than sideways."""
    over_notch = np.abs(femur.face_centres[:, 0] - roof[0, 0]) < ROOF_HALF_WIDTH
    return Mesh(femur.points, femur.triangles[over_notch & (np.abs(femur.face_normals[:, 0]) < np.sqrt(0.5))])


def femoral_grid(femur: Mesh, roof: Array) -> SiteGrid:
    """Bernard and Hertel's, on the lateral condyle seen from the side.

    Its first side is the condyle's depth along the roof, from the back. The second is the notch's height.
    """
    forwards = unit((roof[1] - roof[0]) * [0, 1, 1])
    distal = np.array([0, -forwards[2], forwards[1]])
    middle = roof.mean(0)
    turned = femur.moved(invert(compose(np.column_stack([np.eye(3)[0], forwards, distal]), middle)))
    on_line = section(turned, 2, 0.0)
    depths = on_line[on_line[:, 0] < 0, 1]
    height = turned.points[turned.points[:, 0] < 0, 2].max()
    return SiteGrid(
        middle + depths.min() * forwards, np.array([np.ptp(depths) * forwards, height * distal]), np.array([-1.0, 0, 0])
    )


def tibial_grid(tibia: Mesh, axes: Array) -> SiteGrid:
    """Round the widest part of the tibia, seen from above: from its front, and from its medial edge."""
    local = tibia.points @ axes
    top = local[:, 2].max()
    plateau = local[local[:, 2] > top - PLATEAU_DEPTH]
    low, high = plateau.min(0), plateau.max(0)
    sides = np.array([[0, high[1] - low[1], 0], [low[0] - high[0], 0, 0]])
    return SiteGrid(axes @ [high[0], low[1], top], sides @ axes.T, -axes[:, 2])


def groove_position(femur: Mesh) -> float:
    """The x of the trochlear groove, where the front of the femur lies nearest its axis."""
    width = np.ptp(femur.points[femur.points[:, 2] < 15, 0])
    places = np.linspace(-0.2, 0.2, 33) * width
    directions = unit(np.array([[-1, 0], [-1, -0.3], [-1, -0.6]]))
    reaches = np.array([(section(femur, 0, place)[:, 1:] @ directions.T).max(0).mean() for place in places])
    weights = np.maximum(reaches.min() + 1 - reaches, 0)
    return float(weights @ places / weights.sum())
