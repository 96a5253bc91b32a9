"""Starting the window."""

import gc
import logging
import os
import sys
import time
from collections.abc import Callable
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


class Application(QApplication):
    """With the one window. `home` holds the settings, the log and the autosaved projects."""

    def __init__(self, home: Path | None = None, *, warm_up: bool = True) -> None:
        if sys.platform == "linux" and os.environ.get("DISPLAY"):
            os.environ.setdefault("QT_QPA_PLATFORM", "xcb")  # VTK draws through X11, on Wayland too.
        if sys.platform == "win32":  # Or the taskbar would show Python's icon.
            import_module("ctypes").windll.shell32.SetCurrentProcessExplicitAppUserModelID("CarpalKnee")
        super().__init__(["carpalknee"])
        single_threaded_blas()  # For good: beside a busy worker its threads would stall the interface.
        sys.setswitchinterval(0.0005)  # The interface may wait this long for a worker after each call into NumPy.
        self.setApplicationName("CarpalKnee")
        self.setWindowIcon(QIcon(ICON))
        settings = Settings(home or user_data_path("CarpalKnee", appauthor=False))
        apply_theme(str(settings.value("theme", THEMES[0])))
        self.window = window = MainWindow(settings)
        log = RotatingFileHandler(
            settings.home / "carpalknee.log", maxBytes=10**6, backupCount=1, encoding="utf-8", delay=True
        )
        log.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logging.getLogger("carpalknee.faults").addHandler(log)
        sys.excepthook = lambda _kind, error, _stack: dialogs.show_error(window, error)
        window.show()

        self.ready = False
        self._importer = Latest(self, self._start_viewport)
        self._helpers: list[QProcess] = []
        self._run("gui.shell.opengl_probe", self._probed)
        if (
            warm_up and not is_warm()
        ):  # The compiler would hold up this process's interface, so another fills its cache.
            window.status.set_notice(COMPILING)
            self._run("workflows.warm_up", lambda _: window.status.set_notice(""))
        self.aboutToQuit.connect(self._stop_helpers)

    def _run(self, module: str, then: Callable[[bool], object]) -> None:
        self._helpers.append(process := QProcess(self))
        process.finished.connect(lambda code, status: then(code == 0 and status == QProcess.ExitStatus.NormalExit))
        program, *words = python_command(module)
        process.start(program, words)

    def _probed(self, has_opengl: bool) -> None:
        def load() -> bool:
            import_module("SimpleITK")  # Loading it stops every thread, which is better now than in a job.
            return has_opengl and bool(import_module("carpalknee_app.gui.viewers.viewport"))

        self._importer.request(load)

    def _start_viewport(self, has_opengl: bool) -> None:
        if self.activeModalWidget():  # Starting it remakes the window, which would then cover the dialog.
            QTimer.singleShot(100, self, lambda: self._start_viewport(has_opengl))
            return
        if self.window.isVisible():
            self.window.viewer.start_viewport(has_opengl)
        self.ready = True
        gc.freeze()  # Going through all the libraries' objects would stall the interface at each full collection.

    def _stop_helpers(self) -> None:
        for process in self._helpers:
            process.finished.disconnect()
            process.kill()
            process.waitForFinished()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):  # The Finder's way of passing a file.
            dropping.take(self.window, [Path(event.file())])
        return super().event(event)


def show_once(home: Path, project: Path, patience: float = 120.0) -> bool | None:
    """Open a project and close again. Returns whether it showed in 3D, or None if it did not show."""
    application, deadline = Application(home, warm_up=False), time.monotonic() + patience
    window, timer, outcome = application.window, QTimer(interval=200), []

    def look() -> None:
        if application.ready and window.player.view.outlines and window.plots_panel.canvas.drawing:
            outcome.append(bool(window.viewer.viewport and window.viewer.viewport.picture().std() > 15))
        if outcome or time.monotonic() > deadline:
            timer.stop()
            window.close()
            application.exit()

    timer.timeout.connect(look)
    timer.start()
    window.files.open(project)
    application.exec()
    return next(iter(outcome), None)


def run_window(path: Path | None = None, *, demo: bool = False) -> int:
    application = Application()
    if path:
        dropping.take(application.window, [path])
    elif demo:
        application.window.files.open_demo("wrist")
    return application.exec()
