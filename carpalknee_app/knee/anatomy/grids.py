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
CONDYLES_TOP = 15  # mm above the femur's axis; higher up is the shaft

# The notch and its roof. Sizes are shares of the condyles' width, and directions are in y and z.
NOTCH_SEARCH = np.linspace(-0.1, 0.1, 9)  # either side of the middle
NOTCH_TOLERANCE = 1.5  # mm: sections that reach no further than this past the shortest are all in the notch
BACK_AND_DOWN = unit(np.array([1.0, -1]))
ROOF_TOP = 0.25  # above the axis
TO_ROOF_FRONT = np.array([0.2, -1])  # the corner where the trochlea ends lies furthest this way
TO_ROOF_BACK = np.array([1, -0.3])  # and this way, the corner where the back of the shaft begins
ROOF_STRAIGHT_PART = (0.1, 0.9)  # of its length, which leaves out the rounded corners
ROOF_BAND = 0.08  # either side of the line between the corners

# The trochlear groove, in the same terms.
GROOVE_SEARCH = np.linspace(-0.2, 0.2, 33)
GROOVE_DIRECTIONS = unit(np.array([[-1, 0], [-1, -0.3], [-1, -0.6]]))  # forwards, and down the trochlea
GROOVE_TOLERANCE = 1  # mm above its floor, within which a section counts towards its place


@dataclass(frozen=True, eq=False)
class SiteGrid:
    """A rectangle seen along its normal. A site is given by its shares of the two sides, from the corner."""

    corner: Array
    sides: Array  # (2, 3), at right angles
    towards_bone: Array  # the normal, from the joint into the bone

    def shares(self, point: Array) -> Array:
        """Where on the grid a point lies."""
        return self.sides @ (point - self.corner) / (self.sides**2).sum(axis=1)

    def site(self, bone: Mesh, shares: Array) -> Array:
        """Where the bone lies under a place on the grid."""
        start = self.corner + shares @ self.sides
        distances, entering = crossings(bone, start, self.towards_bone)
        if not entering.any():
            raise InputError(
                f"There is no bone at {shares[0]:.0%} and {shares[1]:.0%} of the grid.", "Choose a site on the bone."
            )

        # The grid's plane passes through the notch, where it may graze the roof, so the entry can be behind it.
        entries = distances[entering]
        return start + entries[np.abs(entries).argmin()] * self.towards_bone

    def lines(self) -> Array:
        """(10, 2, 3): the ends of the lines that quarter it."""
        steps = np.linspace(0, 1, 5)
        along_second = [[[step, 0], [step, 1]] for step in steps]
        along_first = [[[0, step], [1, step]] for step in steps]
        return self.corner + np.array(along_second + along_first) @ self.sides


def notch_roof(femur: Mesh) -> Array:
    """Blumensaat's line: (2, 3) points at the back and the front of the notch's roof, in the femur's frame."""
    width = _condylar_width(femur)
    middle = _notch_position(femur, width)
    outline = _sagittal_outline(femur, middle)
    back, front = _roof_line(outline[outline[:, 1] < ROOF_TOP * width], width)
    return np.array([[middle, *back], [middle, *front]])


def _condylar_width(femur: Mesh) -> float:
    return np.ptp(femur.points[femur.points[:, 2] < CONDYLES_TOP, 0])


def _sagittal_outline(femur: Mesh, x: float) -> Array:
    """(N, 2): the y and z of its section at `x`."""
    return section(femur, axis=0, place=x)[:, 1:]


def _notch_position(femur: Mesh, width: float) -> float:
    """The x of the notch, where the bone reaches least far backwards and downwards."""
    places = NOTCH_SEARCH * width
    reaches = np.empty(len(places))
    for index, place in enumerate(places):
        outline = _sagittal_outline(femur, place)
        condyle = outline[outline[:, 1] < CONDYLES_TOP]
        reaches[index] = (condyle @ BACK_AND_DOWN).max()
    return float(places[reaches < reaches.min() + NOTCH_TOLERANCE].mean())


def _roof_line(outline: Array, width: float) -> tuple[Array, Array]:
    """The back and the front of a straight line that is fitted to an outline between the roof's two corners."""
    front = outline[(outline @ TO_ROOF_FRONT).argmax()]
    back = outline[(outline @ TO_ROOF_BACK).argmax()]
    along = unit(back - front)
    distal = np.array([along[1], -along[0]])

    shares = (outline - front) @ along / np.linalg.norm(back - front)
    heights = (outline - front) @ distal
    between_corners = (shares > ROOF_STRAIGHT_PART[0]) & (shares < ROOF_STRAIGHT_PART[1])
    on_roof = between_corners & (np.abs(heights) < ROOF_BAND * width)

    def residuals(end_heights: Array) -> Array:
        return np.interp(shares[on_roof], [0, 1], end_heights) - heights[on_roof]

    front_height, back_height = least_squares(residuals, np.zeros(2), loss="soft_l1").x
    return back + back_height * distal, front + front_height * distal


def roof_patch(femur: Mesh, roof: Array) -> Mesh:
    """The triangles over the notch that face more downwards than sideways."""
    over_notch = np.abs(femur.face_centres[:, 0] - roof[0, 0]) < ROOF_HALF_WIDTH
    not_sideways = np.abs(femur.face_normals[:, 0]) < np.sqrt(0.5)
    return Mesh(femur.points, femur.triangles[over_notch & not_sideways])


def femoral_grid(femur: Mesh, roof: Array) -> SiteGrid:
    """Bernard and Hertel's, on the lateral condyle seen from the side.

    Its first side is the condyle's depth along the roof, from the back. The second is the notch's height.
    """
    back, front = roof
    middle = roof.mean(axis=0)
    medial = np.array([1.0, 0, 0])
    forwards = unit((front - back) * [0, 1, 1])
    distal = np.array([0, -forwards[2], forwards[1]])
    femur_from_roof = compose(np.column_stack([medial, forwards, distal]), middle)
    local = femur.moved(invert(femur_from_roof))

    # In the roof's frame, the lateral condyle is all that has a negative x.
    level_with_roof = section(local, axis=2, place=0.0)
    depths = level_with_roof[level_with_roof[:, 0] < 0, 1]
    height = local.points[local.points[:, 0] < 0, 2].max()
    return SiteGrid(
        corner=middle + depths.min() * forwards,
        sides=np.array([np.ptp(depths) * forwards, height * distal]),
        towards_bone=-medial,
    )


def tibial_grid(tibia: Mesh, axes: Array) -> SiteGrid:
    """Round the widest part of the tibia, seen from above: from its front, and from its medial edge."""
    local = tibia.points @ axes
    top = local[:, 2].max()
    plateau = local[local[:, 2] > top - PLATEAU_DEPTH]
    lateral_edge, front_edge, _ = plateau.min(axis=0)
    medial_edge, back_edge, _ = plateau.max(axis=0)

    sides = np.array([[0, back_edge - front_edge, 0], [lateral_edge - medial_edge, 0, 0]])
    return SiteGrid(corner=axes @ [medial_edge, front_edge, top], sides=sides @ axes.T, towards_bone=-axes[:, 2])


def groove_position(femur: Mesh) -> float:
    """The x of the trochlear groove, where the front of the femur lies nearest its axis."""
    places = GROOVE_SEARCH * _condylar_width(femur)
    reaches = np.empty(len(places))
    for index, place in enumerate(places):
        heights = _sagittal_outline(femur, place) @ GROOVE_DIRECTIONS.T
        reaches[index] = heights.max(axis=0).mean()

    weights = np.maximum(reaches.min() + GROOVE_TOLERANCE - reaches, 0)
    return float(weights @ places / weights.sum())
