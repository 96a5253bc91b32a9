"""The commands that serve both joints."""

from argparse import Namespace
from itertools import count
from pathlib import Path

from carpalknee_app.cli.bar import progress_bar
from carpalknee_app.cli.output import check_outputs
from carpalknee_app.errors import InputError
from carpalknee_app.io.project import open_project
from carpalknee_app.workflows.demo import write_demo
from carpalknee_app.workflows.export import export_meshes, export_table
from carpalknee_app.workflows.info import describe_file


def window(arguments: Namespace) -> int:
    from carpalknee_app.gui.application import run_window

    return run_window(arguments.project, demo=arguments.demo)


def demo(arguments: Namespace) -> None:
    names = (Path("carpalknee-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    folder = arguments.output or next(name for name in names if not name.exists())
    check_outputs(arguments, folder)
    with progress_bar() as progress:
        written = write_demo(folder, progress)
    print(*written, sep="\n")


def export(arguments: Namespace) -> None:
    if not (arguments.meshes or arguments.csv):
        raise InputError("Say what to export: --meshes DIR, --csv FILE, or both.")
    check_outputs(arguments, arguments.meshes, arguments.csv)
    project = open_project(arguments.project)
    if arguments.csv:
        export_table(project, arguments.csv, arguments.joint)
    if arguments.meshes:
        with progress_bar() as progress:
            export_meshes(project, arguments.meshes, progress)


def info(arguments: Namespace) -> None:
    print(*describe_file(arguments.file, arguments.camera), sep="\n")
