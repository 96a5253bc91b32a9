"""Each feature's time and peak memory, through the API, the command line and the window. It needs a screen.

python -m tests.benchmarks.routes usual|large [JOB...] [--by ROUTE...] [--inputs FOLDER]
"""

import argparse
import json
import os
import pty
import select
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from carpalknee_app.io.project import Project
from tests.benchmarks.features import JOBS

ROUTES = ("api", "command", "window")
GLANCE, RECOUNT = 0.02, 1.0  # seconds between looks at a process's memory, and for its children


class Timing(NamedTuple):
    seconds: float
    still: float | None  # the longest that the terminal showed nothing new, or that the window was held up
    peak: float  # GB, with any child processes

    def __str__(self):
        return f"{self.seconds:7.2f}{self.peak:6.2f}" + ("" if self.still is None else f"{self.still:6.2f}")


def watched(folder, words, terminal):
    """Run a module. Every few ms this yields its GB, and what it has since written to a terminal or a pipe."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), "TQDM_NCOLS": "99", "TQDM_NROWS": "9"}
    process = psutil.Popen(
        [sys.executable, "-m", *words], cwd=folder, stdout=theirs, stderr=theirs if terminal else None, env=environment
    )
    family, counted, written, last = [process], time.perf_counter(), b"", b""
    while process.poll() is None or written:
        written = os.read(ours, 2**16) if select.select([ours], [], [], GLANCE)[0] else b""
        memory, last = 0, written or last
        with suppress(psutil.Error):
            if time.perf_counter() > counted + RECOUNT:
                family, counted = [process, *process.children()], time.perf_counter()
            for each in family:
                memory += each.memory_info().rss
        yield memory / 1e9, written
    for end in (ours, theirs):
        os.close(end)
    assert process.returncode == 0, (words, process.returncode, last)


def by_command(folder, command):
    changes, peak, shown = [time.perf_counter()], 0.0, b""
    for memory, written in watched(folder, ["carpalknee_app", *shlex.split(command)], terminal=True):
        peak = max(peak, memory)
        if written not in (b"", shown):
            changes.append(time.perf_counter())
            shown = written
    changes.append(time.perf_counter())
    still = max(after - before for before, after in pairwise(changes))
    return Timing(changes[-1] - changes[0] - GLANCE, still, peak)


def by_route(folder, job, route):
    if route == "command":
        return {each.title: by_command(folder, each.command) for each in JOBS[job] if each.command}
    timings, peak = {}, 0.0
    for memory, written in watched(folder, ["tests.benchmarks.routes", "here", job, "--by", route], terminal=False):
        peak = max(peak, memory)
        for title, seconds, still in map(json.loads, written.splitlines()):
            timings[title], peak = Timing(seconds, still, max(peak, memory)), memory
    return timings


def api_here(features):
    project = Project()
    for feature in (each for each in features if each.api):
        began = time.perf_counter()
        result = feature.api(project)
        yield feature.title, time.perf_counter() - began, None
        project = result if isinstance(result, Project) else project
        time.sleep(3 * GLANCE)  # so that the next one's memory is not counted as this one's


def window_here(features):
    from tests.benchmarks.window import Operator  # Qt would add to the other routes' memory.

    user = Operator()
    for feature in (each for each in features if each.window):
        yield feature.title, *user.timed(feature.window)
    user.close()


def linked(inputs, folder):
    """A folder to work in, in which each input has its plain name."""
    folder.mkdir()
    for path in inputs.absolute().iterdir():
        (folder / path.name).symlink_to(path)
    return folder


def table(inputs, scratch, jobs, routes):
    headings = {"api": "API: s, GB", "command": "Command: s, GB, still", "window": "Window: s, GB, held"}
    print(f"{'':48}{''.join(f'{headings[route]:23}' for route in routes)}")
    for job in jobs:
        columns = [by_route(linked(inputs, scratch / f"{job}-{route}"), job, route) for route in routes]
        print(job)
        for each in JOBS[job]:
            cells = (f"{column.get(each.title, '      -')!s:23}" for column in columns)
            print(f"  {each.title:44}{''.join(cells)}".rstrip(), flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("size", choices=("usual", "large", "here"))
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--by", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--inputs", type=Path, help="where to keep this size's, to use them again")
    words = parser.parse_args()
    if words.size == "here":
        for timing in (api_here if words.by == ["api"] else window_here)(JOBS[words.jobs[0]]):
            os.write(1, f"{json.dumps(timing)}\n".encode())  # in one piece, as it is read
        return
    with TemporaryDirectory() as scratch:
        if not (inputs := words.inputs or Path(scratch, "inputs")).exists():
            subprocess.run([sys.executable, "-m", "tests.benchmarks.inputs", words.size, inputs], check=True)
        jobs = words.jobs or [job for job in JOBS if job != "built-in" or words.size == "usual"]
        table(inputs, Path(scratch), jobs, words.by)


if __name__ == "__main__":
    main()
