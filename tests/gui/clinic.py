"""Two synthetic patients, and the ways in which a test looks for one of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import pydicom
from pypdf import PdfReader
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QWidget

from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.project import save_project
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.patients import annotate, label_patient
from carpalknee_app.workflows.runs import load_run
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.xray.acquisition.run import Run

TEXT_PROPERTIES = ("text", "plainText", "currentText", "windowTitle", "toolTip")


@dataclass(frozen=True)
class Person:
    """Every text of theirs is unlike any other in the window."""

    name: str
    patient_id: str
    born: str
    examined: str
    label: str
    notes: str
    conclusion: str
    side: str
    run: Run
    dicom: Path

    @property
    def identity(self):
        return [self.name, self.patient_id, self.born, self.examined]

    @property
    def typed(self):
        return [self.label, self.notes, self.conclusion]

    @property
    def words(self):
        return self.identity + self.typed

    def write_dicom(self):
        write_run(self.dicom, self.run, SOURCE_TO_DETECTOR)
        tags = pydicom.dcmread(self.dicom)
        tags.PatientName = f"{self.name}^Sam"
        tags.PatientID = self.patient_id
        tags.PatientBirthDate = self.born.replace("-", "")
        tags.StudyDate = self.examined.replace("-", "")
        tags.save_as(self.dicom)
        return self

    def with_images_of(self, other, path, **changes):
        """Another visit of this person's, at which the images are like the other's."""
        return replace(
            self, run=replace(other.run, side=other.side), side=other.side, dicom=path, **changes
        ).write_dicom()

    def loaded(self, *, identify=False):
        return load_run(Project(), self.dicom, identify=identify)

    def reviewed(self, *, identify=False):
        project = fit_wrist(self.loaded(identify=identify), side=self.side)
        return annotate(label_patient(project, self.label), notes=self.notes, conclusion=self.conclusion)


def open_saved(user, project, path):
    save_project(project, path)
    user.menu("Open…", path)
    assert user.window.document.path == path
    return user.window.document.project


def found(words, text):
    return [word for word in words if word in text]


def pdf_pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def report_text(user, path):
    user.menu("Report…", path)
    return " ".join(pdf_pages(path))


def file_text(path):
    return path.read_bytes().decode("latin-1")


def rows_of(model):
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def window_text(window):
    """All that any widget holds, shown or not. The start page is left out, since it lists every patient."""
    texts = [window.player.view.caption, window.player.beside.caption]
    for widget in [window, *window.findChildren(QWidget)]:
        if window.start_page.isAncestorOf(widget):
            continue
        texts += [widget.property(name) for name in TEXT_PROPERTIES]
        if isinstance(widget, QAbstractItemView) and (model := widget.model()):
            texts += _cells(model)
    return "\n".join(text for text in texts if isinstance(text, str))


def _cells(model):
    """A list's model hides its count of columns."""
    cells = []
    for row in range(model.rowCount()):
        index = model.index(row, 0)
        while index.isValid():
            cells.append(index.data())
            index = index.siblingAtColumn(index.column() + 1)
    return cells


def click_study(user, number):
    studies = user.window.case_panel.studies
    item = studies.topLevelItem(number - 1)
    studies.scrollToItem(item)
    place = studies.visualItemRect(item).center()
    place.setX(20)
    user.qtbot.mouseClick(studies.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.wait()
