"""What the 3D viewer can show: each exhibit is some meshes, some sliders, and how the sliders move them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.stats.gaussian import GaussianModel

# The way from the bones to the eye, and the way up, in a joint's own axes.
Viewpoint = tuple[tuple[float, ...], tuple[float, ...]]
MODE_LIMIT = 3.0  # standard deviations


@dataclass(frozen=True)
class Dial:
    name: str
    low: float
    high: float
    step: float
    unit: str


@dataclass(frozen=True, eq=False)
class Paint:
    """A value at each of a mesh's points, or NaN where it keeps its own colour."""

    values: Array
    limit: float
    title: str


@dataclass(frozen=True, eq=False)
class Posture:
    poses: dict[str, Array]
    note: str = ""
    shapes: dict[str, Mesh] = field(default_factory=dict)  # of the meshes that change shape
    marked: frozenset[str] = frozenset()  # bones to warn of
    paints: dict[str, Paint] = field(default_factory=dict)
    doubtful: bool = False  # the note is a warning


@dataclass(frozen=True, eq=False)
class Exhibit:
    meshes: dict[str, Mesh]
    dials: list[Dial]
    posture: Callable[[Array], Posture]
    viewpoint: Viewpoint
    follows: str = ""  # `frame` or `flexion`, if its one dial is shared with other panels
    faded: frozenset[str] = frozenset()
    lines: Array | None = None  # (L, 2, 3), drawn over everything
    clickable: str = ""  # the bone on which a click means something


# By title. An exhibit is made only when it is chosen.
Exhibits = dict[str, Callable[[], Exhibit]]


def mode_dials(model: GaussianModel) -> list[Dial]:
    """Each is named with its share of the variance of the modes that the model keeps."""
    return [
        Dial(f"Mode {number} ({share:.1%})", -MODE_LIMIT, MODE_LIMIT, 0.1, " SD")
        for number, share in enumerate(model.shares, 1)
    ]
