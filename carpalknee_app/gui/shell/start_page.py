"""What the window shows first."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QShowEvent
from PySide6.QtWidgets import QLabel, QPushButton, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.common.widgets import (
    ScrollingPanel,
    Step,
    button,
    column,
    heading,
    row,
    set_flag,
    text_label,
    tight,
)
from carpalknee_app.gui.shell.autosave import Autosave
from carpalknee_app.gui.shell.file_actions import FileActions

ICON = str(files("carpalknee_app.resources") / "icon.svg")
CARDS = {
    "Wrist": "Fit ten bones to a fluoroscopy run, measure the scapholunate gap in 3D, and get a finding.",
    "Knee": "Build the patient's own model of flexion from a few scans, and plan an ACL graft on it.",
    "Track": "Follow any bones or implants through one or two X-ray views.",
    "Models": "Train wrist shape and pose models on your own scans, and explore them.",
}
WIDTH = 760


class Welcome(ScrollingPanel):
    def __init__(self, document: Document, files: FileActions, settings: Settings, autosave: Autosave) -> None:
        super().__init__()
        self._document, self._files, self._settings, self._autosave = document, files, settings, autosave
        self.buttons: dict[str, QPushButton] = {}

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        self.buttons, icon = {}, QLabel()
        icon.setPixmap(QIcon(ICON).pixmap(64, 64))
        title = row(
            icon,
            column(heading("CarpalKnee", 2.2), text_label("Drop a run, a folder of scans or a project anywhere here.")),
        )
        title.setStretch(1, 1)
        cards = [self._card(name, text) for name, text in CARDS.items()]
        recent = [self._link(path) for path in self._settings.recent]
        opening = Step(
            "Projects",
            row(self._button("Open…", "A saved project", self._files.choose_and_open), QWidget(), QWidget()),
            *recent,
        )
        opening.tell("" if recent else "Those that you open or save are listed here.")
        page = QWidget()
        page.setFixedWidth(WIDTH)
        lost = [self._recovery(path) for path in self._autosave.left_behind()]
        page.setLayout(tight(column(title, *lost, row(*cards[:2]), row(*cards[2:]), opening), 24, 12))
        self.fill(row(page))

    def _button(self, text: str, tip: str, action: Callable[[], object]) -> QPushButton:
        self.buttons[text] = button(text, tip, action)
        return self.buttons[text]

    def _card(self, name: str, text: str) -> Step:
        own = self._button(f"Go to {name}", text, partial(self._document.layout_requested.emit, name))
        demo = None
        if name in ("Wrist", "Knee"):
            demo = self._button(f"{name} demo", "On synthetic anatomy", partial(self._files.open_demo, name.lower()))
        card = Step(name, row(demo, own) if demo else row(own, QWidget()))
        card.tell(text)
        if demo:
            set_flag(demo, "primary", True)
        return card

    def _link(self, path: Path) -> QPushButton:
        folder = self.fontMetrics().elidedText(str(path.parent), Qt.TextElideMode.ElideMiddle, WIDTH // 2)
        link = self._button(f"{path.name}     {folder}".replace("&", "&&"), "Open it", partial(self._files.open, path))
        link.setFlat(True)
        link.setStyleSheet("text-align: left; color: palette(link)")
        return link

    def _recovery(self, path: Path) -> Step:
        def discard() -> None:
            if dialogs.ask(self, "Delete this unsaved work for good?", dialogs.Button.Ok) == dialogs.Button.Ok:
                path.unlink(missing_ok=True)
                self.refresh()

        recover = self._button(
            "Recover", "Open it", partial(self._files.recover, path, partial(self._autosave.adopt, path))
        )
        card = Step("Unsaved work", row(recover, self._button("Discard", "Delete it", discard), QWidget()))
        time = datetime.fromtimestamp(path.stat().st_mtime)
        card.tell(f"CarpalKnee stopped unexpectedly. It kept this at {time:%H:%M on %d %B}.", is_next=True)
        return card
