"""Probed points: 3D Slicer's, or a CSV file with columns x, y and z in mm, and optionally bone."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import read_text
from carpalknee_app.io.interchange.markups import read_markups
from carpalknee_app.io.names import structure_named
from carpalknee_app.knee.anatomy.scans import BONES
from carpalknee_app.knee.motion.probe import ProbePoints

AXES = ("x", "y", "z")
DELIMITERS = (",", ";", "\t", "|")
# A heading may give its unit, as in `X (mm)`.
HEADING = re.compile(r"\s*(x|y|z|bone)\s*(?:[_(\[]?\s*mm\s*[)\]]?)?\s*", re.IGNORECASE)
# An empty row, or one of units.
NO_VALUES = re.compile(r"(\s|-|mm|[(\[]mm[)\]])*", re.IGNORECASE)

# The number of a line in the file, and its cells.
type _Row = tuple[int, list[str]]


def read_points(path: Path) -> ProbePoints:
    if path.suffix.lower() not in (".json", ".fcsv"):
        return _read_csv(path)
    points, labels = read_markups(path)
    bones = tuple(structure_named(label, BONES) or "" for label in labels)
    return ProbePoints(points, bones)


def _read_csv(path: Path) -> ProbePoints:
    # An East Asian keyboard types digits and commas in their full-width forms.
    text = unicodedata.normalize("NFKC", read_text(path))
    try:
        columns, rows = _find_table(path, text)
    except csv.Error as error:
        raise InputError(f"{path} is no table of text.", "Save it as `CSV UTF-8`.") from error
    if not rows:
        raise InputError(f"{path} has headings, but no points below them.", "Export it again.")

    points = []
    bones = []
    for line, row in rows:
        place = f"{path}, line {line}"
        cells = {heading: row[index].strip() for heading, index in columns.items() if index < len(row)}
        points.append([_coordinate(place, axis, cells.get(axis, "")) for axis in AXES])
        bones.append(_bone(place, cells.get("bone", "")))
    return ProbePoints(np.array(points), tuple(bones))


def _find_table(path: Path, text: str) -> tuple[dict[str, int], list[_Row]]:
    """Each heading's column, and the rows below. The delimiter is the one that yields the headings."""
    for delimiter in DELIMITERS:
        rows = _numbered_rows(text, delimiter)
        for _, cells in rows:
            if columns := _columns(path, cells):
                return columns, _rows_of_values(path, rows, headings=cells)
    raise InputError(f"{path} has no row of headings x, y and z.", "Add one, and give the points in mm.")


def _numbered_rows(text: str, delimiter: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, cells


def _columns(path: Path, cells: list[str]) -> dict[str, int] | None:
    """Each heading's column, if this is the row of headings."""
    found = []
    for index, cell in enumerate(cells):
        if heading := HEADING.fullmatch(cell):
            found.append((heading[1].lower(), index))

    columns = dict(found)
    if not all(axis in columns for axis in AXES):
        return None
    if len(columns) < len(found):
        raise InputError(f"{path} has two columns with one heading.", "Keep one each of x, y, z and bone.")
    return columns


def _rows_of_values(path: Path, rows: Iterator[_Row], headings: list[str]) -> list[_Row]:
    kept = []
    for line, cells in rows:
        if NO_VALUES.fullmatch("".join(cells)) or cells == headings or cells[0].startswith("#"):
            continue
        surplus = "".join(cells[len(headings) :])
        if surplus.strip():
            raise InputError(
                f"{path}, line {line} has more values than headings.",
                "With decimal commas, part the values by semicolons.",
            )
        kept.append((line, cells))
    return kept


def _coordinate(place: str, axis: str, cell: str) -> float:
    # A spreadsheet may put a negative number in brackets.
    text = re.sub(r"^\((.+)\)$", r"-\1", cell).replace("\N{MINUS SIGN}", "-")
    # No coordinate in mm runs to thousands, so a comma can only be the decimal mark.
    text = text.replace(",", ".")
    try:
        value = float(text)
    except ValueError:
        value = np.nan
    if not np.isfinite(value):
        raise InputError(f"{place}: {axis} is `{cell}`, which is not a number.", "Correct it, or remove the row.")
    return value


def _bone(place: str, cell: str) -> str:
    if not cell:
        return ""
    bone = structure_named(cell, BONES)
    if bone is None:
        raise InputError(f"{place}: `{cell}` is no bone.", "Write femur, tibia or patella, or nothing.")
    return bone
