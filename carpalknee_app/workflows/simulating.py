"""Simulated runs, of a synthetic wrist or of anyone's scans."""

from dataclasses import replace
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.meshes.folders import read_cohort, write_bones
from carpalknee_app.io.project import Project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import CLINICAL_DOSE, SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.limb import scanned_limb
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.runs import with_run
from carpalknee_app.wrist.training.registration import register_subject

WIDEST_DISSOCIATION = 8.0  # mm


def simulate(
    path: Path,
    *,
    subject: Path | None = None,
    seed: int = 0,
    dissociation: float = 0.0,
    dose: float = 1.0,
    progress: Progress = SILENT,
) -> tuple[float, float]:
    """Save a run as DICOM, and return a point on its radius. `dose` is a multiple of the clinical one."""
    if not (0 <= dissociation <= WIDEST_DISSOCIATION and dose > 0 and seed >= 0) or (subject and dissociation):
        raise InputError(
            "Give a seed of 0 or more, a dose over 0, "
            f"and for a synthetic wrist a dissociation of 0 to {WIDEST_DISSOCIATION:g} mm."
        )
    limb, side = SyntheticWrist(seed, dissociation).limb, "right"
    if subject:
        cohort = read_cohort([subject], progress=progress)
        if len(cohort) > 1:
            raise InputError(f"{subject} holds {len(cohort)} subjects. Give the folder of one.")
        registered = register_subject(cohort[0], wrist_template(), progress)
        limb, side = scanned_limb(registered), registered.side
    simulated = simulate_run(limb, seed=seed, dose=dose * CLINICAL_DOSE, progress=progress)
    run, (column, row) = simulated.run, simulated.radius_at
    if side == "left":
        run, column = replace(run.mirrored(), side="left"), run.frames.shape[2] - 1 - column
    write_run(path, run, SOURCE_TO_DETECTOR)
    return float(column), float(row)


def load_simulated_run(project: Project, seed: int, dissociation: float, progress: Progress = SILENT) -> Project:
    return with_run(project, simulate_run(SyntheticWrist(seed, dissociation).limb, seed=seed, progress=progress).run)


def write_population(folder: Path, count: int, first_seed: int = 0, progress: Progress = SILENT) -> None:
    """Synthetic subjects in the paper's five poses, laid out as a cohort."""
    for seed in progress.over("Making the population", range(first_seed, first_seed + count)):
        subject = SyntheticWrist(seed).subject()
        for scan in subject.scans:
            write_bones(folder / subject.name / scan.name, scan.meshes)
