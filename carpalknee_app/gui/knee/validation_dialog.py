"""The knee paper's tests, in the window."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import button, column, offer, row
from carpalknee_app.gui.viewers.charts import Charts
from carpalknee_app.knee.paper.enlargement import PAPER_STEP
from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.progress import Progress
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.knee.validation import validation_pages
from carpalknee_app.workflows import knee_validation

Source = Callable[[Progress], tuple[Mapping[str, KneeStudy], list[str]]]


class ValidationDialog(QDialog):
    def __init__(self, parent: QWidget, document: Document, jobs: Jobs) -> None:
        super().__init__(parent)
        self.setWindowTitle("Validate the knee's methods")
        self._document, self._jobs = document, jobs
        self.validation: Validation | None = None
        self.knee_button = button("This knee", "Leave each of its scans out in turn", self._this_knee)
        self.folder_button = button("A folder of knees…", "A folder of projects, or of folders of scans", self._folder)
        self.phantom_button = button(
            "The synthetic phantom",
            "With its twisted and its blind scans",
            lambda: self._run(knee_validation.synthetic_phantom),
        )
        self.blind = QLineEdit(placeholderText="Blind scans, parted by commas")
        self.eleven_modes, self.clamp = QCheckBox("Keep 11 modes"), QCheckBox("Clamp at 3 SD")
        self.csv_button = button(
            "Save the trials…",
            "Every trial, as CSV",
            lambda: self._save("Tables (*.csv)", "csv", knee_validation.export_trials),
        )
        self.report_button = button(
            "Save the report…",
            "Every page, as PDF",
            lambda: self._save("Reports (*.pdf)", "pdf", knee_validation.export_report),
        )
        self.charts = Charts("Choose what to validate")
        sources = row(self.knee_button, self.folder_button, self.phantom_button)
        self.setLayout(
            column(
                row(self.blind, self.eleven_modes, self.clamp),
                sources,
                self.charts,
                row(self.csv_button, self.report_button),
            )
        )
        self.resize(900, 660)
        for changed in (jobs.started, jobs.ended, document.changed):
            changed.connect(self._refresh)
        document.started_over.connect(self._forget)
        self._refresh()

    def _forget(self) -> None:
        """The results may be of the last patient's knee."""
        self.validation = None
        self.blind.setText("")
        self.charts.set_pages({})
        self._refresh()

    def _refresh(self) -> None:
        busy = "Wait for the job to end." * self._jobs.busy
        offer(
            self.knee_button, busy or "Build a knee first." * (not (self._document.knee and self._document.knee.knee))
        )
        for each in (self.folder_button, self.phantom_button):
            offer(each, busy)
        for each in (self.csv_button, self.report_button):
            offer(each, busy or "Validate something first." * (self.validation is None))

    def _this_knee(self) -> None:
        study = self._document.knee
        assert study
        self._run(lambda _: ({"the open knee": study}, []))

    def _folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a folder of knees"):
            self._run(lambda progress: (knee_validation.read_knees(folder, progress=progress), []))

    def _run(self, source: Source) -> None:
        model = self._document.knee.model if self._document.knee else None
        modes, clamp = 11 if self.eleven_modes.isChecked() else None, 3.0 if self.clamp.isChecked() else None
        settings = knee_validation.Settings(model.step if model else PAPER_STEP, modes, clamp)
        typed = [name.strip() for name in self.blind.text().split(",") if name.strip()]

        def work(progress: Progress) -> Validation:
            knees, blind = source(progress)
            return knee_validation.validate_knees(knees, typed or blind, settings, progress)

        self._jobs.start("Validating", work, self._show)

    def _show(self, validation: Validation) -> None:
        self.validation = validation
        self.charts.set_pages(validation_pages(validation))
        self._refresh()

    def _save(self, kinds: str, ending: str, write: Callable[[Validation, Path], None]) -> None:
        if (validation := self.validation) and (path := dialogs.choose_new_file(self, "Save", kinds, ending)):
            self._jobs.start("Saving", lambda _: write(validation, path))
