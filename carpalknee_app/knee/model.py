"""A patient's own model of flexion: the paper's PCA (section II-C and II-D), and the path model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.knee.enlargement import PAPER_STEP, Enlargement, enlarge
from carpalknee_app.knee.parameters import to_parameters
from carpalknee_app.knee.path import FlexionPath
from carpalknee_app.knee.registration import align_scans
from carpalknee_app.knee.scans import Knee, KneeScan
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.stats.gaussian import GaussianModel

FEWEST_SCANS = 3
LEAST_RANGE = np.radians(10)


@dataclass(frozen=True, eq=False)
class KneeModel:
    knee: Knee
    enlargement: Enlargement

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


def build_model(
    scans: Sequence[KneeScan],
    side: Side,
    template: Mapping[str, Mesh],
    *,
    step: float = PAPER_STEP,
    progress: Progress = SILENT,
) -> KneeModel:
    if len(scans) < FEWEST_SCANS:
        raise InputError(
            f"A flexion model needs scans of one knee at {FEWEST_SCANS} or more angles, such as 0, 45 and "
            f"90 degrees. Found {len(scans)}: {', '.join(scan.name for scan in scans)}."
        )
    knee = align_scans(scans, side, template, progress)
    if (span := np.ptp(knee.flexions)) < LEAST_RANGE:
        raise InputError(
            f"The scans span only {np.degrees(span):.0f} degrees of flexion. "
            f"A flexion model needs at least {np.degrees(LEAST_RANGE):.0f}: add a scan at another angle."
        )
    return KneeModel(knee, enlarge(knee, to_parameters(knee.poses), step=step, progress=progress))
