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

FEWEST_SCANS = 3  # two would show only a straight line
LEAST_RANGE = np.radians(10)  # of flexion, below which the scans are all of one pose


@dataclass(frozen=True, eq=False)
class Twist:
    """The enlargement of scans that share a flexion, so that its modes are of twisting (section III, Fig. 9)."""

    flexion: float
    enlargement: Enlargement


@dataclass(frozen=True, eq=False)
class KneeModel:
    """An aligned knee, with all that is learned from its scans."""

    knee: Knee
    step: float  # standard deviations by which the enlargements vary each parameter
    enlargement: Enlargement
    twists: tuple[Twist, ...]

    @cached_property
    def plain(self) -> GaussianModel:
        """The PCA of the scanned poses alone (Eq. 8 and 9)."""
        return GaussianModel.from_samples(self.enlargement.parameters)

    @cached_property
    def enlarged(self) -> GaussianModel:
        """The PCA of the enlarged poses (Eq. 14 and 15)."""
        return self.enlargement.model()

    @cached_property
    def path(self) -> FlexionPath:
        return FlexionPath(self.knee.poses, self.knee.bone_axes)


def check_enough(scan_names: list[str]) -> None:
    """Refuse too few scans, before any time is spent on them."""
    if len(scan_names) < FEWEST_SCANS:
        raise InputError(
            f"A flexion model needs scans of one knee at {FEWEST_SCANS} or more angles, such as 0, 45 and "
            f"90 degrees. Found {len(scan_names)}: {', '.join(scan_names)}.",
            "Add scans at other angles.",
        )


def build_model(knee: Knee, *, step: float = PAPER_STEP, progress: Progress = SILENT) -> KneeModel:
    """Enlarge all the scans together, and then each group of them that shares a flexion."""
    _check_range(knee)
    parameters = to_parameters(knee.poses)
    enlargement = enlarge(knee, parameters, step=step, progress=progress)

    twists = []
    for group in angle_groups(knee):
        if len(group) > 1:
            flexion = float(knee.flexions[group].mean())
            twisting = enlarge(knee, parameters[group], step=step, progress=progress.quietly())
            twists.append(Twist(flexion, twisting))
    return KneeModel(knee, step, enlargement, tuple(twists))


def _check_range(knee: Knee) -> None:
    span = np.ptp(knee.flexions)
    if span < LEAST_RANGE:
        raise InputError(
            f"The scans span only {np.degrees(span):.0f} degrees of flexion.",
            f"A flexion model needs at least {np.degrees(LEAST_RANGE):.0f}: add a scan at another angle.",
        )
