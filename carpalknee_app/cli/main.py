"""The `carpalknee` command: its words, and how it fails."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from carpalknee_app import __version__
from carpalknee_app.cli.export_words import add_batch, add_export
from carpalknee_app.cli.knee_words import add_knee
from carpalknee_app.cli.run_words import add_track
from carpalknee_app.cli.words import add_series, command
from carpalknee_app.cli.wrist_words import add_segment, add_wrist
from carpalknee_app.errors import Action, InputError

COMMANDS = ("demo", "knee", "segment", "wrist", "track", "export", "batch", "info", "selftest")
OPTIONS = {Action.CHOOSE_SERIES: "--series N", Action.NAME_LABELS: "--labels BONE=1,..."}


def main(words: Sequence[str] | None = None) -> int:
    arguments = parse(list(sys.argv[1:] if words is None else words))
    try:
        return _run(arguments) or 0
    except InputError as error:
        print(f"carpalknee: {error}", file=sys.stderr)
        for number, choice in error.choices.items():
            print(f"  {number}: {choice}", file=sys.stderr)
        if error.action in OPTIONS:
            print(f"Use {OPTIONS[error.action]}", file=sys.stderr)
    except OSError as error:
        print(f"carpalknee: {error.filename or 'A file'}: {error.strerror or error}.", file=sys.stderr)
    except KeyboardInterrupt:
        print("carpalknee: cancelled.", file=sys.stderr)
        return 130
    return 1


def _run(arguments: argparse.Namespace) -> int | None:
    """The job is imported only now, so that help and mistakes in the words are answered at once."""
    if arguments.job is None:
        return import_module("carpalknee_app.cli.general").window(arguments)
    module, function = arguments.job.split(".")
    with import_module("carpalknee_app.cli.bar").progress_bar() as progress:
        return getattr(import_module(f"carpalknee_app.cli.{module}"), function)(arguments, progress)


def parse(words: list[str]) -> argparse.Namespace:
    return (_window_parser() if _opens_window(words) else _parser()).parse_args(words)


def _opens_window(words: list[str]) -> bool:
    """With no words, `--demo`, or a file. Any other first word is a command, or a mistyped one."""
    return (
        not words or words[0] == "--demo" or (words[0] not in COMMANDS and ("." in words[0] or Path(words[0]).exists()))
    )


def _window_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="carpalknee")
    parser.add_argument("project", type=Path, nargs="?")
    parser.add_argument("--demo", action="store_true")
    parser.set_defaults(job=None)
    return parser


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="carpalknee",
        usage="carpalknee [PROJECT.h5 | --demo]\n       carpalknee COMMAND ...",
        description="Knee flexion models, and 3D carpal motion from fluoroscopy. With no command it opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"carpalknee {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, prog="carpalknee", metavar="COMMAND")

    demo = command(
        commands, "demo", "general.demo", "run both jobs on the built-in anatomy; needs no screen", writes=True
    )
    demo.add_argument("-o", "--output", type=Path, metavar="DIR", help="by default a new folder here")
    add_knee(commands.add_parser("knee", help="a patient's own model of flexion").add_subparsers(required=True))
    add_segment(commands)
    add_wrist(
        commands.add_parser("wrist", help="wrist models, and their fit to fluoroscopy").add_subparsers(required=True)
    )

    add_track(commands)
    add_export(commands)
    add_batch(commands)

    selftest = command(commands, "selftest", "general.selftest", "check that this installation works")
    selftest.add_argument("--no-window", action="store_true", help="leave out the window")

    info = command(commands, "info", "general.info", "say what a project, a mesh, a volume or a run holds")
    info.add_argument("file", type=Path)
    add_series(info)
    info.add_argument("--camera", type=Path, metavar="FILE", help="the camera file of an image")
    return parser
