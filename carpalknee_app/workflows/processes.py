"""Whole cases on every core. Each has a process, since threads would queue for the GIL."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from carpalknee_app import threads
from carpalknee_app.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
POLL = 0.2  # seconds between looks at Cancel


def in_processes[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, step: str
) -> list[Result | BaseException]:
    """Each item's result, or what it raised. A script that calls this needs an `if __name__ == "__main__"` guard."""
    results: dict[int, Result | BaseException] = {}

    def collect(indices: Sequence[int]) -> None:
        for finished in _attempts(work, {index: items[index] for index in indices}):
            results.update(finished)
            progress.report(step, len(results) / len(items))

    if items:
        collect(range(len(items)))
    # One crash takes the whole pool with it, so each of its cases is tried again alone.
    for index in [index for index, result in results.items() if isinstance(result, BrokenProcessPool)]:
        collect([index])
    return [results[index] for index in range(len(items))]


def _attempts[Item, Result](
    work: Callable[[Item], Result], items: dict[int, Item]
) -> Iterator[dict[int, Result | BaseException]]:
    cores, before = os.cpu_count() or 1, set(multiprocessing.active_children())
    count = min(cores, len(items), 60)  # Windows can wait on no more
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _use_cores, (cores // count,)) as pool:
        try:
            pending = {pool.submit(work, item): index for index, item in items.items()}
            while pending:
                done = wait(pending, POLL, FIRST_COMPLETED).done
                yield {pending.pop(future): future.exception() or future.result() for future in done}
        finally:
            for child in set(multiprocessing.active_children()) - before:
                child.terminate()


def _use_cores(count: int) -> None:
    threads.WORKERS = min(count, threads.WORKERS)
    threads.single_threaded_blas()
