"""The paper's tests (section III): leave-one-out, blind and twisting, with Eq. 16 and 17."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, best_fit
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import to_parameters
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee, angle_groups
from carpalknee_app.knee.paper.methods import ENLARGED, FLEXION, TWIST, Method, Settings, train_methods
from carpalknee_app.progress import SILENT, Progress

# The tests.
LEAVE_ONE_OUT = "Leave-one-out"
BLIND = "Blind"
TWISTING = "Twisting"

# The questions.
REPRESENTATION = "representation"
PREDICTION = "prediction"

FEWEST_TO_SPLIT = 3  # angles, or twists at one angle: leaving one out must leave two to train on
FEWEST_FOR_NORMALITY = 3  # scans: any two have the same standard scores
ERROR_DECIMALS = 3  # errors under a micron are rounding, and count as ties
PARAMETER_COUNT = 12  # of a knee with its patella


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's answer for one scan that it was not trained on."""

    knee: str
    test: str
    scan: str
    method: str
    question: str  # `REPRESENTATION` or `PREDICTION`
    surface_error: float  # mm, Eq. 16
    acl_error: float  # mm, Eq. 17; NaN with no footprints
    parameter_errors: Array  # (12,) degrees and mm; NaN for a missing patella


@dataclass(frozen=True, eq=False)
class Validation:
    trials: tuple[Trial, ...]
    normality: tuple[float, ...]  # the Kolmogorov-Smirnov p of each parameter of each training set
    knees: dict[str, Knee]

    @property
    def tests(self) -> list[str]:
        return list(dict.fromkeys(trial.test for trial in self.trials))

    def select(self, test: str, question: str) -> dict[str, list[Trial]]:
        """The trials of each method."""
        by_method: dict[str, list[Trial]] = {}
        for trial in self.trials:
            if trial.test == test and trial.question == question:
                by_method.setdefault(trial.method, []).append(trial)
        return by_method

    def against_enlarged(self, test: str, question: str) -> dict[str, float]:
        """The Kruskal-Wallis p that each other method's Eq. 16 errors are distributed as the enlarged PCA's."""
        by_method = self.select(test, question)
        enlarged = by_method.pop(ENLARGED)
        return {method: _kruskal_wallis(trials, enlarged) for method, trials in by_method.items()}


class _Split(NamedTuple):
    """The numbers of the scans that one round of a test trains on, and of those that it asks about."""

    test: str
    training: list[int]
    tested: list[int]


def validate_knee(
    name: str,
    knee: Knee,
    footprints: Footprints | None,
    blind: Collection[str],
    settings: Settings,
    progress: Progress = SILENT,
) -> Validation:
    """`blind` names scans that no model is trained on."""
    trials: list[Trial] = []
    normality: list[float] = []
    for split in progress.over(f"Validating {name}", _splits(name, knee, blind)):
        poses = knee.poses[split.training]
        told = TWIST if split.test == TWISTING else FLEXION
        methods = train_methods(knee, poses, told, settings, progress)
        trials.extend(_trials(name, knee, footprints, split, methods))
        if len(poses) >= FEWEST_FOR_NORMALITY:
            normality.extend(_normality(to_parameters(poses)))
    return Validation(tuple(trials), tuple(normality), {name: knee})


def _splits(name: str, knee: Knee, blind: Collection[str]) -> list[_Split]:
    hidden = [index for index, scan in enumerate(knee.scan_names) if scan in blind]
    groups = [_without(group, hidden) for group in angle_groups(knee)]
    groups = [group for group in groups if group]
    if len(groups) < FEWEST_TO_SPLIT:
        raise InputError(
            f"Validating {name} needs scans at {FEWEST_TO_SPLIT} or more angles to train on, and it has {len(groups)}.",
            "Add scans at other angles, or keep fewer of them blind.",
        )

    # Scans at one angle are left out together, or each would be predicted from its near twin.
    known = [index for group in groups for index in group]
    splits = [_Split(LEAVE_ONE_OUT, _without(known, group), group) for group in groups]
    if hidden:
        splits.append(_Split(BLIND, known, hidden))
    for group in groups:
        if len(group) >= FEWEST_TO_SPLIT:
            splits.extend(_Split(TWISTING, _without(group, [index]), [index]) for index in group)
    return splits


def _without(scans: list[int], left_out: list[int]) -> list[int]:
    return [index for index in scans if index not in left_out]


def _trials(
    name: str, knee: Knee, footprints: Footprints | None, split: _Split, methods: dict[str, Method]
) -> Iterator[Trial]:
    for index in split.tested:
        truth = knee.poses[index]
        for method_name, method in methods.items():
            for question, answer in _answers(method, truth).items():
                surface_error, acl_error, parameter_errors = pose_errors(knee, footprints, answer, truth)
                yield Trial(
                    knee=name,
                    test=split.test,
                    scan=knee.scan_names[index],
                    method=method_name,
                    question=question,
                    surface_error=surface_error,
                    acl_error=acl_error,
                    parameter_errors=parameter_errors,
                )


def _answers(method: Method, truth: Array) -> dict[str, Array]:
    """To each question that the method can be asked."""
    answers = {}
    if method.represent:
        answers[REPRESENTATION] = method.represent(truth)
    answers[PREDICTION] = method.predict(truth)
    return answers


def pooled(validations: Sequence[Validation]) -> Validation:
    """Several knees' validations as one."""
    trials: list[Trial] = []
    normality: list[float] = []
    knees: dict[str, Knee] = {}
    for validation in validations:
        trials.extend(validation.trials)
        normality.extend(validation.normality)
        knees.update(validation.knees)
    return Validation(tuple(trials), tuple(normality), knees)


def pose_errors(knee: Knee, footprints: Footprints | None, answer: Array, truth: Array) -> tuple[float, float, Array]:
    """Eq. 16, Eq. 17, and the error of each parameter."""
    differences = answer - truth
    bones = [knee.bones[name].points for name in knee.moving]
    offsets = [apply(difference, points) for difference, points in zip(differences, bones, strict=True)]
    surface_error = _mean_length(np.concatenate(offsets))

    acl_error = np.nan
    if footprints:
        acl_error = _mean_length(apply(differences[TIBIA], footprints.tibia))
    return surface_error, acl_error, _parameter_errors(bones, answer, truth)


def _mean_length(vectors: Array) -> float:
    return float(np.linalg.norm(vectors, axis=1).mean())


def _parameter_errors(bones: list[Array], answer: Array, truth: Array) -> Array:
    # The vertex PCA's answers are not rigid, so they have no parameters until the nearest rigid pose is found.
    rigid = np.array([best_fit(points, apply(matrix, points)) for matrix, points in zip(answer, bones, strict=True)])
    errors = np.abs(to_parameters(rigid) - to_parameters(truth))
    return np.pad(errors, (PARAMETER_COUNT - len(errors), 0), constant_values=np.nan)


def _kruskal_wallis(first: list[Trial], second: list[Trial]) -> float:
    first_errors = np.round([trial.surface_error for trial in first], ERROR_DECIMALS)
    second_errors = np.round([trial.surface_error for trial in second], ERROR_DECIMALS)
    # The test is undefined where every error is the same.
    if np.ptp([first_errors, second_errors]) == 0:
        return 1.0
    return float(scipy.stats.kruskal(first_errors, second_errors).pvalue)


def _normality(parameters: Array) -> list[float]:
    deviations = parameters.std(axis=0, ddof=1) + 1e-12
    scores = (parameters - parameters.mean(axis=0)) / deviations
    return [float(scipy.stats.ks_1samp(column, scipy.stats.norm.cdf).pvalue) for column in scores.T]
