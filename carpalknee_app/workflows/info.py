"""What a file holds."""

from pathlib import Path

import numpy as np

from carpalknee_app.io.labels import describe_volume
from carpalknee_app.io.meshes import MESH_ENDINGS, read_mesh
from carpalknee_app.io.project import open_project
from carpalknee_app.io.runs import read_run
from carpalknee_app.io.volumes import is_volume
from carpalknee_app.report.summaries import describe_project, describe_run


def describe_file(path: Path, camera_file: Path | None = None) -> list[str]:
    """Lines about a project, a mesh, a volume or a run."""
    if path.suffix.lower() in (".h5", ".hdf5"):
        return describe_project(open_project(path))
    if path.suffix.lower() in MESH_ENDINGS:
        mesh = read_mesh(path)
        size = " x ".join(f"{span:.1f}" for span in np.ptp(mesh.points, axis=0))
        return [f"Mesh: {len(mesh.triangles):,} triangles, {size} mm, {mesh.volume / 1000:.2f} mL."]
    if is_volume(path):
        return [describe_volume(path)]
    return [describe_run(read_run(path, camera_file))]
