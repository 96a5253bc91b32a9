"""Tracking any rigid meshes, or the project's knee, in its run."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply, shift
from carpalknee_app.io.interchange.autoscoper import read_trial
from carpalknee_app.io.interchange.poses import read_poses
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import Project
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.workflows.knee import knee_model_of
from carpalknee_app.workflows.runs import load_run, load_second_run, run_of
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Track, unplaced
from carpalknee_app.xray.solver.tracking import track

MOST_MESHES = 30
DEPTH_LIMITS = (50.0, 5000.0)  # mm from the source


def load_meshes(project: Project, paths: Sequence[Path], starts: Sequence[Path] = ()) -> Project:
    """`starts` are pose files, one for each mesh or one for all. With none, the meshes lie mid-image, to be dragged."""
    if len({path.stem.casefold() for path in paths}) < len(paths) or not 0 < len(paths) <= MOST_MESHES:
        raise InputError(f"Give 1 to {MOST_MESHES} meshes, each with a name of its own.")
    return _with_meshes(project, {path.stem: read_mesh(path, as_saved=True) for path in paths}, starts)


def load_trial(project: Project, path: Path, starts: Sequence[Path] = ()) -> Project:
    """An Autoscoper .cfg file: its views, its bones, and any tracking that was saved beside it."""
    trial = read_trial(path)
    if len(trial.views) > 2:
        raise InputError(f"{path} has {len(trial.views)} cameras. Keep one or two.")
    project = load_run(project, *trial.views[0])
    for view in trial.views[1:]:
        project = load_second_run(project, *view)
    return _with_meshes(project, trial.meshes, starts or trial.starts)


def place_knee(project: Project, start: Path | None = None) -> Project:
    """Lay the knee on the first frame, to be dragged; or where a pose file puts the reference scan's femur."""
    knee, run = MovingKnee(knee_model_of(project)), run_of(project)
    if start:
        femur, given = _starts(run, {"femur": knee.meshes["femur"]}, [start])
    else:
        femur, given = np.tile(knee.first_guess(run), (len(run.frames), 1, 1, 1)), np.arange(len(run.frames)) == 0
    placed = unplaced(knee.meshes, femur.repeat(len(knee.meshes), axis=1), given)
    return replace(project, wrist_fit=None, track=replace(placed, of_knee=True))


def load_starts(project: Project, paths: Sequence[Path]) -> Project:
    before = track_of(project)
    return place_knee(project, paths[0]) if before.of_knee else _with_meshes(project, before.bones, paths)


def track_meshes(project: Project, progress: Progress = SILENT, *, metal: Collection[str] | None = None) -> Project:
    """Follow the meshes from their starts, or again from the pinned frames. The image says which are `metal`."""
    start, runs = track_of(project), [run for run in (run_of(project), project.second_run) if run]
    if not start.pinned.any():
        raise InputError("No frame is pinned. Place the bones in a frame, or pin one that is right.")
    if unknown := set(metal or ()) - set(start.bones):
        raise InputError(f"There is no mesh named {unknown.pop()}. Choose from {', '.join(start.bones)}.")
    if start.of_knee:
        knee = MovingKnee(knee_model_of(project))
        if not start.tracked:  # Only the femur's place counts.
            start = replace(start, poses=start.poses[:, :1].repeat(len(start.bones), axis=1))
        found = track(runs, start, prior=knee.departures, trials=knee.trials, metal=(), progress=progress)
    else:
        found = track(runs, start, metal=metal, progress=progress)
    if not found.matched.any():
        raise InputError(
            "The meshes match no frame of this run. Start them within about 1 cm and 10 degrees of their shadows, "
            "and check the calibration."
        )
    return replace(project, track=found)


def track_of(project: Project) -> Track:
    if project.track is None:
        raise InputError("There are no meshes to track. Load some first.")
    return project.track


def _with_meshes(project: Project, meshes: dict[str, Mesh], starts: Sequence[Path]) -> Project:
    run = run_of(project)
    if starts:
        poses, given = _starts(run, meshes, starts)
    else:
        centres = np.array([mesh.centroid for mesh in meshes.values()])
        poses = np.tile(shift(run.middle - centres.mean(0)), (len(run.frames), len(meshes), 1, 1))
        given = np.arange(len(run.frames)) == 0
    return replace(project, wrist_fit=None, track=unplaced(meshes, poses, given))


def _starts(run: Run, meshes: dict[str, Mesh], paths: Sequence[Path]) -> tuple[Array, Array]:
    """Poses for every frame, and the frames in which every mesh was given one."""
    count, columns = len(run.frames), []
    for path in paths:
        poses = read_poses(path, run.world)
        if len(poses) > count:
            raise InputError(f"{path} has {len(poses)} poses, but the run has {count} frames. Give the run's own file.")
        columns += list(
            np.pad(poses, ((0, count - len(poses)), (0, 0), (0, 0), (0, 0)), constant_values=np.nan).swapaxes(0, 1)
        )
    if len(columns) != len(meshes):
        raise InputError(f"There are {len(meshes)} meshes, but starts for {len(columns)}. Give one --start for each.")
    poses = np.stack(columns, axis=1)
    given = np.isfinite(poses.sum((1, 2, 3)))
    if not given.any():
        raise InputError("No frame has a start for every mesh. Give each a pose in one frame, such as the first.")
    for (name, mesh), own in zip(meshes.items(), poses[given].swapaxes(0, 1), strict=True):
        centres, size = apply(own, mesh.centroid), np.array(run.frames.shape[:0:-1])
        in_front = ((DEPTH_LIMITS[0] < centres[:, 2]) & (centres[:, 2] < DEPTH_LIMITS[1])).all()
        if not (in_front and (np.abs(run.camera.project(centres) - size / 2) < size).all()):
            raise InputError(f"The start of {name} puts it outside the beam. Give it in mm, for this mesh and camera.")
    nearest = np.abs(np.arange(count)[:, None] - np.flatnonzero(given)).argmin(1)
    return poses[given][nearest], given
