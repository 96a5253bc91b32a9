"""A patient's own model of flexion: the paper's PCA (section II-C and II-D), its twisting model, and the path."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.knee.anatomy.parameters import to_parameters
from carpalknee_app.knee.anatomy.scans import Knee, angle_groups
from carpalknee_app.knee.motion.path import FlexionPath
from carpalknee_app.knee.paper.enlargement import PAPER_STEP, Enlargement, enlarge
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel

FEWEST_SCANS = 3
LEAST_RANGE = np.radians(10)


@dataclass(frozen=True, eq=False)
class Twist:
    """The enlargement of scans that share a flexion, so that its modes are of twisting (section III, Fig. 9)."""

    flexion: float
    enlargement: Enlargement


@dataclass(frozen=True, eq=False)
class KneeModel:
    knee: Knee
    step: float
    enlargement: Enlargement
    twists: tuple[Twist, ...]

    @cached_property
    def plain(self) -> GaussianModel:
        """The PCA of the scanned poses alone (Eq. 8 and 9)."""
        return GaussianModel.from_samples(self.enlargement.parameters)

    @cached_property
    def enlarged(self) -> GaussianModel:
        return self.enlargement.model()

    @cached_property
    def path(self) -> FlexionPath:
        return FlexionPath(self.knee.poses, self.knee.bone_axes)


def check_enough(scan_names: list[str]) -> None:
    if len(scan_names) < FEWEST_SCANS:
        raise InputError(
            f"A flexion model needs scans of one knee at {FEWEST_SCANS} or more angles, such as 0, 45 and "
            f"90 degrees. Found {len(scan_names)}: {', '.join(scan_names)}."
        )


def build_model(knee: Knee, *, step: float = PAPER_STEP, progress: Progress = SILENT) -> KneeModel:
    if (span := np.ptp(knee.flexions)) < LEAST_RANGE:
        raise InputError(
            f"The scans span only {np.degrees(span):.0f} degrees of flexion. "
            f"A flexion model needs at least {np.degrees(LEAST_RANGE):.0f}: add a scan at another angle."
        )
    parameters = to_parameters(knee.poses)
    enlargement = enlarge(knee, parameters, step=step, progress=progress)
    twists = tuple(
        Twist(
            float(knee.flexions[group].mean()), enlarge(knee, parameters[group], step=step, progress=progress.quietly())
        )
        for group in angle_groups(knee)
        if len(group) > 1
    )
    return KneeModel(knee, step, enlargement, twists)
