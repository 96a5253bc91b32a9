"""What the window shows first: the jobs, the user's projects, and any work to recover."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from importlib.resources import files
from pathlib import Path

from PySide6.QtGui import QHideEvent, QIcon, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QLabel, QMenu, QPushButton, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.file_actions import FileActions
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.common.widgets import (
    ScrollingPanel,
    Step,
    add_action,
    button,
    column,
    heading,
    menu_button,
    offer,
    row,
    set_flag,
    text_label,
    tight,
)
from carpalknee_app.gui.shell.autosave import Autosave
from carpalknee_app.gui.shell.project_list import ProjectList
from carpalknee_app.io.project.catalogue import summarise

ICON = str(files("carpalknee_app.resources") / "icon.svg")
JOBS = {
    "Wrist": "Fit ten bones to a fluoroscopy run, measure the scapholunate gap in 3D, and get a finding.",
    "Knee": "Build the patient's own model of flexion from a few scans, and plan an ACL graft on it.",
    "Track": "Follow any bones or implants through one or two X-ray views, and export their poses.",
    "Models": "Train wrist shape and pose models on your own scans, and explore them.",
}
IDENTITY_CHOICE = (
    "CarpalKnee keeps no name, ID or date from your images, so its projects and reports can be shared. A clinic can "
    "keep them, to see them in the window and on reports. You can change this under Tools."
)
WIDTH = 1000  # pixels


class StartPage(ScrollingPanel):
    def __init__(self, document: Document, actions: FileActions, settings: Settings, autosave: Autosave) -> None:
        super().__init__()
        self._document = document
        self._actions = actions
        self._settings = settings
        self._autosave = autosave
        self.buttons: dict[str, QPushButton] = {}

        self._identity_card = self._make_identity_card()
        self._recoveries = tight(column(), 0, 12)
        self.projects = ProjectList(settings)
        self.projects.chosen.connect(self._open_study)
        jobs = row(*(self._make_job_card(name, text) for name, text in JOBS.items()))
        layout = column(_title(), self._recoveries, self._identity_card, jobs, self._make_projects_card())
        layout.addStretch()
        layout.setStretch(layout.count() - 2, 100)
        page = QWidget(maximumWidth=WIDTH)
        page.setLayout(tight(layout, 12, 12))
        self.fill(row(page), stretch=False)
        settings.identity_changed.connect(self._identity_card.hide)
        document.saved.connect(self._refresh_if_shown)

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous():  # Coming back from being minimised changes nothing.
            self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self.projects.stop()

    def refresh(self) -> None:
        self._identity_card.setVisible(not self._settings.identity_is_decided)
        offer(self.recent_button, "" if self._settings.recent else "No project has been opened or saved yet.")
        self._list_recoveries()
        self.projects.refresh()

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def _open_study(self, path: Path, place: int, title: str) -> None:
        def choose() -> None:
            # The file may have changed since it was listed, and one of format 1 is listed in another order.
            studies = self._document.project.studies
            if place < len(studies) and studies[place].title == title:
                self._document.choose_study(studies[place])

        self._actions.open(path, choose)

    def _button(self, text: str, tip: str, action: Callable[[], object]) -> QPushButton:
        self.buttons[text] = button(text, tip, action)
        return self.buttons[text]

    def _make_identity_card(self) -> Step:
        keep = self._settings.keep_identity
        buttons = row(
            self._button("Keep no identity", "Each patient gets a random label", partial(keep, False)),
            self._button(
                "Keep name, ID and dates", "From the DICOM files that you load from now on", partial(keep, True)
            ),
        )
        buttons.addStretch()
        card = Step("Patient identity", buttons)
        card.tell(IDENTITY_CHOICE, is_next=True)
        return card

    def _make_job_card(self, name: str, text: str) -> Step:
        buttons = row(self._button(f"Go to {name}", text, partial(self._document.layout_requested.emit, name)))
        if name in ("Wrist", "Knee"):
            demo = self._button(f"{name} demo", "On synthetic anatomy", partial(self._actions.open_demo, name.lower()))
            buttons.insertWidget(0, demo)
        card = Step(name, buttons)
        card.tell(text)
        if demo_button := self.buttons.get(f"{name} demo"):
            set_flag(demo_button, "primary", True)
        return card

    def _make_projects_card(self) -> Step:
        self.recent_button, self.recent_menu = menu_button("Recent", "The projects that you last opened or saved")
        self.recent_menu.aboutToShow.connect(partial(list_recent, self.recent_menu, self._settings, self._actions))
        self.projects.top_row.addWidget(self._button("Open…", "A saved project", self._actions.choose_and_open))
        self.projects.top_row.addWidget(self.recent_button)
        card = Step("Projects", self.projects)
        card.tell("")
        return card

    def _list_recoveries(self) -> None:
        while item := self._recoveries.takeAt(0):
            if card := item.widget():
                card.hide()
                card.deleteLater()
        self.buttons.pop("Recover", None)
        self.buttons.pop("Discard", None)
        for path in self._autosave.left_behind():
            self._recoveries.addWidget(self._make_recovery_card(path))

    def _make_recovery_card(self, path: Path) -> Step:
        recover = partial(self._actions.recover, path, partial(self._autosave.adopt, path))
        buttons = row(
            self._button("Recover", "Open it", recover),
            self._button("Discard", "Delete it", partial(self._discard, path)),
        )
        buttons.addStretch()
        label = next((summary.label for summary in summarise(path)), "")
        card = Step(f"Unsaved work on {label}" if label else "Unsaved work", buttons)
        kept_at = datetime.fromtimestamp(path.stat().st_mtime)
        card.tell(f"CarpalKnee stopped unexpectedly. It kept this at {kept_at:%H:%M on %d %B}.", is_next=True)
        return card

    def _discard(self, path: Path) -> None:
        if dialogs.ask(self, "Delete this unsaved work for good?", dialogs.Button.Ok) == dialogs.Button.Ok:
            path.unlink(missing_ok=True)
            self._list_recoveries()


def list_recent(menu: QMenu, settings: Settings, actions: FileActions) -> None:
    menu.clear()
    names = [path.name for path in settings.recent]
    for path in settings.recent:
        # With a folder for each patient, every file may have the same name.
        text = path.name if names.count(path.name) == 1 else f"{path.name}, in {path.parent}"
        add_action(menu, text.replace("&", "&&"), partial(actions.open, path))


def _title() -> QBoxLayout:
    icon = QLabel()
    icon.setPixmap(QIcon(ICON).pixmap(56, 56))
    words = column(heading("CarpalKnee", 2.0), text_label("Drop a run, a folder of scans or a project anywhere here."))
    title = row(icon, tight(words, 0, 0))
    title.setStretch(1, 1)
    return title
