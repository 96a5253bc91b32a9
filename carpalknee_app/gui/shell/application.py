"""Starting the window."""

import gc
import logging
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QEvent, QProcess, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.common.theme import THEMES, apply_theme
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.shell.main_window import MainWindow
from carpalknee_app.gui.shell.start_page import ICON
from carpalknee_app.threads import python_command, single_threaded_blas
from carpalknee_app.workflows.warm_up import is_warm

COMPILING = "First launch: preparing the program for this computer. Jobs are slower until this notice goes."
SWITCH_INTERVAL = 0.0005  # seconds. The interface may wait this long for a worker after each call into NumPy.
LOG_BYTES = 10**6
DIALOG_POLL = 100  # ms between looks at whether a dialog has closed
SELF_TEST_POLL = 200  # ms between looks at whether the project shows
EMPTY_PICTURE_SPREAD = 15  # grey levels of standard deviation, which the 3D view's background alone stays under


class Application(QApplication):
    """With the one window. `home` holds the settings, the log and the autosaved projects."""

    def __init__(self, home: Path | None = None, *, warm_up: bool = True) -> None:
        _prepare_platform()
        super().__init__(["carpalknee"])
        single_threaded_blas()  # For good: beside a busy worker its threads would stall the interface.
        sys.setswitchinterval(SWITCH_INTERVAL)
        self.setApplicationName("CarpalKnee")
        self.setWindowIcon(QIcon(ICON))

        settings = Settings(home or user_data_path("CarpalKnee", appauthor=False))
        apply_theme(str(settings.value("theme", THEMES[0])))
        self.window = MainWindow(settings)
        _report_faults(self.window, settings.home / "carpalknee.log")
        self.window.show()

        self.ready = False  # until the slow libraries are loaded, and the 3D view is started
        self._importer = Latest(self, self._start_viewport)
        self._processes: list[QProcess] = []
        self._run_module("gui.shell.opengl_probe", self._import_libraries)
        if warm_up and not is_warm():
            self._warm_up()
        self.aboutToQuit.connect(self._stop_processes)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):  # The Finder's way of passing a file.
            dropping.take(self.window, [Path(event.file())])
        return super().event(event)

    def _run_module(self, module: str, then: Callable[[bool], object]) -> None:
        """In a process of its own. `then` is told whether it succeeded."""
        process = QProcess(self)
        self._processes.append(process)
        process.finished.connect(lambda code, status: then(code == 0 and status == QProcess.ExitStatus.NormalExit))
        program, *arguments = python_command(module)
        process.start(program, arguments)

    def _warm_up(self) -> None:
        """The compiler would hold up this process's interface, so another fills its cache."""
        status = self.window.status
        status.set_notice(COMPILING)
        self._run_module("workflows.warm_up", lambda _: status.set_notice(""))

    def _import_libraries(self, has_opengl: bool) -> None:
        def load() -> bool:
            import_module("SimpleITK")  # Loading it stops every thread, which is better now than in a job.
            if has_opengl:
                import_module("carpalknee_app.gui.viewers.viewport")
            return has_opengl

        self._importer.request(load)

    def _start_viewport(self, has_opengl: bool) -> None:
        if self.activeModalWidget():  # Starting it remakes the window, which would then cover the dialog.
            QTimer.singleShot(DIALOG_POLL, self, partial(self._start_viewport, has_opengl))
            return
        if self.window.isVisible():
            self.window.viewer.start_viewport(has_opengl)
        self.ready = True
        gc.freeze()  # Going through all the libraries' objects would stall the interface at each full collection.

    def _stop_processes(self) -> None:
        for process in self._processes:
            process.finished.disconnect()
            process.kill()
            process.waitForFinished()


def run_window(path: Path | None = None, *, demo: bool = False) -> int:
    application = Application()
    if path:
        dropping.take(application.window, [path])
    elif demo:
        application.window.files.open_demo("wrist")
    return application.exec()


def show_once(home: Path, project: Path, patience: float = 120.0) -> bool | None:
    """Open a project and close again. Returns whether it showed in 3D, or None if it did not show.

    The window shows a project's last study, which must be a fitted wrist. `patience` is in seconds.
    """
    application = Application(home, warm_up=False)
    window = application.window
    deadline = time.monotonic() + patience
    timer = QTimer(interval=SELF_TEST_POLL)
    in_3d: bool | None = None

    def look() -> None:
        nonlocal in_3d
        if application.ready and window.player.view.outlines and window.plots_panel.canvas.drawing:
            in_3d = _shows_bones_in_3d(window)
        if in_3d is not None or time.monotonic() > deadline:
            timer.stop()
            window.close()
            application.exit()

    timer.timeout.connect(look)
    timer.start()
    window.files.open(project)
    application.exec()
    return in_3d


def _shows_bones_in_3d(window: MainWindow) -> bool:
    viewport = window.viewer.viewport
    return viewport is not None and bool(viewport.picture().std() > EMPTY_PICTURE_SPREAD)


def _prepare_platform() -> None:
    """These must be set before Qt starts."""
    if sys.platform == "linux" and os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")  # VTK draws through X11, on Wayland too.
    if sys.platform == "win32":  # Or the taskbar would show Python's icon.
        import_module("ctypes").windll.shell32.SetCurrentProcessExplicitAppUserModelID("CarpalKnee")


def _report_faults(window: MainWindow, log_path: Path) -> None:
    """An exception that nothing catches is shown and logged, and the window lives on."""
    log = RotatingFileHandler(log_path, maxBytes=LOG_BYTES, backupCount=1, encoding="utf-8", delay=True)
    log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("carpalknee.faults").addHandler(log)
    sys.excepthook = lambda _kind, error, _stack: dialogs.show_error(window, error)
