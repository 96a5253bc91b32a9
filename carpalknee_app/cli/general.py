"""The window, and the commands that serve both joints."""

import os
import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import Parameter

from carpalknee_app.cli.options import OUTPUT, File, Force, ProgressBar, Series, StudyNumber
from carpalknee_app.errors import InputError

DEMO_FOLDER = "carpalknee-demo"


def window(path: Path | None = None, /, *, demo: bool = False) -> int:
    """Open the window.

    Parameters
    ----------
    path
        A project, or any file or folder that the window can load.
    demo
        Start with the demo.
    """
    if not _has_screen():  # Qt would abort the process.
        raise InputError(
            "There is no screen to open the window on.", "`carpalknee demo` and the other commands need none."
        )
    from carpalknee_app.gui.shell.application import run_window

    return run_window(path, demo=demo)


def demo(
    *,
    output: Annotated[Path | None, OUTPUT, Parameter(metavar="DIR")] = None,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Run both jobs on the built-in anatomy. It needs no screen.

    Parameters
    ----------
    output
        By default a new folder here.
    """
    from carpalknee_app.cli.projects import check_outputs
    from carpalknee_app.workflows.demo import write_demo

    folder = output or _new_demo_folder()
    check_outputs(folder, force=force)
    print(*write_demo(folder, progress), sep="\n")


def info(
    file: Path,
    /,
    *,
    study: StudyNumber = None,
    series: Series = None,
    camera: File = None,
    progress: ProgressBar,
) -> None:
    """Say what a project, a mesh, a volume or a run holds.

    Parameters
    ----------
    file
        A file or a folder.
    camera
        The camera file of an image.
    """
    from carpalknee_app.cli.projects import open_file, print_study
    from carpalknee_app.workflows.info import describe_file, kind_of

    if study is not None:
        print_study(open_file(file).project.choose(study))
        return
    print(*describe_file(file, camera, series), sep="\n")
    if file.is_file() and kind_of(file) == "camera":
        print("Use --camera FILE")


def selftest(*, no_window: bool = False, progress: ProgressBar) -> int:
    """Check that this installation works.

    Parameters
    ----------
    no_window
        Leave out the window.
    """
    from carpalknee_app.workflows.selftest import SelfTestFailed, run_checks

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            for passed in run_checks(folder):
                print(f"ok: {passed}", flush=True)
            if not no_window:
                print(f"ok: {_check_window(Path(folder))}")
        except SelfTestFailed as failed:
            print(f"FAILED: {failed}")
            return 1
    return 0


def _check_window(folder: Path) -> str:
    from carpalknee_app.workflows.selftest import PROJECT, check

    check(_has_screen(), "There is a screen. Without one, add --no-window")
    from carpalknee_app.gui.shell.application import show_once

    in_3d = show_once(folder, folder / PROJECT)
    passed = check(in_3d is not None, "The window opens")
    return f"{passed}, {'with' if in_3d else 'without'} its 3D view"


def _has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _new_demo_folder() -> Path:
    folder = Path(DEMO_FOLDER)
    numbers = count(2)
    while folder.exists():
        folder = Path(f"{DEMO_FOLDER}-{next(numbers)}")
    return folder
