"""A page of plots, chosen from a list. matplotlib is slow, so a page is drawn only when it can be seen."""

from collections.abc import Callable, Mapping

from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.gui.widgets import column

Pages = Mapping[str, Callable[[Figure], object]]


class Charts(QWidget):
    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self._pages: Pages = {}
        self._stale = False
        self.choice = QComboBox(placeholderText=placeholder)
        self.figure = Figure(layout="constrained", dpi=90)
        self.canvas = FigureCanvasQTAgg(self.figure)
        self.canvas.setMinimumSize(240, 240)
        self.setLayout(column(self.choice, self.canvas))
        self.choice.activated.connect(self._redraw)

    def set_pages(self, pages: Pages) -> None:
        title, self._pages = self.choice.currentText(), pages
        self.choice.clear()
        self.choice.addItems(list(pages))
        self.show_page(title)

    def show_page(self, title: str) -> None:
        self.choice.setCurrentIndex(max(self.choice.findText(title), 0))
        self._redraw()

    def _redraw(self) -> None:
        self._stale = not self.isVisible() or self.visibleRegion().isEmpty()
        if not self._stale:
            self.figure.clear()
            if self._pages:
                self._pages[self.choice.currentText()](self.figure)
            self.canvas.draw_idle()

    def showEvent(self, event: QShowEvent) -> None:
        self.wake()

    def wake(self) -> None:
        """Called when the charts may have come into view."""
        if self._stale:
            self._redraw()
