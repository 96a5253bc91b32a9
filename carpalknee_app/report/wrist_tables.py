"""The wrist paper's Tables I and II, for a font of fixed width."""

from collections.abc import Mapping, Sequence

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.bones import BONES, CARPALS
from carpalknee_app.wrist.validation import FitErrors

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
        distance, gap, angle, covered = (
            np.concatenate([getattr(each, key) for each in found])
            for key in ("point_distance", "gap", "scapholunate_angle", "covered")
        )
        lines.append(
            f"Scapholunate point distance {_spread(distance)} mm, gap {_spread(gap)} mm, "
            f"angle {_spread(np.degrees(angle))} degrees."
        )
        if covered.any():
            lines.append(
                "The 95% intervals held the truth for gap {:.0%}, flexion {:.0%} and deviation {:.0%}.".format(
                    *covered.mean(0)
                )
            )
    return lines


def table_two(errors: Mapping[str, Array]) -> list[str]:
    lines = [f"{name}: {_spread(own)} mm over {len(own)} frames" for name, own in errors.items()]
    mean = _spread(np.array([own.mean() for own in errors.values()]))
    return ["Error of the scapholunate point distance against CT, at matched deviation.", *lines, f"Average: {mean} mm"]


def _spread(values: Array) -> str:
    return f"{values.mean():.2f}±{values.std():.2f}"
