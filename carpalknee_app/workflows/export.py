"""A project's results as files: meshes, tables, reports, and models for other programs."""

from pathlib import Path
from typing import Literal

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, compose, invert
from carpalknee_app.io.files import replacing, with_ending
from carpalknee_app.io.interchange.opensim import write_motion
from carpalknee_app.io.interchange.poses import write_poses
from carpalknee_app.io.interchange.statismo import write_statismo
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, is_project
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.views.tables import (
    curve_columns,
    fit_columns,
    knee_motion,
    times_of,
    track_columns,
    wrist_motion,
    write_table,
)
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.workflows.corrections import fit_of
from carpalknee_app.workflows.findings import review_wrist
from carpalknee_app.workflows.knee import knee_model_of
from carpalknee_app.workflows.planning import plan_of
from carpalknee_app.wrist.anatomy.bones import BONES, POINTS_PER_BONE, bone_sphere
from carpalknee_app.wrist.anatomy.kinematics import to_poses

Joint = Literal["knee", "wrist"]


def joint_of(project: Project, joint: Joint | None = None) -> Joint:
    """Whose results to export. `joint` chooses, if the project has both."""
    results: dict[Joint, object] = {"knee": project.knee_model, "wrist": project.wrist_fit}
    found = [name for name, result in results.items() if result and joint in (None, name)]
    if len(found) > 1:
        raise InputError("This project has both a knee and a wrist. Say whose measures to export (--joint).")
    if not found:
        raise InputError(f"This project has no measures of the {joint or 'knee or the wrist'}. Build or fit it first.")
    return found[0]


def export_meshes(project: Project, folder: Path, progress: Progress = SILENT) -> None:
    """A folder of bones for each fitted frame, in the camera's coordinates; and one for each knee scan,
    in the reference scan's."""
    fit, model = project.fit, None if project.track else project.knee_model
    if fit is None and model is None:
        raise InputError("This project has no fit and no knee model, so it has no posed meshes to export.")
    if fit:
        for frame in progress.over("Writing meshes", range(len(fit.poses))):
            posed = zip(fit.surfaces.items(), fit.poses[frame], fit.trusted[frame], strict=True)
            write_bones(folder / f"{frame:04d}", {name: mesh.moved(pose) for (name, mesh), pose, seen in posed if seen})
    if model:
        knee = model.knee
        for scan, poses in zip(knee.scan_names, knee.poses, strict=True):
            placed = invert(knee.femur_from_scans[0]) @ np.concatenate([[np.eye(4)], poses])
            meshes = {name: mesh.moved(pose) for (name, mesh), pose in zip(knee.bones.items(), placed, strict=True)}
            write_bones(folder / Path(scan).name.lstrip("."), meshes)


def export_table(project: Project, path: Path, joint: Joint | None = None, plan: str | None = None) -> None:
    """The measures at each frame of a run, or else the knee's against flexion. `plan` is by default the first."""
    if project.track and project.track.tracked:
        columns = track_columns(project, plan_of(project, plan))
    elif joint_of(project, joint) == "wrist":
        review = review_wrist(project)
        columns = fit_columns(review.fit, review.run, review.finding.test.distances, bones=True)
    else:
        columns = curve_columns(curves(knee_model_of(project), project.footprints, plan_of(project, plan)))
    with replacing(path) as draft:
        write_table(draft, columns)


def export_motion(project: Project, path: Path, joint: Joint | None = None) -> None:
    """For OpenSim: the wrist's fitted frames, or one flexion of the knee."""
    if joint_of(project, joint) == "wrist":
        review = review_wrist(project)
        motion = wrist_motion(review.fit, review.run)
    else:
        model = knee_model_of(project)
        motion = knee_motion(model.knee.side, curves(model).values)
        if (track := project.track) and track.of_knee and track.fitted.any() and project.run:
            values = {key: own[track.fitted] for key, own in knee_measures(project, None)[0].items()}
            motion = knee_motion(model.knee.side, values, times_of(project.run)[track.fitted])
    with replacing(path) as draft:
        write_motion(draft, *motion)


def export_poses(project: Project, folder: Path, ending: str = ".tra") -> None:
    """A file for each mesh, for Autoscoper (.tra) or JointTrack (.jts, .jtak). The meshes go with them."""
    fit = fit_of(project)
    assert project.run
    poses = np.where(fit.trusted[..., None, None], fit.poses, np.nan)
    for name, own in zip(fit.bones, poses.swapaxes(0, 1), strict=True):
        write_poses(folder / f"{name}{ending}", own, project.run.world)
    write_bones(folder, fit.surfaces)


def export_report(project: Project, path: Path, joint: Joint | None = None, plan: str | None = None) -> None:
    from carpalknee_app.report.case_report import knee_pages, wrist_pages  # matplotlib is slow to import.
    from carpalknee_app.report.page import pdf

    of_wrist = joint_of(project, joint) == "wrist"
    pages = wrist_pages(project, review_wrist(project)) if of_wrist else knee_pages(project, plan_of(project, plan))
    with replacing(with_ending(path, ".pdf")) as draft, pdf(draft) as document:
        for page in pages:
            document.savefig(page.drawn())


def export_shape_model(project: Project, path: Path) -> None:
    """For statismo and Scalismo: the ten bones as one mesh, in the neutral right wrist."""
    model = project.wrist_model
    if model is None or not len(model.shape.variances):
        raise InputError("This project has no shape model with any modes. Train one on two or more wrists.")
    neutral = to_poses(model.neutral_poses.mean(0))
    modes = apply(compose(neutral[:, :3, :3], np.zeros(3)), model.shape.modes.reshape(-1, *model.mean_shapes.shape))
    placed = GaussianModel(
        apply(neutral, model.mean_shapes).ravel(), modes.reshape(len(modes), -1), model.shape.variances
    )
    triangles = np.vstack([bone_sphere().triangles + bone * POINTS_PER_BONE for bone in range(len(BONES))])
    if is_project(path):
        raise InputError(f"{path} is a CarpalKnee project, which this would destroy. Choose another name.")
    with replacing(path) as draft:
        write_statismo(draft, placed, triangles)
