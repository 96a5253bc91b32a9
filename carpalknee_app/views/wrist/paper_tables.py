"""The wrist paper's Tables I and II, for a font of fixed width."""

from collections import Counter
from collections.abc import Mapping, Sequence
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
    lines = ["Simulated runs. Errors are per vertex in mm, as mean ± SD over subjects, with the depth error left in."]
    for title, subjects in results.items():
        found = [each for each in subjects if each]
        share = np.mean([each.fitted if each else 0 for each in subjects])
        lines += ["", f"{title}: {len(found)} of {len(subjects)} subjects, and {share:.0%} of frames, fitted."]
        if not found:
            continue
        errors = np.array([each.vertices for each in found])
        errors = np.concatenate([errors, errors.mean(1, keepdims=True)], axis=1)
        lines.append(" " * 9 + "".join(f"{name:>12}" for name in [*(BONES[bone] for bone in CARPALS), "average"]))
        lines += [
            f"{row:9}" + "".join(f"{_spread(own):>12}" for own in errors[..., axis].T) for axis, row in enumerate(ROWS)
        ]
        for key, kind in MEASURES.items():
            misses = np.concatenate([each.measures[key] for each in found])
            covered = np.concatenate([each.covered[key] for each in found])
            held = f"; its 95% interval held the truth for {covered.mean():.0%}" if covered.any() else ""
            lines.append(f"{kind.title}: {_spread(np.abs(misses))}{unit_of(key)}{held}.")
    return lines


def table_two(errors: Mapping[str, Array]) -> list[str]:
    lines = [f"{name}: {_spread(own)} mm over {len(own)} frames" for name, own in errors.items()]
    mean = _spread(np.array([own.mean() for own in errors.values()]))
    return ["Error of the scapholunate point distance against CT, at matched deviation.", *lines, f"Average: {mean} mm"]


def _spread(values: Array) -> str:
    return f"{values.mean():.2f}±{values.std():.2f}"


def detection_table(detectors: Mapping[str, Detector], verdicts: Sequence[tuple[str, str]]) -> list[str]:
    """`verdicts` holds each subject's group and finding."""
    lines = [f"{'Score':26}{'ROC area':>10}{'Sensitivity':>13}{'Specificity':>13}"]
    lines += [
        f"{title:26}{each.curve.area:10.2f}{each.sensitivity:13.0%}{each.specificity:13.0%}"
        for title, each in detectors.items()
    ]
    counts, kinds = Counter(verdicts), get_args(Verdict)
    lines += ["", f"{'Scapholunate finding':26}" + "".join(f"{kind:>14}" for kind in kinds)]
    groups = dict.fromkeys(group for group, _ in verdicts)
    return lines + [f"{group:26}" + "".join(f"{counts[group, kind]:14}" for kind in kinds) for group in groups]
