"""Whole cases on every core. Each has a process, since threads would queue for the GIL."""

import multiprocessing
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

from carpalknee_app import threads
from carpalknee_app.progress import Progress

POLL = 0.2  # seconds between looks at Cancel
MOST_PROCESSES = 60  # Windows can wait on no more.


def in_processes[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], progress: Progress, step: str
) -> list[Result | BaseException]:
    """Each item's result, or what it raised. A script that calls this needs an `if __name__ == "__main__"` guard."""
    results: dict[int, Result | BaseException] = {}

    def collect(numbered: dict[int, Item]) -> None:
        for finished in _attempts(work, numbered):
            results.update(finished)
            progress.report(step, len(results) / len(items))

    if items:
        collect(dict(enumerate(items)))

    # One crash takes the whole pool with it, so each of its cases is tried again alone.
    crashed = [index for index, result in results.items() if isinstance(result, BrokenProcessPool)]
    for index in crashed:
        collect({index: items[index]})
    return [results[index] for index in range(len(items))]


def _attempts[Item, Result](
    work: Callable[[Item], Result], items: dict[int, Item]
) -> Iterator[dict[int, Result | BaseException]]:
    """Yields what has finished, if anything, at least every `POLL`. Closing it early ends the processes."""
    earlier_children = set(multiprocessing.active_children())
    with _pool_for(len(items)) as pool:
        try:
            pending = {pool.submit(work, item): index for index, item in items.items()}
            while pending:
                done = wait(pending, timeout=POLL, return_when=FIRST_COMPLETED).done
                yield {pending.pop(future): future.exception() or future.result() for future in done}
        finally:
            for child in set(multiprocessing.active_children()) - earlier_children:
                child.terminate()


def _pool_for(item_count: int) -> ProcessPoolExecutor:
    cores = os.cpu_count() or 1
    process_count = min(cores, item_count, MOST_PROCESSES)
    return ProcessPoolExecutor(
        max_workers=process_count,
        mp_context=multiprocessing.get_context("spawn"),
        initializer=_use_cores,
        initargs=(cores // process_count,),
    )


def _use_cores(count: int) -> None:
    threads.WORKERS = min(count, threads.WORKERS)
    threads.single_threaded_blas()
