"""What a 3D view can show: each scene is some meshes, some sliders, and how the sliders move them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.stats.gaussian import GaussianModel

# The way from the bones to the eye, and the way up, in a joint's own axes.
type Viewpoint = tuple[tuple[float, ...], tuple[float, ...]]

FADED = 0.35  # the opacity of a bone that lets what is inside it show
MOST_PICTURES = 60  # in an animation
MODE_LIMIT = 3.0  # standard deviations


@dataclass(frozen=True)
class Compass:
    """What lies towards +x, -x, +y, -y, +z and -z; and the way up when looking along x or y, and along z."""

    names: tuple[str, ...]
    ups: Viewpoint

    def mirrored(self, side: Side) -> Compass:
        if side != "left":
            return self
        plus_x, minus_x, *others = self.names
        return Compass((minus_x, plus_x, *others), self.ups)

    def viewpoint(self, index: int) -> Viewpoint:
        """The view from one of `names`."""
        axis, is_negative = divmod(index, 2)
        eye = np.eye(3)[axis] * (-1 if is_negative else 1)
        up = self.ups[1] if axis == 2 else self.ups[0]
        if eye @ up:
            up = (0, 0, 1)  # The way up cannot lie along the line of sight.
        return tuple(eye), up

    def viewpoint_from(self, name: str) -> Viewpoint:
        return self.viewpoint(self.names.index(name))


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
        stride = steps // MOST_PICTURES + 1
        return (self.low + self.step * np.arange(0, steps + 1, stride)).tolist()


@dataclass(frozen=True, eq=False)
class Paint:
    """A value at each of a mesh's points, or NaN."""

    values: Array
    limit: float
    title: str


@dataclass(frozen=True, eq=False)
class Posture:
    """A scene at one setting of its sliders."""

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
type Scenes = dict[str, Callable[[], Scene]]


def frame_slider(count: int) -> Slider:
    return Slider("Frame", low=0, high=count - 1, step=1, unit="")


def counting_slider(name: str, count: int) -> Slider:
    """It picks one of some things, counting from 1."""
    return Slider(name, low=1, high=count, step=1, unit="")


def mode_sliders(model: GaussianModel) -> list[Slider]:
    """Each is named with its share of the variance of the modes that the model keeps."""
    return [
        Slider(f"Mode {number} ({share:.1%})", low=-MODE_LIMIT, high=MODE_LIMIT, step=0.1, unit=" SD")
        for number, share in enumerate(model.shares, 1)
    ]
