"""How the docks are arranged for each job. The user's own changes to each are remembered."""

from dataclasses import dataclass

from PySide6.QtCore import QByteArray, QObject, Qt, Signal
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.io.project import Project

START = "Start"


@dataclass(frozen=True)
class Layout:
    columns: list[list[str]]  # from the left, each from the top; docks that share tabs are joined by a bar
    widths: list[int]
    views: tuple[str, ...] = ()  # how the titles of its scenes start
    plots: tuple[str, ...] = ()


LAYOUTS = {
    START: Layout([], []),
    "Wrist": Layout(
        [["Wrist|Notes"], ["Fluoroscopy"], ["3D view", "Plots|Measures"]],
        [315, 530, 500],
        ("Wrist:",),
        ("Scapholunate",),
    ),
    "Knee": Layout(
        [["Knee|Enlargement|Notes"], ["3D view", "Plots"], ["Graft plan"]],
        [300, 620, 430],
        ("Knee: flexion", "Knee:"),
        ("Graft", "Grood"),
    ),
    "Track": Layout(
        [["Track|Notes"], ["Fluoroscopy"], ["3D view", "Plots"]],
        [315, 570, 460],
        ("Knee: the tracked", "Meshes:"),
        ("Knee in", "Motion"),
    ),
    "Models": Layout(
        [["Models|Notes"], ["3D view"], ["Plots"]],
        [300, 590, 460],
        ("Wrist model", "Synthetic", "The opened"),
        ("Wrist model",),
    ),
    "Segment": Layout([["Segment"], ["3D view"]], [880, 470], ("The segmented",)),
}


def layout_for(project: Project) -> str:
    has = {
        "Track": project.track,
        "Wrist": project.wrist_fit,
        "Knee": project.knee_scans,
        "Models": project.cohort or (project.wrist_model and not project.run) or project.loose_meshes,
        "Segment": project.segmentation,
    }
    return next((name for name, present in has.items() if present), "Wrist" if project.run else START)


class Layouts(QObject):
    changing = Signal()
    changed = Signal(str)

    def __init__(self, window: QMainWindow, panels: dict[str, QWidget], settings: Settings) -> None:
        super().__init__(window)
        self._window, self._settings, self.current = window, settings, START
        self._start = panels.pop(START)
        window.setCentralWidget(self._start)
        self.docks = {title: QDockWidget(title, window) for title in panels}
        for title, dock in self.docks.items():
            dock.setObjectName(title)
            dock.setWidget(panels[title])
        # VTK loses its window when that is torn off.
        view = self.docks["3D view"]
        view.setFeatures(view.features() ^ QDockWidget.DockWidgetFeature.DockWidgetFloatable)
        window.setDockNestingEnabled(True)
        window.setAnimated(False)
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.South)
        self.reset()

    def show(self, name: str) -> None:
        if name != self.current:
            self.remember()
            self.current = name
            self.reset()
            if isinstance(state := self._settings.value(f"layouts/{name}"), QByteArray):
                self._window.restoreState(state)
        self.changed.emit(name)

    def remember(self) -> None:
        if self.current != START:
            self._settings.setValue(f"layouts/{self.current}", self._window.saveState())

    def reset(self) -> None:
        window, layout, across = self._window, LAYOUTS[self.current], Qt.Orientation.Horizontal
        self.changing.emit()
        for dock in self.docks.values():
            dock.hide()  # Qt keeps a removed dock's place, and saves with it whether the dock was showing.
            window.removeDockWidget(dock)
        self._start.setVisible(self.current == START)
        columns = [[[self.docks[title] for title in tabs.split("|")] for tabs in column] for column in layout.columns]
        tops = [column[0][0] for column in columns]
        for top in tops:
            window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, top, across)
        for top, column in zip(tops, columns, strict=True):
            for tabs in column[1:]:
                window.splitDockWidget(top, tabs[0], Qt.Orientation.Vertical)
            for tabs in column:
                for dock in tabs:
                    if dock is not tabs[0]:
                        window.tabifyDockWidget(tabs[0], dock)
                    dock.setFloating(False)
                    dock.show()
                tabs[0].raise_()
        window.resizeDocks(tops, [width * window.width() // sum(layout.widths) for width in layout.widths], across)
        for column in (column for column in columns if len(column) > 1):
            window.resizeDocks(
                [tabs[0] for tabs in column],
                [int(share * window.height()) for share in (0.53, 0.37)],
                Qt.Orientation.Vertical,
            )
