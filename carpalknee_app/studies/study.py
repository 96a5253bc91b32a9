"""The four kinds of study. Each holds its own inputs, results and notes."""

from dataclasses import dataclass, field
from datetime import date
from typing import ClassVar
from uuid import uuid4

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.scans import Knee, KneeScan
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.patient import Relation
from carpalknee_app.wrist.anatomy.bones import Subject, WristScan
from carpalknee_app.wrist.assessment.finding import Finding
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.segmentation import Segmentation
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit, Track


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study:
    """One examination of one joint, or one piece of research."""

    subject: ClassVar[str]  # what this kind of study is of, as a title names it

    key: str = field(default_factory=lambda: uuid4().hex)  # by which other studies refer to it
    added_on: date | None = field(default_factory=date.today)
    taken_on: date | None = None  # typed, or read from the images where identity is kept
    notes: str = ""
    conclusion: str = ""  # the surgeon's own

    @property
    def side(self) -> Side | None:
        return None

    @property
    def day(self) -> date | None:
        """When the images were taken, if that is known, or else when they were added."""
        return self.taken_on or self.added_on

    @property
    def title(self) -> str:
        """Such as `Left wrist`."""
        return f"{self.side or ''} {self.subject}".strip().capitalize()

    @property
    def outcome(self) -> str:
        """How far it has come, in a few words. For a fitted wrist that is its finding."""
        raise NotImplementedError

    @property
    def dated_title(self) -> str:
        """Such as `Left wrist, 2027-01-05`, which tells a follow-up from the first visit."""
        return f"{self.title}, {self.day or 'no date'}"

    @property
    def summary(self) -> str:
        """Its line in a list of studies."""
        return f"{self.dated_title}, {self.outcome}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class XrayStudy(Study):
    """A study of bones in X-ray images. A second view shows the same moments from another side."""

    views: tuple[Run, ...] = ()

    @property
    def run(self) -> Run | None:
        return self.views[0] if self.views else None

    @property
    def second_run(self) -> Run | None:
        return self.views[1] if len(self.views) > 1 else None

    @property
    def result(self) -> Fit | None:
        """The bones and their poses, whichever way they were found."""
        raise NotImplementedError

    @property
    def side(self) -> Side | None:
        return self.run.side if self.run else None


@dataclass(frozen=True, eq=False)
class OutsideWrist:
    """A copy of another project's fitted wrist, to compare with. It holds nothing that names anyone."""

    run: Run
    fit: WristFit
    finding: Finding
    relation: Relation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class WristStudy(XrayStudy):
    """A wrist's film or run, the ten bones fitted to it, and the finding."""

    subject: ClassVar[str] = "wrist"

    own_bones: WristScan | None = None
    model: WristModel | None = None  # without its subjects' names. Until there is one, the built-in model serves
    fit: WristFit | None = None
    finding: Finding | None = None
    paper_thresholds: bool = False  # for the Mahalanobis distance
    # It is compared with one of these, or with neither.
    compared_key: str | None = None
    outside_wrist: OutsideWrist | None = None

    @property
    def result(self) -> WristFit | None:
        return self.fit

    @property
    def side(self) -> Side | None:
        return self.fit.side if self.fit else super().side

    @property
    def outcome(self) -> str:
        return self.finding.verdict if self.finding else "not fitted"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrackStudy(XrayStudy):
    """Any rigid meshes, or one of the project's knees, followed through a run."""

    subject: ClassVar[str] = "tracking"

    track: Track | None = None
    knee_key: str | None = None  # the knee study whose bones are tracked

    @property
    def result(self) -> Track | None:
        return self.track

    @property
    def title(self) -> str:
        return "Tracked knee" if self.knee_key else "Tracking"

    @property
    def outcome(self) -> str:
        return "tracked" if self.track and self.track.tracked else "not tracked"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class KneeStudy(Study):
    """A knee's scans, its model of flexion, the ACL's footprints and the graft plans."""

    subject: ClassVar[str] = "knee"

    scans: tuple[KneeScan, ...] = ()
    aligned: Knee | None = None  # only while there is no model, which holds its own
    model: KneeModel | None = None
    footprints: Footprints | None = None
    plans: tuple[GraftPlan, ...] = ()

    @property
    def knee(self) -> Knee | None:
        return self.model.knee if self.model else self.aligned

    @property
    def side(self) -> Side | None:
        return self.knee.side if self.knee else None

    @property
    def outcome(self) -> str:
        if self.plans:
            return "graft planned"
        return "model built" if self.model else "no model"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelStudy(Study):
    """Research, with no patient: a cohort of wrists, the scan that is being segmented for it, and its models."""

    subject: ClassVar[str] = "wrist model"

    segmentation: Segmentation | None = None
    cohort: tuple[Subject, ...] = ()
    model: WristModel | None = None
    loose_meshes: dict[str, Mesh] = field(default_factory=dict)  # opened only to be looked at

    @property
    def outcome(self) -> str:
        return "trained" if self.model else "not trained"
