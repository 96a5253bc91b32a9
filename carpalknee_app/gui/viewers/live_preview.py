"""The frames that a running fit has finished, for the player to show before it ends."""

from PySide6.QtCore import QObject, QTimer, Signal

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.progress import Update
from carpalknee_app.xray.result import FrameDone

LIVE_DELAY = 100  # ms between the frames shown during a fit, since drawing them slows it


class LivePreview(QObject):
    """It gives frames only while the job's own study is shown. A demo's fit, for one, belongs to no open study."""

    ended = Signal()

    def __init__(self, parent: QObject, document: Document, jobs: Jobs) -> None:
        super().__init__(parent)
        self._document = document
        self._jobs = jobs
        self._frames: dict[int, FrameDone] = {}
        self._newest = 0
        self._timer = QTimer(self, singleShot=True, interval=LIVE_DELAY)

        self._timer.timeout.connect(self._show_newest)
        jobs.progressed.connect(self._take)
        jobs.ended.connect(self._end)

    def at(self, frame: int) -> FrameDone | None:
        return self._frames.get(frame) if self._is_of_shown_study else None

    @property
    def _is_of_shown_study(self) -> bool:
        study = self._document.xray
        return study is not None and self._jobs.study is not None and study.key == self._jobs.study.key

    def _take(self, update: Update) -> None:
        if not (isinstance(update.preview, FrameDone) and self._jobs.study):
            return
        self._newest = update.preview.frame
        self._frames[self._newest] = update.preview
        if not self._timer.isActive():
            self._timer.start()

    def _show_newest(self) -> None:
        if self.at(self._newest):
            self._document.show_frame(self._newest)

    def _end(self) -> None:
        self._frames = {}
        self.ended.emit()
