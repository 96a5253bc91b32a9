"""The patient, and the list of their studies."""

from datetime import date

from PySide6.QtCore import QDate, QSignalBlocker
from PySide6.QtWidgets import QDateEdit, QFormLayout, QHeaderView, QLineEdit, QTreeWidget, QTreeWidgetItem

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.common.widgets import add_action, first_need, menu_button, offer, row, text_label
from carpalknee_app.studies.patient import Identity
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows import patients

DATE_FORMAT = "yyyy-MM-dd"  # the one order that no country misreads
UNKNOWN_DATE = QDate(1900, 1, 1)  # A date box cannot be empty, so its least date stands for none.
FEWEST_ROWS = 2


class CasePanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, settings: Settings) -> None:
        super().__init__(document, jobs)
        self._settings = settings
        self._typing = object()

        self.label = QLineEdit(placeholderText="A label for this patient", maxLength=patients.LONGEST_LABEL)
        self.label.setAccessibleName("The patient's label")
        self.label.setToolTip("It is printed on reports and listed on the start page")
        self.edit_button, menu = menu_button("Edit", "The patient's identity, and this study")
        menu.setToolTipsVisible(True)
        self.identity_action = add_action(menu, "The patient's identity…", self._edit_identity)
        self.date_action = add_action(menu, "This study's date…", self._edit_date)
        self.remove_action = add_action(menu, "Remove this study…", self._remove_study)

        self.studies = QTreeWidget(columnCount=3)
        self.studies.setHeaderHidden(True)
        self.studies.setRootIsDecorated(False)
        self.studies.setAccessibleName("Studies")
        self.studies.setToolTip("To add a study, load its images or drop them on the window")
        self.studies.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.studies.setMinimumHeight(FEWEST_ROWS * (self.fontMetrics().height() + 4))
        self.fill(row(self.label, self.edit_button), self.studies, stretch=False)

        self.label.textEdited.connect(self._relabel)
        self.label.editingFinished.connect(self._show_label)
        self.studies.currentItemChanged.connect(self._choose_study)
        document.started_over.connect(self._show_label)
        settings.identity_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        project = self.document.project
        if self.label.text().split() != project.patient.label.split():
            self._show_label()
        self._list_studies(project)

        no_study = first_need((project.studies, "Load a patient's images first."))
        no_patient = no_study or first_need((not project.is_research, "Research has no patient."))
        may_identify = self._settings.keeps_identity or project.patient.identity
        offer(self.label, no_study)
        offer(self.edit_button, no_study)
        offer(self.identity_action, no_patient or first_need((may_identify, "Turn on Tools > Keep patient identity.")))
        offer(self.remove_action, first_need((len(project.studies) > 1, "This is the project's only study.")))

    def _show_label(self) -> None:
        """Setting the text also clears the box's own undo, which could bring back the last patient's."""
        self.label.setText(self.document.project.patient.label)

    def _relabel(self, text: str) -> None:
        if text.strip():
            self.document.edit(patients.label_patient(self.document.project, text), self._typing)

    def _list_studies(self, project: Project) -> None:
        """The rows are reused, since this may be called from within a click on one."""
        with QSignalBlocker(self.studies):
            while self.studies.topLevelItemCount() > len(project.studies):
                self.studies.takeTopLevelItem(len(project.studies))
            for line, study in enumerate(project.studies):
                item = self.studies.topLevelItem(line) or QTreeWidgetItem(self.studies)
                for place, text in enumerate([f"{line + 1}. {study.title}", str(study.day or ""), study.outcome]):
                    item.setText(place, text)
                if study is project.study:
                    self.studies.setCurrentItem(item)

    def _choose_study(self, item: QTreeWidgetItem | None) -> None:
        if item:
            self.document.choose_study(self.document.project.studies[self.studies.indexOfTopLevelItem(item)])

    def _edit_identity(self) -> None:
        known = self.document.project.patient.identity or Identity()
        name = QLineEdit(known.name, maxLength=patients.LONGEST_LABEL)
        patient_id = QLineEdit(known.patient_id, maxLength=patients.LONGEST_LABEL)
        birth_date = _date_box(known.birth_date)
        form = QFormLayout()
        form.addRow("Name", name)
        form.addRow("Patient ID", patient_id)
        form.addRow("Birth date", birth_date)
        hint = text_label("These are saved in the project and printed on its reports. Clear them all to keep none.")
        if dialogs.confirmed(self, "The patient's identity", form, hint):
            self.edit(
                patients.set_identity, Identity(name.text().strip(), patient_id.text().strip(), _date_in(birth_date))
            )

    def _edit_date(self) -> None:
        study = self.document.study
        assert study
        box = _date_box(study.day)
        question = text_label("When were these images taken?")
        if dialogs.confirmed(self, "The study's date", question, box):
            self.edit(patients.set_study_date, _date_in(box))

    def _remove_study(self) -> None:
        study = self.document.study
        assert study
        lost = "its images, results and notes"
        if isinstance(study, KneeStudy) and self.document.project.trackings_of(study):
            lost = "its scans, plans and notes, and the tracking of its bones"
        question = f"Remove the study “{study.title}”, with {lost}?"
        if dialogs.ask(self, question, dialogs.Button.Ok) == dialogs.Button.Ok:
            self.edit(Project.without_study, study)


def _date_box(day: date | None) -> QDateEdit:
    box = QDateEdit()
    box.setCalendarPopup(True)
    box.setDisplayFormat(DATE_FORMAT)
    box.setSpecialValueText("Unknown")
    box.setDateRange(UNKNOWN_DATE, QDate.currentDate())
    box.setDate(QDate(day.year, day.month, day.day) if day else UNKNOWN_DATE)
    return box


def _date_in(box: QDateEdit) -> date | None:
    shown = box.date()
    return None if shown == UNKNOWN_DATE else date(shown.year(), shown.month(), shown.day())
