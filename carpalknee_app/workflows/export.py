"""A study's results as files: a report, a table, meshes, poses, a picture, and models for other programs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import apply, compose, invert
from carpalknee_app.io.files import AnyPath, refuse_leftovers, replacing, with_ending
from carpalknee_app.io.interchange.opensim import write_motion
from carpalknee_app.io.interchange.poses import POSE_ENDINGS, write_poses
from carpalknee_app.io.interchange.statismo import write_statismo
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.meshes.formats import write_mesh, write_stl
from carpalknee_app.io.project.file import is_project
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.views import tables
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.workflows.checks import check_choice
from carpalknee_app.workflows.findings import review_wrist
from carpalknee_app.workflows.knee import modelled_knee
from carpalknee_app.workflows.patients import pick_result
from carpalknee_app.workflows.planning import plan_of
from carpalknee_app.wrist.anatomy.bones import BONES, POINTS_PER_BONE, bone_sphere
from carpalknee_app.wrist.anatomy.kinematics import to_poses
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.result import Fit

__all__ = ["export_meshes", "export_motion", "export_picture", "export_poses", "export_report", "export_table"]

POSED_MESHES = "*/*.ply"  # a folder for each frame or scan

type Joint = Literal["knee", "wrist"]


def export_report(project: Project, path: AnyPath, joint: Joint | None = None, plan: str | None = None) -> None:
    """Write a wrist's finding, or a knee's graft plan, as a PDF.

    `joint` is "knee" or "wrist", and chooses where the project has one of each. `plan` is by default the first.
    """
    # These bring matplotlib, which is slow to import.
    from carpalknee_app.report.knee import write_knee_report
    from carpalknee_app.report.wrist import write_wrist_report

    path = with_ending(Path(path), ".pdf")
    study = _exported(project, has_joint_measures, joint)
    project = project.choose_study(study)
    if isinstance(study, WristStudy):
        review_wrist(project)
        with replacing(path) as draft:
            write_wrist_report(draft, project, study)
        return
    knee, _ = modelled_knee(project)
    tracking = study if isinstance(study, TrackStudy) else None
    with replacing(path) as draft:
        write_knee_report(draft, project, knee, plan_of(knee, plan), tracking)


def export_table(project: Project, path: AnyPath, joint: Joint | None = None, plan: str | None = None) -> None:
    """Write the measures as CSV: a row for each frame of a run, or for each flexion of a knee.

    `joint` and `plan` are as for `export_report`.
    """
    study = _exported(project, has_measures, joint)
    project = project.choose_study(study)
    if isinstance(study, WristStudy):
        review = review_wrist(project)
        columns = tables.fit_columns(review.fit, review.run, review.finding.test.distances, bones=True)
    elif isinstance(study, TrackStudy) and _is_tracked(study):
        tracked_knee = project.tracked_knee(study)
        columns = tables.track_columns(study, tracked_knee, plan_of(tracked_knee, plan))
    else:
        knee, model = modelled_knee(project)
        columns = tables.curve_columns(curves(model, knee.footprints, plan_of(knee, plan)))
    with replacing(Path(path)) as draft:
        tables.write_table(draft, columns)


def export_meshes(
    project: Project, folder: AnyPath, progress: Progress = SILENT, *, joint: Joint | None = None
) -> None:
    """Write a folder of posed bones for each fitted frame, or for each scan of a knee.

    A run's are in the first camera's frame, and a knee's in the reference scan's. `joint` is as for `export_report`.
    """
    study = _exported(project, has_poses, joint, missing="posed meshes")
    if isinstance(study, XrayStudy) and study.result:
        _write_frames(Path(folder), study.result, progress)
    elif isinstance(study, KneeStudy) and study.knee:
        _write_scans(Path(folder), study.knee)


def export_poses(project: Project, folder: AnyPath, ending: str = ".tra", *, joint: Joint | None = None) -> None:
    """Write a pose file and a mesh for each bone of a run.

    `ending` is ".tra" for Autoscoper, or ".jts" or ".jtak" for JointTrack. A pose that was not tracked is left blank.
    `joint` is as for `export_report`.
    """
    check_choice("pose format", ending, POSE_ENDINGS)
    study = _exported(project, has_run_poses, joint, missing="fit")
    assert isinstance(study, XrayStudy) and study.result and study.run
    fit = study.result
    refuse_leftovers(Path(folder), f"*{ending}", [Path(folder, f"{name}{ending}") for name in fit.surfaces])
    poses = np.where(fit.trusted[..., None, None], fit.poses, np.nan)
    for index, (name, mesh) in enumerate(fit.surfaces.items()):
        write_poses(Path(folder, f"{name}{ending}"), poses[:, index], study.run.world)
        if ending == ".tra":
            write_mesh(Path(folder, f"{name}.ply"), mesh)
        else:  # JointTrack reads only STL.
            write_stl(Path(folder, f"{name}.stl"), mesh)


def export_motion(project: Project, path: AnyPath, joint: Joint | None = None) -> None:
    """Write an OpenSim .mot file of a run's fitted frames, or of one flexion of a knee.

    `joint` is as for `export_report`.
    """
    study = _exported(project, has_joint_measures, joint)
    project = project.choose_study(study)
    if isinstance(study, WristStudy):
        review = review_wrist(project)
        if not review.fit.fitted.any():
            raise InputError("No frame of this run is fitted.", "Refit it first.")
        motion = tables.wrist_motion(review.fit, review.run)
    else:
        motion = _knee_motion(project, study)
    with replacing(Path(path)) as draft:
        write_motion(draft, *motion)


def export_picture(project: Project, path: AnyPath, view: str = "", at: Sequence[float] = ()) -> None:
    """Draw a 3D view, a frame or a page of plots, as PNG, JPEG, PDF or SVG. It needs no screen.

    `view` is any part of its title in the window, and `at` sets its sliders in order.
    """
    from carpalknee_app.workflows.views import View  # It brings matplotlib, which is slow to import.

    View(project, view, at).export_picture(Path(path))


def export_shape_model(project: Project, path: AnyPath) -> None:
    """For statismo and Scalismo: the ten bones as one mesh, in the neutral right wrist."""
    holder = project.find(ModelStudy) if not isinstance(project.study, WristStudy) else None
    model = (holder or project.find(WristStudy) or ModelStudy()).model
    if model is None or not len(model.shape.variances):
        raise InputError(
            "This project has no shape model with any modes.",
            "Train one on two or more wrists.",
            action=Action.TRAIN_MODEL,
        )
    if is_project(Path(path)):
        raise InputError(f"{path} is a CarpalKnee project, which this would destroy.", "Choose another name.")
    triangles = np.vstack([bone_sphere().triangles + bone * POINTS_PER_BONE for bone in range(len(BONES))])
    with replacing(Path(path)) as draft:
        write_statismo(draft, _in_neutral_pose(model), triangles)


# What a study must have for each export. The window enables its menus by these too.


def has_joint_measures(study: Study | None) -> bool:
    match study:
        case WristStudy():
            return study.fit is not None
        case KneeStudy():
            return study.model is not None
        case TrackStudy():
            return study.knee_key is not None
    return False


def has_measures(study: Study | None) -> bool:
    return has_joint_measures(study) or _is_tracked(study)


def has_run_poses(study: Study | None) -> bool:
    return isinstance(study, XrayStudy) and study.result is not None


def has_poses(study: Study | None) -> bool:
    return has_joint_measures(study) or has_run_poses(study)


def joint_of(study: Study) -> Joint | None:
    if isinstance(study, WristStudy):
        return "wrist"
    if isinstance(study, KneeStudy) or (isinstance(study, TrackStudy) and study.knee_key):
        return "knee"
    return None


def _exported(
    project: Project, serves: Callable[[Study], bool], joint: Joint | None = None, *, missing: str = "measures"
) -> Study:
    """The study to export. A chosen one that has no results is never passed over for another's."""
    if joint:
        check_choice("joint", joint, ("knee", "wrist"))
    candidates = [study for study in project.studies if joint in (None, joint_of(study))]
    chosen = project.study
    study = chosen if chosen in candidates else pick_result(project, list(filter(serves, candidates)))
    if study is None or not serves(study):
        subject = "This project" if len(project.studies) < 2 or study is None else "The chosen study"
        of_joint = f" of the {joint}" if joint else ""
        raise InputError(f"{subject} has no {missing}{of_joint}.", "Build the knee, or fit the run, first.")
    return study


def _is_tracked(study: Study | None) -> bool:
    return isinstance(study, TrackStudy) and study.track is not None and study.track.tracked


def _write_frames(folder: Path, fit: Fit, progress: Progress) -> None:
    folders = [folder / f"{frame:04d}" for frame in range(len(fit.poses))]
    names = list(fit.surfaces)
    planned = [folders[frame] / f"{names[bone]}.ply" for frame, bone in np.argwhere(fit.trusted)]
    refuse_leftovers(folder, POSED_MESHES, planned)

    for frame in progress.over("Writing meshes", range(len(fit.poses))):
        posed = {
            name: mesh.moved(fit.poses[frame, index])
            for index, (name, mesh) in enumerate(fit.surfaces.items())
            if fit.trusted[frame, index]
        }
        write_bones(folders[frame], posed)


def _write_scans(folder: Path, knee: Knee) -> None:
    folders = [folder / Path(scan_name).name.lstrip(".") for scan_name in knee.scan_names]
    refuse_leftovers(folder, POSED_MESHES, [each / f"{name}.ply" for each in folders for name in knee.bones])

    scan_from_femur = invert(knee.femur_from_scans[0])
    for scan_folder, poses in zip(folders, knee.poses, strict=True):
        placed = scan_from_femur @ np.concatenate([[np.eye(4)], poses])
        meshes = {name: mesh.moved(pose) for (name, mesh), pose in zip(knee.bones.items(), placed, strict=True)}
        write_bones(scan_folder, meshes)


def _knee_motion(project: Project, study: Study) -> tables.Motion:
    knee, model = modelled_knee(project)
    if isinstance(study, TrackStudy) and study.track and study.track.fitted.any():
        fitted = study.track.fitted
        values, _ = knee_measures(knee, study.track, None)
        seconds = tables.times_of(study.views[0])[fitted]
        return tables.knee_motion(model.knee.side, {key: each[fitted] for key, each in values.items()}, seconds)
    return tables.knee_motion(model.knee.side, curves(model).values)


def _in_neutral_pose(model: WristModel) -> GaussianModel:
    """The shape model with each bone moved from its own frame to its place in the wrist."""
    neutral = to_poses(model.neutral_poses.mean(axis=0))
    rotations = compose(neutral[:, :3, :3], np.zeros(3))
    modes = apply(rotations, model.shape.modes.reshape(-1, *model.mean_shapes.shape))
    mean = apply(neutral, model.mean_shapes)
    return GaussianModel(mean.ravel(), modes.reshape(len(modes), -1), model.shape.variances)
