"""The main window: the workspace, with its menus, its drops, the remedies for its errors, and its closing."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.dialogs import Remedy
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.shell.menus import Menus
from carpalknee_app.gui.shell.workspace import Workspace


class MainWindow(Workspace):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._may_close = False
        self.menus = Menus(self)
        self.setAcceptDrops(True)
        self.jobs.failed.connect(self._show_error)
        for changed in (self.document.changed, self.jobs.started, self.jobs.ended):
            changed.connect(self._refresh)
        self._refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        dropping.take(self, [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.jobs.busy or (self.document.modified and not self._may_close):
            self._may_close = False
            event.ignore()
            self.files.once_saved(self._close_now)
            return
        if self.isVisible():
            self.layouts.remember()
            self.settings.setValue("geometry", self.saveGeometry())
            self.player.play_button.setChecked(False)
            self.viewer.shut_down()
            self.autosave.shut_down()
        event.accept()

    def _close_now(self) -> None:
        self._may_close = True
        QTimer.singleShot(0, self, self.close)  # Qt ignores a close from within a close event.

    def _refresh(self) -> None:
        path = self.document.path
        self.setWindowTitle(f"{path.name if path else 'Untitled'}[*] - CarpalKnee")
        self.setWindowModified(self.document.modified)
        self.menus.refresh()

    def _show_error(self, error: Exception) -> None:
        action = error.action if isinstance(error, InputError) else None
        dialogs.show_error(self, error, self._remedies().get(action) if action else None)

    def _remedies(self) -> dict[Action, Remedy]:
        """The actions that are not here are questions, which the job that met them asks."""
        return {
            Action.CLICK_RADIUS: Remedy("Click the radius", self._ask_for_click),
            Action.CHOOSE_SIDE: Remedy("Choose the side", self._ask_for_side),
            Action.CALIBRATE: Remedy("Calibrate…", self.wrist_panel.run.calibrate),
            Action.GIVE_STARTS: Remedy("Load starts…", self.track_panel.choose_starts),
            Action.BUILD_KNEE: Remedy("Go to Knee", partial(self.turn_to, "Knee")),
            Action.TRAIN_MODEL: Remedy("Go to Models", partial(self.turn_to, "Models")),
            Action.START_PROJECT: Remedy("Start a new project", self.files.new),
        }

    def _ask_for_click(self) -> None:
        self._bring_forward("Wrist")
        self.wrist_panel.ask_for_click()

    def _ask_for_side(self) -> None:
        is_knee = self.document.knee is not None
        self._bring_forward("Knee" if is_knee else "Wrist")
        panel = self.knee_panel if is_knee else self.wrist_panel
        panel.side.showPopup()

    def _bring_forward(self, job: str) -> None:
        """The user may have turned to another layout, or to the notes, while the job ran."""
        self.layouts.show(job)
        self.layouts.docks[job].show()
        self.layouts.docks[job].raise_()
