"""The studies of every project in a folder, to search and to open."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import batched
from pathlib import Path

from PySide6.QtCore import QModelIndex, QSortFilterProxyModel, Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QHeaderView, QLineEdit, QTreeView, QWidget

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.common.widgets import button, column, row, text_label, tight
from carpalknee_app.io.project.catalogue import project_files, summarise
from carpalknee_app.io.project.summary import StudySummary
from carpalknee_app.views.units import counted

type Listing = list[tuple[Path, list[StudySummary]]]

COLUMN_WIDTHS = {"Patient": 290, "Study": 130, "Date": 100, "Finding": 130, "File": 150}  # pixels
STUDY_COLUMN = list(COLUMN_WIDTHS).index("Study")
DATE_COLUMN = list(COLUMN_WIDTHS).index("Date")
PATH_ROLE = Qt.ItemDataRole.UserRole
SEARCH_ROLE = Qt.ItemDataRole.UserRole + 1
PLACE_ROLE = Qt.ItemDataRole.UserRole + 2
FILES_AT_ONCE = 100  # The first rows show without waiting for the rest, and no batch holds the window up.


class ProjectList(QWidget):
    """Nothing of what it lists is written anywhere, since that would be a second copy of the patients' labels."""

    chosen = Signal(object, int, str)  # a project's path, and the place and the title of one of its studies

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._folder = Path()  # the one being listed: another window may change the setting meanwhile
        self._batches: Iterator[tuple[Path, ...]] = iter(())
        self._project_count = 0
        self.reader = Latest(self, self._add)

        self.search = QLineEdit(placeholderText="Search by label, side, date or finding", clearButtonEnabled=True)
        self.search.setAccessibleName("Search the projects")
        self.folder_button = button("Folder…", "Choose the folder of your projects", self._choose_folder)
        self.status = text_label()
        self.status.setObjectName("quiet")

        self._rows = QStandardItemModel(self)
        self._rows.setHorizontalHeaderLabels(list(COLUMN_WIDTHS))
        self.found = QSortFilterProxyModel(self)
        self.found.setSourceModel(self._rows)
        self.found.setFilterRole(SEARCH_ROLE)
        self.found.setFilterCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.found.setSortCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.table = self._make_table()
        self.top_row = row(self.search, self.folder_button)
        self.setLayout(tight(column(self.top_row, self.table, self.status)))

        self.search.textChanged.connect(self._filter)
        self.search.returnPressed.connect(self._open_only_match)
        self.table.activated.connect(self._open)

    def refresh(self) -> None:
        """Read the folder again, on another thread."""
        self.stop()
        self._rows.setRowCount(0)
        self._project_count = 0
        folder = self._settings.projects_folder
        self.table.setVisible(folder is not None)
        self.search.setEnabled(folder is not None)
        if folder is None:
            self.status.setText("Choose the folder in which you keep your projects, and they are listed here.")
            return
        self.status.setText(f"Reading {folder}…")
        self._folder = folder
        self._batches = batched(project_files(folder), FILES_AT_ONCE, strict=False)
        self._read_next()

    def stop(self) -> None:
        self.reader.drop()

    def _make_table(self) -> QTreeView:
        table = QTreeView(rootIsDecorated=False, uniformRowHeights=True)
        table.setAlternatingRowColors(True)
        table.setAccessibleName("Projects")
        table.setModel(self.found)
        table.setEditTriggers(QTreeView.EditTrigger.NoEditTriggers)
        table.setSortingEnabled(True)
        table.sortByColumn(DATE_COLUMN, Qt.SortOrder.DescendingOrder)
        table.header().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        for place, width in enumerate(COLUMN_WIDTHS.values()):
            table.setColumnWidth(place, width)
        return table

    def _read_next(self) -> None:
        self.reader.request(partial(_read_batch, self._folder, self._batches))

    def _add(self, listing: Listing | None) -> None:
        folder = self._folder
        if listing is None:
            self.status.setText(f"{folder} cannot be found. Connect its drive, or choose another folder.")
            return
        if not listing:
            self.status.setText(f"{counted(self._project_count, 'project')} in {folder}")
            return
        for path, summaries in listing:
            self._project_count += bool(summaries)
            for place, summary in enumerate(summaries):
                self._rows.appendRow(_row(summary, place, path, folder))
        self._read_next()

    def _filter(self, text: str) -> None:
        """A row must hold every word, in any order."""
        self.found.setFilterRegularExpression("^" + "".join(f"(?=.*{re.escape(word)})" for word in text.split()))

    def _choose_folder(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose the folder of your projects"):
            self._settings.set_projects_folder(folder)
            self.refresh()

    def _open_only_match(self) -> None:
        if self.found.rowCount() == 1 and not self.reader.busy:
            self._open(self.found.index(0, 0))

    def _open(self, index: QModelIndex) -> None:
        first = index.siblingAtColumn(0)
        title = index.siblingAtColumn(STUDY_COLUMN).data()
        self.chosen.emit(Path(first.data(PATH_ROLE)), first.data(PLACE_ROLE), title)


def _read_batch(folder: Path, batches: Iterator[tuple[Path, ...]]) -> Listing | None:
    """None if the folder has gone. On a lost network drive even that takes long to tell."""
    if not folder.is_dir():
        return None
    return [(path, summarise(path)) for path in next(batches, ())]


def _row(summary: StudySummary, place: int, path: Path, folder: Path) -> list[QStandardItem]:
    patient = ": ".join(filter(None, [summary.label, summary.identity]))
    texts = [patient, summary.title, summary.day, summary.outcome, str(path.relative_to(folder))]
    items = [QStandardItem(text) for text in texts]
    items[0].setData(str(path), PATH_ROLE)
    items[0].setData(place, PLACE_ROLE)
    items[0].setData(" ".join(texts), SEARCH_ROLE)
    return items
