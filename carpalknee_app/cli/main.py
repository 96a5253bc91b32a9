"""The `carpalknee` command: running one, and its exit status."""

import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from carpalknee_app.cli.parsing import Call, parse
from carpalknee_app.cli.remedies import explain
from carpalknee_app.errors import InputError

BAD_INPUT = 1
WRONG_WORDS = 2
# A shell reports these for a program that SIGINT or SIGPIPE has ended.
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(words: Sequence[str] | None = None) -> int:
    """Run a command line, by default this process's own, and return its exit status."""
    try:
        status = _parse_and_run(sys.argv[1:] if words is None else words)
        if sys.stdout:  # A program that Windows starts with no console has none.
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python flushes once more as it exits, which must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        _complain(f"{error.filename or 'A file'}: {error.strerror or error}.")
        return BAD_INPUT
    except KeyboardInterrupt:
        _complain("cancelled.")
        return INTERRUPTED
    return status


def _parse_and_run(words: Sequence[str]) -> int:
    try:
        call = parse(words)
    except CycloptsError as error:
        command = " ".join(["carpalknee", *(error.command_chain or ())])
        _complain(f"{error}\nSee `{command} --help`.")
        return WRONG_WORDS
    try:
        return _run(call) or 0
    except InputError as error:
        _complain(explain(error, call.options))
        return BAD_INPUT


def _run(call: Call) -> int | None:
    if not call.reports_progress:
        return call.run()
    from carpalknee_app.cli.bar import progress_bar

    with progress_bar() as progress:
        return call.run(progress=progress)


def _complain(text: str) -> None:
    print(f"carpalknee: {text}", file=sys.stderr)
