"""Each feature's time and peak memory, through the API, the command line and the window. It needs a screen.

python -m tests.benchmarks.routes usual|large [JOB...] [--rows WORDS...] [--by ROUTE...] [--inputs FOLDER]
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

from carpalknee_app.studies.project import Project
from tests.benchmarks.features import JOBS

HEADINGS = {"api": "API: s, GB", "command": "Command: s, GB, still", "window": "Window: s, GB, held"}
ROUTES = tuple(HEADINGS)
GLANCE = 0.02  # seconds between looks at a process's memory
RECOUNT = 1.0  # seconds between looks for its children
ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2]), "TQDM_NCOLS": "99", "TQDM_NROWS": "9"}
NO_TIMING = "      -"


class Timing(NamedTuple):
    seconds: float
    still: float | None  # the longest that the terminal showed nothing new, or that the window was held up
    peak: float  # GB, with any child processes

    def __str__(self):
        still = "" if self.still is None else f"{self.still:6.2f}"
        return f"{self.seconds:7.2f}{self.peak:6.2f}{still}"


def features_of(job, rows):
    """With `rows`, only those whose titles hold one of them."""
    return [feature for feature in JOBS[job] if not rows or any(words in feature.title for words in rows)]


def watched(folder, words, *, terminal):
    """Run a module. Every few ms this yields its GB, and what it has since written to a terminal or a pipe."""
    ours, theirs = pty.openpty() if terminal else os.pipe()
    process = psutil.Popen(
        [sys.executable, "-m", *words],
        cwd=folder,
        stdout=theirs,
        stderr=theirs if terminal else None,
        env=os.environ | ENVIRONMENT,
    )
    family = [process]
    counted_at = time.perf_counter()
    written = last_written = b""
    while process.poll() is None or written:
        readable, _, _ = select.select([ours], [], [], GLANCE)
        written = os.read(ours, 2**16) if readable else b""
        last_written = written or last_written

        memory = 0
        with suppress(psutil.Error):  # Any of them may have just ended.
            if time.perf_counter() > counted_at + RECOUNT:
                family = [process, *process.children()]
                counted_at = time.perf_counter()
            for member in family:
                memory += member.memory_info().rss
        yield memory / 1e9, written

    os.close(ours)
    os.close(theirs)
    assert process.returncode == 0, (words, process.returncode, last_written)


def by_command(folder, command):
    changed_at = [time.perf_counter()]
    peak = 0.0
    shown = b""
    for memory, written in watched(folder, ["carpalknee_app", *shlex.split(command)], terminal=True):
        peak = max(peak, memory)
        if written not in (b"", shown):
            changed_at.append(time.perf_counter())
            shown = written
    changed_at.append(time.perf_counter())

    still = max(after - before for before, after in pairwise(changed_at))
    return Timing(seconds=changed_at[-1] - changed_at[0] - GLANCE, still=still, peak=peak)


def by_route(folder, job, rows, route):
    """Timings by title. The API and the window each run a whole job in one process, which reports as it goes."""
    if route == "command":
        features = features_of(job, rows)
        return {feature.title: by_command(folder, feature.command) for feature in features if feature.command}

    timings = {}
    peak = 0.0
    words = ["tests.benchmarks.routes", "here", job, "--by", route, "--rows", *rows]
    for memory, written in watched(folder, words, terminal=False):
        peak = max(peak, memory)
        for title, seconds, still in map(json.loads, written.splitlines()):
            timings[title] = Timing(seconds, still, peak)
            peak = memory
    return timings


def api_here(features):
    project = Project()
    for feature in features:
        if feature.api is None:
            continue
        began = time.perf_counter()
        result = feature.api(project)
        yield feature.title, time.perf_counter() - began, None
        if isinstance(result, Project):
            project = result
        time.sleep(3 * GLANCE)  # so that the next one's memory is not counted as this one's


def window_here(features):
    from tests.benchmarks.window import Operator  # Qt would add to the other routes' memory.

    user = Operator()
    for feature in features:
        if feature.window:
            yield feature.title, *user.timed(feature.window)
    user.close()


def report_here(features, route):
    timings = api_here(features) if route == "api" else window_here(features)
    for timing in timings:
        os.write(1, f"{json.dumps(timing)}\n".encode())  # in one piece, as it is read


def linked(inputs, folder):
    """A folder to work in, in which each input has its plain name."""
    folder.mkdir()
    for path in inputs.absolute().iterdir():
        (folder / path.name).symlink_to(path)
    return folder


def print_table(inputs, scratch, jobs, rows, routes):
    print(" " * 48 + "".join(f"{HEADINGS[route]:23}" for route in routes))
    for job in jobs:
        features = features_of(job, rows)
        if not features:
            continue
        columns = [by_route(linked(inputs, scratch / f"{job}-{route}"), job, rows, route) for route in routes]
        print(job)
        for feature in features:
            cells = [f"{column.get(feature.title, NO_TIMING)!s:23}" for column in columns]
            print(f"  {feature.title:44}{''.join(cells)}".rstrip(), flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("size", choices=("usual", "large", "here"))
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    parser.add_argument("--rows", nargs="*", default=[], help="words of the titles to time, and of any that they need")
    parser.add_argument("--by", nargs="+", choices=ROUTES, default=ROUTES)
    parser.add_argument("--inputs", type=Path, help="where to keep this size's, to use them again")
    return parser.parse_args()


def main():
    given = parse_arguments()
    if given.size == "here":
        report_here(features_of(given.jobs[0], given.rows), given.by[0])
        return

    jobs = given.jobs or [job for job in JOBS if job != "built-in" or given.size == "usual"]
    with TemporaryDirectory() as scratch:
        inputs = given.inputs or Path(scratch, "inputs")
        if not inputs.exists():
            subprocess.run([sys.executable, "-m", "tests.benchmarks.inputs", given.size, inputs], check=True)
        print_table(inputs, Path(scratch), jobs, given.rows, given.by)


if __name__ == "__main__":
    main()
