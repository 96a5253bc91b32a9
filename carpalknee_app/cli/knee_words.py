"""The words of `carpalknee knee`."""

from argparse import ArgumentParser
from pathlib import Path

from carpalknee_app.cli.words import SIDES, Commands, add_labels, command, numbers


def add_knee(commands: Commands) -> None:
    build = command(
        commands, "build", "knee.build", "build a flexion model from scans at three or more angles", writes=True
    )
    _add_scans(build)
    _add_step(build)
    build.add_argument("-o", "--output", type=Path, required=True, metavar="PROJECT.h5")

    inspect = command(
        commands, "inspect", "knee.inspect", "find the axes and the ACL's footprints, from even one scan", writes=True
    )
    _add_scans(inspect)
    inspect.add_argument("-o", "--output", type=Path, metavar="PROJECT.h5")

    pose = command(commands, "pose", "knee.pose", "give the pose of the tibia and the patella", prints=True)
    pose.add_argument("project", type=Path)
    given = pose.add_mutually_exclusive_group(required=True)
    given.add_argument("--scan", metavar="NAME", help="as it was in this scan")
    given.add_argument("--flexion", type=float, metavar="DEG", help="predicted at this flexion from the reference scan")
    given.add_argument("--points", type=Path, metavar="FILE.csv", help="fitted to points probed on the bones")

    footprints = command(commands, "footprints", "knee.footprints", "set the footprints of a torn ACL, in the project")
    footprints.add_argument("project", type=Path)
    source = footprints.add_mutually_exclusive_group(required=True)
    source.add_argument("--grid", action="store_true", help="at the published grid positions")
    source.add_argument("--points", type=Path, metavar="FILE.csv", help="from points on the femur and the tibia")
    source.add_argument("--mirror", type=Path, metavar="OTHER.h5", help="from the project of the other knee")
    source.add_argument("--scans", action="store_true", help="from the ACL in the scans")

    plan = command(commands, "plan", "knee.plan", "start, change or show a graft plan, in the project", prints=True)
    plan.add_argument("project", type=Path)
    plan.add_argument("--name", default="Plan 1")
    for bone in ("femoral", "tibial"):
        plan.add_argument(
            f"--{bone}-site",
            type=numbers("25,30", 2, 3),
            metavar="A,B|X,Y,Z",
            help="percentages of the grid, or a point",
        )
        plan.add_argument(
            f"--{bone}-aim", type=numbers("45,25", 2), metavar="SIDE,FORWARD", help="degrees from the shaft"
        )
    plan.add_argument("--diameter", type=float, metavar="MM")

    validate = command(
        commands,
        "validate",
        "knee.validate",
        "run the paper's tests, for representation and for prediction",
        writes=True,
        prints=True,
    )
    knees = validate.add_mutually_exclusive_group(required=True)
    knees.add_argument("knees", type=Path, nargs="?", help="a project, a folder of scans, or a folder of either")
    knees.add_argument("--phantom", action="store_true", help="the synthetic phantom, with its twisted and blind scans")
    add_labels(validate)
    _add_step(validate)
    validate.add_argument("--blind", nargs="+", default=[], metavar="SCAN", help="scans to keep out of all training")
    validate.add_argument("--modes", type=int, help="keep only this many of the enlarged model's modes")
    validate.add_argument("--clamp", type=float, metavar="SD", help="hold its coefficients within this")
    validate.add_argument("--csv", type=Path, metavar="FILE", help="every trial, with each parameter's error")
    validate.add_argument("--report", type=Path, metavar="FILE.pdf", help="the tables and the box plots")


def _add_scans(parser: ArgumentParser) -> None:
    parser.add_argument("scans", type=Path, help="a folder with a label map, or a folder of meshes, for each scan")
    parser.add_argument("--side", choices=SIDES, required=True)
    add_labels(parser)


def _add_step(parser: ArgumentParser) -> None:
    parser.add_argument("--step", type=float, default=3.0, metavar="SD", help="the enlargement's step (default: 3)")
