"""Starting the window."""

import os
import sys
from importlib.resources import files
from pathlib import Path

from carpalknee_app.errors import InputError


def run_window(project: Path | None = None, *, demo: bool = False) -> int:
    # Qt would abort the process.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            "There is no screen to open the window on. `carpalknee demo` and the other commands need none."
        )
    if sys.platform == "linux" and os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "xcb")  # VTK draws through X11, on Wayland too.

    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from carpalknee_app.gui.main_window import MainWindow

    application = QApplication(["carpalknee"])
    application.setApplicationName("CarpalKnee")
    application.setWindowIcon(QIcon(str(files("carpalknee_app.resources") / "icon.svg")))
    window = MainWindow()
    window.show()
    if project:
        window.files.open(project)
    elif demo:
        window.files.open_demo()
    return application.exec()
