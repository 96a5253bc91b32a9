"""Everything that is shown of a fitted run."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.assessment.finding import Finding
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.run import Run


@dataclass(frozen=True, eq=False)
class WristReview:
    fit: WristFit
    run: Run
    finding: Finding
    other: WristReview | None = None  # the run that it is compared with

    @property
    def band(self) -> dict[str, Array]:
        """The healthy range of each measure, as (2, N), over this run's own motion."""
        return self.finding.healthy_band

    def healthy_range(self, key: str, frame: int) -> list[float]:
        place = self.fit.measures[self.fit.along][frame]
        return [float(np.interp(place, self.band[self.fit.along].mean(0), edge)) for edge in self.band[key]]

    def seen_poorly(self, key: str) -> bool:
        return not self.fit.sees(MEASURES[key].seen_from)


def matching_frame(fit: WristFit, other: WristFit, frame: int) -> int:
    """The other run's frame at the nearest wrist angle."""
    if not fit.fitted[frame]:
        return other.neutral_frame
    return int(np.nanargmin(np.abs(other.angles[fit.along] - fit.angles[fit.along][frame])))
