"""What was recognised in the user's files, as tables to correct."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QGridLayout,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.widgets import short_label, text_label
from carpalknee_app.io.meshes.listing import IGNORED, LABEL_MAP, UNITS, Entry
from carpalknee_app.views.summaries import geometry_rows
from carpalknee_app.workflows.runs import Calibration
from carpalknee_app.xray.acquisition.run import Run

HEADINGS = ("File", "Subject", "Scan or pose", "Holds", "Unit")
FILE, SUBJECT, SCAN, HOLDS, UNIT = range(len(HEADINGS))
COLUMN_WIDTH = 125  # pixels
ROW_PADDING = 8  # pixels
LARGEST_PIXEL = 3  # mm
LONGEST_DISTANCE = 5000  # mm


def review_files(
    parent: QWidget, root: Path, entries: list[Entry], names: Sequence[str], *, cohort: bool
) -> list[Entry] | None:
    """The entries as the user left them, or None on Cancel."""
    table = _empty_table(len(entries), names)
    table.setColumnHidden(SUBJECT, not cohort)
    for line, entry in enumerate(entries):
        _write_line(table, line, entry, root)

    hint = text_label("This is what the files' names say. Double-click a cell to correct it.")
    if not dialogs.confirmed(parent, "Check the files", hint, table):
        return None
    return [_read_line(table, line, entry.path) for line, entry in enumerate(entries)]


def review_geometry(parent: QWidget, run: Run) -> Calibration | None:
    """What the user changed, or None on Cancel."""
    source_to_detector = run.detector or 0.0
    pixel = _LengthBox(
        "Pixel size at the detector", source_to_detector / run.camera.focal[0], LARGEST_PIXEL, decimals=4, step=0.01
    )
    detector = _LengthBox("Source to detector", source_to_detector, LONGEST_DISTANCE)
    depth = _LengthBox("Source to the bones", run.depth if run.calibrated else 0.0, LONGEST_DISTANCE)

    grid = QGridLayout()
    sources = [source if value else "" for _, value, source in geometry_rows(run)]
    for line, (box, source) in enumerate(zip((pixel, detector, depth), sources, strict=True)):
        grid.addWidget(short_label(box.accessibleName()), line, 0)
        grid.addWidget(box, line, 1)
        grid.addWidget(short_label(source), line, 2)

    hint = text_label("Or draw the player's ruler along an object of known length, and set that length.")
    if not dialogs.confirmed(parent, "Calibrate the run", grid, hint):
        return None
    return Calibration(pixel=pixel.new_value, detector=detector.new_value, depth=depth.new_value)


class _Choices(QStyledItemDelegate):
    """A column whose cells are chosen from a list."""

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


class _LengthBox(QDoubleSpinBox):
    """A length in mm. Zero stands for one that is unknown."""

    def __init__(self, title: str, value: float, maximum: float, *, decimals: int = 0, step: float = 10) -> None:
        super().__init__(suffix=" mm", decimals=decimals, maximum=maximum, singleStep=step)
        self.setSpecialValueText("Unknown")
        self.setAccessibleName(title)
        self.setValue(value)
        self._first_value = self.value()  # as the box has rounded it

    @property
    def new_value(self) -> float | None:
        return None if self.value() in (self._first_value, 0) else self.value()


def _empty_table(lines: int, names: Sequence[str]) -> QTableWidget:
    table = QTableWidget(lines, len(HEADINGS))
    table.setHorizontalHeaderLabels(HEADINGS)
    table.setItemDelegateForColumn(HOLDS, _Choices(table, [*names, LABEL_MAP, IGNORED]))
    table.setItemDelegateForColumn(UNIT, _Choices(table, list(UNITS)))
    table.setEditTriggers(table.editTriggers() | QTableWidget.EditTrigger.SelectedClicked)
    table.setTabKeyNavigation(False)

    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + ROW_PADDING)
    table.horizontalHeader().setDefaultSectionSize(COLUMN_WIDTH)
    table.horizontalHeader().setSectionResizeMode(FILE, QHeaderView.ResizeMode.Stretch)
    table.setMinimumSize(800, 420)
    return table


def _write_line(table: QTableWidget, line: int, entry: Entry, root: Path) -> None:
    file = QTableWidgetItem(entry.path.relative_to(root).as_posix())
    file.setFlags(Qt.ItemFlag.ItemIsEnabled)  # It cannot be edited.
    table.setItem(line, FILE, file)
    table.setItem(line, SUBJECT, QTableWidgetItem(entry.subject))
    table.setItem(line, SCAN, QTableWidgetItem(entry.scan))
    table.setItem(line, HOLDS, QTableWidgetItem(entry.holds))
    table.setItem(line, UNIT, QTableWidgetItem(entry.unit))


def _read_line(table: QTableWidget, line: int, path: Path) -> Entry:
    texts = [table.model().index(line, place).data().strip() for place in range(len(HEADINGS))]
    return Entry(path, subject=texts[SUBJECT], scan=texts[SCAN], holds=texts[HOLDS], unit=texts[UNIT])
