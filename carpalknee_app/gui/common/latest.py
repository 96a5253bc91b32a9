"""Work for the display alone, such as drawing a plot, on a thread of its own."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal


class Latest(QObject):
    """Only the result of the newest request is passed on."""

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
