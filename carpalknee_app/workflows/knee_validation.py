"""The knee paper's tests, on one knee, a folder of them, or the synthetic phantom."""

from collections.abc import Collection, Mapping
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import AnyPath, entries, replacing
from carpalknee_app.io.meshes.folders import holds_knee_scans
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP
from carpalknee_app.knee.paper.methods import Settings
from carpalknee_app.knee.paper.validation import Validation, pooled, validate_knee
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.knee import BLIND_ANGLES, phantom_scans
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.tables import trial_columns, write_table
from carpalknee_app.workflows.knee import add_knee, align_knee, aligned_knee, knee_study, load_knee_scans


def read_knees(
    path: AnyPath, labels: Mapping[str, int] | None = None, progress: Progress = SILENT, *, study: int | None = None
) -> dict[str, KneeStudy]:
    """The aligned knees in a project, a folder of one knee's scans, or a folder of either, by name.

    A knee's shape gives its side. A project gives all of its knees, or only the one whose number is `study`.
    """
    knees = {}
    for source in _sources(Path(path)):
        if source.is_dir():
            project = load_knee_scans(Project(), source, labels, progress)
            numbers = [1]
        else:
            project = open_project(source)
            numbers = _knee_numbers(project, source, study)

        name = source.absolute().name
        for number in numbers:
            title = name if len(numbers) == 1 else f"{name}, study {number}"
            knees[title] = _aligned_without_scans(project.choose(number), progress)
    return knees


def synthetic_phantom(progress: Progress = SILENT) -> tuple[dict[str, KneeStudy], list[str]]:
    """The paper's phantom study on the synthetic knee, and the names of its blind scans."""
    progress.report("Scanning the phantom")
    project = align_knee(add_knee(Project(), phantom_scans()), "right", progress)
    blind = [f"flexion-{angle:02.0f}" for angle in BLIND_ANGLES]
    return {"the synthetic phantom": knee_study(project)}, blind


def validate_knees(
    knees: Mapping[str, KneeStudy],
    blind: Collection[str] = (),
    settings: Settings | None = None,
    progress: Progress = SILENT,
) -> Validation:
    """`blind` names scans to keep out of all training, in each knee that has them."""
    settings = settings or Settings()
    _check_settings(settings)
    aligned = {name: aligned_knee(Project.of(study)) for name, study in knees.items()}
    scan_names = {scan for _, knee in aligned.values() for scan in knee.scan_names}
    if unknown := [name for name in blind if name not in scan_names]:
        raise InputError(f"No knee has a scan named {unknown[0]}.", "Check the names of the blind scans.")

    validations = [
        validate_knee(name, knee, study.footprints, blind, settings, progress)
        for name, (study, knee) in aligned.items()
    ]
    return pooled(validations)


def export_trials(validation: Validation, path: AnyPath) -> None:
    with replacing(Path(path)) as draft:
        write_table(draft, trial_columns(validation))


def export_report(validation: Validation, path: AnyPath) -> None:
    from carpalknee_app.report.validation import write_validation  # matplotlib is slow to import.

    with replacing(Path(path)) as draft:
        write_validation(draft, validation)


def _sources(path: Path) -> list[Path]:
    """The projects, and the folders of one knee's scans, that a path stands for."""
    if not path.is_dir() or holds_knee_scans(path):
        return [path]
    sources = [each for each in entries(path) if each.suffix == ".h5" or (each.is_dir() and holds_knee_scans(each))]
    if not sources:
        raise InputError(
            f"{path} holds no knees.", "Give a project, a folder of one knee's scans, or a folder of those."
        )
    return sources


def _knee_numbers(project: Project, path: Path, wanted: int | None) -> list[int]:
    numbers = [number for number, study in enumerate(project.studies, 1) if isinstance(study, KneeStudy)]
    if not numbers:
        raise InputError(f"{path} holds no knee.", "Move it out of the folder, or choose another project.")
    if wanted is None:
        return numbers
    if wanted not in numbers:
        raise InputError(f"{path} has no knee as study {wanted}.", f"Choose from {', '.join(map(str, numbers))}.")
    return [wanted]


def _aligned_without_scans(project: Project, progress: Progress) -> KneeStudy:
    """The scans are dropped, since those of many knees would fill the memory."""
    study, knee = aligned_knee(align_knee(project, None, progress))
    return KneeStudy(aligned=knee, footprints=study.footprints)


def _check_settings(settings: Settings) -> None:
    limits = [limit for limit in (settings.modes, settings.clamp) if limit is not None]
    if not (0 < settings.step <= LARGEST_STEP and all(limit > 0 for limit in limits)):
        raise InputError(
            "The step, the number of modes and the clamp must each be more than 0, "
            f"and the step at most {LARGEST_STEP}."
        )
