"""The paper's tests (section III): leave-one-out, blind and twisting, with Eq. 16 and 17."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, best_fit
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import to_parameters
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee, angle_groups
from carpalknee_app.knee.paper.methods import ENLARGED, FLEXION, TWIST, Settings, train_methods
from carpalknee_app.progress import SILENT, Progress

LEAVE_ONE_OUT, BLIND, TWISTING = "Leave-one-out", "Blind", "Twisting"
REPRESENTATION, PREDICTION = "representation", "prediction"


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
        chosen = [trial for trial in self.trials if (trial.test, trial.question) == (test, question)]
        return {
            method: [trial for trial in chosen if trial.method == method]
            for method in dict.fromkeys(t.method for t in chosen)
        }

    def against_enlarged(self, test: str, question: str) -> dict[str, float]:
        """The Kruskal-Wallis p that each other method's Eq. 16 errors are distributed as the enlarged PCA's."""
        # Errors under a micron are rounding, and count as ties.
        errors = {
            method: np.round([t.surface_error for t in trials], 3)
            for method, trials in self.select(test, question).items()
        }
        enlarged = errors.pop(ENLARGED)
        return {
            method: float(scipy.stats.kruskal(own, enlarged).pvalue) if np.ptp([own, enlarged]) else 1.0
            for method, own in errors.items()
        }


def validate_knee(
    name: str,
    knee: Knee,
    footprints: Footprints | None,
    blind: Collection[str],
    settings: Settings,
    progress: Progress = SILENT,
) -> Validation:
    """`blind` names scans that no model is trained on."""
    hidden = [index for index, scan in enumerate(knee.scan_names) if scan in blind]
    groups = [kept for group in angle_groups(knee) if (kept := [index for index in group if index not in hidden])]
    if len(groups) < 3:
        raise InputError(f"Validating {name} needs scans at 3 or more angles to train on, and it has {len(groups)}.")
    known = [index for group in groups for index in group]
    # Scans at one angle are left out together, or each would be predicted from its near twin.
    splits = [(LEAVE_ONE_OUT, [index for index in known if index not in group], group) for group in groups]
    splits += [(BLIND, known, hidden)] if hidden else []
    splits += [
        (TWISTING, [i for i in group if i != index], [index]) for group in groups if len(group) >= 3 for index in group
    ]

    trials, normality = [], []
    for test, training, tested in progress.over(f"Validating {name}", splits):
        methods = train_methods(knee, knee.poses[training], TWIST if test == TWISTING else FLEXION, settings, progress)
        if len(training) >= 3:
            normality += _normality(to_parameters(knee.poses[training]))
        for index in tested:
            truth = knee.poses[index]
            for method_name, method in methods.items():
                for question, answer in ((REPRESENTATION, method.represent), (PREDICTION, method.predict)):
                    if answer:
                        errors = pose_errors(knee, footprints, answer(truth), truth)
                        trials.append(Trial(name, test, knee.scan_names[index], method_name, question, *errors))
    return Validation(tuple(trials), tuple(normality), {name: knee})


def pooled(validations: Sequence[Validation]) -> Validation:
    trials = tuple(trial for each in validations for trial in each.trials)
    return Validation(
        trials,
        tuple(p for each in validations for p in each.normality),
        {name: knee for each in validations for name, knee in each.knees.items()},
    )


def pose_errors(knee: Knee, footprints: Footprints | None, answer: Array, truth: Array) -> tuple[float, float, Array]:
    """Eq. 16, Eq. 17, and the error of each parameter."""
    points = [knee.bones[name].points for name in knee.moving]
    distances = np.concatenate(
        [np.linalg.norm(apply(miss, own), axis=1) for miss, own in zip(answer - truth, points, strict=True)]
    )
    acl = np.linalg.norm(apply((answer - truth)[TIBIA], footprints.tibia), axis=1).mean() if footprints else np.nan
    rigid = np.array([best_fit(own, apply(matrix, own)) for matrix, own in zip(answer, points, strict=True)])
    errors = np.abs(to_parameters(rigid) - to_parameters(truth))
    return float(distances.mean()), float(acl), np.pad(errors, (12 - len(errors), 0), constant_values=np.nan)


def _normality(parameters: Array) -> list[float]:
    scores = (parameters - parameters.mean(0)) / (parameters.std(0, ddof=1) + 1e-12)
    return [float(scipy.stats.ks_1samp(column, scipy.stats.norm.cdf).pvalue) for column in scores.T]
