"""The knee paper's tests, in the window."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import button, column, first_need, offer, row
from carpalknee_app.gui.viewers.charts import Charts
from carpalknee_app.knee.paper.enlargement import PAPER_STEP
from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.progress import Progress
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.knee.validation import validation_pages
from carpalknee_app.workflows import knee_validation

# It gives the knees by name, and the names of their blind scans.
type Source = Callable[[Progress], tuple[Mapping[str, KneeStudy], list[str]]]

PAPER_MODES = 11
PAPER_CLAMP = 3.0  # standard deviations


class ValidationDialog(QDialog):
    def __init__(self, parent: QWidget, document: Document, jobs: Jobs) -> None:
        super().__init__(parent)
        self.setWindowTitle("Validate the knee's methods")
        self._document = document
        self._jobs = jobs
        self.validation: Validation | None = None

        self.blind = QLineEdit(placeholderText="Blind scans, parted by commas")
        self.eleven_modes = QCheckBox(f"Keep {PAPER_MODES} modes")
        self.clamp = QCheckBox(f"Clamp at {PAPER_CLAMP:g} SD")
        self.knee_button = button("This knee", "Leave each of its scans out in turn", self._validate_this_knee)
        self.folder_button = button(
            "A folder of knees…", "A folder of projects, or of folders of scans", self._validate_folder
        )
        self.phantom_button = button(
            "The synthetic phantom", "With its twisted and its blind scans", self._validate_phantom
        )
        self.charts = Charts("Choose what to validate")
        self.csv_button = button("Save the trials…", "Every trial, as CSV", self._save_trials)
        self.report_button = button("Save the report…", "Every page, as PDF", self._save_report)
        self._lay_out()

        for changed in (jobs.started, jobs.ended, document.changed):
            changed.connect(self._refresh)
        document.started_over.connect(self._forget)
        self._refresh()

    def _lay_out(self) -> None:
        settings = row(self.blind, self.eleven_modes, self.clamp)
        sources = row(self.knee_button, self.folder_button, self.phantom_button)
        saving = row(self.csv_button, self.report_button)
        self.setLayout(column(settings, sources, self.charts, saving))
        self.resize(900, 660)

    def _forget(self) -> None:
        """The results may be of the last patient's knee."""
        self.validation = None
        self.blind.setText("")
        self.charts.set_pages({})
        self._refresh()

    def _refresh(self) -> None:
        study = self._document.knee
        busy = first_need((not self._jobs.busy, "Wait for the job to end."))
        offer(self.knee_button, busy or first_need((study and study.knee, "Build a knee first.")))
        for control in (self.folder_button, self.phantom_button):
            offer(control, busy)
        for control in (self.csv_button, self.report_button):
            offer(control, busy or first_need((self.validation is not None, "Validate something first.")))

    def _validate_this_knee(self) -> None:
        study = self._document.knee
        assert study
        self._validate(lambda _: ({"the open knee": study}, []))

    def _validate_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a folder of knees"):
            self._validate(lambda progress: (knee_validation.read_knees(folder, progress=progress), []))

    def _validate_phantom(self) -> None:
        self._validate(knee_validation.synthetic_phantom)

    def _validate(self, source: Source) -> None:
        settings = self._settings()
        typed = [name.strip() for name in self.blind.text().split(",") if name.strip()]

        def work(progress: Progress) -> Validation:
            knees, blind = source(progress)
            return knee_validation.validate_knees(knees, typed or blind, settings, progress)

        self._jobs.start("Validating", work, self._show)

    def _settings(self) -> knee_validation.Settings:
        study = self._document.knee
        step = study.model.step if study and study.model else PAPER_STEP
        modes = PAPER_MODES if self.eleven_modes.isChecked() else None
        clamp = PAPER_CLAMP if self.clamp.isChecked() else None
        return knee_validation.Settings(step, modes, clamp)

    def _show(self, validation: Validation) -> None:
        self.validation = validation
        self.charts.set_pages(validation_pages(validation))
        self._refresh()

    def _save_trials(self) -> None:
        self._save(knee_validation.export_trials, "Tables (*.csv)", "csv")

    def _save_report(self) -> None:
        self._save(knee_validation.export_report, "Reports (*.pdf)", "pdf")

    def _save(self, write: Callable[[Validation, Path], None], kinds: str, ending: str) -> None:
        validation = self.validation
        if validation is None:
            return
        if path := dialogs.choose_new_file(self, "Save", kinds, ending):
            self._jobs.start("Saving", lambda _: write(validation, path))
