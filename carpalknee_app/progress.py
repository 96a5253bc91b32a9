"""How a long job reports, and how it is cancelled."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event


class Cancelled(Exception):
    """Raised inside a job at its first report after the user cancelled it."""


@dataclass(frozen=True)
class Update:
    """Where a job stands: its current step, how much of that is done, and any running counts."""

    step: str
    fraction: float
    counts: Mapping[str, int] = field(default_factory=dict)
    preview: object = None  # a part of the result that is ready to be shown


class Progress:
    """Passed to a job, which reports through it. `cancel` may be called from any thread."""

    def __init__(self, listener: Callable[[Update], object] = lambda update: None) -> None:
        self._listener = listener
        self._cancelled = Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        """Raise `Cancelled` if the job has been cancelled."""
        if self._cancelled.is_set():
            raise Cancelled

    def report(
        self, step: str, fraction: float = 0.0, counts: Mapping[str, int] | None = None, preview: object = None
    ) -> None:
        """Tell the listener where the job stands, unless it has been cancelled."""
        self.check()
        self._listener(Update(step, fraction, counts or {}, preview))

    def quietly(self) -> Progress:
        """For a part of the job that is cancelled with it, but whose own steps are not worth showing."""
        part = Progress()
        part._cancelled = self._cancelled
        return part

    def over[Item](self, step: str, items: Sequence[Item]) -> Iterator[Item]:
        """Yield each item, reporting the share that is done."""
        for done, item in enumerate(items):
            self.report(step, done / len(items))
            yield item
        self.report(step, 1.0)


SILENT = Progress()
