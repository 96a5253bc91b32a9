"""Tracking any rigid meshes, or one of the project's knees, in a run. Poses are in the first camera's frame."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply, shift
from carpalknee_app.io.files import AnyPath, as_paths
from carpalknee_app.io.interchange.autoscoper import read_trial
from carpalknee_app.io.interchange.poses import read_poses
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import TrackStudy
from carpalknee_app.workflows import runs
from carpalknee_app.workflows.checks import check_choice
from carpalknee_app.workflows.knee import modelled_knee
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Track, unplaced
from carpalknee_app.xray.solver.tracking import track

__all__ = ["load_meshes", "load_trial", "place_knee", "track_meshes"]

MOST_MESHES = 30
NEAREST_DEPTH = 50.0  # mm from the source. A start outside these two is in other units, or for another camera.
FARTHEST_DEPTH = 5000.0


def load_meshes(
    project: Project, paths: AnyPath | Iterable[AnyPath], starts: AnyPath | Iterable[AnyPath] = ()
) -> Project:
    """Load the bones or implants to track in the run.

    `starts` are pose files, one for each mesh or one for all. With none, the meshes lie in the middle of the image.
    """
    files = as_paths(paths)
    names = {path.stem.casefold() for path in files}
    if len(names) < len(files) or not 0 < len(files) <= MOST_MESHES:
        raise InputError(
            "These meshes cannot be tracked.", f"Give 1 to {MOST_MESHES} meshes, each with a name of its own."
        )
    meshes = {path.stem: read_mesh(path, as_saved=True) for path in files}
    return _with_meshes(project, meshes, as_paths(starts))


def load_trial(
    project: Project, path: AnyPath, starts: AnyPath | Iterable[AnyPath] = (), *, identify: bool = False
) -> Project:
    """Add an Autoscoper .cfg file as a study: its views, its bones, and `starts` or else the tracking beside it.

    `identify` is as for `load_run`.
    """
    trial = read_trial(Path(path))
    if len(trial.views) > 2:
        raise InputError(f"{path} has {len(trial.views)} cameras.", "Keep one or two.")
    project = runs.load_run(project, *trial.views[0], identify=identify)
    for view in trial.views[1:]:
        project = runs.load_second_run(project, *view)
    return _with_meshes(project, trial.meshes, as_paths(starts) or trial.starts)


def place_knee(project: Project, start: AnyPath | None = None, *, knee: int | None = None) -> Project:
    """Track the project's knee in the run, with its own flexion model as the prior.

    `start` is a pose file that moves the femur from where it lies in the reference scan. With none, the knee lies in
    the middle of the first frame. `knee` is the number of its study, where the project has two knees.
    """
    study = runs.study_for(project, TrackStudy)
    knee_study, model = modelled_knee(project if knee is None else project.choose(knee))
    moving = MovingKnee(model)
    run = runs.run_of(study)
    if start:
        femur, given = _read_starts(run, {"femur": moving.meshes["femur"]}, [Path(start)])
    else:
        femur = np.tile(moving.first_guess(run), (len(run.frames), 1, 1, 1))
        given = _first_frame(run)
    placed = unplaced(moving.meshes, femur.repeat(len(moving.meshes), axis=1), given)
    return project.with_study(replace(study, track=replace(placed, of_knee=True), knee_key=knee_study.key))


def load_starts(project: Project, paths: Sequence[Path]) -> Project:
    study, before = placed_study(project)
    project = project.choose_study(study)
    return place_knee(project, paths[0]) if before.of_knee else _with_meshes(project, before.bones, paths)


def track_meshes(project: Project, progress: Progress = SILENT, *, metal: Collection[str] | None = None) -> Project:
    """Follow the meshes through the run, from their starts or from the pinned frames.

    `metal` names the meshes that are implants. By default the image says which they are.
    """
    study, start = placed_study(project)
    runs.run_of(study)
    if not start.pinned.any():
        raise InputError("No frame is pinned.", "Place the bones in a frame, or pin one that is right.")
    for name in metal or ():
        check_choice("mesh", name, start.bones)
    if start.of_knee:
        _, model = modelled_knee(project.choose_study(study))
        found = _track_knee(MovingKnee(model), study, start, progress)
    else:
        found = track(list(study.views), start, metal=metal, progress=progress)
    if not found.matched.any():
        raise InputError(
            "The meshes match no frame of this run.",
            "Start them within about 1 cm and 10 degrees of their shadows, and check the calibration.",
        )
    return project.with_study(replace(study, track=found))


def placed_study(project: Project) -> tuple[TrackStudy, Track]:
    study = project.find(TrackStudy)
    if study is None or study.track is None:
        raise InputError("There are no meshes to track.", "Load some first.")
    return study, study.track


def _track_knee(knee: MovingKnee, study: TrackStudy, start: Track, progress: Progress) -> Track:
    if not start.tracked:  # Only the femur's place counts.
        start = replace(start, poses=start.poses[:, :1].repeat(len(start.bones), axis=1))
    return track(list(study.views), start, prior=knee.departures, trials=knee.trials, metal=(), progress=progress)


def _with_meshes(project: Project, meshes: dict[str, Mesh], starts: Sequence[Path]) -> Project:
    study = runs.study_for(project, TrackStudy)
    run = runs.run_of(study)
    if starts:
        poses, given = _read_starts(run, meshes, starts)
    else:
        middle = np.mean([mesh.centroid for mesh in meshes.values()], axis=0)
        poses = np.tile(shift(run.middle - middle), (len(run.frames), len(meshes), 1, 1))
        given = _first_frame(run)
    return project.with_study(replace(study, track=unplaced(meshes, poses, given), knee_key=None))


def _first_frame(run: Run) -> Array:
    return np.arange(len(run.frames)) == 0


def _read_starts(run: Run, meshes: dict[str, Mesh], paths: Sequence[Path]) -> tuple[Array, Array]:
    """(F, B, 4, 4) poses for every frame, and the frames in which every mesh was given one."""
    poses = np.concatenate([_poses_for_every_frame(path, run) for path in paths], axis=1)
    if poses.shape[1] != len(meshes):
        raise InputError(
            f"There are {len(meshes)} meshes, but starts for {poses.shape[1]}.",
            "Give one start for each.",
            action=Action.GIVE_STARTS,
        )
    given = np.isfinite(poses).all(axis=(1, 2, 3))
    if not given.any():
        raise InputError("No frame has a start for every mesh.", "Give each a pose in one frame, such as the first.")
    for index, (name, mesh) in enumerate(meshes.items()):
        if not _is_near_beam(run, apply(poses[given, index], mesh.centroid)):
            raise InputError(
                f"The start of {name} puts it outside the beam.", "Give it in mm, for this mesh and camera."
            )
    frames = np.arange(len(run.frames))
    nearest_given = np.abs(frames[:, None] - frames[given]).argmin(axis=1)
    return poses[given][nearest_given], given


def _poses_for_every_frame(path: Path, run: Run) -> Array:
    """NaN in the frames after the file's last."""
    poses = read_poses(path, run.world)
    missing = len(run.frames) - len(poses)
    if missing < 0:
        raise InputError(
            f"{path} has {len(poses)} poses, but the run has {len(run.frames)} frames.", "Give the run's own file."
        )
    return np.concatenate([poses, np.full((missing, *poses.shape[1:]), np.nan)])


def _is_near_beam(run: Run, points: Array) -> bool:
    depths = points[:, 2]
    if not ((depths > NEAREST_DEPTH) & (depths < FARTHEST_DEPTH)).all():
        return False
    size = np.array(run.frames.shape[:0:-1])
    return bool((np.abs(run.camera.project(points) - size / 2) < size).all())
