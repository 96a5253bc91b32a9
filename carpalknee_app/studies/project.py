"""A project: one patient and their studies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from carpalknee_app.errors import Action, InputError
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.patient import Patient, new_label
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy
from carpalknee_app.wrist.fitting.result import WristFit

STUDIES_LISTED = 6  # in a project's repr


@dataclass(frozen=True, eq=False, repr=False)
class Project:
    """One patient, and any number of studies. It never changes: each step returns a new project.

    A step works on the chosen study, which is the one that was last added, changed or chosen. If that is of another
    kind, or none is chosen, the step takes the project's only study of its kind. It never guesses between several.
    """

    patient: Patient = Patient()
    studies: tuple[Study, ...] = ()
    chosen_key: str | None = None  # It is not saved.

    @classmethod
    def of(cls, *studies: Study) -> Project:
        """A new project that holds these studies."""
        project = cls()
        for study in studies:
            project = project.with_study(study)
        return project

    @property
    def study(self) -> Study | None:
        """The chosen study, or else the only one."""
        return self.studies[0] if len(self.studies) == 1 else self.study_with_key(self.chosen_key)

    @property
    def wrist_fit(self) -> WristFit | None:
        """The fit of the wrist study, if there is one."""
        study = self.find(WristStudy)
        return study.fit if study else None

    @property
    def plans(self) -> tuple[GraftPlan, ...]:
        """The graft plans of the knee study, if there is one."""
        study = self.find(KneeStudy)
        return study.plans if study else ()

    @property
    def is_research(self) -> bool:
        """Whether it holds a cohort or a model, and nothing of a patient's."""
        return bool(self.studies) and all(isinstance(study, ModelStudy) for study in self.studies)

    def choose(self, number: int) -> Project:
        """Choose the study that the next steps work on. Studies count from 1, in the order of their adding."""
        if not 1 <= number <= len(self.studies):
            raise self._which_study(f"This project has no study {number}.", self.studies)
        return self.choose_study(self.studies[number - 1])

    def choose_study(self, study: Study) -> Project:
        """Choose one of `studies`."""
        return replace(self, chosen_key=study.key)

    def all_of[Kind: Study](self, kind: type[Kind]) -> list[Kind]:
        """Every study of one kind."""
        return [study for study in self.studies if isinstance(study, kind)]

    def find[Kind: Study](self, kind: type[Kind]) -> Kind | None:
        """The study of one kind that a step would work on, or None if there is none."""
        if isinstance(self.study, TrackStudy) and isinstance(knee := self.tracked_knee(self.study), kind):
            return knee
        return self.pick(self.all_of(kind))

    def pick[Kind: Study](self, candidates: Sequence[Kind]) -> Kind | None:
        """The chosen study if it is among the candidates, or else the only one of them."""
        for study in candidates:
            if study is self.study:
                return study
        if len(candidates) > 1:
            raise self._which_study(f"This project has {len(candidates)} studies that could be meant.", candidates)
        return candidates[0] if candidates else None

    def study_with_key(self, key: str | None) -> Study | None:
        """The study that another refers to."""
        return next((study for study in self.studies if study.key == key), None)

    def tracked_knee(self, study: TrackStudy) -> KneeStudy | None:
        """The knee whose bones a tracking follows, if it follows a knee's."""
        knee = self.study_with_key(study.knee_key)
        return knee if isinstance(knee, KneeStudy) else None

    def trackings_of(self, knee: KneeStudy) -> list[TrackStudy]:
        """The studies that follow this knee's bones through a run."""
        return [study for study in self.all_of(TrackStudy) if study.knee_key == knee.key]

    def with_study(self, study: Study) -> Project:
        """Put a study in place of the one with its key, or else add it; and choose it."""
        studies = {each.key: each for each in self.studies} | {study.key: study}
        patient = self.patient
        if not patient.label and not isinstance(study, ModelStudy):
            patient = replace(patient, label=new_label())
        return Project(patient, tuple(studies.values()), study.key)

    def without_study(self, study: Study) -> Project:
        """Remove a study, with any comparison with it and any tracking of its bones."""
        kept = tuple(_detached(each, study.key) for each in self.studies if each.key != study.key)
        if all(isinstance(each, ModelStudy) for each in kept):
            # With no study of theirs left, nothing of the patient may pass to the next one's, or to a cohort.
            return Project(studies=kept)
        return replace(self, studies=kept)

    def _which_study(self, cause: str, candidates: Sequence[Study]) -> InputError:
        choices = {number: study.summary for number, study in enumerate(self.studies, 1) if study in candidates}
        return InputError(cause, "Choose one.", action=Action.CHOOSE_STUDY, choices=choices)

    def __repr__(self) -> str:
        """It leaves out the identity, since a repr may end up in a log."""
        lines = [f"Project({self.patient.label!r}):" if self.studies else "Project()"]
        for number, study in enumerate(self.studies[:STUDIES_LISTED], 1):
            lines.append(f"  {number}. {study!r}{' (chosen)' if study is self.study else ''}")
        if len(self.studies) > STUDIES_LISTED:
            lines.append(f"  and {len(self.studies) - STUDIES_LISTED} more")
        return "\n".join(lines)


def _detached(study: Study, key: str) -> Study:
    if isinstance(study, WristStudy) and study.compared_key == key:
        return replace(study, compared_key=None)
    if isinstance(study, TrackStudy) and study.knee_key == key:
        return replace(study, track=None, knee_key=None)
    return study
