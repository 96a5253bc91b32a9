"""Simulated runs, of a synthetic wrist or of anyone's scans."""

from dataclasses import replace
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.meshes.folders import read_cohort, write_bones
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import CLINICAL_DOSE, SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.limb import Limb, scanned_limb
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.wrist.training.registration import register_subject
from carpalknee_app.xray.acquisition.run import Run

WIDEST_DISSOCIATION = 8.0  # mm


def simulate(
    path: AnyPath,
    *,
    subject: AnyPath | None = None,
    seed: int = 0,
    dissociation: float = 0.0,
    dose: float = 1.0,
    progress: Progress = SILENT,
) -> tuple[float, float]:
    """Save a run as DICOM, and return a point on its radius. `dose` is a multiple of the clinical one."""
    widest = 0.0 if subject else WIDEST_DISSOCIATION
    if not (seed >= 0 and dose > 0 and 0 <= dissociation <= widest):
        raise InputError(
            "This run cannot be simulated.",
            "Give a seed of 0 or more, a dose over 0, "
            f"and for a synthetic wrist a dissociation of 0 to {WIDEST_DISSOCIATION:g} mm.",
        )
    if subject:
        limb, side = _limb_of(Path(subject), progress)
    else:
        limb = SyntheticWrist(seed, dissociation).limb
        side = "right"

    simulated = simulate_run(limb, seed=seed, dose=dose * CLINICAL_DOSE, progress=progress)
    run = simulated.run
    column, row = simulated.radius_at
    if side == "left":  # Every limb is built as a right one.
        run = replace(run.mirrored(), side="left")
        column = run.frames.shape[2] - 1 - column
    write_run(Path(path), run, SOURCE_TO_DETECTOR)
    return float(column), float(row)


def simulated_run(seed: int, dissociation: float, progress: Progress = SILENT) -> Run:
    """A run of a synthetic right wrist, whose gap opens by `dissociation` mm."""
    limb = SyntheticWrist(seed, dissociation).limb
    return simulate_run(limb, seed=seed, progress=progress).run


def write_population(folder: AnyPath, count: int, first_seed: int = 0, progress: Progress = SILENT) -> None:
    """Synthetic subjects in the paper's five poses, laid out as a cohort."""
    for seed in progress.over("Making the population", range(first_seed, first_seed + count)):
        subject = SyntheticWrist(seed).subject()
        for scan in subject.scans:
            write_bones(Path(folder, subject.name, scan.name), scan.meshes)


def _limb_of(folder: Path, progress: Progress) -> tuple[Limb, Side]:
    cohort = read_cohort([folder], progress=progress)
    if len(cohort) > 1:
        raise InputError(f"{folder} holds {len(cohort)} subjects.", "Give the folder of one.")
    registered = register_subject(cohort[0], wrist_template(), progress)
    return scanned_limb(registered), registered.side
