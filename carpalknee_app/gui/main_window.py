"""The main window only arranges docks and menus."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QCloseEvent, QKeySequence
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QTabWidget, QWidget

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.case_panel import CasePanel
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.enlargement_panel import EnlargementPanel
from carpalknee_app.gui.file_actions import FileActions
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.model_panel import ModelPanel
from carpalknee_app.gui.plan_panel import PlanPanel
from carpalknee_app.gui.player import Player
from carpalknee_app.gui.plots_panel import PlotsPanel
from carpalknee_app.gui.segment_panel import SegmentPanel
from carpalknee_app.gui.status_bar import StatusBar
from carpalknee_app.gui.validation_dialog import ValidationDialog
from carpalknee_app.gui.viewer import Viewer

Key = QKeySequence.StandardKey


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.document, self.jobs = Document(self), Jobs(self)
        self.files = FileActions(self, self.document, self.jobs)
        self.case_panel = CasePanel(self.document, self.jobs)
        self.model_panel = ModelPanel(self.document, self.jobs)
        self.enlargement_panel = EnlargementPanel(self.document, self.jobs)
        self.viewer = Viewer(self.document)
        self.player = Player(self.document, self.jobs)
        self.segment_panel = SegmentPanel(self.document, self.jobs)
        self.plan_panel = PlanPanel(self.document, self.jobs)
        self.plots_panel = PlotsPanel(self.document)
        self.validation = ValidationDialog(self, self.document, self.jobs)
        self._shown = self.document.project
        self.status = StatusBar(self.jobs)
        self.setStatusBar(self.status)
        self._may_close = False
        self.resize(1366, 740)
        self._add_file_menu()
        _action(self.menuBar().addMenu("&Knee"), "&Validate…", self.validation.show)
        self._add_docks(self.menuBar().addMenu("&View"))

        self.jobs.failed.connect(self._show_error)
        for changed in (self.document.changed, self.jobs.started, self.jobs.ended):
            changed.connect(self._refresh)
        self._refresh()

    def _add_file_menu(self) -> None:
        menu, files = self.menuBar().addMenu("&File"), self.files
        self._idle_actions = [
            _action(menu, "&New", files.new, Key.New),
            _action(menu, "&Open…", files.choose_and_open, Key.Open),
            _action(menu, "Open the &demo", files.open_demo),
            menu.addSeparator(),
            _action(menu, "&Save", files.save, Key.Save),
            _action(menu, "Save &as…", files.save_as, Key.SaveAs),
            menu.addSeparator(),
            _action(menu, "Export &meshes…", files.export_meshes),
            _action(menu, "Export the &knee's measures…", lambda: files.export_table("knee")),
            _action(menu, "Export the &wrist's measures…", lambda: files.export_table("wrist")),
        ]
        menu.addSeparator()
        _action(menu, "&Quit", self.close, Key.Quit)

    def _add_docks(self, menu: QMenu) -> None:
        def dock(title: str, panel: QWidget) -> QDockWidget:
            made = QDockWidget(title, self)
            made.setObjectName(title)
            made.setWidget(panel)
            self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, made)
            menu.addAction(made.toggleViewAction())
            return made

        across, down = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
        self.setDockNestingEnabled(True)
        case, viewer, player = (
            dock("Case", self.case_panel),
            dock("3D view", self.viewer),
            dock("Fluoroscopy", self.player),
        )
        self.splitDockWidget(case, viewer, across)
        self.splitDockWidget(viewer, player, across)
        models, enlargement = dock("Models", self.model_panel), dock("Enlargement", self.enlargement_panel)
        self.splitDockWidget(case, models, down)
        self.splitDockWidget(models, enlargement, down)
        plan, plots = dock("Graft plan", self.plan_panel), dock("Plots", self.plots_panel)
        segment = dock("Segment", self.segment_panel)
        self.tabifyDockWidget(player, segment)
        self.tabifyDockWidget(segment, plan)
        self.tabifyDockWidget(plan, plots)
        self.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        plots.visibilityChanged.connect(lambda: QTimer.singleShot(0, self.plots_panel, self.plots_panel.wake))
        self._player_dock, self._plan_dock, self._segment_dock = player, plan, segment
        player.raise_()
        self.resizeDocks([case, viewer, player], [350, 480, 530], across)
        self.resizeDocks([case, models, enlargement], [240, 290, 170], down)

    def _refresh(self) -> None:
        project, before, path = self.document.project, self._shown, self.document.path
        self._shown = project
        if project.run and project.run is not before.run:
            self._player_dock.raise_()
        elif project.knee and not before.knee:
            self._plan_dock.raise_()
        elif project.segmentation and not before.segmentation:
            self._segment_dock.raise_()
        self.setWindowTitle(f"{path.name if path else 'Untitled'}[*] - CarpalKnee")
        self.setWindowModified(self.document.modified)
        for action in self._idle_actions:
            action.setEnabled(not self.jobs.busy)

    def _show_error(self, error: Exception) -> None:
        dialogs.show_error(self, error)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.document.modified and not self._may_close:
            event.ignore()
            self.jobs.stop()
            self.files.once_saved(self._close_now)
            return
        self.jobs.stop()
        self.player.play_button.setChecked(False)
        self.viewer.animate_button.setChecked(False)
        self.viewer.scene.plotter.close()
        event.accept()

    def _close_now(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)  # Qt ignores a close from within a close event.


def _action(menu: QMenu, text: str, do: Callable[[], object], key: Key = Key.UnknownKey) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts(key)
    action.triggered.connect(lambda: do())
    return action
