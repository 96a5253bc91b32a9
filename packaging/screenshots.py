"""Remake the README's pictures of the window, on the built-in anatomy. It needs a screen, or xvfb-run.

uv run python packaging/screenshots.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtTest import QTest

from carpalknee_app.gui.common.jobs import Latest
from carpalknee_app.gui.common.theme import apply_theme
from carpalknee_app.gui.shell.application import Application

DOCS = Path(__file__).resolve().parent.parent / "docs"

if __name__ == "__main__":
    with TemporaryDirectory() as home:
        application = Application(Path(home), warm_up=False)
        window = application.window
        window.setGeometry(0, 0, 1366, 740)
        for joint, theme in (("wrist", "Dark"), ("knee", "Light")):
            apply_theme(theme)
            window.files.open_demo(joint)
            for _ in range(3):
                QTest.qWait(500)
                while not application.ready or any(each.busy for each in (window.jobs, *window.findChildren(Latest))):
                    application.thread().msleep(20)
                    application.processEvents()
                if joint == "knee":
                    window.viewer.sliders[0].set_value(40)
            window.screen().grabWindow(window.winId()).save(str(DOCS / f"{joint}.png"))
        window.close()
        application.aboutToQuit.emit()
