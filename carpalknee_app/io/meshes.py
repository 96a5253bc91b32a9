"""Mesh files."""

from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.io.files import existing_file

MESH_ENDINGS = (".ply", ".stl", ".obj", ".vtk", ".vtp")
LPS_FROM_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
BONE_SPANS = (3.0, 800.0)  # mm: from a child's pisiform to a tall adult's femur


def read_mesh(path: Path) -> Mesh:
    """A bone in mm and LPS, mended into one closed surface."""
    import pyvista  # Slow to import, and most commands never need it.

    existing_file(path)
    try:
        with pyvista.vtk_verbosity("off"), pyvista.VtkErrorCatcher(send_to_logging=False) as caught:
            data = pyvista.read(path, force_ext=path.suffix.lower())
        surface = data.extract_surface(algorithm=None).triangulate()
        points, triangles = np.array(surface.points, float), np.array(surface.regular_faces, np.int64)
    except (OSError, ValueError, TypeError, UserWarning) as error:
        raise InputError(f"{path} could not be read as a mesh. Export it again as PLY or STL.") from error
    if caught.error_events or len(triangles) < 4 or not np.isfinite(points).all():
        raise InputError(f"{path} is damaged, or holds no surface. Export it again as PLY or STL.")
    mesh = mend(Mesh(points, triangles))
    if not BONE_SPANS[0] < (span := np.ptp(mesh.points, axis=0).max()) < BONE_SPANS[1]:
        raise InputError(f"{path} is {span:.3g} units across, which is no bone in mm. Export it again in mm.")
    with path.open("rb") as file:
        in_ras = b"SPACE=RAS" in file.read(1024) or "RAS" in data.field_data.get("SPACE", ())
    return mesh.moved(LPS_FROM_RAS) if in_ras else mesh


def write_mesh(path: Path, mesh: Mesh) -> None:
    """A binary PLY file, tagged as LPS for 3D Slicer. VTK's writer cannot add that tag through pyvista."""
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\nelement vertex {len(mesh.points)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("points", "<i4", 3)])
    faces["count"], faces["points"] = 3, mesh.triangles
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header.encode() + mesh.points.astype("<f4").tobytes() + faces.tobytes())
