"""The part of an X-ray that its shutters and its collimator leave open."""

from contextlib import suppress

import numpy as np
from PIL import Image, ImageDraw
from pydicom.dataset import Dataset

from carpalknee_app.arrays import Array
from carpalknee_app.io.dicom.headers import tag_value

DEVICES = ("Shutter", "Collimator")
# The tags that give each shape. A device's name goes in the braces.
SHAPE_KEYWORDS = {
    "RECTANGULAR": ("{}LeftVerticalEdge", "{}RightVerticalEdge", "{}UpperHorizontalEdge", "{}LowerHorizontalEdge"),
    "CIRCULAR": ("CenterOfCircular{}", "RadiusOfCircular{}"),
    "POLYGONAL": ("VerticesOfThePolygonal{}",),
}
# As a share of the image. An opening that is no larger than this is a fault in the tags.
SMALLEST_OPENING = 0.01


def open_field(tags: Dataset) -> Array:
    """(rows, columns), true where no shutter or collimator covers the image."""
    field = np.ones((tags.Rows, tags.Columns), bool)
    for device in DEVICES:
        for shape in SHAPE_KEYWORDS:
            opening = _opening(tags, device, shape)
            if opening is not None and opening.mean() > SMALLEST_OPENING:
                field &= opening
    return field


def _opening(tags: Dataset, device: str, shape: str) -> Array | None:
    """None unless the device has this shape, and the tags describe it in full."""
    values = [tag_value(tags, keyword.format(device)) for keyword in SHAPE_KEYWORDS[shape]]
    stated_shapes = str(tag_value(tags, f"{device}Shape"))
    if shape in stated_shapes and None not in values:
        with suppress(ValueError):
            return _draw(shape, np.hstack(values).astype(float), rows=tags.Rows, columns=tags.Columns)
    return None


def _draw(shape: str, numbers: Array, *, rows: int, columns: int) -> Array:
    """The tags count from 1, and give a point's row before its column."""
    mask = Image.new("1", (columns, rows))
    pen = ImageDraw.Draw(mask)
    match shape:
        case "RECTANGULAR":
            left, right, upper, lower = (numbers[:4] - 1).tolist()
            pen.rectangle([left, upper, right, lower], fill=1)
        case "CIRCULAR":
            row, column, radius = numbers[:3].tolist()
            pen.circle([column - 1, row - 1], radius, fill=1)
        case "POLYGONAL":
            vertices = numbers.reshape(-1, 2)[:, ::-1] - 1
            pen.polygon(vertices.ravel().tolist(), fill=1)
    return np.array(mask)
