"""Long work, on a worker thread. One job runs at a time, so each starts from the last one's result."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Qt, QThread, Signal

from carpalknee_app.notes import collected_notes
from carpalknee_app.progress import Cancelled, Progress

SETTLING = 0.08  # seconds that the interface has to itself, to show a job's result


class _Worker(QThread):
    progressed = Signal(object)

    def __init__(self, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        super().__init__()
        self.work, self.done = work, done
        self.progress = Progress(self.progressed.emit)
        self.result: Any = None
        self.error: Exception | None = None
        self.notes: list[str] = []
        self.setStackSize(16 * 2**20)  # A Mac's default is too small for the compiler.

    def run(self) -> None:
        with collected_notes() as self.notes:
            try:
                self.result = self.work(self.progress)
            except Exception as error:  # Whatever it is, the window reports it and lives on.
                self.error = error


class Jobs(QObject):
    started = Signal(str)
    progressed = Signal(object)
    ended = Signal()
    failed = Signal(object)
    noted = Signal(list)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._worker: _Worker | None = None
        self._waiting: list[Callable[[], object]] = []

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def start(
        self, title: str, work: Callable[[Progress], Any], done: Callable[[Any], object] = lambda _: None
    ) -> None:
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

    def once_idle(self, then: Callable[[], object]) -> None:
        """Go on at once, or as soon as no job is running."""
        self._waiting.append(then)
        self._go_on()

    def _go_on(self) -> None:
        while self._waiting and not self.busy:
            self._waiting.pop(0)()

    def _finish(self) -> None:
        worker, self._worker = self._worker, None
        assert worker
        worker.wait()
        Latest.hold(SETTLING)
        self.ended.emit()
        with suppress(Cancelled):
            worker.progress.check()
            if worker.error:
                self.failed.emit(worker.error)
            else:
                worker.done(worker.result)
                self.noted.emit(worker.notes)
        self._go_on()


class Latest(QObject):
    """Work for the display alone, such as drawing a plot. Only the result of the newest request is passed on."""

    _pool = ThreadPoolExecutor(1)
    _finished = Signal(object)

    def __init__(self, parent: QObject, done: Callable[[Any], object]) -> None:
        super().__init__(parent)
        self._done = done
        self._future: Future[Any] | None = None
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @classmethod
    def hold(cls, seconds: float) -> None:
        cls._pool.submit(time.sleep, seconds)

    @property
    def busy(self) -> bool:
        return self._future is not None

    def request(self, work: Callable[[], Any]) -> None:
        self.drop()
        self._future = self._pool.submit(work)
        self._future.add_done_callback(self._announce)

    def drop(self) -> None:
        if self._future:
            self._future.cancel()
        self._future = None

    def _announce(self, future: Future[Any]) -> None:
        with suppress(RuntimeError):  # The window may have gone.
            self._finished.emit(future)

    def _deliver(self, future: Future[Any]) -> None:
        if future is self._future:
            self._future = None
            self._done(future.result())
