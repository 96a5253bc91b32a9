"""The wrist paper's Tables I and II, for a font of fixed width."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.views.units import unit_of
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.assessment.finding import Verdict
from carpalknee_app.wrist.paper.detection import Detector
from carpalknee_app.wrist.paper.validation import FitErrors

ROWS = ("3D", "X", "Y, depth", "Z")


def table_one(results: Mapping[str, Sequence[FitErrors | None]]) -> list[str]:
    """`results` holds each subject's errors by each method, or None where the fit failed."""
    lines = ["Simulated runs. Errors are per vertex in mm, as mean ± SD over subjects, with the depth error left in."]
    for title, subjects in results.items():
        fitted = [subject for subject in subjects if subject]
        share = np.mean([subject.fitted if subject else 0 for subject in subjects])
        lines += ["", f"{title}: {len(fitted)} of {len(subjects)} subjects, and {share:.0%} of frames, fitted."]
        if fitted:
            lines += _vertex_errors(fitted)
            lines += [_measure_error(fitted, key) for key in MEASURES]
    return lines


def _vertex_errors(subjects: Sequence[FitErrors]) -> list[str]:
    by_bone = np.array([subject.vertices for subject in subjects])  # (subjects, carpals, rows)
    errors = np.concatenate([by_bone, by_bone.mean(1, keepdims=True)], axis=1)

    headings = [*(BONES[bone] for bone in CARPALS), "average"]
    lines = [f"{'':9}{_cells(headings, width=12)}"]
    for index, row in enumerate(ROWS):
        spreads = map(_spread, errors[..., index].T)
        lines.append(f"{row:9}{_cells(spreads, width=12)}")
    return lines


def _measure_error(subjects: Sequence[FitErrors], key: str) -> str:
    errors = np.concatenate([subject.measures[key] for subject in subjects])
    covered = np.concatenate([subject.covered[key] for subject in subjects])
    held = f"; its 95% interval held the truth for {covered.mean():.0%}" if covered.any() else ""
    return f"{MEASURES[key].title}: {_spread(np.abs(errors))}{unit_of(key)}{held}."


def table_two(errors: Mapping[str, Array]) -> list[str]:
    """`errors` holds each subject's, by frame."""
    lines = ["Error of the scapholunate point distance against CT, at matched deviation."]
    for name, by_frame in errors.items():
        lines.append(f"{name}: {_spread(by_frame)} mm over {len(by_frame)} frames")
    means = np.array([by_frame.mean() for by_frame in errors.values()])
    lines.append(f"Average: {_spread(means)} mm")
    return lines


def detection_table(detectors: Mapping[str, Detector], verdicts: Sequence[tuple[str, str]]) -> list[str]:
    """`verdicts` holds each subject's group and finding."""
    lines = [f"{'Score':26}{'ROC area':>10}{'Sensitivity':>13}{'Specificity':>13}"]
    for title, detector in detectors.items():
        lines.append(f"{title:26}{detector.curve.area:10.2f}{detector.sensitivity:13.0%}{detector.specificity:13.0%}")
    return [*lines, "", *_verdict_counts(verdicts)]


def _verdict_counts(verdicts: Sequence[tuple[str, str]]) -> list[str]:
    counts = Counter(verdicts)
    kinds = get_args(Verdict)
    groups = dict.fromkeys(group for group, _ in verdicts)

    lines = [f"{'Scapholunate finding':26}{_cells(kinds, width=14)}"]
    for group in groups:
        row = [counts[group, kind] for kind in kinds]
        lines.append(f"{group:26}{_cells(row, width=14)}")
    return lines


def _cells(values: Iterable[str | int], width: int) -> str:
    return "".join(f"{value:>{width}}" for value in values)


def _spread(values: Array) -> str:
    return f"{values.mean():.2f}±{values.std():.2f}"
