"""Unsaved work, kept on disk until it is saved or discarded, so that it outlives a crash."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from carpalknee_app.gui.common.document import Document
from carpalknee_app.io.files import clear_drafts
from carpalknee_app.io.project import save_project

DELAY = 15_000  # ms after a change
OWNER_ONLY = 0o700  # The copy must be no more open than a private project.


class Autosave(QObject):
    failed = Signal(str)

    def __init__(self, document: Document, folder: Path) -> None:
        super().__init__(document)
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(OWNER_ONLY)
        clear_drafts(folder)
        self._document = document
        self.path = folder / f"{uuid4().hex}.h5"
        self._lock = _lock_of(self.path)
        self._lock.lock()
        self._writer = ThreadPoolExecutor(1)
        self.timer = QTimer(self, singleShot=True, interval=DELAY)
        self.timer.timeout.connect(self.save)
        document.changed.connect(self._follow)
        document.started_over.connect(self._delete)  # The last project has been saved, or given up.

    def left_behind(self) -> list[Path]:
        """The files of windows that crashed, from the newest."""
        others = [path for path in self.path.parent.glob("[!.]*.h5") if path != self.path]
        abandoned = [path for path in others if _lock_of(path).tryLock(0)]
        return sorted(abandoned, key=lambda path: path.stat().st_mtime, reverse=True)

    def adopt(self, path: Path) -> None:
        self._writer.submit(path.replace, self.path)

    def save(self) -> None:
        self._writer.submit(save_project, self._document.project, self.path).add_done_callback(self._check)

    def shut_down(self) -> None:
        self.timer.stop()
        self._document.changed.disconnect(self._follow)
        self._document.started_over.disconnect(self._delete)
        self._writer.shutdown(cancel_futures=True)
        self.path.unlink(missing_ok=True)
        self._lock.unlock()

    def _check(self, saving: Future[None]) -> None:
        if not saving.cancelled() and saving.exception():
            self.failed.emit(f"Autosave failed. {saving.exception()}")

    def _follow(self) -> None:
        if not self._document.modified:
            self.timer.stop()
            self._delete()
        elif not self.timer.isActive():
            self.timer.start()

    def _delete(self) -> None:
        self._writer.submit(self.path.unlink, missing_ok=True)


def _lock_of(path: Path) -> QLockFile:
    """It is stale only once its process has gone."""
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock
