"""Studies of detection: on fitted runs whose diagnosis is known, or on synthetic wrists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows import findings, wrist
from carpalknee_app.workflows.processes import in_processes
from carpalknee_app.wrist.anatomy.bones import Wrist
from carpalknee_app.wrist.anatomy.measures import GAP, measure
from carpalknee_app.wrist.assessment.finding import PairTest, Verdict
from carpalknee_app.wrist.paper.detection import Detector, detectors

SCAPHOLUNATE = ("scaphoid", "lunate")
GROUPS = {"healthy": (0.9, 2.0), "injured": (3.0, 6.0), "borderline": (2.0, 3.0)}  # mm of widest gap
BORDERLINE_SHARE = 0.2  # added to the count, and reported apart


@dataclass(frozen=True, eq=False)
class Outcome:
    group: str
    verdict: Verdict
    test: PairTest | None  # None where no wrist was found


@dataclass(frozen=True, eq=False)
class DetectionStudy:
    outcomes: list[Outcome]
    detectors: dict[str, Detector]


def study_fits(
    healthy: Sequence[Path],
    injured: Sequence[Path],
    pair: Sequence[str] = SCAPHOLUNATE,
    progress: Progress = SILENT,
    *,
    paper_thresholds: bool = False,
) -> DetectionStudy:
    """Each path is the project of one subject's fitted run. None of them should be in the healthy reference."""
    cases = [("healthy", path) for path in healthy] + [("injured", path) for path in injured]
    outcomes = [
        _outcome(group, replace(open_project(path), paper_thresholds=paper_thresholds), pair)
        for group, path in progress.over("Reading the fits", cases)
    ]
    return _study(outcomes, paper_thresholds)


def study_synthetic(
    count: int, first_seed: int = 0, progress: Progress = SILENT, *, paper_thresholds: bool = False
) -> DetectionStudy:
    """Half of `count` are injured. Each is simulated at the clinical dose, and fitted with no click and no CT."""
    groups = [("healthy", "injured")[index % 2] for index in range(count)] + ["borderline"] * int(
        BORDERLINE_SHARE * count
    )
    cases = list(enumerate(groups, first_seed))
    results = in_processes(partial(_simulated, paper=paper_thresholds), cases, progress, "Fitting synthetic wrists")
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return _study([result for result in results if isinstance(result, Outcome)], paper_thresholds)


def wrist_with_gap(seed: int, widest: float, dynamic: float = 0.0) -> SyntheticWrist:
    """A synthetic wrist whose scapholunate gap reaches `widest` mm. A `dynamic` share of the excess needs motion."""
    person = SyntheticWrist(seed)
    for _ in range(4):
        poses = person.limb.cycle(np.linspace(0, 1, 9))
        short = widest - measure(Wrist(person.neutral.shapes, invert(poses[:, :1]) @ poses))[GAP].max()
        person = SyntheticWrist(seed, person.dissociation + dynamic * short, person.widening + (1 - dynamic) * short)
    return person


def _simulated(case: tuple[int, str], paper: bool) -> Outcome:
    (seed, group), rng = case, np.random.default_rng([case[0], 1])
    person = wrist_with_gap(seed, rng.uniform(*GROUPS[group]), rng.uniform() * (group != "healthy"))
    run = simulate_run(person.limb, seed=seed, spin=rng.uniform(0, 2 * np.pi)).run
    try:
        return _outcome(group, wrist.fit_wrist(Project(run=run, paper_thresholds=paper)), SCAPHOLUNATE)
    except InputError:
        return Outcome(group, "undetermined", None)


def _outcome(group: str, project: Project, pair: Sequence[str]) -> Outcome:
    return Outcome(group, findings.review_wrist(project).finding.verdict, findings.compare_bones(project, *pair))


def _study(outcomes: list[Outcome], paper_thresholds: bool) -> DetectionStudy:
    tested = [(each.test, each.group == "injured") for each in outcomes if each.test and each.group != "borderline"]
    injured = np.array([flag for _, flag in tested], bool)
    if min(injured.sum(), (~injured).sum()) < 2:
        raise InputError("A study needs at least two healthy and two injured wrists. Give more.")
    return DetectionStudy(outcomes, detectors([test for test, _ in tested], injured, paper_thresholds=paper_thresholds))
