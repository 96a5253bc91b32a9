"""`carpalknee knee`: a patient's model of flexion, its poses, and graft plans."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from carpalknee_app.cli.destination import Destination, OptionalDestination
from carpalknee_app.cli.options import (
    PAPER_STEP,
    AsJson,
    Labels,
    Millimetres,
    ProgressBar,
    Side,
    Step,
    StudyNumber,
    exactly_one,
    numbers,
)

POSE = Parameter(group=exactly_one("Pose"))
SOURCE = Parameter(group=exactly_one("Source"))

Scans = Annotated[Path, Parameter(help="A folder with a label map, or a folder of meshes, for each scan.")]
KneeSide = Annotated[Side | None, Parameter(help="By default the bones' shape gives it.")]
Site = Annotated[
    tuple[float, ...] | None,
    numbers("A,B|X,Y,Z", example="25,30", counts=[2, 3]),
    Parameter(help="Percentages of the grid, or a point."),
]
Aim = Annotated[
    tuple[float, ...] | None,
    numbers("SIDE,FORWARD", example="45,25", counts=[2]),
    Parameter(help="Degrees from the shaft."),
]


def build(
    scans: Scans,
    /,
    *,
    side: KneeSide = None,
    labels: Labels = None,
    step: Step = PAPER_STEP,
    destination: Destination = Destination(),
    progress: ProgressBar,
) -> None:
    """Build a flexion model from scans at three or more angles."""
    from carpalknee_app.cli.projects import print_study
    from carpalknee_app.workflows.knee import build_knee, load_knee_scans

    file = destination.open()
    project = load_knee_scans(file.project, scans, labels, progress)
    project = build_knee(project, side, step=step, progress=progress)
    file.save(project, notes=destination.notes)
    print_study(project)


def inspect(
    scans: Scans,
    /,
    *,
    side: KneeSide = None,
    labels: Labels = None,
    destination: OptionalDestination = OptionalDestination(),
    progress: ProgressBar,
) -> None:
    """Find the axes and the ACL's footprints, from even one scan."""
    from carpalknee_app.cli.projects import print_study
    from carpalknee_app.views.knee.text import describe_axes
    from carpalknee_app.workflows.knee import align_knee, aligned_knee, load_knee_scans

    file = destination.open()
    project = load_knee_scans(file.project, scans, labels, progress)
    project = align_knee(project, side, progress)
    file.save(project, notes=destination.notes)

    _, knee = aligned_knee(project)
    print_study(project)
    print(*describe_axes(knee), sep="\n")


def pose(
    project: Path,
    /,
    *,
    scan: Annotated[str | None, POSE, Parameter(metavar="NAME")] = None,
    flexion: Annotated[float | None, POSE, Parameter(metavar="DEG")] = None,
    points: Annotated[Path | None, POSE, Parameter(metavar="FILE.csv")] = None,
    study: StudyNumber = None,
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Give the pose of the tibia and the patella.

    Parameters
    ----------
    scan
        As it was in this scan.
    flexion
        Predicted at this flexion from the reference scan.
    points
        Fitted to points probed on the bones.
    """
    from carpalknee_app.cli.projects import open_knee
    from carpalknee_app.cli.results import print_pose
    from carpalknee_app.workflows.knee import pose_at_flexion, pose_from_points, pose_of_scan

    opened = open_knee(project, study).project
    if scan is not None:
        found = pose_of_scan(opened, scan)
    elif points is not None:
        found = pose_from_points(opened, points)
    else:
        assert flexion is not None
        found = pose_at_flexion(opened, flexion)
    print_pose(found, as_json=as_json)


def footprints(
    project: Path,
    /,
    *,
    grid: Annotated[bool, SOURCE] = False,
    points: Annotated[Path | None, SOURCE, Parameter(metavar="FILE.csv")] = None,
    other_knee: Annotated[bool, SOURCE] = False,
    mirror: Annotated[Path | None, SOURCE, Parameter(metavar="OTHER.h5")] = None,
    scans: Annotated[bool, SOURCE] = False,
    study: StudyNumber = None,
    progress: ProgressBar,
) -> None:
    """Set the footprints of a torn ACL, in the project.

    Parameters
    ----------
    grid
        At the published grid positions.
    points
        From points on the femur and the tibia.
    other_knee
        Mirrored from the other knee in this project.
    mirror
        Mirrored from the other knee in another project.
    scans
        From the ACL in the scans.
    """
    from carpalknee_app.cli.projects import open_knee, print_study
    from carpalknee_app.workflows import planning

    file = open_knee(project, study)
    if grid:
        changed = planning.footprints_from_grids(file.project)
    elif scans:
        changed = planning.footprints_from_scans(file.project)
    elif points:
        changed = planning.footprints_from_file(file.project, points)
    else:
        changed = planning.footprints_from_other_knee(file.project, None if other_knee else mirror)
    file.save(changed)
    print_study(changed)


def plan(
    project: Path,
    /,
    *,
    name: Annotated[str, Parameter(metavar="NAME")] = "Plan 1",
    femoral_site: Site = None,
    femoral_aim: Aim = None,
    tibial_site: Site = None,
    tibial_aim: Aim = None,
    diameter: Millimetres = None,
    study: StudyNumber = None,
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Start, change or show a graft plan, in the project.

    Parameters
    ----------
    name
        A new name starts a new plan.
    diameter
        The graft's, and its tunnels'.
    """
    from carpalknee_app.cli.projects import open_knee
    from carpalknee_app.cli.results import print_plan
    from carpalknee_app.workflows.planning import plan_graft, review_plan

    file = open_knee(project, study)
    planned = plan_graft(
        file.project,
        name,
        femoral_site=femoral_site,
        tibial_site=tibial_site,
        diameter=diameter,
        femoral_aim_deg=femoral_aim,
        tibial_aim_deg=tibial_aim,
    )
    review = review_plan(planned, name)
    file.save(planned)
    print_plan(review, as_json=as_json)
