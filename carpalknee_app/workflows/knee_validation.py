"""The knee paper's tests, on one knee, a folder of them, or the synthetic phantom."""

from collections.abc import Collection, Mapping
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import entries, replacing
from carpalknee_app.io.meshes.folders import holds_knee_scans
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP
from carpalknee_app.knee.paper.methods import Settings
from carpalknee_app.knee.paper.validation import Validation, pooled, validate_knee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.knee import BLIND_ANGLES, phantom_scans
from carpalknee_app.views.tables import trial_columns, write_table
from carpalknee_app.workflows.knee import align_knee, knee_of, load_knee_scans


def read_knees(path: Path, labels: Mapping[str, int] | None = None, progress: Progress = SILENT) -> dict[str, Project]:
    """A project, a folder of one knee's scans, or a folder of either. A knee's shape gives its side."""
    is_one = path.is_file() or not path.exists() or holds_knee_scans(path)
    paths = (
        [path]
        if is_one
        else [each for each in entries(path) if each.suffix == ".h5" or (each.is_dir() and holds_knee_scans(each))]
    )
    if not paths:
        raise InputError(f"{path} holds no knees. Give a project, a folder of one knee's scans, or a folder of those.")
    knees = {}
    for each in paths:
        project = load_knee_scans(Project(), each, labels, progress) if each.is_dir() else open_project(each)
        if not project.knee_scans:
            raise InputError(f"{each} holds no knee. Move it out of the folder, or choose another project.")
        # The scans are dropped, since a study's worth of them would fill the memory.
        project = align_knee(project, None, progress)
        knees[each.absolute().name] = Project(aligned_knee=project.knee, footprints=project.footprints)
    return knees


def synthetic_phantom(progress: Progress = SILENT) -> tuple[dict[str, Project], list[str]]:
    """The paper's phantom study on the synthetic knee, and the names of its blind scans."""
    progress.report("Scanning the phantom")
    project = align_knee(Project(knee_scans=tuple(phantom_scans())), "right", progress)
    return {"the synthetic phantom": project}, [f"flexion-{angle:02.0f}" for angle in BLIND_ANGLES]


def validate_knees(
    knees: Mapping[str, Project],
    blind: Collection[str] = (),
    settings: Settings | None = None,
    progress: Progress = SILENT,
) -> Validation:
    """`blind` names scans to keep out of all training, in each knee that has them."""
    settings = settings or Settings()
    if not (
        0 < settings.step <= LARGEST_STEP
        and (settings.modes is None or settings.modes > 0)
        and (settings.clamp is None or settings.clamp > 0)
    ):
        raise InputError(
            "The step, the number of modes and the clamp must each be more than 0, "
            f"and the step at most {LARGEST_STEP}."
        )
    if unknown := set(blind) - {name for project in knees.values() for name in knee_of(project).scan_names}:
        raise InputError(f"No knee has a scan named {unknown.pop()}. Check the names of the blind scans.")
    return pooled(
        [validate_knee(name, knee_of(each), each.footprints, blind, settings, progress) for name, each in knees.items()]
    )


def export_trials(validation: Validation, path: Path) -> None:
    with replacing(path) as draft:
        write_table(draft, trial_columns(validation))


def export_report(validation: Validation, path: Path) -> None:
    from carpalknee_app.report.validation import write_validation  # matplotlib is slow to import.

    with replacing(path) as draft:
        write_validation(draft, validation)
