"""Numba kernels that release the GIL, and the thread pool that they fan out over.

Numba's own `parallel=True` is not used: it aborts the process when two threads enter it on macOS.
Its cache misses a change to a kernel in another file, so a kernel calls only kernels of its own file.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, cast

import numba
import scipy.linalg  # noqa: F401  # Loads SciPy's own BLAS, so that the controller below finds it.
from threadpoolctl import ThreadpoolController

from carpalknee_app.progress import SILENT, Progress

# More workers than this only queue for the GIL between kernels.
WORKERS = min(os.cpu_count() or 1, 8)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on its first call, and keep the machine code for later runs."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy")
    return cast(Function, compiler(function))


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()


def single_threaded_blas() -> Any:
    """A context for work on small matrices, where BLAS's threads only spin and starve ours."""
    return _controller().limit(limits=1, user_api="blas")


def fan_out[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], progress: Progress = SILENT, step: str = ""
) -> list[Result]:
    """`function` of each item, on every core, in order. Progress is reported if `step` names it."""

    def unless_cancelled(item: Item) -> Result:
        progress.check()
        return function(item)

    items = list(items)
    if len(items) == 1 and not step:
        return [unless_cancelled(items[0])]

    with single_threaded_blas(), ThreadPoolExecutor(WORKERS) as pool:
        futures = [pool.submit(unless_cancelled, item) for item in items]
        awaited = progress.over(step, futures) if step else futures
        return [future.result() for future in awaited]


def python_command(module: str) -> list[str]:
    """Runs one of this package's modules in another process, which never imports from the current folder."""
    flags = ["-I" if sys.flags.isolated else "-P"]
    if sys.dont_write_bytecode:
        flags.append("-B")
    return [sys.executable, *flags, "-m", f"carpalknee_app.{module}"]
