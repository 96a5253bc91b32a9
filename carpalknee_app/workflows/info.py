"""What a file or a folder holds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.dicom.series import series_in
from carpalknee_app.io.files import AnyPath, as_paths, existing_file, files_under
from carpalknee_app.io.interchange.autoscoper import read_trial
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.interchange.poses import POSE_ENDINGS, read_poses
from carpalknee_app.io.meshes.brown import is_brown_subject
from carpalknee_app.io.meshes.folders import read_cohort, read_knee_scans
from carpalknee_app.io.meshes.formats import MESH_ENDINGS, read_mesh
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.project import open_project
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.io.volumes.images import bare_name, dimensions_of, is_volume, read_image, read_tags
from carpalknee_app.io.volumes.labels import describe_image, describe_volume, named_structures
from carpalknee_app.knee.anatomy.scans import BONES as KNEE_BONES
from carpalknee_app.views.summaries import describe_project, describe_run, geometry_rows
from carpalknee_app.views.units import counted
from carpalknee_app.wrist.anatomy.bones import BONES as WRIST_BONES

Kind = Literal["project", "trial", "poses", "points", "camera", "mesh", "volume", "segments", "knee", "wrists", "run"]

BY_ENDING: dict[Kind, tuple[str, ...]] = {
    "project": (".h5", ".hdf5"),
    "trial": (".cfg",),
    "poses": POSE_ENDINGS,
    "points": (".csv", ".json", ".fcsv"),
    "camera": (".txt",),
    "mesh": MESH_ENDINGS,
}
ALL_BONES = (*KNEE_BONES, *WRIST_BONES)
GIVEN_TOGETHER: tuple[Kind, ...] = ("mesh", "poses")  # Of any other kind, one file makes a job.


def kind_of(path: AnyPath) -> Kind:
    """By names and headers alone."""
    path = Path(path)
    if path.is_dir():
        return _kind_of_folder(path)
    ending = existing_file(path).suffix.lower()
    for kind, endings in BY_ENDING.items():
        if ending in endings:
            return kind
    return "volume" if is_volume(path) and dimensions_of(path) > 2 else "run"


def job_for(paths: Iterable[AnyPath]) -> tuple[Kind, list[Path], Path | None]:
    """For files that were given together: their kind, the paths to load, and any camera file among them."""
    kinds = {path: kind_of(path) for path in as_paths(paths)}
    cameras = [path for path in kinds if kinds[path] == "camera"]
    to_load = [path for path in kinds if path not in cameras] or cameras
    first = to_load[0]
    kind = kinds[first]

    is_mixed = any(kinds[path] != kind for path in to_load)
    is_too_many = len(cameras) > 1 or (len(to_load) > 1 and kind not in GIVEN_TOGETHER)
    if is_mixed or is_too_many:
        raise InputError(
            "These do not make one job.", "Give one run with its camera file, some meshes, or a whole folder."
        )
    if kind == "volume" and first.is_file():
        kind = _kind_of_volume(first)
    return kind, to_load, cameras[0] if cameras else None


def describe_file(path: AnyPath, camera_file: AnyPath | None = None, series: int | None = None) -> list[str]:
    """A few lines on what it holds. `camera_file` is an image's, and `series` chooses in a DICOM folder."""
    path = Path(path)
    match kind_of(path):
        case "project":
            return describe_project(open_project(path))
        case "mesh":
            return [_describe_mesh(path)]
        case "volume":
            return [describe_image(read_image(path, series)) if path.is_dir() else describe_volume(path)]
        case "poses":
            return [_describe_poses(path)]
        case "points":
            return [f"{counted(len(read_points(path).points), 'point')}."]
        case "knee":
            return [f"Knee scan {scan.name}: {', '.join(scan.meshes)}." for scan in read_knee_scans(path)]
        case "wrists":
            return _describe_wrists(path)
        case "camera":
            return ["A text file. If it is a camera file, give it beside its run."]
        case "trial":
            return [_describe_trial(path)]
    return _describe_run(path, Path(camera_file) if camera_file else None, series)


def _kind_of_folder(folder: Path) -> Kind:
    files = files_under(folder)
    volumes = [path for path in files if is_volume(path)]
    meshes = [path for path in files if path.suffix.lower() in MESH_ENDINGS]
    names = {structure_named(bare_name(path), ALL_BONES) for path in volumes + meshes}
    if volumes:
        names |= named_structures(volumes[0], ALL_BONES)

    if "scaphoid" in names or is_brown_subject(folder):
        return "wrists"
    if volumes or meshes:
        return "knee"
    series = series_in(folder)
    return "volume" if series and all(each.is_volume for each in series) else "run"


def _kind_of_volume(path: Path) -> Kind:
    """A label map that names a whole joint's bones is that joint."""
    names = named_structures(path, ALL_BONES)
    if names >= set(WRIST_BONES):
        return "wrists"
    if names >= {"femur", "tibia"}:
        return "knee"
    return "segments" if read_tags(path) else "volume"


def _describe_mesh(path: Path) -> str:
    mesh = read_mesh(path, as_saved=True)
    size = " x ".join(f"{span:.1f}" for span in np.ptp(mesh.points, axis=0))
    return f"Mesh: {len(mesh.triangles):,} triangles, {size} mm, {mesh.volume / 1000:.2f} mL."


def _describe_poses(path: Path) -> str:
    poses = read_poses(path, np.eye(4))
    is_tracked = np.isfinite(poses).all(axis=(1, 2, 3))
    return f"Poses: {counted(len(poses), 'frame')}, of which {is_tracked.sum()} tracked."


def _describe_wrists(path: Path) -> list[str]:
    lines = []
    for subject in read_cohort([path]):
        scans = ", ".join(scan.name for scan in subject.scans)
        lines.append(f"Wrist {subject.name}: {scans}.")
    return lines


def _describe_trial(path: Path) -> str:
    trial = read_trial(path)
    return f"Autoscoper trial: {counted(len(trial.views), 'camera')}, with {', '.join(trial.meshes)}."


def _describe_run(path: Path, camera_file: Path | None, series: int | None) -> list[str]:
    run = read_run(path, camera_file, series)
    geometry = [f"{key}: {value}, from {source}." for key, value, source in geometry_rows(run) if value]
    return [describe_run(run), *geometry]
