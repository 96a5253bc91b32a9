"""Everything that is shown of a fitted run."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.studies.patient import Relation
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.assessment.finding import Finding
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.acquisition.run import Run

COMPARISON_LABELS: dict[Relation, str] = {
    "same patient": "",
    "another patient": "Compared with another patient's wrist.",
    "unknown": "Compared with a wrist from another project, which may be another patient's.",
}
OTHER_NAMES: dict[Relation, str] = {
    "same patient": "Other run",
    "another patient": "Other patient",
    "unknown": "Other project",
}


@dataclass(frozen=True, eq=False)
class WristReview:
    fit: WristFit
    run: Run
    finding: Finding
    other: WristReview | None = None  # the run that it is compared with
    relation: Relation = "same patient"  # whose that run is

    @property
    def comparison_label(self) -> str:
        """A warning that the other run may be someone else's, or nothing."""
        return COMPARISON_LABELS[self.relation] if self.other else ""

    @property
    def other_name(self) -> str:
        """The other run's name in a legend or a table."""
        return OTHER_NAMES[self.relation]

    @property
    def band(self) -> dict[str, Array]:
        """The healthy range of each measure, as (2, N), over this run's own motion."""
        return self.finding.healthy_band

    def healthy_range(self, key: str, frame: int) -> list[float]:
        """The least and the greatest healthy value of a measure, at a fitted frame's wrist angle."""
        angle = self.fit.measures[self.fit.along][frame]
        band_angles = self.band[self.fit.along].mean(0)
        return [float(np.interp(angle, band_angles, edge)) for edge in self.band[key]]

    def seen_poorly(self, key: str) -> bool:
        return not self.fit.sees(MEASURES[key].seen_from)


def review_of(project: Project, study: WristStudy) -> WristReview:
    """The review of a study that has a finding. It holds what is stored, and works nothing out afresh."""
    assert study.fit and study.run and study.finding

    if other := _own_comparison(project, study):
        return WristReview(study.fit, study.run, study.finding, other)
    outside = study.outside_wrist
    if outside and outside.fit.direction == study.fit.direction:
        other = WristReview(outside.fit, outside.run, outside.finding)
        return WristReview(study.fit, study.run, study.finding, other, outside.relation)
    return WristReview(study.fit, study.run, study.finding)


def _own_comparison(project: Project, study: WristStudy) -> WristReview | None:
    """The patient's other study, as long as it has a finding and is seen from the same direction."""
    other = project.study_with_key(study.compared_key)
    if not (isinstance(other, WristStudy) and other.fit and other.run and other.finding):
        return None
    if study.fit is None or other.fit.direction != study.fit.direction:
        return None
    return WristReview(other.fit, other.run, other.finding)


def matching_frame(fit: WristFit, other: WristFit, frame: int) -> int:
    """The other run's frame at the nearest wrist angle."""
    if not other.fitted.any():
        return 0
    if not fit.fitted[frame]:
        return other.neutral_frame
    differences = other.angles[fit.along] - fit.angles[fit.along][frame]
    return int(np.nanargmin(np.abs(differences)))
