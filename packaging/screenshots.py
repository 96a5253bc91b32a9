"""Remake the README's pictures of the window, on the built-in anatomy. It needs a screen, or xvfb-run.

uv run python packaging/screenshots.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtTest import QTest

from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.theme import apply_theme
from carpalknee_app.gui.shell.application import Application

DOCS = Path(__file__).resolve().parent.parent / "docs"
WINDOW_SIZE = (1366, 740)  # pixels: a small laptop's screen, less its task bar
THEMES = {"wrist": "Dark", "knee": "Light"}
FLEXION = 40  # degrees
ROUNDS = 3  # One piece of work may start another: a job, then its plots.
PAUSE = 500  # ms before each round
POLL = 20  # ms


def wait_until_drawn(application: Application) -> None:
    window = application.window
    workers = [window.jobs, *window.findChildren(Latest)]
    for _ in range(ROUNDS):
        QTest.qWait(PAUSE)
        while not application.ready or any(worker.busy for worker in workers):
            application.thread().msleep(POLL)
            application.processEvents()


def save_picture(application: Application, joint: str, path: Path) -> None:
    window = application.window
    apply_theme(THEMES[joint])
    window.files.open_demo(joint)
    wait_until_drawn(application)
    if joint == "knee":
        window.viewer.sliders[0].set_value(FLEXION)
        wait_until_drawn(application)
    window.screen().grabWindow(window.winId()).save(str(path))


def main(folder: Path = DOCS) -> None:
    with TemporaryDirectory() as home:
        application = Application(Path(home), warm_up=False)
        application.window.setGeometry(0, 0, *WINDOW_SIZE)
        for joint in THEMES:
            save_picture(application, joint, folder / f"{joint}.png")
        application.window.close()
        application.aboutToQuit.emit()


if __name__ == "__main__":
    main()
