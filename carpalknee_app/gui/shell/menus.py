"""The menu bar, and the row of jobs under it."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QToolButton

from carpalknee_app import __version__
from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.theme import THEMES, apply_theme
from carpalknee_app.gui.common.widgets import add_action, first_need, offer
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.shell.help import Help
from carpalknee_app.gui.shell.layouts import LAYOUTS
from carpalknee_app.report.page import DISCLAIMER
from carpalknee_app.views.summaries import counted
from carpalknee_app.workflows import batch, simulating

if TYPE_CHECKING:
    from carpalknee_app.gui.shell.main_window import MainWindow

Key = QKeySequence.StandardKey
HELP_PAGES = {
    "Wrist": "wrist-review",
    "Knee": "knee",
    "Track": "tracking",
    "Models": "wrist-models",
    "Segment": "wrist-models",
}


class Menus:
    def __init__(self, window: MainWindow) -> None:
        self._window = window
        self._needs: dict[QAction, str] = {}
        self.help: Help | None = None
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&View", self._view),
            ("&Tools", self._tools),
            ("&Help", self._help),
        ):
            fill(menu := window.menuBar().addMenu(title))
            menu.setToolTipsVisible(True)

    def refresh(self) -> None:
        document, idle = self._window.document, (not self._window.jobs.busy, "Wait for the job to end, or cancel it.")
        project = document.project
        has = {
            "": (True, ""),
            "past": (document.past, "There is nothing to undo."),
            "future": (document.future, "There is nothing to redo."),
            "joint": (project.knee_model or project.wrist_fit, "Build a knee, or fit a wrist, first."),
            "result": (project.knee_model or project.fit, "Build a knee, or fit a run, first."),
            "fit": (project.fit, "Fit a run first."),
            "model": (project.wrist_model, "Train a wrist model first."),
        }
        for action, need in self._needs.items():
            offer(action, first_need(idle, has[need]))

    def _file(self, menu: QMenu) -> None:
        window, files, export = self._window, self._window.files, self._window.exporter
        add_action(menu, "&New", files.new, Key.New)
        add_action(menu, "&Open…", files.choose_and_open, Key.Open)
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(self._list_recent, recent))
        add_action(
            menu,
            "&Import files…",
            lambda: dropping.take(window, dialogs.choose_files(window, "Choose files")),
            "Ctrl+I",
        )
        add_action(menu, "Import a &folder…", self._import_folder, "Ctrl+Shift+I")
        menu.addSeparator()
        self._needs[add_action(menu, "&Save", files.save, Key.Save)] = ""
        self._needs[add_action(menu, "Save &as…", files.save_as, "Ctrl+Shift+S")] = ""
        menu.addSeparator()
        self._needs[add_action(menu, "Re&port…", export.report, Key.Print)] = "joint"
        exports = menu.addMenu("&Export")
        exports.setToolTipsVisible(True)
        for text, do, need in (
            ("Measures, as CSV…", export.table, "result"),
            ("Meshes of every frame or scan…", export.meshes, "result"),
            ("Poses, for Autoscoper or JointTrack…", export.poses, "fit"),
            ("Motion, for OpenSim…", export.motion, "joint"),
            ("Shape model, for statismo…", export.shape_model, "model"),
        ):
            self._needs[add_action(exports, text, do)] = need
        menu.addSeparator()
        add_action(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _import_folder(self) -> None:
        if folder := dialogs.choose_folder(self._window, "Choose a folder"):
            dropping.take(self._window, [folder])

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._window.settings.recent:
            add_action(menu, path.name.replace("&", "&&"), partial(self._window.files.open, path))

    def _edit(self, menu: QMenu) -> None:
        self._needs[add_action(menu, "&Undo", self._window.document.undo, Key.Undo)] = "past"
        self._needs[add_action(menu, "&Redo", self._window.document.redo, Key.Redo)] = "future"

    def _view(self, menu: QMenu) -> None:
        window, layouts, jobs = self._window, self._window.layouts, QActionGroup(menu)
        bar = window.addToolBar("Jobs")
        bar.setObjectName("Jobs")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        for number, name in enumerate(LAYOUTS, 1):
            action = jobs.addAction(add_action(menu, name, partial(layouts.show, name), f"Ctrl+{number}"))
            action.setCheckable(True)
            action.setChecked(name == layouts.current)
            bar.addAction(action)
        for each in bar.findChildren(QToolButton):
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        layouts.changed.connect(lambda name: jobs.actions()[list(LAYOUTS).index(name)].setChecked(True))
        menu.addSeparator()
        menu.addMenu("&Panels").addActions([dock.toggleViewAction() for dock in layouts.docks.values()])
        add_action(menu, "&Reset the layout", layouts.reset)
        themes, group = menu.addMenu("&Theme"), QActionGroup(menu)
        for name in THEMES:
            action = group.addAction(add_action(themes, name, partial(self._use_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == window.settings.value("theme", THEMES[0]))

    def _use_theme(self, name: str) -> None:
        self._window.settings.setValue("theme", name)
        apply_theme(name)

    def _tools(self, menu: QMenu) -> None:
        for text, do in (
            ("Run a &batch…", self._batch),
            ("&Simulate a wrist's run…", self._simulate),
            ("&Validate the knee's methods…", self._window.validation.show),
        ):
            self._needs[add_action(menu, text, do)] = ""

    def _batch(self) -> None:
        def show(rows: list[batch.Row]) -> None:
            failed = sum(row["status"] == "failed" for row in rows)
            dialogs.tell(
                window, f"{counted(len(rows), 'case')}, of which {failed} failed. See {batch.SUMMARY} in {output}."
            )

        window = self._window
        folder = dialogs.choose_folder(window, "Choose the folder of runs or knees")
        if folder and (output := dialogs.choose_folder(window, "Choose a folder for the results, or one to resume in")):
            window.jobs.start(
                "Starting the batch", partial(batch.run_batch, folder, output, batch.Settings(reports=True)), show
            )

    def _simulate(self) -> None:
        window, question = self._window, "By how many mm should the scapholunate joint open?"
        opening = dialogs.ask_number(window, question, 0, 0, simulating.WIDEST_DISSOCIATION)

        def start() -> None:
            window.layouts.show("Wrist")
            window.wrist_panel.run_step(
                "Simulating",
                lambda project, progress: simulating.load_simulated_run(project, 0, opening or 0, progress),
            )

        if opening is not None:
            window.files.new(start)

    def _help(self, menu: QMenu) -> None:
        window = self._window
        add_action(menu, "&Manual", self._show_help, Key.HelpContents)
        for joint in ("wrist", "knee"):
            add_action(menu, f"{joint.capitalize()} demo", partial(window.files.open_demo, joint))
        add_action(menu, "Show the &log's folder", partial(exporting.show_file, window.settings.home))
        about = add_action(
            menu, "&About CarpalKnee", partial(dialogs.tell, window, f"Version {__version__}. {DISCLAIMER}")
        )
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _show_help(self) -> None:
        self.help = self.help or Help(self._window)
        self.help.show_page(HELP_PAGES.get(self._window.layouts.current, "window"))
