"""The menu bar, and the row of jobs under it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton

from carpalknee_app import __version__
from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.panel import WAIT
from carpalknee_app.gui.common.theme import THEMES, apply_theme
from carpalknee_app.gui.common.widgets import add_action, first_need, heading, offer
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.shell.help import Help
from carpalknee_app.gui.shell.layouts import LAYOUTS
from carpalknee_app.gui.shell.start_page import list_recent
from carpalknee_app.gui.shell.workspace import Workspace
from carpalknee_app.progress import Progress
from carpalknee_app.report import DISCLAIMER
from carpalknee_app.studies.project import Project
from carpalknee_app.views.units import counted
from carpalknee_app.workflows import batch, export, runs, simulating

Key = QKeySequence.StandardKey
HELP_PAGES = {
    "Wrist": "wrist-review",
    "Knee": "knee",
    "Track": "tracking",
    "Models": "wrist-models",
    "Segment": "wrist-models",
}
ABOUT = f"Version {__version__}. {DISCLAIMER}"


class Menus:
    def __init__(self, window: Workspace) -> None:
        self._window = window
        self._document = window.document
        # For each action that must wait for a job: whether it has what it needs, and what to say if not.
        self._needs: dict[QAction, tuple[Callable[[], object], str]] = {}
        self.help: Help | None = None
        self.banner = heading("")
        self._fill_file(self._add_menu("&File"))
        self._fill_edit(self._add_menu("&Edit"))
        self._fill_view(self._add_menu("&View"))
        self._fill_tools(self._add_menu("&Tools"))
        self._fill_help(self._add_menu("&Help"))

    def refresh(self) -> None:
        for action, (is_met, why_not) in self._needs.items():
            offer(action, first_need((not self._window.jobs.busy, WAIT), (is_met(), why_not)))
        patient = self._document.project.patient
        study = self._document.study
        parts = [patient.label, str(patient.identity or ""), study.title if study else ""]
        self.banner.setText("   ·   ".join(filter(None, parts)))

    def _add_menu(self, title: str) -> QMenu:
        menu = self._window.menuBar().addMenu(title)
        menu.setToolTipsVisible(True)
        return menu

    def _require(self, action: QAction, is_met: Callable[[], object] = lambda: True, why_not: str = "") -> None:
        self._needs[action] = (is_met, why_not)

    def _fill_file(self, menu: QMenu) -> None:
        window = self._window
        files = window.files
        add_action(menu, "&New", files.new, Key.New)
        add_action(menu, "&Open…", files.choose_and_open, Key.Open)
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(partial(list_recent, recent, window.settings, files))
        add_action(menu, "&Import files…", self._import_files, "Ctrl+I")
        add_action(menu, "Import a &folder…", self._import_folder, "Ctrl+Shift+I")

        menu.addSeparator()
        for action in (
            add_action(menu, "&Save", files.save, Key.Save),
            add_action(menu, "Save &as…", files.save_as, "Ctrl+Shift+S"),
            add_action(menu, "Save an anonymous &copy…", files.save_anonymous_copy),
        ):
            self._require(action, lambda: self._document.study, "There is nothing to save yet.")

        menu.addSeparator()
        self._add_exports(menu)
        menu.addSeparator()
        add_action(menu, "&Quit", window.close, "Ctrl+Q").setMenuRole(QAction.MenuRole.QuitRole)

    def _add_exports(self, menu: QMenu) -> None:
        document = self._document
        exporter = self._window.exporter
        no_joint = "Build a knee, or fit a wrist, first."
        no_result = "Build a knee, or fit a run, first."

        report = add_action(menu, "Re&port…", exporter.report, Key.Print)
        exports = menu.addMenu("&Export")
        exports.setToolTipsVisible(True)
        table = add_action(exports, "Measures, as CSV…", exporter.table)
        meshes = add_action(exports, "Meshes of every frame or scan…", exporter.meshes)
        poses = add_action(exports, "Poses, for Autoscoper or JointTrack…", exporter.poses)
        motion = add_action(exports, "Motion, for OpenSim…", exporter.motion)
        model = add_action(exports, "Shape model, for statismo…", exporter.shape_model)

        self._require(report, lambda: export.has_joint_measures(document.study), no_joint)
        self._require(table, lambda: export.has_measures(document.study), no_result)
        self._require(meshes, lambda: export.has_poses(document.study), no_result)
        self._require(poses, lambda: export.has_run_poses(document.study), "Fit a run first.")
        self._require(motion, lambda: export.has_joint_measures(document.study), no_joint)
        self._require(model, self._has_wrist_model, "Train a wrist model first.")

    def _has_wrist_model(self) -> bool:
        holder = self._document.research or self._document.wrist
        return bool(holder and holder.model)

    def _fill_edit(self, menu: QMenu) -> None:
        document = self._document
        undo = add_action(menu, "&Undo", document.undo, Key.Undo)
        redo = add_action(menu, "&Redo", document.redo, Key.Redo)
        self._require(undo, lambda: document.past, "There is nothing to undo.")
        self._require(redo, lambda: document.future, "There is nothing to redo.")

    def _fill_view(self, menu: QMenu) -> None:
        layouts = self._window.layouts
        self._add_jobs(menu)
        menu.addSeparator()
        menu.addMenu("&Panels").addActions([dock.toggleViewAction() for dock in layouts.docks.values()])
        add_action(menu, "&Reset the layout", layouts.reset)

        themes = menu.addMenu("&Theme")
        group = QActionGroup(menu)
        for name in THEMES:
            action = group.addAction(add_action(themes, name, partial(self._use_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == self._window.settings.value("theme", THEMES[0]))

    def _add_jobs(self, menu: QMenu) -> None:
        """In the menu, and as the row under it. The row ends with whose study is shown."""
        window = self._window
        bar = window.addToolBar("Jobs")
        bar.setObjectName("Jobs")
        bar.setMovable(False)
        bar.toggleViewAction().setVisible(False)
        group = QActionGroup(menu)
        actions = {}
        for number, name in enumerate(LAYOUTS, 1):
            actions[name] = group.addAction(add_action(menu, name, partial(window.turn_to, name), f"Ctrl+{number}"))
            actions[name].setCheckable(True)
            actions[name].setChecked(name == window.layouts.current)
            bar.addAction(actions[name])
        for each in bar.findChildren(QToolButton):
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        window.layouts.changed.connect(lambda name: actions[name].setChecked(True))

        self.banner.setWordWrap(False)
        self.banner.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.banner.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.banner.setMinimumWidth(1)
        bar.addWidget(self.banner)

    def _fill_tools(self, menu: QMenu) -> None:
        window = self._window
        settings = window.settings
        self._require(add_action(menu, "Run a &batch…", self._choose_batch))
        self._require(add_action(menu, "&Simulate a wrist's run…", self._simulate))
        self._require(add_action(menu, "&Validate the knee's methods…", window.validation.show))
        menu.addSeparator()
        identity = add_action(menu, "&Keep patient identity", lambda: settings.keep_identity(identity.isChecked()))
        identity.setToolTip("Keep the name, ID and dates from the DICOM files that you load from now on")
        identity.setCheckable(True)
        identity.setChecked(settings.keeps_identity)
        settings.identity_changed.connect(lambda: identity.setChecked(settings.keeps_identity))

    def _fill_help(self, menu: QMenu) -> None:
        window = self._window
        add_action(menu, "&Manual", self._show_help, Key.HelpContents)
        add_action(menu, "Wrist demo", partial(window.files.open_demo, "wrist"))
        add_action(menu, "Knee demo", partial(window.files.open_demo, "knee"))
        add_action(menu, "Show the &log's folder", partial(exporting.show_file, window.settings.home))
        about = add_action(menu, "&About CarpalKnee", partial(dialogs.tell, window, ABOUT))
        about.setMenuRole(QAction.MenuRole.AboutRole)

    def _import_files(self) -> None:
        dropping.take(self._window, dialogs.choose_files(self._window, "Choose files"))

    def _import_folder(self) -> None:
        if folder := dialogs.choose_folder(self._window, "Choose a folder"):
            dropping.take(self._window, [folder])

    def _use_theme(self, name: str) -> None:
        self._window.settings.setValue("theme", name)
        apply_theme(name)

    def _choose_batch(self) -> None:
        folder = dialogs.choose_folder(self._window, "Choose the folder of runs or knees")
        if folder is None:
            return
        if output := dialogs.choose_folder(self._window, "Choose a folder for the results, or one to resume in"):
            self._run_batch(folder, output)

    def _run_batch(self, folder: Path, output: Path, *, force: bool = False) -> None:
        window = self._window
        settings = batch.Settings(reports=True, identify=window.settings.keeps_identity)

        def show(rows: list[batch.Row]) -> None:
            failed = sum(row["status"] == "failed" for row in rows)
            outcome = f"{counted(len(rows), 'case')}, of which {failed} failed."
            dialogs.tell(window, f"{outcome} See {batch.SUMMARY} in {output}.")

        def ask(error: InputError) -> None:
            question = f"{error.cause} Replace any of the same names?"
            if dialogs.ask(window, question, dialogs.Button.Ok) == dialogs.Button.Ok:
                self._run_batch(folder, output, force=True)

        work = partial(batch.run_batch, folder, output, settings, force=force)
        window.jobs.start("Starting the batch", work, show, questions={Action.OVERWRITE: ask})

    def _simulate(self) -> None:
        question = "By how many mm should the scapholunate joint open?"
        opening = dialogs.ask_number(self._window, question, 0, 0, simulating.WIDEST_DISSOCIATION)
        if opening is None:
            return

        def make(progress: Progress) -> Project:
            return runs.add_run(Project(), simulating.simulated_run(0, opening, progress))

        self._window.files.new_from("Simulating", make)

    def _show_help(self) -> None:
        self.help = self.help or Help(self._window)
        self.help.show_page(HELP_PAGES.get(self._window.layouts.current, "window"))
