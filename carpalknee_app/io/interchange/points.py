"""Probed points: 3D Slicer's, or a CSV file with columns x, y and z in mm, and optionally bone."""

import csv
import io
import re
import unicodedata
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import read_text
from carpalknee_app.io.interchange.markups import read_markups
from carpalknee_app.io.names import structure_named
from carpalknee_app.knee.anatomy.scans import BONES
from carpalknee_app.knee.motion.probe import ProbePoints

HEADING = re.compile(r"\s*(x|y|z|bone)\s*(?:[_(\[]?\s*mm\s*[)\]]?)?\s*", re.IGNORECASE)
NO_VALUES = re.compile(r"(\s|-|mm|[(\[]mm[)\]])*", re.IGNORECASE)  # an empty row, or one of units


def read_points(path: Path) -> ProbePoints:
    if path.suffix.lower() in (".json", ".fcsv"):
        found, labels = read_markups(path)
        return ProbePoints(found, tuple(structure_named(label, BONES) or "" for label in labels))
    try:
        columns, rows = _table(path, unicodedata.normalize("NFKC", read_text(path)))
    except csv.Error as error:
        raise InputError(f"{path} is no table of text. Save it as `CSV UTF-8`.") from error
    if not rows:
        raise InputError(f"{path} has headings, but no points below them. Export it again.")
    points, bones = [], []
    for line, row in rows:
        cells = {name: row[index].strip() if index < len(row) else "" for name, index in columns.items()}
        points.append([_number(f"{path}, line {line}", axis, cells[axis]) for axis in "xyz"])
        bone = structure_named(cells["bone"], BONES) if cells.get("bone") else ""
        if bone is None:
            raise InputError(
                f"{path}, line {line}: `{cells['bone']}` is no bone. Write femur, tibia or patella, or nothing."
            )
        bones.append(bone)
    return ProbePoints(np.array(points), tuple(bones))


def _table(path: Path, text: str) -> tuple[dict[str, int], list[tuple[int, list[str]]]]:
    """Each heading's column, and the numbered rows below. The delimiter is the one that yields the headings."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for headings in reader:
            found = [
                (match[1].lower(), index) for index, cell in enumerate(headings) if (match := HEADING.fullmatch(cell))
            ]
            if not set("xyz") <= dict(found).keys():
                continue
            if len(dict(found)) < len(found):
                raise InputError(f"{path} has two columns with one heading. Keep one each of x, y, z and bone.")
            rows = [
                (reader.line_num, row)
                for row in reader
                if not NO_VALUES.fullmatch("".join(row)) and row != headings and not row[0].startswith("#")
            ]
            for line, row in rows:
                if "".join(row[len(headings) :]).strip():
                    raise InputError(
                        f"{path}, line {line} has more values than headings. "
                        "With decimal commas, part the values by semicolons."
                    )
            return dict(found), rows
    raise InputError(f"{path} has no row of headings x, y and z. Add one, and give the points in mm.")


def _number(place: str, axis: str, cell: str) -> float:
    try:
        # No coordinate in mm runs to thousands, so a comma can only be the decimal mark.
        value = float(re.sub(r"^\((.+)\)$", r"-\1", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{place}: {axis} is `{cell}`, which is not a number. Correct it, or remove the row.")
    return value
