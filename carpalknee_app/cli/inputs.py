"""Where a command's runs, and the wrist that it compares with, come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from carpalknee_app.cli.options import COMPARISON, Identify, Millimetres, OptionalWhole, Series, numbers, several
from carpalknee_app.errors import InputError

if TYPE_CHECKING:
    from carpalknee_app.studies.project import Project

BY_HAND = Parameter(group=Group("Calibration by hand, in mm"))

Runs = Annotated[
    list[Path], Parameter(name="RUN", help="DICOM, images or a video. A second is another view of the first.")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """How a command reads its runs.

    Parameters
    ----------
    camera
        A MayaCam 2 or JointTrack file for each run.
    pixel
        A pixel's size at the detector.
    distance
        From the source to the detector.
    depth
        From the source to the bones.
    ruler
        A known length beside the bones.
    """

    camera: Annotated[list[Path] | None, several("FILE")] = None
    series: Series = None
    identify: Identify = False
    pixel: Annotated[Millimetres, BY_HAND] = None
    distance: Annotated[Millimetres, BY_HAND] = None
    depth: Annotated[Millimetres, BY_HAND] = None
    ruler: Annotated[
        tuple[float, ...] | None, BY_HAND, numbers("COL,ROW,COL,ROW,MM", example="40,60,240,60,50", counts=[5])
    ] = None

    def load(self, project: Project, paths: Sequence[Path]) -> Project:
        """Add one run, or two views of one, as a new study."""
        from carpalknee_app.workflows.runs import Calibration, load_run, load_second_run

        cameras = self.camera or []
        if (len(paths), len(cameras)) not in ((1, 0), (1, 1), (2, 2)):
            raise InputError("Give one run, or two runs with a --camera file for each.")
        project = load_run(
            project,
            paths[0],
            cameras[0] if cameras else None,
            series=self.series,
            calibration=Calibration(pixel=self.pixel, detector=self.distance, depth=self.depth, ruler=self.ruler),
            identify=self.identify,
        )
        return load_second_run(project, paths[1], cameras[1]) if len(paths) == 2 else project


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The fitted wrist to show beside a command's own.

    Parameters
    ----------
    compare
        Another project, whose fitted run is shown beside this one.
    compare_study
        Or another study of this project.
    other_patient
        Allow --compare with a project that is known to be someone else's.
    """

    compare: Annotated[Path | None, Parameter(metavar="OTHER.h5", group=COMPARISON)] = None
    compare_study: Annotated[OptionalWhole, Parameter(group=COMPARISON)] = None
    other_patient: bool = False

    def applied_to(self, project: Project) -> Project:
        from carpalknee_app.workflows.findings import compare_with

        other = self.compare or self.compare_study
        if other is None:
            return project
        return compare_with(project, other, other_patient=self.other_patient)
