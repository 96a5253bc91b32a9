"""How the docks are arranged for each job. The user's own changes to each are remembered."""

from dataclasses import dataclass
from itertools import pairwise

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy

START = "Start"
STATE_VERSION = 2  # Qt restores an arrangement only if it was saved with the same docks.


@dataclass(frozen=True)
class Column:
    """Docks from the top down, each with its share of the height. Docks that share tabs are joined by a bar."""

    width: int  # as a share of the layout's
    docks: dict[str, int]


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...] = ()
    shows: type[Study] | None = None
    scenes: tuple[str, ...] = ()  # how the titles of the 3D views that it prefers start
    plots: tuple[str, ...] = ()


LAYOUTS = {
    START: Layout(),
    "Wrist": Layout(
        columns=(
            Column(325, {"Case": 19, "Wrist|Notes": 81}),
            Column(530, {"Fluoroscopy": 100}),
            Column(490, {"3D view": 59, "Plots|Measures": 41}),
        ),
        shows=WristStudy,
        scenes=("Wrist:",),
        plots=("Scapholunate",),
    ),
    "Knee": Layout(
        columns=(
            Column(320, {"Case": 19, "Knee|Enlargement|Notes": 81}),
            Column(600, {"3D view": 59, "Plots": 41}),
            Column(430, {"Graft plan": 100}),
        ),
        shows=KneeStudy,
        scenes=("Knee: flexion", "Knee:"),
        plots=("Graft", "Grood"),
    ),
    "Track": Layout(
        columns=(
            Column(325, {"Case": 19, "Track|Notes": 81}),
            Column(560, {"Fluoroscopy": 100}),
            Column(460, {"3D view": 59, "Plots": 41}),
        ),
        shows=TrackStudy,
        scenes=("Knee: the tracked", "Meshes:"),
        plots=("Knee in", "Motion"),
    ),
    "Models": Layout(
        columns=(
            Column(320, {"Case": 19, "Models|Notes": 81}),
            Column(570, {"3D view": 100}),
            Column(460, {"Plots": 100}),
        ),
        shows=ModelStudy,
        scenes=("Wrist model", "Synthetic", "The opened"),
        plots=("Wrist model",),
    ),
    "Segment": Layout(
        columns=(Column(880, {"Segment": 100}), Column(470, {"3D view": 100})),
        shows=ModelStudy,
        scenes=("The segmented",),
    ),
}


def layout_for(study: Study | None) -> str:
    if isinstance(study, ModelStudy) and study.segmentation and not (study.cohort or study.model or study.loose_meshes):
        return "Segment"
    return next((name for name, layout in LAYOUTS.items() if layout.shows is type(study)), START)


class Layouts(QObject):
    changing = Signal()
    changed = Signal(str)

    def __init__(self, window: QMainWindow, start: QWidget, panels: dict[str, QWidget], settings: Settings) -> None:
        super().__init__(window)
        self._window = window
        self._start = start
        self._settings = settings
        self.current = START
        self.docks = {title: QDockWidget(title, window) for title in panels}
        for title, dock in self.docks.items():
            dock.setObjectName(title)
            dock.setWidget(panels[title])
        # VTK loses its window when that is torn off.
        view = self.docks["3D view"]
        view.setFeatures(view.features() ^ QDockWidget.DockWidgetFeature.DockWidgetFloatable)
        window.setCentralWidget(start)
        window.setDockNestingEnabled(True)
        window.setAnimated(False)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.reset()

    def show(self, name: str) -> None:
        if name != self.current:
            self.remember()
            self.current = name
            self.reset()
            state = self._settings.value(f"layouts/{name}")
            if isinstance(state, QByteArray):
                self._window.restoreState(state, STATE_VERSION)
        self.changed.emit(name)

    def remember(self) -> None:
        if self.current != START:
            self._settings.setValue(f"layouts/{self.current}", self._window.saveState(STATE_VERSION))

    def reset(self) -> None:
        self.changing.emit()
        for dock in self.docks.values():
            dock.hide()  # Qt keeps a removed dock's place, and saves with it whether the dock was showing.
            self._window.removeDockWidget(dock)
        self._start.setVisible(self.current == START)

        columns = LAYOUTS[self.current].columns
        tops = [self._front_docks(column)[0] for column in columns]
        for top in tops:
            self._window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, top, Qt.Orientation.Horizontal)
        for column in columns:
            self._stack(column)
        self._resize(tops, [column.width for column in columns], Qt.Orientation.Horizontal)
        for column in columns:
            if len(column.docks) > 1:
                self._resize(self._front_docks(column), list(column.docks.values()), Qt.Orientation.Vertical)

    def _front_docks(self, column: Column) -> list[QDockWidget]:
        return [self.docks[tabs.split("|")[0]] for tabs in column.docks]

    def _stack(self, column: Column) -> None:
        fronts = self._front_docks(column)
        for above, below in pairwise(fronts):
            self._window.splitDockWidget(above, below, Qt.Orientation.Vertical)
        for front, tabs in zip(fronts, column.docks, strict=True):
            for dock in (self.docks[title] for title in tabs.split("|")):
                if dock is not front:
                    self._window.tabifyDockWidget(front, dock)
                dock.setFloating(False)
                dock.show()
            front.raise_()

    def _resize(self, docks: list[QDockWidget], shares: list[int], along: Qt.Orientation) -> None:
        room = self._window.width() if along == Qt.Orientation.Horizontal else self._window.height()
        self._window.resizeDocks(docks, [share * room // sum(shares) for share in shares], along)
