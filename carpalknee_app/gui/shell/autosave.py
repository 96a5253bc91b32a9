"""Unsaved work, kept on disk until it is saved or discarded, so that it outlives a crash."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from carpalknee_app.gui.common.document import Document
from carpalknee_app.io.project import save_project

DELAY = 15_000  # ms after a change


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, document: Document, folder: Path) -> None:
        super().__init__(document)
        folder.mkdir(parents=True, exist_ok=True)
        self._document, self.path = document, folder / f"{uuid4().hex}.h5"
        self._lock, self._writer = _lock_of(self.path), ThreadPoolExecutor(1)
        self._lock.lock()
        self.timer = QTimer(self, singleShot=True, interval=DELAY)
        self.timer.timeout.connect(self.save)
        document.changed.connect(self._follow)

    def left_behind(self) -> list[Path]:
        """The files of windows that crashed, from the newest."""
        paths = [path for path in self.path.parent.glob("[!.]*.h5") if path != self.path and _lock_of(path).tryLock(0)]
        return sorted(paths, key=lambda path: -path.stat().st_mtime)

    def adopt(self, path: Path) -> None:
        self._writer.submit(path.replace, self.path)

    def save(self) -> None:
        self._writer.submit(save_project, self._document.project, self.path).add_done_callback(self._check)

    def _check(self, saving: Future[None]) -> None:
        if saving.exception():
            self.failed.emit(f"Autosave failed. {saving.exception()}")

    def _follow(self) -> None:
        if not self._document.modified:
            self.timer.stop()
            self._writer.submit(self.path.unlink, missing_ok=True)
        elif not self.timer.isActive():
            self.timer.start()

    def shut_down(self) -> None:
        self.timer.stop()
        self._document.changed.disconnect(self._follow)
        self._writer.shutdown(cancel_futures=True)
        self.path.unlink(missing_ok=True)
        self._lock.unlock()


def _lock_of(path: Path) -> QLockFile:
    """It is stale only once its process has gone."""
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock
