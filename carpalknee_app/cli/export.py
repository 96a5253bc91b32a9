"""`carpalknee export` and `carpalknee batch`: results as files."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from carpalknee_app.cli.inputs import Comparison
from carpalknee_app.cli.options import OUTPUT, File, Force, Identify, Model, ProgressBar, Side, StudyNumber, several
from carpalknee_app.cli.remedies import explain
from carpalknee_app.errors import InputError
from carpalknee_app.progress import Progress

if TYPE_CHECKING:
    from carpalknee_app.studies.project import Project
    from carpalknee_app.studies.study import Study

BATCH_REMEDIES = ("--side", "--camera", "--force")  # the options of `batch` that can mend a failed case

Joint = Literal["knee", "wrist"]


@Parameter(name="*", group=Group("What to write"))
@dataclass(frozen=True, kw_only=True)
class Outputs:
    """Where each export goes, if it is wanted.

    Parameters
    ----------
    report
        The report for a surgeon.
    csv
        The measures at each frame, or each flexion.
    meshes
        The posed bones of each frame or scan. With --view, those of that view.
    picture
        Of a view. Also .jpg, .pdf or .svg.
    animation
        Of a view, sweeping its first slider, or the last that --at moves. Also .webp.
    poses
        A pose file and a mesh for each bone of a run.
    mot
        The motion, for OpenSim.
    statismo
        The wrist's shape model, for statismo and Scalismo.
    anonymous_copy
        The whole project, without its identity, label, dates, notes and names.
    """

    report: Annotated[Path | None, Parameter(metavar="FILE.pdf")] = None
    csv: File = None
    meshes: Annotated[Path | None, Parameter(metavar="DIR")] = None
    picture: Annotated[Path | None, Parameter(metavar="FILE.png")] = None
    animation: Annotated[Path | None, Parameter(metavar="FILE.gif")] = None
    poses: Annotated[Path | None, Parameter(metavar="DIR")] = None
    mot: Annotated[Path | None, Parameter(metavar="FILE.mot")] = None
    statismo: Annotated[Path | None, Parameter(metavar="FILE.h5")] = None
    anonymous_copy: Annotated[Path | None, Parameter(metavar="FILE.h5")] = None


def export(
    project: Path,
    /,
    *,
    outputs: Outputs = Outputs(),
    study: StudyNumber = None,
    joint: Joint | None = None,
    plan: Annotated[str | None, Parameter(metavar="NAME")] = None,
    view: Annotated[str | None, Parameter(metavar="TITLE")] = None,
    at: Annotated[list[float] | None, several("VALUE")] = None,
    pose_format: Literal["tra", "jts", "jtak"] = "tra",
    comparison: Comparison = Comparison(),
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Write a project's results as files.

    Parameters
    ----------
    joint
        Whose results, if the project has a knee and a wrist.
    plan
        The graft plan. By default the first.
    view
        Any part of its title in the window, such as 'shape modes'.
    at
        The view's sliders, in order.
    pose_format
        Autoscoper's tra, or JointTrack's jts or jtak.
    """
    from carpalknee_app.io.project import open_project, save_project
    from carpalknee_app.workflows.export import export_meshes
    from carpalknee_app.workflows.patients import anonymous_copy

    _check_outputs(outputs, project, force=force)
    stored = open_project(project)
    chosen = _choose(stored, study, joint)
    meant = _studies_meant(stored, study, joint)
    compared = comparison.applied_to(chosen)
    if compared is not chosen:
        _check_compared(compared, meant)
        chosen = compared

    progress.report("Exporting")
    _write_results(chosen, outputs, joint=joint, plan=plan, pose_format=pose_format)
    view_meshes = outputs.meshes if view is not None or at else None
    if outputs.meshes and not view_meshes:
        export_meshes(chosen, outputs.meshes, progress, joint=joint)
    if view_meshes or outputs.picture or outputs.animation:
        title = view or _default_view(joint, needs_3d=view_meshes is not None)
        among = [each for each in chosen.studies if each.key in meant]
        _write_view(chosen, outputs, title, among, at=at or (), plan=plan, meshes=view_meshes, progress=progress)
    if outputs.anonymous_copy:
        save_project(anonymous_copy(stored), outputs.anonymous_copy)


def batch(
    folder: Path,
    /,
    *,
    output: Annotated[Path, OUTPUT, Parameter(metavar="DIR")],
    side: Side | None = None,
    model: Model = None,
    camera: File = None,
    reports: bool = False,
    identify: Identify = False,
    force: Annotated[
        Force, Parameter(help="Redo the cases whose input has changed, or write among other files.")
    ] = False,
    progress: ProgressBar,
) -> int:
    """Fit every run, and build every knee, in a folder.

    Parameters
    ----------
    folder
        With a file or a folder for each case.
    output
        Give it again to resume.
    side
        For the runs whose tags and names give none.
    camera
        One camera file for every run.
    reports
        Write a PDF for each case too.
    """
    from carpalknee_app.workflows.batch import SUMMARY, Settings, run_batch

    settings = Settings(side=side, model=model, camera=camera, reports=reports, identify=identify)
    rows = run_batch(folder, output, settings, progress, force=force, explain=_explain_in_one_line)
    for row in rows:
        outcome = row.get("finding") or row["status"]
        print(f"{row['case']}: {outcome}. {row.get('reasons') or ''}".strip())
    print(output / SUMMARY)
    return 1 if any(row["status"] == "failed" for row in rows) else 0


def _explain_in_one_line(error: InputError) -> str:
    return " ".join(line.strip() for line in explain(error, BATCH_REMEDIES).splitlines())


def _check_outputs(outputs: Outputs, project: Path, *, force: bool) -> None:
    from carpalknee_app.cli.projects import check_outputs

    names = [field.name for field in fields(outputs)]
    paths = [getattr(outputs, name) for name in names if getattr(outputs, name)]
    if not paths:
        options = ", ".join(f"--{name.replace('_', '-')}" for name in names)
        raise InputError(f"Say what to export: {options}.")
    files = [path.resolve() for path in (*paths, project)]
    if len(set(files)) < len(files):
        raise InputError("Two of these files are the same.", "Give each export, and the project, a name of its own.")
    check_outputs(*paths, force=force)


def _choose(project: Project, study: int | None, joint: Joint | None) -> Project:
    from carpalknee_app.workflows.export import joint_of

    if study is None:
        return project
    project = project.choose(study)
    if joint and joint_of(project.studies[study - 1]) != joint:
        raise InputError(f"Study {study} is not of a {joint}.", "Give --study or --joint alone.")
    return project


def _studies_meant(project: Project, number: int | None, joint: Joint | None) -> set[str]:
    """The keys of the studies that --study or --joint allows. A tracking brings its knee."""
    from carpalknee_app.studies.study import ModelStudy, TrackStudy
    from carpalknee_app.workflows.export import joint_of

    if number is not None:
        study = project.studies[number - 1]
        return {study.key, study.knee_key} if isinstance(study, TrackStudy) and study.knee_key else {study.key}
    joints = {study.key: "wrist" if isinstance(study, ModelStudy) else joint_of(study) for study in project.studies}
    return {key for key in joints if joint in (None, joints[key])}


def _check_compared(project: Project, meant: set[str]) -> None:
    """A comparison chooses the project's wrist, which must not take the place of the study that was asked for."""
    if project.chosen_key not in meant:
        raise InputError("Only a wrist can be compared.", "Choose a wrist's study, or leave the comparison out.")


def _write_results(
    project: Project, outputs: Outputs, *, joint: Joint | None, plan: str | None, pose_format: str
) -> None:
    from carpalknee_app.workflows import export as exports

    if outputs.report:
        exports.export_report(project, outputs.report, joint, plan)
    if outputs.csv:
        exports.export_table(project, outputs.csv, joint, plan)
    if outputs.poses:
        exports.export_poses(project, outputs.poses, f".{pose_format}", joint=joint)
    if outputs.mot:
        exports.export_motion(project, outputs.mot, joint)
    if outputs.statismo:
        exports.export_shape_model(project, outputs.statismo)


def _default_view(joint: Joint | None, *, needs_3d: bool) -> str:
    """A 3D view's title has a colon after its joint. An empty title matches any view."""
    if joint:
        return f"{joint}:"
    return ":" if needs_3d else ""


def _write_view(
    project: Project,
    outputs: Outputs,
    title: str,
    among: Sequence[Study],
    *,
    at: Sequence[float],
    plan: str | None,
    meshes: Path | None,
    progress: Progress,
) -> None:
    from carpalknee_app.workflows.views import View  # matplotlib is slow to import.

    view = View(project, title, at, plan, among=among)
    if meshes:
        view.export_meshes(meshes)
    if outputs.picture:
        view.export_picture(outputs.picture)
    if outputs.animation:
        view.export_animation(outputs.animation, progress)
