"""Studies of detection: on fitted runs whose diagnosis is known, or on synthetic wrists."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.workflows import findings
from carpalknee_app.workflows.processes import in_processes
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.anatomy.bones import Wrist
from carpalknee_app.wrist.anatomy.measures import GAP, measure
from carpalknee_app.wrist.assessment.finding import PairTest, Verdict
from carpalknee_app.wrist.paper.detection import Detector, detectors

SCAPHOLUNATE = ("scaphoid", "lunate")
GROUPS = {"healthy": (0.9, 2.0), "injured": (3.0, 6.0), "borderline": (2.0, 3.0)}  # mm of widest gap
BORDERLINE_SHARE = 0.2  # added to the count, and reported apart
FEWEST_IN_GROUP = 2
GAP_CORRECTIONS = 4  # The gap is nearly linear in the injury's size, so a few bring it to its target.
PHASES_MEASURED = 9  # through one cycle of deviation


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
    healthy: Sequence[AnyPath],
    injured: Sequence[AnyPath],
    pair: Sequence[str] = SCAPHOLUNATE,
    progress: Progress = SILENT,
    *,
    paper_thresholds: bool = False,
    study: int | None = None,
) -> DetectionStudy:
    """Each path is the project of one subject's fitted run. None of them should be in the healthy reference.

    Every finding is made afresh, so that all follow the same rules. `study` is the run's number in each project.
    """
    cases = [("healthy", path) for path in healthy] + [("injured", path) for path in injured]
    outcomes = []
    for group, path in progress.over("Reading the fits", cases):
        project = _reassessed(path, study, paper_thresholds=paper_thresholds)
        outcomes.append(_outcome(group, project, pair))
    return _detection_study(outcomes, paper_thresholds=paper_thresholds)


def study_synthetic(
    count: int, first_seed: int = 0, progress: Progress = SILENT, *, paper_thresholds: bool = False
) -> DetectionStudy:
    """Half of `count` are injured. Each is simulated at the clinical dose, and fitted with no click and no CT."""
    groups = list(islice(cycle(("healthy", "injured")), max(count, 0)))
    groups += ["borderline" for _ in range(int(BORDERLINE_SHARE * count))]
    cases = list(enumerate(groups, first_seed))

    simulate = partial(_simulated_outcome, paper_thresholds=paper_thresholds)
    outcomes = []
    for result in in_processes(simulate, cases, progress, "Fitting synthetic wrists"):
        if isinstance(result, BaseException):
            raise result
        outcomes.append(result)
    return _detection_study(outcomes, paper_thresholds=paper_thresholds)


def wrist_with_gap(seed: int, widest: float, dynamic: float = 0.0) -> SyntheticWrist:
    """A synthetic wrist whose scapholunate gap reaches `widest` mm. A `dynamic` share of the excess needs motion."""
    person = SyntheticWrist(seed)
    for _ in range(GAP_CORRECTIONS):
        shortfall = widest - _widest_gap(person)
        person = SyntheticWrist(
            seed,
            dissociation=person.dissociation + dynamic * shortfall,
            widening=person.widening + (1 - dynamic) * shortfall,
        )
    return person


def _widest_gap(person: SyntheticWrist) -> float:
    poses = person.limb.cycle(np.linspace(0, 1, PHASES_MEASURED))
    in_radius_frame = invert(poses[:, :1]) @ poses
    return measure(Wrist(person.neutral.shapes, in_radius_frame))[GAP].max()


def _reassessed(path: AnyPath, study: int | None, *, paper_thresholds: bool) -> Project:
    project = open_project(path)
    try:
        if study is not None:
            project = project.choose(study)
        return findings.reassess(project, paper_thresholds=paper_thresholds)
    except InputError as error:
        raise error.about(path) from None


def _simulated_outcome(case: tuple[int, str], *, paper_thresholds: bool) -> Outcome:
    seed, group = case
    rng = np.random.default_rng([seed, 1])
    widest = rng.uniform(*GROUPS[group])
    dynamic = rng.uniform()
    spin = rng.uniform(0, 2 * np.pi)

    person = wrist_with_gap(seed, widest, 0.0 if group == "healthy" else dynamic)
    run = simulate_run(person.limb, seed=seed, spin=spin).run
    project = Project.of(WristStudy(views=(run,), paper_thresholds=paper_thresholds))
    try:
        return _outcome(group, fit_wrist(project), SCAPHOLUNATE)
    except InputError:
        return Outcome(group, verdict="undetermined", test=None)


def _outcome(group: str, project: Project, pair: Sequence[str]) -> Outcome:
    verdict = findings.review_wrist(project).finding.verdict
    return Outcome(group, verdict, findings.compare_bones(project, *pair))


def _detection_study(outcomes: list[Outcome], *, paper_thresholds: bool) -> DetectionStudy:
    tests = []
    is_injured = []
    for outcome in outcomes:
        if outcome.test and outcome.group != "borderline":
            tests.append(outcome.test)
            is_injured.append(outcome.group == "injured")
    if min(is_injured.count(True), is_injured.count(False)) < FEWEST_IN_GROUP:
        raise InputError("A study needs at least two healthy and two injured wrists.", "Give more.")
    return DetectionStudy(outcomes, detectors(tests, np.array(is_injured), paper_thresholds=paper_thresholds))
