"""Mesh files."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.io.files import existing_file, read_text, replacing
from carpalknee_app.notes import note

MESH_ENDINGS = (".ply", ".stl", ".obj", ".vtk", ".vtp", ".iv")
LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
BONE_SPANS = (3.0, 800.0)  # mm: from a child's pisiform to a tall adult's femur
MOST_TRIANGLES, MOST_BYTES = 5_000_000, 1_000_000_000


def read_mesh(path: Path, *, as_saved: bool = False, unit: float | None = None) -> Mesh:
    """A bone in mm and LPS, mended into one closed surface.

    `as_saved` keeps the file's own axes, which a pose file refers to, and all its large pieces.
    `unit` is the file's unit of length in mm. With none, a mesh too small to be in mm is taken to be in metres.
    """
    ending = existing_file(path).suffix.lower()
    with path.open("rb") as file:
        header = file.read(1024)
    _check_size(path, _stated_triangles(ending, header, path.stat().st_size))
    read = _read_with_vtk if ending in (".vtk", ".vtp") else _read_inventor if ending == ".iv" else _read_with_trimesh
    try:
        points, triangles, field_space = read(path)
        if (
            len(triangles) < 4
            or not np.isfinite(points).all()
            or not 0 <= triangles.min() <= triangles.max() < len(points)
        ):
            raise ValueError("no surface")
        _check_size(path, len(triangles))
        repairs: list[str] = []
        mesh = mend(Mesh(np.array(points, float), np.array(triangles, np.int64)), repairs, several=as_saved)
    except InputError:
        raise
    except Exception as error:  # The readers fail on a damaged file in ways that they do not list.
        raise InputError(f"{path} is damaged, or holds no surface. Export it again as PLY or STL.") from error
    mesh = Mesh(unit * mesh.points, mesh.triangles) if unit else mesh
    span = np.ptp(mesh.points, axis=0).max()
    if not unit and BONE_SPANS[0] < 1000 * span < BONE_SPANS[1]:
        mesh = Mesh(1000 * mesh.points, mesh.triangles)
        repairs.append("took its lengths as metres")
    elif not BONE_SPANS[0] < span < BONE_SPANS[1]:
        raise InputError(f"{path} is {span:.3g} units across, which is no bone in mm or metres. Export it again in mm.")
    if repairs:
        note(f"{path.parent.name}/{path.name}: {', '.join(repairs)}.")
    return mesh.moved(LPS_FROM_RAS) if not as_saved and (b"SPACE=RAS" in header or field_space == "RAS") else mesh


def _stated_triangles(ending: str, header: bytes, size: int) -> int:
    if ending == ".stl" and size == 84 + 50 * (count := int.from_bytes(header[80:84], "little")):
        return count
    stated = re.search(rb"(?:element face |NumberOfPolys=\")(\d+)", header)
    return int(stated[1]) if stated else 0


def _check_size(path: Path, triangles: int) -> None:
    if triangles > MOST_TRIANGLES or path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} has over {MOST_TRIANGLES:,} triangles, or is over 1 GB. Decimate it first.")


def _read_with_trimesh(path: Path) -> tuple[Array, Array, str]:
    """VTK's own PLY reader crashes the process on a file that is cut short."""
    import trimesh  # The readers are slow to import, and most commands need neither.

    parts = list(trimesh.load_scene(path, process=False, skip_materials=True).geometry.values())
    # `load_mesh` would copy even a single part, twice.
    mesh: Any = parts[0] if len(parts) == 1 else trimesh.util.concatenate(parts)
    return mesh.vertices, mesh.faces, ""


def _read_with_vtk(path: Path) -> tuple[Array, Array, str]:
    import pyvista

    with pyvista.vtk_verbosity("off"), pyvista.VtkErrorCatcher(raise_errors=True, send_to_logging=False):
        data = pyvista.read(path, force_ext=path.suffix.lower())
    surface = data.extract_surface(algorithm=None).triangulate()
    return surface.points, surface.regular_faces, data.field_data["SPACE"][0] if "SPACE" in data.field_data else ""


def _read_inventor(path: Path) -> tuple[Array, Array, str]:
    """VRML 1.0, as the Brown carpal database has it."""
    text = read_text(path).replace(",", " ")
    points, faces = (re.findall(rf"{key}\s*\[([^\]]*)\]", text)[0].split() for key in ("point", "coordIndex"))
    return np.array(points, float).reshape(-1, 3), np.array(faces, np.int64).reshape(-1, 4)[:, :3], ""


def write_mesh(path: Path, mesh: Mesh) -> None:
    """A binary PLY file, tagged as LPS for 3D Slicer. Neither library's writer can add that tag."""
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\nelement vertex {len(mesh.points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("points", "<i4", 3)])
    faces["count"], faces["points"] = 3, mesh.triangles
    with replacing(path, durable=False) as draft:
        draft.write_bytes(header.encode() + mesh.points.astype("<f4").tobytes() + faces.tobytes())
