"""Long work, on a worker thread. One job runs at a time, so each starts from the last one's result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.notes import collected_notes
from carpalknee_app.progress import Progress
from carpalknee_app.studies.study import Study

type Questions = Mapping[Action, Callable[[InputError], object]]

SETTLING = 0.08  # seconds that the interface has to itself, to show a job's result
STACK_BYTES = 16 * 2**20  # A Mac's default is too small for the compiler.


@dataclass(frozen=True)
class _Job:
    title: str
    work: Callable[[Progress], Any]
    done: Callable[[Any], object]
    questions: Questions
    cancellable: bool
    study: Study | None


class _Worker(QThread):
    progressed = Signal(object)

    def __init__(self, job: _Job) -> None:
        super().__init__()
        self.job = job
        self.progress = Progress(self.progressed.emit)
        self.cancelled = False
        self.result: Any = None
        self.error: Exception | None = None
        self.notes: list[str] = []
        self.setStackSize(STACK_BYTES)

    def run(self) -> None:
        with collected_notes() as self.notes:
            try:
                self.result = self.job.work(self.progress)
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
        self._notes: list[str] = []  # They are held until a chain of jobs ends, so that the next does not hide them.

    @property
    def busy(self) -> bool:
        return self._worker is not None

    @property
    def cancellable(self) -> bool:
        """Whether a job is running that a cancel would stop."""
        worker = self._worker
        return worker is not None and worker.job.cancellable and not worker.cancelled

    @property
    def study(self) -> Study | None:
        """The study that the running job works on, if it works on one of the open project's."""
        return self._worker.job.study if self._worker else None

    def start(
        self,
        title: str,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object] = lambda _: None,
        *,
        questions: Questions | None = None,
        cancellable: bool = True,
        study: Study | None = None,
    ) -> None:
        """Run `work` on a thread, then `done` with its result here, unless it fails or is cancelled.

        If another job is running, this one waits its turn. An error whose action is among the `questions` is put to
        the user by that function, in place of being reported. Its previews are drawn only on `study`.
        """
        job = _Job(title, work, done, questions or {}, cancellable, study)
        if self.busy:
            self._waiting.append(lambda: self._run(job))
        else:
            self._run(job)

    def cancel(self) -> None:
        if self._worker and self._worker.job.cancellable:
            self._worker.cancelled = True
            self._worker.progress.cancel()

    def once_idle(self, then: Callable[[], object]) -> None:
        """Go on at once, or as soon as no job is running.

        So the next step of a job that has just ended comes before any job that waits, which may show another study.
        """
        if self.busy:
            self._waiting.append(then)
        else:
            then()

    def _run(self, job: _Job) -> None:
        self._worker = _Worker(job)
        self._worker.progressed.connect(self.progressed)
        self._worker.finished.connect(self._finish)
        self.started.emit(job.title)
        self._worker.start()

    def _go_on(self) -> None:
        while self._waiting and not self.busy:
            self._waiting.pop(0)()

    def _finish(self) -> None:
        worker = self._worker
        assert worker
        self._worker = None
        worker.wait()
        Latest.hold(SETTLING)
        self.ended.emit()
        try:
            if not worker.cancelled:
                self._deliver(worker)
        finally:
            self._go_on()
        if not self.busy:
            self.noted.emit(self._notes)
            self._notes = []

    def _deliver(self, worker: _Worker) -> None:
        error = worker.error
        if error is None:
            self._notes += worker.notes
            worker.job.done(worker.result)
        elif isinstance(error, InputError) and error.action and error.action in worker.job.questions:
            worker.job.questions[error.action](error)
        else:
            self.failed.emit(error)
