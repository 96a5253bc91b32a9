"""Mesh files."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.io.files import existing_file, read_text, replacing
from carpalknee_app.notes import note

MESH_ENDINGS = (".ply", ".stl", ".obj", ".vtk", ".vtp", ".iv")
LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
MM_IN_METRE = 1000
MIN_BONE_SPAN = 3.0  # mm: a child's pisiform
MAX_BONE_SPAN = 800.0  # mm: a tall adult's femur
MIN_TRIANGLES = 4  # a tetrahedron's
# A mesh is mended in memory, so a larger one is refused, from its header where that says.
MAX_TRIANGLES = 5_000_000
MAX_BYTES = 1_000_000_000
# Enough to hold a file's counts, and Slicer's tag for its axes.
HEADER_BYTES = 1024
# A binary STL file has a title, a count of triangles, and then a record of each.
STL_TITLE_BYTES = 80
STL_HEADER_BYTES = 84
STL_TRIANGLE_BYTES = 50
PLY_HEADER = """\
ply
format binary_little_endian 1.0
comment SPACE=LPS
element vertex {points}
property float x
property float y
property float z
element face {triangles}
property list uchar int vertex_indices
end_header
"""


class _RawMesh(NamedTuple):
    points: Array
    triangles: Array
    space: str = ""  # "RAS" or "LPS", where a VTK file's field data says


def read_mesh(path: Path, *, as_saved: bool = False, unit: float | None = None) -> Mesh:
    """A bone in mm and LPS, mended into one closed surface.

    `as_saved` keeps the file's own axes, which a pose file refers to, and all its large pieces.
    `unit` is the file's unit of length in mm. With none, a mesh too small to be in mm is taken to be in metres.
    """
    with existing_file(path).open("rb") as file:
        header = file.read(HEADER_BYTES)
    _check_size(path, _stated_triangles(path, header))

    repairs: list[str] = []
    try:
        raw = _read_raw(path)
        mesh = mend(_checked_mesh(path, raw), repairs, several=as_saved)
    except InputError:
        raise
    except Exception as error:  # The readers fail on a damaged file in ways that they do not list.
        raise InputError(f"{path} is damaged, or holds no surface.", "Export it again as PLY or STL.") from error

    mesh = _in_millimetres(path, mesh, unit, repairs)
    if repairs:
        note(f"{path.parent.name}/{path.name}: {', '.join(repairs)}.")

    is_ras = b"SPACE=RAS" in header or raw.space == "RAS"
    if is_ras and not as_saved:
        return mesh.moved(LPS_FROM_RAS)
    return mesh


def _stated_triangles(path: Path, header: bytes) -> int:
    """0 if the header does not say."""
    if path.suffix.lower() == ".stl":
        count = int.from_bytes(header[STL_TITLE_BYTES:STL_HEADER_BYTES], "little")
        is_binary = path.stat().st_size == STL_HEADER_BYTES + STL_TRIANGLE_BYTES * count
        if is_binary:
            return count
    stated = re.search(rb"(?:element face |NumberOfPolys=\")(\d+)", header)
    return int(stated[1]) if stated else 0


def _check_size(path: Path, triangles: int) -> None:
    if triangles > MAX_TRIANGLES or path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} has over {MAX_TRIANGLES:,} triangles, or is over 1 GB.", "Decimate it first.")


def _checked_mesh(path: Path, raw: _RawMesh) -> Mesh:
    points, triangles, _ = raw
    if len(triangles) < MIN_TRIANGLES or not np.isfinite(points).all():
        raise ValueError("no surface")
    if not 0 <= triangles.min() <= triangles.max() < len(points):
        raise ValueError("a triangle has a point that is not there")
    _check_size(path, len(triangles))
    return Mesh(np.array(points, float), np.array(triangles, np.int64))


def _in_millimetres(path: Path, mesh: Mesh, unit: float | None, repairs: list[str]) -> Mesh:
    if unit:
        mesh = Mesh(unit * mesh.points, mesh.triangles)
    span = np.ptp(mesh.points, axis=0).max()

    if not unit and _is_bone_span(MM_IN_METRE * span):
        repairs.append("took its lengths as metres")
        return Mesh(MM_IN_METRE * mesh.points, mesh.triangles)
    if not _is_bone_span(span):
        raise InputError(
            f"{path} is {span:.3g} units across, which is no bone in mm or metres.", "Export it again in mm."
        )
    return mesh


def _is_bone_span(millimetres: float) -> bool:
    return MIN_BONE_SPAN < millimetres < MAX_BONE_SPAN


def _read_raw(path: Path) -> _RawMesh:
    match path.suffix.lower():
        case ".vtk" | ".vtp":
            return _read_with_vtk(path)
        case ".iv":
            return _read_inventor(path)
        case _:
            return _read_with_trimesh(path)


def _read_with_trimesh(path: Path) -> _RawMesh:
    """VTK's own PLY reader crashes the process on a file that is cut short."""
    # The readers are slow to import, and most commands need neither.
    import trimesh

    # `load_mesh` would copy even a single part, twice.
    scene = trimesh.load_scene(path, process=False, skip_materials=True)
    parts = list(scene.geometry.values())
    mesh: Any = parts[0] if len(parts) == 1 else trimesh.util.concatenate(parts)
    return _RawMesh(mesh.vertices, mesh.faces)


def _read_with_vtk(path: Path) -> _RawMesh:
    import pyvista

    with pyvista.vtk_verbosity("off"), pyvista.VtkErrorCatcher(raise_errors=True, send_to_logging=False):
        data = pyvista.read(path, force_ext=path.suffix.lower())
    surface = data.extract_surface(algorithm=None).triangulate()
    space = data.field_data["SPACE"][0] if "SPACE" in data.field_data else ""
    return _RawMesh(surface.points, surface.regular_faces, space)


def _read_inventor(path: Path) -> _RawMesh:
    """VRML 1.0, as the Brown carpal database has it."""
    text = read_text(path).replace(",", " ")
    points = np.array(_inventor_field(text, "point"), float).reshape(-1, 3)
    # Each triangle ends with -1.
    faces = np.array(_inventor_field(text, "coordIndex"), np.int64).reshape(-1, 4)
    return _RawMesh(points, faces[:, :3])


def _inventor_field(text: str, key: str) -> list[str]:
    lists = re.findall(rf"{key}\s*\[([^\]]*)\]", text)
    return lists[0].split()


def write_mesh(path: Path, mesh: Mesh) -> None:
    """A binary PLY file, tagged as LPS for 3D Slicer. Neither library's writer can add that tag."""
    header = PLY_HEADER.format(points=len(mesh.points), triangles=len(mesh.triangles))
    points = mesh.points.astype("<f4")
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("points", "<i4", 3)])
    faces["count"] = 3
    faces["points"] = mesh.triangles

    with replacing(path, durable=False) as draft:
        draft.write_bytes(header.encode() + points.tobytes() + faces.tobytes())


def write_stl(path: Path, mesh: Mesh) -> None:
    """A binary STL file, for the programs that read nothing else."""
    import trimesh  # It is slow to import.

    with replacing(path, durable=False) as draft:
        draft.write_bytes(trimesh.exchange.stl.export_stl(trimesh.Trimesh(mesh.points, mesh.triangles, process=False)))
