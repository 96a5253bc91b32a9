"""`carpalknee track`: any meshes, or a patient's knee, in a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from carpalknee_app.cli.destination import Destination
from carpalknee_app.cli.inputs import RunOptions, Runs
from carpalknee_app.cli.options import AsJson, ProgressBar, StudyNumber, several
from carpalknee_app.errors import Action, InputError

if TYPE_CHECKING:
    from carpalknee_app.studies.project import Project


def track(
    runs: Runs,
    /,
    *,
    mesh: Annotated[list[Path] | None, several("FILE")] = None,
    knee: Annotated[Path | None, Parameter(metavar="KNEE.h5")] = None,
    study: Annotated[StudyNumber, Parameter(help="Which knee, if the project of --knee has several.")] = None,
    start: Annotated[list[Path] | None, several("FILE")] = None,
    metal: Annotated[list[str] | None, several("NAME", at_least=0)] = None,
    run_options: RunOptions = RunOptions(),
    destination: Destination = Destination(),
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Track rigid bones or implants in one or two views, or in an Autoscoper .cfg file.

    Parameters
    ----------
    mesh
        The bones or implants.
    knee
        Instead, the knee of this project. With -o, the new project starts as a copy of it.
    start
        A .tra, .jts or .jtak file for each mesh, with a pose for the first frame or for every frame.
    metal
        The meshes that are implants. With no names, none is. By default the image says.
    """
    from carpalknee_app.cli.results import print_track
    from carpalknee_app.workflows.tracking import load_meshes, load_trial, track_meshes

    starts = start or []
    is_trial = runs[0].suffix.lower() == ".cfg"
    _check_subject(is_trial=is_trial, meshes=mesh, knee=knee, starts=starts)
    _check_knee(knee, study, destination.add_to)

    file = destination.open(source=knee)
    if is_trial:
        project = load_trial(file.project, runs[0], starts, identify=run_options.identify)
    elif mesh:
        project = load_meshes(run_options.load(file.project, runs), mesh, starts)
    else:
        project = _with_knee_placed(file.project, study, runs, run_options, starts[0])

    project = track_meshes(project, progress, metal=metal)
    file.save(project, notes=destination.notes)
    print_track(project, as_json=as_json)


def _check_subject(*, is_trial: bool, meshes: Sequence[Path] | None, knee: Path | None, starts: Sequence[Path]) -> None:
    if [is_trial, meshes is not None, knee is not None].count(True) != 1:
        raise InputError("Say what to track: an Autoscoper .cfg file, or runs with either --mesh or --knee.")
    if not (starts or is_trial) or (knee and len(starts) > 1):
        raise InputError(
            "Give a --start pose file for each mesh, or for a knee's femur.", "In the window you can drag them."
        )


def _check_knee(knee: Path | None, study: int | None, add_to: Path | None) -> None:
    from carpalknee_app.cli.projects import is_same_file

    if study is not None and knee is None:
        raise InputError("--study chooses a knee.", "Give its project with --knee.")
    if knee and add_to and not is_same_file(knee, add_to):
        raise InputError("A knee is tracked in its own project.", "Give --knee and --add-to the same file, or use -o.")


def _with_knee_placed(
    project: Project, study: int | None, runs: Sequence[Path], run_options: RunOptions, start: Path
) -> Project:
    from carpalknee_app.cli.projects import choose
    from carpalknee_app.studies.study import KneeStudy
    from carpalknee_app.workflows.knee import modelled_knee
    from carpalknee_app.workflows.tracking import place_knee

    knee, _ = modelled_knee(choose(project, study, KneeStudy))
    try:
        project = run_options.load(project, runs)
    except InputError as error:
        if error.action is not Action.START_PROJECT:
            raise
        # A new project would not help, since it would hold the same knee.
        raise InputError(error.cause, "Give this patient's own knee.") from None
    return place_knee(project, start, knee=project.studies.index(knee) + 1)
