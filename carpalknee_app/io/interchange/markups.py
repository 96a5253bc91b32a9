"""3D Slicer's points: .mrk.json, and the older .fcsv."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.files import read_text

# What turns each coordinate system into LPS. Older files give it by number.
SIGNS_TO_LPS = {
    "LPS": (1, 1, 1),
    "1": (1, 1, 1),
    "RAS": (-1, -1, 1),
    "0": (-1, -1, 1),
}
MM_IN_UNIT = {"mm": 1.0, "um": 0.001}

# The columns of an .fcsv file. Slicer 5 adds each point's status, of which 2 means placed.
POSITION_COLUMNS = slice(1, 4)
TEXT_COLUMNS = slice(11, 13)
STATUS_COLUMN = 14
PLACED = "2"

# A position in mm and LPS, and its label and description.
type _Point = tuple[Array, str]


def read_markups(path: Path) -> tuple[Array, list[str]]:
    """(N, 3) points in LPS, and their labels."""
    parse = _parse_fcsv if path.suffix.lower() == ".fcsv" else _parse_json
    try:
        points = list(parse(read_text(path)))
        positions = np.array([position for position, _ in points], float).reshape(len(points), 3)
        if not np.isfinite(positions).all():
            raise ValueError("not numbers")
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, csv.Error) as error:
        raise InputError(
            f"{path} is no 3D Slicer point list with a coordinate system and three numbers to a point.",
            "Save it again.",
        ) from error
    return positions, [label for _, label in points]


def _parse_json(text: str) -> Iterator[_Point]:
    for markup in json.loads(text)["markups"]:
        scale = _scale_of(markup)
        for point in markup.get("controlPoints", []):
            if point.get("positionStatus", "defined") == "defined":
                position = np.array(point["position"], float).reshape(3)
                label = f"{point.get('label', '')} {point.get('description', '')}"
                yield scale * position, label


def _scale_of(markup: dict[str, Any]) -> Array:
    """(3,) factors that turn its coordinates into mm and LPS."""
    system = markup.get("coordinateSystem", "LPS").upper()
    unit = markup.get("coordinateUnits", "mm")
    if not isinstance(unit, str):
        # A code, its scheme, and its meaning.
        unit = unit[0]
    return np.multiply(SIGNS_TO_LPS[system], MM_IN_UNIT[unit])


def _parse_fcsv(text: str) -> Iterator[_Point]:
    systems = re.findall(r"#\s*CoordinateSystem\s*=\s*(\w+)", text, re.IGNORECASE)
    signs = SIGNS_TO_LPS[systems[0].upper()]
    for row in csv.reader(text.splitlines()):
        if _is_placed_point(row):
            position = np.array(row[POSITION_COLUMNS], float)
            yield position * signs, " ".join(row[TEXT_COLUMNS])


def _is_placed_point(row: list[str]) -> bool:
    is_blank = not "".join(row).strip()
    if is_blank or row[0].startswith("#"):
        return False
    return len(row) <= STATUS_COLUMN or row[STATUS_COLUMN] in ("", PLACED)
