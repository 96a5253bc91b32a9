"""Long work, on a worker thread. One job runs at a time, so each starts from the last one's result."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QCoreApplication, QObject, QThread, Signal

from carpalknee_app.progress import Cancelled, Progress


class _Worker(QThread):
    progressed = Signal(object)

    def __init__(self, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        super().__init__()
        self.work, self.done = work, done
        self.progress = Progress(self.progressed.emit)
        self.result: Any = None
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self.result = self.work(self.progress)
        except Exception as error:  # Whatever it is, the window reports it and lives on.
            self.error = error


class Jobs(QObject):
    started = Signal(str)
    progressed = Signal(object)
    ended = Signal()
    failed = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._worker: _Worker | None = None

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def start(self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        """Run `work` on a thread, then `done` with its result here, unless it fails or is cancelled."""
        if self.busy:
            return
        self._worker = _Worker(work, done)
        self._worker.progressed.connect(self.progressed)
        self._worker.finished.connect(self._finish)
        self.started.emit(title)
        self._worker.start()

    def cancel(self) -> None:
        if self._worker:
            self._worker.progress.cancel()

    def stop(self) -> None:
        """Cancel, and wait until another job can start."""
        if self._worker:
            self.cancel()
            self._worker.wait()
            QCoreApplication.sendPostedEvents(self)

    def _finish(self) -> None:
        worker, self._worker = self._worker, None
        assert worker
        worker.wait()
        self.ended.emit()
        try:
            worker.progress.check()
        except Cancelled:
            return
        if worker.error:
            self.failed.emit(worker.error)
        else:
            worker.done(worker.result)
