"""What a file or a folder holds."""

from pathlib import Path
from typing import Literal

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.io.dicom.series import series_in
from carpalknee_app.io.files import existing_file, files_under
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
from carpalknee_app.views.summaries import counted, describe_project, describe_run, geometry_rows
from carpalknee_app.wrist.anatomy.bones import BONES

Kind = Literal["project", "trial", "poses", "points", "camera", "mesh", "volume", "segments", "knee", "wrists", "run"]
BY_ENDING: dict[Kind, tuple[str, ...]] = {
    "project": (".h5", ".hdf5"),
    "trial": (".cfg",),
    "poses": POSE_ENDINGS,
    "points": (".csv", ".json", ".fcsv"),
    "camera": (".txt",),
    "mesh": MESH_ENDINGS,
}


def kind_of(path: Path) -> Kind:
    """By names and headers alone."""
    if path.is_dir():
        return _kind_of_folder(path)
    for kind, endings in BY_ENDING.items():
        if existing_file(path).suffix.lower() in endings:
            return kind
    return "volume" if is_volume(path) and dimensions_of(path) > 2 else "run"


def job_for(paths: list[Path]) -> tuple[Kind, list[Path], Path | None]:
    """For files that were given together: their kind, the paths to load, and any camera file among them."""
    kinds = {path: kind_of(path) for path in paths}
    cameras = [path for path in paths if kinds[path] == "camera"]
    rest = [path for path in paths if path not in cameras] or cameras
    kind = kinds[rest[0]]
    if len({kinds[path] for path in rest}) > 1 or len(cameras) > 1 or (len(rest) > 1 and kind not in ("mesh", "poses")):
        raise InputError(
            "These do not make one job. Give one run with its camera file, some meshes, or a whole folder."
        )
    if kind == "volume" and rest[0].is_file():
        names = named_structures(rest[0], (*KNEE_BONES, *BONES))
        kind = "segments" if read_tags(rest[0]) else kind
        kind = "wrists" if names >= set(BONES) else "knee" if {"femur", "tibia"} <= names else kind
    return kind, rest, next(iter(cameras), None)


def _kind_of_folder(folder: Path) -> Kind:
    files, known = files_under(folder), (*KNEE_BONES, *BONES)
    volumes = [path for path in files if is_volume(path)]
    surfaces = volumes + [path for path in files if path.suffix.lower() in MESH_ENDINGS]
    names = {structure_named(bare_name(path), known) for path in surfaces}
    names |= named_structures(volumes[0], known) if volumes else set()
    if "scaphoid" in names or is_brown_subject(folder):
        return "wrists"
    if surfaces:
        return "knee"
    series = series_in(folder)
    return "volume" if series and all(each.is_volume for each in series) else "run"


def describe_file(path: Path, camera_file: Path | None = None, series: int | None = None) -> list[str]:
    match kind_of(path):
        case "project":
            return describe_project(open_project(path))
        case "mesh":
            mesh = read_mesh(path, as_saved=True)
            size = " x ".join(f"{span:.1f}" for span in np.ptp(mesh.points, axis=0))
            return [f"Mesh: {len(mesh.triangles):,} triangles, {size} mm, {mesh.volume / 1000:.2f} mL."]
        case "volume":
            return [describe_image(read_image(path, series)) if path.is_dir() else describe_volume(path)]
        case "poses":
            poses = read_poses(path, np.eye(4))
            return [
                f"Poses: {counted(len(poses), 'frame')}, of which {np.isfinite(poses).all((1, 2, 3)).sum()} tracked."
            ]
        case "points":
            return [f"{counted(len(read_points(path).points), 'point')}."]
        case "knee":
            return [f"Knee scan {scan.name}: {', '.join(scan.meshes)}." for scan in read_knee_scans(path)]
        case "wrists":
            return [
                f"Wrist {each.name}: {', '.join(scan.name for scan in each.scans)}." for each in read_cohort([path])
            ]
        case "camera":
            return ["A text file. If it is a camera file, give it beside its run, as --camera."]
        case "trial":
            trial = read_trial(path)
            return [f"Autoscoper trial: {counted(len(trial.views), 'camera')}, with {', '.join(trial.meshes)}."]
    run = read_run(path, camera_file, series)
    return [
        describe_run(run),
        *(f"{key}: {value}, from {source}." for key, value, source in geometry_rows(run) if value),
    ]
