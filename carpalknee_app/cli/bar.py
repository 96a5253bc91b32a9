"""A command's progress as a bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from threading import Event, Thread
from typing import Any

from tqdm import tqdm
from tqdm.contrib import DummyTqdmFile

from carpalknee_app.progress import Progress, Update

FORMAT = "{desc:32} {percentage:3.0f}% |{bar:30}| {elapsed}"
TICK = 0.25  # seconds. The clock runs on through the steps that have no share to report.


class _AboveBar(DummyTqdmFile):
    """Standard output. Once it is redirected, tqdm no longer knows that it shares the bar's terminal."""

    def write(self, text: str, nolock: bool = False) -> None:
        with tqdm.external_write_mode(sys.stderr, nolock) if "\n" in text else nullcontext():
            super().write(text, nolock=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """The bar shows only on a terminal. Leaving the block, as Ctrl+C does, stops the job's other threads."""
    with ExitStack() as stack:
        bar = stack.enter_context(tqdm(total=1.0, desc="Working", bar_format=FORMAT, leave=False, disable=None))

        def show(update: Update) -> None:
            bar.n = update.fraction
            bar.set_description_str(update.step)

        if not bar.disable:
            stack.enter_context(_ticking(bar))
            stack.enter_context(redirect_stdout(_AboveBar(sys.stdout)))
            stack.enter_context(redirect_stderr(DummyTqdmFile(sys.stderr)))
        progress = Progress(show)
        stack.callback(progress.cancel)
        yield progress


@contextmanager
def _ticking(bar: Any) -> Iterator[None]:
    ended = Event()

    def tick() -> None:
        while not ended.wait(TICK):
            bar.refresh()

    clock = Thread(target=tick, daemon=True)
    clock.start()
    try:
        yield
    finally:
        ended.set()
        clock.join()
