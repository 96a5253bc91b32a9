"""The wrist paper's tests: leave-one-out on simulated runs, and a real run against its subject's CT."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import at_scale
from carpalknee_app.io.meshes.folders import read_cohort
from carpalknee_app.io.project import Project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import PAPER_FRAMES, simulate_run
from carpalknee_app.simulation.limb import scanned_limb
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.wrist import wrist_fit_of
from carpalknee_app.wrist.anatomy.bones import Wrist, size_of
from carpalknee_app.wrist.anatomy.kinematics import to_vectors
from carpalknee_app.wrist.fitting.pipeline import Case, fit_run
from carpalknee_app.wrist.fitting.result import Method
from carpalknee_app.wrist.fitting.search import FROM_BACK, FROM_THUMB
from carpalknee_app.wrist.paper.pipeline import fit_run_by_paper
from carpalknee_app.wrist.paper.validation import FitErrors, fit_errors, matched_errors
from carpalknee_app.wrist.training.model import POSE_WEIGHTS, TrainingWrist, model_of, refined
from carpalknee_app.wrist.training.registration import register_subject

PAPER_SUBJECTS = 25


@dataclass(frozen=True)
class Study:
    """Every subject is trained on. The first `tested` are also left out in turn, and the first `by_paper` of those
    are fitted by the paper's method too. Each number of `shape_modes` adds a column."""

    tested: int | None = None
    by_paper: int = 3
    shape_modes: Sequence[int] = ()
    frames: int = PAPER_FRAMES
    lateral: bool = False  # flexion seen from the side, in place of deviation from the back


@dataclass(frozen=True, eq=False)
class RunAgainstCT:
    errors: Array  # (F,) mm
    pose_scores: Array  # (F, 2): Fig. 6


def leave_one_out(
    folders: Sequence[Path], study: Study, progress: Progress = SILENT
) -> dict[str, list[FitErrors | None]]:
    """For each way of fitting, each tested subject's errors, or None where it found no wrist.

    With no folders, the cohort is 25 synthetic wrists.
    """
    if study.frames < 1 or study.by_paper < 0 or (study.tested or 1) < 1 or min(study.shape_modes, default=0) < 0:
        raise InputError("The numbers of frames and of subjects must be 1 or more, and those of modes 0 or more.")
    template = wrist_template()
    seeds = progress.over("Making the cohort", range(0 if folders else PAPER_SUBJECTS))
    cohort = read_cohort(folders, progress=progress) if folders else [SyntheticWrist(seed).subject() for seed in seeds]
    if len(cohort) < 2:
        raise InputError("Leaving one out needs at least two subjects. Give a folder of subjects.")
    subjects = [
        register_subject(subject, template, progress)
        for subject in progress.over("Finding corresponding points", cohort)
    ]
    wrists = [
        TrainingWrist(each.name, tuple(scan.name for scan in each.scans), own.shapes, own.poses)
        for each, own in zip(cohort, subjects, strict=True)
    ]
    # The points are refined once over everyone, so that the truth's are the model's. No shape or pose is shared by it.
    wrists = refined(wrists, progress)

    results: dict[str, list[FitErrors | None]] = {}
    for index in progress.over("Leaving each wrist out", range(len(cohort))[: study.tested]):
        model = model_of(wrists[:index] + wrists[index + 1 :], synthetic=not folders)
        shapes = wrists[index].scaled(size_of(subjects[index].shapes)).shapes
        limb = scanned_limb(replace(subjects[index], shapes=shapes), flexing=study.lateral)
        simulated = simulate_run(
            limb,
            seed=index,
            frames=study.frames,
            facing=FROM_THUMB if study.lateral else FROM_BACK,
            progress=progress.quietly(),
        )
        ways: dict[str, tuple[Method, int | None, bool]] = {"Default": ("default", None, True)}
        ways |= {f"Default, {count} shape modes": ("default", count, True) for count in study.shape_modes}
        if index < study.by_paper:
            ways |= {"Paper": ("paper", None, True), "Paper, no local scale": ("paper", None, False)}
            ways |= {f"Paper, {count} shape modes": ("paper", count, True) for count in study.shape_modes}
        for title, (method, modes, local_scale) in ways.items():
            case = Case(simulated.run, model.truncate(modes, None), template, "right")
            try:
                if method == "paper":
                    fit = fit_run_by_paper(
                        case, radius_at=simulated.radius_at, local_scale=local_scale, progress=progress.quietly()
                    )
                else:
                    fit = fit_run(case, radius_at=simulated.radius_at, progress=progress.quietly())
            except InputError:
                fit = None
            results.setdefault(title, []).append(fit_errors(fit, shapes, simulated.poses) if fit else None)
    return results


def against_ct(project: Project, subject: Path, progress: Progress = SILENT) -> RunAgainstCT:
    """Compare a fitted run with its subject's own scans, at matched poses."""
    fit, model, cohort = wrist_fit_of(project), project.wrist_model, read_cohort([subject], progress=progress)
    assert model
    scanned = register_subject(cohort[0], wrist_template(), progress)
    if len(cohort) > 1 or len(scanned.poses) < 3 or scanned.side != fit.side:
        raise InputError(
            f"{subject} must hold the {fit.side} wrist of the run, scanned in neutral, radial and ulnar deviation."
        )
    errors = matched_errors(fit, Wrist(scanned.shapes, scanned_limb(scanned).cycle(np.linspace(0.25, 1, 60))))
    if not len(errors):
        raise InputError(f"No fitted frame lies within the deviation of the scans in {subject}.")
    poses, scale = (fit.wrist.poses[fit.fitted], size_of(model.mean_shapes) / size_of(fit.shapes))
    return RunAgainstCT(errors, model.kinematic.coefficients(to_vectors(at_scale(poses, scale)) * POSE_WEIGHTS))
