"""The manual, offline."""

from importlib.resources import files

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from carpalknee_app.gui.common.widgets import row

PAGES = (
    "window", "wrist-review", "knee", "tracking", "wrist-models", "inputs", "exports", "command-line", "api",
    "project-file", "methods", "accuracy", "installing",
)  # fmt: skip


class Help(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("CarpalKnee's manual")
        self.resize(1000, 640)
        self._paths = [files("carpalknee_app.manual") / f"{page}.md" for page in PAGES]
        self.contents, self.browser = QListWidget(), QTextBrowser(openExternalLinks=True)
        self.contents.addItems([path.read_text("utf-8").splitlines()[0].lstrip("# ") for path in self._paths])
        self.contents.setMaximumWidth(220)
        self.browser.document().setDocumentMargin(14)
        self.contents.currentRowChanged.connect(
            lambda line: self.browser.setSource(QUrl.fromLocalFile(str(self._paths[line])))
        )
        self.setLayout(row(self.contents, self.browser))

    def show_page(self, page: str) -> None:
        self.contents.setCurrentRow(PAGES.index(page))
        self.show()
