"""3D Slicer's points: .mrk.json, and the older .fcsv. Each reader gives points in LPS, and their labels."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.files import read_text

SIGNS = {"LPS": [1, 1, 1], "1": [1, 1, 1], "RAS": [-1, -1, 1], "0": [-1, -1, 1]}
MILLIMETRES = {"mm": 1.0, "um": 0.001}


def read_markups(path: Path) -> tuple[Array, list[str]]:
    try:
        found = (_from_fcsv if path.suffix.lower() == ".fcsv" else _from_json)(read_text(path))
        points = np.array([point for point, _ in found], float).reshape(len(found), 3)
        if not np.isfinite(points).all():
            raise ValueError("not numbers")
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError, csv.Error) as error:
        raise InputError(
            f"{path} is no 3D Slicer point list with a coordinate system and three numbers to a point. Save it again."
        ) from error
    return points, [label for _, label in found]


def _from_json(text: str) -> list[tuple[Array, str]]:
    found = []
    for markup in json.loads(text)["markups"]:
        units = markup.get("coordinateUnits", "mm")
        scale = np.multiply(
            SIGNS[markup.get("coordinateSystem", "LPS").upper()],
            MILLIMETRES[units if isinstance(units, str) else units[0]],
        )
        found += [
            (
                scale * np.array(point["position"], float).reshape(3),
                f"{point.get('label', '')} {point.get('description', '')}",
            )
            for point in markup.get("controlPoints", [])
            if point.get("positionStatus", "defined") == "defined"
        ]
    return found


def _from_fcsv(text: str) -> list[tuple[Array, str]]:
    signs = SIGNS[re.findall(r"#\s*CoordinateSystem\s*=\s*(\w+)", text, re.IGNORECASE)[0].upper()]
    rows = [row for row in csv.reader(text.splitlines()) if "".join(row).strip() and not row[0].startswith("#")]
    # Slicer 5 adds each point's status, of which 2 means placed.
    return [
        (np.array(row[1:4], float) * signs, " ".join(row[11:13])) for row in rows if row[14:15] in ([], [""], ["2"])
    ]
