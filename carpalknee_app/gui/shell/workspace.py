"""The document and every panel, in their docks. The main window adds the ways of commanding them."""

from PySide6.QtCore import QByteArray, QSize
from PySide6.QtWidgets import QMainWindow, QWidget

from carpalknee_app.gui.common.admission import Admission
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.file_actions import FileActions
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.knee.enlargement_panel import EnlargementPanel
from carpalknee_app.gui.knee.panel import KneePanel
from carpalknee_app.gui.knee.plan_panel import PlanPanel
from carpalknee_app.gui.knee.validation_dialog import ValidationDialog
from carpalknee_app.gui.models.panel import ModelPanel
from carpalknee_app.gui.models.segment_panel import SegmentPanel
from carpalknee_app.gui.shell.autosave import Autosave
from carpalknee_app.gui.shell.case_panel import CasePanel
from carpalknee_app.gui.shell.layouts import LAYOUTS, Layouts, layout_for
from carpalknee_app.gui.shell.notes_panel import NotesPanel
from carpalknee_app.gui.shell.start_page import StartPage
from carpalknee_app.gui.shell.status_bar import StatusBar
from carpalknee_app.gui.tracking.panel import TrackPanel
from carpalknee_app.gui.viewers.player import Player
from carpalknee_app.gui.viewers.plots_panel import PlotsPanel
from carpalknee_app.gui.viewers.viewer import Viewer
from carpalknee_app.gui.wrist.measures_panel import MeasuresPanel
from carpalknee_app.gui.wrist.panel import WristPanel

LARGEST_FIRST_SIZE = QSize(1600, 900)
TITLE_BAR = QSize(0, 30)


class Workspace(QMainWindow):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.document = document = Document(self)
        self.jobs = jobs = Jobs(self)
        self.files = FileActions(self, document, jobs, settings)
        self.admission = Admission(self, document, jobs, self.files)
        self.importer = Importer(self, document, jobs, self.admission, settings)
        self.exporter = Exporter(self, document, jobs)
        self.autosave = Autosave(document, settings.home / "autosave")
        self.status = StatusBar(jobs)
        self.setStatusBar(self.status)

        self._restore_size()
        self.start_page = StartPage(document, self.files, settings, self.autosave)
        self.validation = ValidationDialog(self, document, jobs)
        self.layouts = Layouts(self, self.start_page, self._make_panels(), settings)

        self.layouts.changing.connect(self.viewer.draw_later)
        self.layouts.changed.connect(self._prefer_views)
        document.layout_requested.connect(self.turn_to)
        document.study_changed.connect(self._follow_study)
        document.started_over.connect(self.status.clear_notes)
        self.autosave.failed.connect(self.status.set_notice)

    def turn_to(self, job: str) -> None:
        """Show a job's layout, with the project's latest study of that kind if another kind is shown."""
        self.layouts.show(job)
        # A job's result is of the study that it started from, so that one stays until it ends.
        self.jobs.once_idle(lambda: self._choose_latest(job))

    def _choose_latest(self, job: str) -> None:
        kind = LAYOUTS[job].shows
        studies = self.document.project.all_of(kind) if kind and self.layouts.current == job else []
        if studies and self.document.study not in studies:
            # From a knee's tracking, the knee to turn to is that one.
            tracked = self.document.knee
            self.document.choose_study(tracked if tracked and tracked in studies else studies[-1])

    def _make_panels(self) -> dict[str, QWidget]:
        """By the titles of their docks."""
        document = self.document
        jobs = self.jobs
        self.case_panel = CasePanel(document, jobs, self.settings)
        self.wrist_panel = WristPanel(document, jobs, self.importer, self.exporter)
        self.knee_panel = KneePanel(document, jobs, self.importer, self.exporter)
        self.track_panel = TrackPanel(document, jobs, self.importer, self.exporter)
        self.model_panel = ModelPanel(document, jobs, self.importer, self.admission)
        self.segment_panel = SegmentPanel(document, jobs, self.importer)
        self.player = Player(document, jobs)
        self.viewer = Viewer(document, jobs)
        self.plots_panel = PlotsPanel(document, jobs)
        self.measures_panel = MeasuresPanel(document)
        self.plan_panel = PlanPanel(document, jobs)
        self.enlargement_panel = EnlargementPanel(document, jobs)
        self.notes_panel = NotesPanel(document, jobs)
        return {
            "Case": self.case_panel,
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
        }

    def _restore_size(self) -> None:
        self.resize(self.screen().availableSize().boundedTo(LARGEST_FIRST_SIZE) - TITLE_BAR)
        geometry = self.settings.value("geometry")
        if isinstance(geometry, QByteArray):
            self.restoreGeometry(geometry)

    def _follow_study(self) -> None:
        """Two layouts show research, and a study that is chosen from one of them stays there."""
        study = self.document.study
        stays = LAYOUTS[self.layouts.current].shows is type(study) and len(self.document.project.studies) > 1
        self.layouts.show(self.layouts.current if stays else layout_for(study))

    def _prefer_views(self, name: str) -> None:
        self.viewer.prefer(LAYOUTS[name].scenes)
        self.plots_panel.prefer(LAYOUTS[name].plots)
