"""The commands that serve both joints."""

import os
import sys
from argparse import Namespace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from carpalknee_app.cli.output import check_outputs
from carpalknee_app.errors import InputError
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.info import describe_file


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def window(arguments: Namespace) -> int:
    if not has_screen():  # Qt would abort the process.
        raise InputError(
            "There is no screen to open the window on. `carpalknee demo` and the other commands need none."
        )
    from carpalknee_app.gui.shell.application import run_window

    return run_window(arguments.project, demo=arguments.demo)


def demo(arguments: Namespace, progress: Progress) -> None:
    from carpalknee_app.workflows.demo import write_demo  # It brings matplotlib, which is slow to import.

    names = (Path("carpalknee-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    folder = arguments.output or next(name for name in names if not name.exists())
    check_outputs(arguments, folder)
    written = write_demo(folder, progress)
    print(*written, sep="\n")


def info(arguments: Namespace, progress: Progress) -> None:
    print(*describe_file(arguments.file, arguments.camera, arguments.series), sep="\n")


def selftest(arguments: Namespace, progress: Progress) -> int:
    from carpalknee_app.workflows.selftest import PROJECT, SelfTestFailed, check, run_checks

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            for passed in run_checks(Path(folder)):
                print(f"ok: {passed}", flush=True)
            if not arguments.no_window:
                check(has_screen(), "There is a screen. Without one, add --no-window")
                from carpalknee_app.gui.shell.application import show_once

                in_3d = show_once(Path(folder), Path(folder) / PROJECT)
                print(
                    f"ok: {check(in_3d is not None, 'The window opens')}, {'with' if in_3d else 'without'} its 3D view"
                )
        except SelfTestFailed as failed:
            print(f"FAILED: {failed}")
            return 1
    return 0
