"""Mesh files."""

from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.io.files import existing_file

MESH_ENDINGS = (".ply", ".stl", ".obj", ".vtk", ".vtp")
LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
BONE_SPANS = (3.0, 800.0)  # mm: from a child's pisiform to a tall adult's femur


def read_mesh(path: Path) -> Mesh:
    """A bone in mm and LPS, mended into one closed surface."""
    read = _read_with_vtk if existing_file(path).suffix.lower() in (".vtk", ".vtp") else _read_with_trimesh
    try:
        points, triangles, field_space = read(path)
        if (
            len(triangles) < 4
            or not np.isfinite(points).all()
            or not 0 <= triangles.min() <= triangles.max() < len(points)
        ):
            raise ValueError("no surface")
    except Exception as error:  # The readers fail on a damaged file in ways that they do not list.
        raise InputError(f"{path} is damaged, or holds no surface. Export it again as PLY or STL.") from error
    mesh = mend(Mesh(np.array(points, float), np.array(triangles, np.int64)))
    if not BONE_SPANS[0] < (span := np.ptp(mesh.points, axis=0).max()) < BONE_SPANS[1]:
        raise InputError(f"{path} is {span:.3g} units across, which is no bone in mm. Export it again in mm.")
    with path.open("rb") as file:
        in_ras = b"SPACE=RAS" in file.read(1024) or field_space == "RAS"
    return mesh.moved(LPS_FROM_RAS) if in_ras else mesh


def _read_with_trimesh(path: Path) -> tuple[Array, Array, str]:
    """VTK's own PLY reader crashes the process on a file that is cut short."""
    import trimesh  # The readers are slow to import, and most commands need neither.

    mesh = trimesh.load_mesh(path, process=False, skip_materials=True)
    return mesh.vertices, mesh.faces, ""


def _read_with_vtk(path: Path) -> tuple[Array, Array, str]:
    import pyvista

    with pyvista.vtk_verbosity("off"), pyvista.VtkErrorCatcher(raise_errors=True, send_to_logging=False):
        data = pyvista.read(path, force_ext=path.suffix.lower())
    surface = data.extract_surface(algorithm=None).triangulate()
    return surface.points, surface.regular_faces, data.field_data["SPACE"][0] if "SPACE" in data.field_data else ""


def write_mesh(path: Path, mesh: Mesh) -> None:
    """A binary PLY file, tagged as LPS for 3D Slicer. Neither library's writer can add that tag."""
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\nelement vertex {len(mesh.points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("points", "<i4", 3)])
    faces["count"], faces["points"] = 3, mesh.triangles
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode() + mesh.points.astype("<f4").tobytes() + faces.tobytes())
