"""What was recognised in the user's files, as tables to correct."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHeaderView,
    QLabel,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.widgets import text_label
from carpalknee_app.io.meshes.listing import IGNORED, LABEL_MAP, UNITS, Entry
from carpalknee_app.views.summaries import geometry_rows
from carpalknee_app.workflows.runs import Calibration
from carpalknee_app.xray.acquisition.run import Run


class _Choices(QStyledItemDelegate):
    def __init__(self, parent: QWidget, choices: Sequence[str]) -> None:
        super().__init__(parent)
        self._choices = list(choices)

    def createEditor(
        self, parent: QWidget, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> QWidget:
        box = QComboBox(parent)
        box.addItems(self._choices)
        box.activated.connect(lambda _: self.commitData.emit(box))
        return box


def review_files(
    parent: QWidget, root: Path, entries: list[Entry], names: Sequence[str], *, cohort: bool
) -> list[Entry] | None:
    """The entries as the user left them, or None on Cancel."""
    table = QTableWidget(len(entries), 5)
    table.setHorizontalHeaderLabels(["File", "Subject", "Scan or pose", "Holds", "Unit"])
    for line, entry in enumerate(entries):
        for place, text in enumerate(
            (entry.path.relative_to(root).as_posix(), entry.subject, entry.scan, entry.holds, entry.unit)
        ):
            table.setItem(line, place, item := QTableWidgetItem(text))
            item.setFlags(item.flags() if place else Qt.ItemFlag.ItemIsEnabled)
    table.setItemDelegateForColumn(3, _Choices(table, [*names, LABEL_MAP, IGNORED]))
    table.setItemDelegateForColumn(4, _Choices(table, list(UNITS)))
    table.setEditTriggers(table.editTriggers() | QTableWidget.EditTrigger.SelectedClicked)
    table.setColumnHidden(1, not cohort)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 8)
    table.horizontalHeader().setDefaultSectionSize(125)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setMinimumSize(800, 420)
    hint = text_label("This is what the files' names say. Double-click a cell to correct it.")
    if not dialogs.confirmed(parent, "Check the files", hint, table):
        return None
    return [
        Entry(entry.path, *(table.model().index(line, place).data().strip() for place in range(1, 5)))
        for line, entry in enumerate(entries)
    ]


def review_geometry(parent: QWidget, run: Run) -> Calibration | None:
    """What the user changed, or None on Cancel."""
    pixel = run.detector / run.camera.focal[0] if run.detector else 0.0
    values, grid, boxes = (pixel, run.detector or 0.0, run.depth * run.calibrated), QGridLayout(), []
    titles = ("Pixel size at the detector", "Source to detector", "Source to the bones")
    for line, (title, value, (_, _, source)) in enumerate(zip(titles, values, geometry_rows(run), strict=True)):
        box = QDoubleSpinBox(
            suffix=" mm", decimals=0 if line else 4, maximum=5000 if line else 3, singleStep=10 if line else 0.01
        )
        box.setSpecialValueText("Unknown")
        box.setAccessibleName(title)
        box.setValue(value)
        boxes.append((box, box.value()))
        for place, widget in enumerate((QLabel(title), box, QLabel(source.replace("not given", "")))):
            grid.addWidget(widget, line, place)
    hint = text_label("Or draw the player's ruler along an object of known length, and set that length.")
    if not dialogs.confirmed(parent, "Calibrate the run", grid, hint):
        return None
    size, detector, depth = (box.value() if box.value() not in (before, 0) else None for box, before in boxes)
    return Calibration(size, detector, depth)
