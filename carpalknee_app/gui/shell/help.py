"""The manual, offline."""

from importlib.resources import files
from importlib.resources.abc import Traversable

from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QDialog, QListWidget, QTextBrowser, QWidget

from carpalknee_app.gui.common.widgets import row

PAGES = (
    "window",
    "patients",
    "wrist-review",
    "knee",
    "tracking",
    "wrist-models",
    "inputs",
    "exports",
    "command-line",
    "api",
    "project-file",
    "methods",
    "accuracy",
    "installing",
)
CONTENTS_WIDTH = 220  # pixels
PAGE_MARGIN = 14  # pixels


class Help(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("CarpalKnee's manual")
        self.resize(1000, 640)

        self.contents = QListWidget()
        self.contents.addItems([_title_of(page) for page in PAGES])
        self.contents.setMaximumWidth(CONTENTS_WIDTH)
        self.browser = QTextBrowser(openExternalLinks=True)
        self.browser.document().setDocumentMargin(PAGE_MARGIN)
        self.setLayout(row(self.contents, self.browser))
        self.contents.currentRowChanged.connect(self._load)

    def show_page(self, page: str) -> None:
        self.contents.setCurrentRow(PAGES.index(page))
        self.show()

    def _load(self, line: int) -> None:
        self.browser.setSource(QUrl.fromLocalFile(str(_file_of(PAGES[line]))))


def _file_of(page: str) -> Traversable:
    return files("carpalknee_app.manual") / f"{page}.md"


def _title_of(page: str) -> str:
    first_line = _file_of(page).read_text("utf-8").splitlines()[0]
    return first_line.lstrip("# ")
