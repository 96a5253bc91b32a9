"""The `carpalknee` command: its words, and how it fails."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from carpalknee_app import __version__
from carpalknee_app.errors import InputError

COMMANDS = ("demo", "knee", "wrist", "export", "info")
SIDES = ("left", "right")


def main(words: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if words is None else words)
    first = words[0] if words else ""
    opens_window = first not in (*COMMANDS, "-h", "--help", "--version") and (
        (len(words) < 2 and first[:1] in ("", "-")) or "." in first or Path(first).exists()
    )
    arguments = (_window_parser() if opens_window else _parser()).parse_args(words)
    # Imported only now, so that help and mistakes in the words are answered at once.
    from carpalknee_app.cli import commands

    try:
        return getattr(commands, arguments.job)(arguments) or 0
    except InputError as error:
        print(f"carpalknee: {error}", file=sys.stderr)
    except OSError as error:
        print(f"carpalknee: {error.filename or 'A file'}: {error.strerror or error}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("carpalknee: cancelled.", file=sys.stderr)
        return 130
    return 1


def _window_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="carpalknee")
    parser.add_argument("project", type=Path, nargs="?")
    parser.add_argument("--demo", action="store_true")
    parser.set_defaults(job="window")
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="carpalknee",
        usage="carpalknee [PROJECT.h5 | --demo]\n       carpalknee COMMAND ...",
        description="Knee flexion models, and 3D carpal motion from fluoroscopy. With no command it opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"carpalknee {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, prog="carpalknee", metavar="COMMAND")

    demo = _command(commands, "demo", "demo", "run both jobs on the built-in anatomy; needs no screen", writes=True)
    demo.add_argument("-o", "--output", type=Path, metavar="DIR", help="by default a new folder here")
    _add_knee(commands.add_parser("knee", help="a patient's own model of flexion").add_subparsers(required=True))
    _add_wrist(
        commands.add_parser("wrist", help="wrist models, and their fit to fluoroscopy").add_subparsers(required=True)
    )

    export = _command(commands, "export", "export", "write a project's results as files", writes=True)
    export.add_argument("project", type=Path)
    export.add_argument("--meshes", type=Path, metavar="DIR", help="the posed bones of each frame or scan")
    export.add_argument("--csv", type=Path, metavar="FILE", help="the measures of each frame")

    info = _command(commands, "info", "info", "say what a project, a mesh or a run holds")
    info.add_argument("file", type=Path)
    info.add_argument("--camera", type=Path, metavar="FILE", help="the camera file of an image")
    return parser


def _add_knee(commands: argparse._SubParsersAction) -> None:
    build = _command(
        commands, "build", "knee_build", "build a flexion model from scans at three or more angles", writes=True
    )
    build.add_argument("scans", type=Path, help="a folder with a folder of meshes for each scan")
    build.add_argument("--side", choices=SIDES, required=True)
    build.add_argument("--step", type=float, default=3.0, metavar="SD", help="the enlargement's step (default: 3)")
    build.add_argument("-o", "--output", type=Path, required=True, metavar="PROJECT.h5")

    pose = _command(commands, "pose", "knee_pose", "give the pose of the tibia and the patella")
    pose.add_argument("project", type=Path)
    given = pose.add_mutually_exclusive_group(required=True)
    given.add_argument("--scan", metavar="NAME", help="as it was in this scan")
    given.add_argument("--flexion", type=float, metavar="DEG", help="predicted at this flexion from the reference scan")
    given.add_argument("--points", type=Path, metavar="FILE.csv", help="fitted to points probed on the bones")
    pose.add_argument("--json", action="store_true", help="print JSON alone")


def _add_wrist(commands: argparse._SubParsersAction) -> None:
    train = _command(commands, "train", "wrist_train", "train shape and pose models on a cohort", writes=True)
    train.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="a subject, or a folder of subjects")
    train.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.h5")

    fit = _command(commands, "fit", "wrist_fit", "fit the ten bones to every frame of a run", writes=True)
    fit.add_argument("run", type=Path, help="a DICOM file, or an image with --camera")
    fit.add_argument("--model", type=Path, metavar="MODEL.h5", help="by default the built-in, synthetic model")
    fit.add_argument("--bones", type=Path, metavar="DIR", help="the patient's own ten bones, from CT")
    fit.add_argument("--camera", type=Path, metavar="FILE", help="a MayaCam 2 calibration")
    fit.add_argument("--side", choices=SIDES, help="by default what the DICOM file says")
    fit.add_argument(
        "--radius-at",
        type=_pixel,
        required=True,
        metavar="COL,ROW",
        help="a point on the radius, near the joint, in the first frame",
    )
    fit.add_argument("-o", "--output", type=Path, required=True, metavar="PROJECT.h5")
    fit.add_argument("--json", action="store_true", help="print JSON alone")


def _command(
    commands: argparse._SubParsersAction, word: str, job: str, summary: str, *, writes: bool = False
) -> argparse.ArgumentParser:
    parser = commands.add_parser(word, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
    parser.set_defaults(job=job)
    if writes:
        parser.add_argument("--force", action="store_true", help="replace what is already there")
    return parser


def _pixel(text: str) -> tuple[float, float]:
    try:
        column, row = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError("give a column and a row, such as 230,310") from None
    return column, row
