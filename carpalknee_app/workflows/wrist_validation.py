"""The wrist paper's tests: leave-one-out on simulated runs, and a real run against its subject's CT."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import at_scale
from carpalknee_app.io.files import AnyPath, as_paths
from carpalknee_app.io.meshes.folders import read_cohort
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import PAPER_FRAMES, SimulatedRun, simulate_run
from carpalknee_app.simulation.limb import scanned_limb
from carpalknee_app.simulation.population import SyntheticWrist, built_in_model
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.wrist import fitted_wrist
from carpalknee_app.wrist.anatomy.bones import Subject, Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import to_vectors
from carpalknee_app.wrist.fitting.pipeline import Case, fit_run
from carpalknee_app.wrist.fitting.result import Method, WristFit
from carpalknee_app.wrist.fitting.search import FROM_BACK, FROM_THUMB
from carpalknee_app.wrist.paper.pipeline import fit_run_by_paper
from carpalknee_app.wrist.paper.validation import FitErrors, fit_errors, matched_errors
from carpalknee_app.wrist.training.model import POSE_WEIGHTS, TrainingWrist, WristModel, model_of, refined
from carpalknee_app.wrist.training.registration import RegisteredSubject, register_subject

PAPER_SUBJECTS = 25
FEWEST_SCANS = 3  # neutral, radial and ulnar
CT_PHASES = np.linspace(0.25, 1, 60)  # of a cycle: from one end of the scanned deviation to the other


@dataclass(frozen=True)
class Study:
    """The design of a leave-one-out test.

    Every subject is trained on. The first `tested` are also left out in turn, and the first `by_paper` of those are
    fitted by the paper's method too. Each number of `shape_modes` adds a column.
    """

    tested: int | None = None
    by_paper: int = 3
    shape_modes: Sequence[int] = ()
    frames: int = PAPER_FRAMES
    lateral: bool = False  # flexion seen from the side, in place of deviation from the back


@dataclass(frozen=True, eq=False)
class RunAgainstCT:
    errors: Array  # (F,) mm
    pose_scores: Array  # (F, 2): Fig. 6


@dataclass(frozen=True)
class _Variant:
    """One way of fitting, which is one column of the table."""

    title: str
    method: Method
    shape_modes: int | None = None
    local_scale: bool = True


def leave_one_out(
    folders: AnyPath | Iterable[AnyPath], study: Study, progress: Progress = SILENT
) -> dict[str, list[FitErrors | None]]:
    """For each way of fitting, each tested subject's errors, or None where it found no wrist.

    With no folders, the cohort is 25 synthetic wrists.
    """
    _check_design(study)
    paths = as_paths(folders)
    subjects, wrists = _registered(_cohort(paths, progress), progress)

    results: dict[str, list[FitErrors | None]] = {}
    for index in progress.over("Leaving each wrist out", range(len(wrists))[: study.tested]):
        model = model_of(wrists[:index] + wrists[index + 1 :], synthetic=not paths)
        shapes = wrists[index].scaled(size_of(subjects[index].shapes)).shapes
        simulated = _simulated(replace(subjects[index], shapes=shapes), study, index, progress.quietly())
        for variant in _variants(study.shape_modes, by_paper=index < study.by_paper):
            fit = _fitted(simulated, model, variant, progress.quietly())
            errors = fit_errors(fit, shapes, simulated.poses) if fit else None
            results.setdefault(variant.title, []).append(errors)
    return results


def against_ct(project: Project, subject: AnyPath, progress: Progress = SILENT) -> RunAgainstCT:
    """Compare a fitted run with its subject's own scans, at matched poses."""
    study, fit = fitted_wrist(project)
    cohort = read_cohort([Path(subject)], progress=progress)
    scanned = register_subject(cohort[0], wrist_template(), progress)
    if len(cohort) > 1 or len(scanned.poses) < FEWEST_SCANS or scanned.side != fit.side:
        raise InputError(
            f"{subject} must hold the {fit.side} wrist of the run, scanned in neutral, radial and ulnar deviation."
        )

    errors = matched_errors(fit, Wrist(scanned.shapes, scanned_limb(scanned).cycle(CT_PHASES)))
    if not len(errors):
        raise InputError(f"No fitted frame lies within the deviation of the scans in {subject}.")
    return RunAgainstCT(errors, _pose_scores(fit, study.model or built_in_model()))


def _check_design(study: Study) -> None:
    counts = [study.frames, study.tested or 1]
    if min(counts) < 1 or study.by_paper < 0 or min(study.shape_modes, default=0) < 0:
        raise InputError("The numbers of frames and of subjects must be 1 or more, and those of modes 0 or more.")


def _cohort(folders: list[Path], progress: Progress) -> Sequence[Subject]:
    if not folders:
        seeds = progress.over("Making the cohort", range(PAPER_SUBJECTS))
        return [SyntheticWrist(seed).subject() for seed in seeds]
    cohort = read_cohort(folders, progress=progress)
    if len(cohort) < 2:
        raise InputError("Leaving one out needs at least two subjects.", "Give a folder of subjects.")
    return cohort


def _registered(cohort: Sequence[Subject], progress: Progress) -> tuple[list[RegisteredSubject], list[TrainingWrist]]:
    subjects = []
    wrists = []
    for subject in progress.over("Finding corresponding points", cohort):
        registered = register_subject(subject, wrist_template(), progress)
        scan_names = tuple(scan.name for scan in subject.scans)
        subjects.append(registered)
        wrists.append(TrainingWrist(subject.name, scan_names, registered.shapes, registered.poses))
    # The points are refined once over everyone, so that the truth's are the model's. No shape or pose is shared by it.
    return subjects, refined(wrists, progress)


def _simulated(subject: RegisteredSubject, study: Study, seed: int, progress: Progress) -> SimulatedRun:
    limb = scanned_limb(subject, flexing=study.lateral)
    facing = FROM_THUMB if study.lateral else FROM_BACK
    return simulate_run(limb, seed=seed, frames=study.frames, facing=facing, progress=progress)


def _variants(shape_modes: Sequence[int], *, by_paper: bool) -> list[_Variant]:
    counts = dict.fromkeys(shape_modes)
    variants = [_Variant("Default", "default")]
    variants += [_Variant(f"Default, {count} shape modes", "default", count) for count in counts]
    if by_paper:
        variants.append(_Variant("Paper", "paper"))
        variants.append(_Variant("Paper, no local scale", "paper", local_scale=False))
        variants += [_Variant(f"Paper, {count} shape modes", "paper", count) for count in counts]
    return variants


def _fitted(simulated: SimulatedRun, model: WristModel, variant: _Variant, progress: Progress) -> WristFit | None:
    """None if no wrist is found."""
    model = model.truncate(variant.shape_modes, None)
    case = Case(run=simulated.run, model=model, template=wrist_template(), side="right")
    click = simulated.radius_at
    try:
        if variant.method == "paper":
            return fit_run_by_paper(case, radius_at=click, local_scale=variant.local_scale, progress=progress)
        return fit_run(case, radius_at=click, progress=progress)
    except InputError:
        return None


def _pose_scores(fit: WristFit, model: WristModel) -> Array:
    scale = size_of(model.mean_shapes) / size_of(fit.shapes)
    poses = at_scale(fit.wrist.poses[fit.fitted], scale)
    return model.kinematic.coefficients(to_vectors(poses) * POSE_WEIGHTS)
