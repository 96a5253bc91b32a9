"""What a 3D view can show: each scene is some meshes, some sliders, and how the sliders move them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.stats.gaussian import GaussianModel

# The way from the bones to the eye, and the way up, in a joint's own axes.
Viewpoint = tuple[tuple[float, ...], tuple[float, ...]]
FADED = 0.35  # opacity
MOST_PICTURES = 60
MODE_LIMIT = 3.0  # standard deviations


@dataclass(frozen=True)
class Compass:
    """What lies towards +x, -x, +y, -y, +z and -z; and the way up when looking along x or y, and along z."""

    names: tuple[str, ...]
    ups: Viewpoint

    def mirrored(self, side: Side) -> Compass:
        return Compass((*self.names[1::-1], *self.names[2:]), self.ups) if side == "left" else self

    def viewpoint(self, index: int) -> Viewpoint:
        eye, up = (1 - 2 * (index % 2)) * np.eye(3)[index // 2], self.ups[index // 4]
        return tuple(eye), (0, 0, 1) if eye @ up else up


OF_WRIST = Compass(("Ulnar", "Radial", "Dorsal", "Volar", "Elbow", "Fingers"), ((0, 0, -1), (0, 1, 0)))
OF_KNEE = Compass(("Medial", "Lateral", "Posterior", "Anterior", "Superior", "Inferior"), ((0, 0, 1), (0, -1, 0)))
OF_SCANNER = Compass(("Left", "Right", "Posterior", "Anterior", "Superior", "Inferior"), OF_KNEE.ups)
OF_CAMERA = Compass(("Right", "Left", "Below", "Above", "Detector", "Source"), ((0, -1, 0), (0, -1, 0)))


@dataclass(frozen=True)
class Slider:
    name: str
    low: float
    high: float
    step: float
    unit: str

    def sweep(self) -> list[float]:
        """Values for an animation."""
        steps = round((self.high - self.low) / self.step)
        return (self.low + self.step * np.arange(0, steps + 1, steps // MOST_PICTURES + 1)).tolist()


@dataclass(frozen=True, eq=False)
class Paint:
    """A value at each of a mesh's points, or NaN."""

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
class Scene:
    meshes: dict[str, Mesh]
    sliders: list[Slider]
    posture: Callable[[Array], Posture]
    viewpoint: Viewpoint
    follows: str = ""  # `frame` or `flexion`, if its one slider is shared with other panels
    faded: frozenset[str] = frozenset()
    lines: Array | None = None  # (L, 2, 3), drawn over everything
    compass: Compass = OF_WRIST
    slow: bool = False  # whether a posture takes too long to work out while a slider moves
    clickable: str = ""  # the bone on which a click means something

    def posed(self, posture: Posture) -> dict[str, Mesh]:
        meshes = self.meshes | posture.shapes
        return {name: mesh.moved(posture.poses.get(name, np.eye(4))) for name, mesh in meshes.items()}


# By title. A scene is made only when it is chosen.
Scenes = dict[str, Callable[[], Scene]]


def frame_slider(count: int) -> Slider:
    return Slider("Frame", 0, count - 1, 1, "")


def mode_sliders(model: GaussianModel) -> list[Slider]:
    """Each is named with its share of the variance of the modes that the model keeps."""
    return [
        Slider(f"Mode {number} ({share:.1%})", -MODE_LIMIT, MODE_LIMIT, 0.1, " SD")
        for number, share in enumerate(model.shares, 1)
    ]
