"""The knee's measures against flexion, and the wrist model's charts."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from PySide6.QtCore import QTimer

from carpalknee_app.gui.charts import Charts
from carpalknee_app.gui.document import Document
from carpalknee_app.knee.curves import curves
from carpalknee_app.knee.measures import TITLES
from carpalknee_app.report.knee_plots import draw_curves, draw_linearity
from carpalknee_app.report.model_plots import model_pages

KEYS = list(TITLES)
PAGES = {"Grood-Suntay angles and shifts": KEYS[1:6], "Patella and ACL": KEYS[6:9], "Graft": KEYS[9:]}
CURSOR_DELAY = 150  # ms: the cursor waits for the slider to rest, since redrawing would make it stutter


class PlotsPanel(Charts):
    def __init__(self, document: Document) -> None:
        super().__init__("Build a model to see its plots")
        self._document, self._flexion = document, 0.0
        self.cursors: list[Line2D] = []
        self._cursor_timer = QTimer(self, interval=CURSOR_DELAY, singleShot=True)
        self._cursor_timer.timeout.connect(self._move_cursors)
        document.changed.connect(self._list_pages)
        document.flexion_changed.connect(self._follow)

    def _list_pages(self) -> None:
        project = self._document.project
        pages: dict[str, Callable[[Figure], None]] = {}
        if project.knee_model:
            knee = project.knee_model.knee
            available = [True, "patella" in knee.bones or project.footprints, self._document.plan]
            for (title, keys), has in zip(PAGES.items(), available, strict=True):
                if has:
                    pages[title] = partial(self._draw, keys=keys)
            pages["Linearity"] = partial(draw_linearity, knee=knee)
        if project.wrist_model:
            pages |= model_pages(project.wrist_model)
        self.set_pages(pages)

    def _draw(self, figure: Figure, keys: list[str]) -> None:
        project = self._document.project
        assert project.knee_model
        found = curves(project.knee_model, project.footprints, self._document.plan)
        self.cursors = draw_curves(figure, found, [key for key in keys if key in found.values])
        self._move_cursors()

    def _follow(self, flexion: float) -> None:
        self._flexion = flexion
        self._cursor_timer.start()

    def _move_cursors(self) -> None:
        for cursor in self.cursors:
            cursor.set_xdata([self._flexion] * 2)
        if not self.visibleRegion().isEmpty():
            self.canvas.draw_idle()
