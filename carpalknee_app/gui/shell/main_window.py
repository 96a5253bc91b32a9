"""The main window only makes the panels, and hands them to the layouts and the menus."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QSize, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.knee.enlargement_panel import EnlargementPanel
from carpalknee_app.gui.knee.panel import KneePanel
from carpalknee_app.gui.knee.plan_panel import PlanPanel
from carpalknee_app.gui.knee.validation_dialog import ValidationDialog
from carpalknee_app.gui.models.panel import ModelPanel
from carpalknee_app.gui.models.segment_panel import SegmentPanel
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.shell.autosave import Autosave
from carpalknee_app.gui.shell.file_actions import FileActions
from carpalknee_app.gui.shell.layouts import LAYOUTS, START, Layouts, layout_for
from carpalknee_app.gui.shell.menus import Menus
from carpalknee_app.gui.shell.notes_panel import NotesPanel
from carpalknee_app.gui.shell.start_page import Welcome
from carpalknee_app.gui.shell.status_bar import StatusBar
from carpalknee_app.gui.tracking.panel import TrackPanel
from carpalknee_app.gui.viewers.player import Player
from carpalknee_app.gui.viewers.plots_panel import PlotsPanel
from carpalknee_app.gui.viewers.viewer import Viewer
from carpalknee_app.gui.wrist.measures_panel import MeasuresPanel
from carpalknee_app.gui.wrist.panel import WristPanel

TITLE_BAR = 30  # pixels


class MainWindow(QMainWindow):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings, self._may_close = settings, False
        document, jobs = self.document, self.jobs = Document(self), Jobs(self)
        self.files, self.autosave = (
            FileActions(self, document, jobs, settings),
            Autosave(document, settings.home / "autosave"),
        )
        importer, exporter = self.importer, self.exporter = (
            Importer(self, document, jobs),
            Exporter(self, document, jobs),
        )
        self.wrist_panel = WristPanel(document, jobs, importer, exporter)
        self.knee_panel = KneePanel(document, jobs, importer, exporter)
        self.track_panel = TrackPanel(document, jobs, importer, exporter)
        self.model_panel, self.segment_panel = (
            ModelPanel(document, jobs, importer),
            SegmentPanel(document, jobs, importer),
        )
        self.enlargement_panel, self.plan_panel = EnlargementPanel(document, jobs), PlanPanel(document, jobs)
        self.viewer, self.player = Viewer(document, jobs), Player(document, jobs)
        self.plots_panel, self.measures_panel = PlotsPanel(document, jobs), MeasuresPanel(document)
        self.notes_panel, self.validation = NotesPanel(document, jobs), ValidationDialog(self, document, jobs)
        self.welcome, self.status = Welcome(document, self.files, settings, self.autosave), StatusBar(jobs)
        self.setStatusBar(self.status)
        self.setAcceptDrops(True)
        self.resize(self.screen().availableSize().boundedTo(QSize(1600, 900)) - QSize(0, TITLE_BAR))
        if isinstance(geometry := settings.value("geometry"), QByteArray):
            self.restoreGeometry(geometry)
        panels: dict[str, QWidget] = {
            "Wrist": self.wrist_panel,
            "Knee": self.knee_panel,
            "Track": self.track_panel,
            "Models": self.model_panel,
            "Segment": self.segment_panel,
            "Fluoroscopy": self.player,
            "3D view": self.viewer,
            "Plots": self.plots_panel,
            "Measures": self.measures_panel,
            "Graft plan": self.plan_panel,
            "Enlargement": self.enlargement_panel,
            "Notes": self.notes_panel,
            START: self.welcome,
        }
        self.layouts = Layouts(self, panels, settings)
        self.menus = Menus(self)

        self.layouts.changing.connect(self.viewer.draw_later)
        self.layouts.changed.connect(self._prefer_views)
        document.layout_requested.connect(self.layouts.show)
        document.started_over.connect(lambda: self.layouts.show(layout_for(document.project)))
        jobs.failed.connect(lambda error: dialogs.show_error(self, error))
        self.autosave.failed.connect(self.status.set_notice)
        for changed in (document.changed, jobs.started, jobs.ended):
            changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        path = self.document.path
        self.setWindowTitle(f"{path.name if path else 'Untitled'}[*] - CarpalKnee")
        self.setWindowModified(self.document.modified)
        self.menus.refresh()

    def _prefer_views(self, name: str) -> None:
        self.viewer.prefer(LAYOUTS[name].views)
        self.plots_panel.prefer(LAYOUTS[name].plots)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        dropping.take(self, [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if (self.document.modified or self.jobs.busy) and not self._may_close:
            event.ignore()
            self.files.once_saved(self._close_now)
            return
        if self.isVisible():
            self.layouts.remember()
            self.settings.setValue("geometry", self.saveGeometry())
            self.player.play_button.setChecked(False)
            self.viewer.shut_down()
            self.autosave.shut_down()
        event.accept()

    def _close_now(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)  # Qt ignores a close from within a close event.
