"""A scan of a wrist, on its way to being segmented."""

from dataclasses import dataclass

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.volume.volume import Volume
from carpalknee_app.wrist.anatomy.bones import BONES

# Label n is `STROKES[n - 1]`.
STROKES = (*BONES, "background")
BACKGROUND = len(STROKES)


@dataclass(frozen=True, eq=False)
class Segmentation:
    name: str
    image: Volume
    strokes: Array  # on the image's grid, 0 where there are none
    labels: Array | None  # on the image's grid, with the background as 0
    surfaces: dict[str, Mesh]  # of the labels
