"""From the words of a command line to the call that they stand for."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from inspect import BoundArguments
from pathlib import Path

from cyclopts import App, CycloptsError

from carpalknee_app.cli.commands import command_app, window_app

# A value such as `-10,25` or `- a note`. Cyclopts would take it for an option, which it does not do to a plain number.
HYPHENATED_VALUE = re.compile(r"-[\s\d.]")
PLAIN_NUMBER = re.compile(r"-[\d.]+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Call:
    """A command's function, and what the words give it. `options` are all that the command has, such as `--side`."""

    function: Callable[..., int | None]
    arguments: BoundArguments
    options: frozenset[str]
    reports_progress: bool

    def run(self, **extra: object) -> int | None:
        return self.function(*self.arguments.args, **self.arguments.kwargs, **extra)


def parse(words: Sequence[str]) -> Call:
    """It runs nothing, and raises `CycloptsError` for wrong words."""
    app = command_app()
    if _opens_window(words, commands=list(app)):
        app = window_app()
    chain, apps, rest = app.parse_commands(list(words))
    command = apps[-1]
    if command.default_command is None:
        _check_group(command, chain, rest)

    # Cyclopts takes --help and --version for commands, which have no options.
    has_options = command.default_command and not any(word.startswith("-") for word in chain)
    options = _options_of(command) if has_options else frozenset()
    function, arguments, unparsed = app.parse_args(
        [*chain, *_spelt_out(rest, options)], print_error=False, exit_on_error=False
    )
    return Call(function, arguments, options, reports_progress="progress" in unparsed)


def _opens_window(words: Sequence[str], commands: Collection[str]) -> bool:
    """With no words, `--demo`, or a file or a folder. Any other first word is a command, or a mistyped one."""
    if not words or words[0] == "--demo":
        return True
    first = words[0]
    return first not in commands and ("." in first or Path(first).exists())


def _check_group(group: App, chain: Sequence[str], rest: Sequence[str]) -> None:
    """The words end at a group of commands, such as `knee`. All that may follow it is a request for help."""
    if set(rest) & set(group.help_flags):
        return
    fault = f"There is no command named {rest[0]}." if rest else "A command is missing."
    names = ", ".join(name for name in group if not name.startswith("-"))
    raise CycloptsError(msg=f"{fault} Choose from {names}.", command_chain=chain)


def _options_of(command: App) -> frozenset[str]:
    arguments = command.assemble_argument_collection().filter_by(parse=True)
    return frozenset(name for argument in arguments for name in argument.positives if name.startswith("--"))


def _spelt_out(words: Sequence[str], options: frozenset[str]) -> list[str]:
    """As in most programs, an option may be shortened while it is unique, and a value may start with a hyphen."""
    spelt: list[str] = []
    for index, word in enumerate(words):
        if word == "--":
            return [*spelt, *words[index:]]
        follows_option = bool(spelt) and spelt[-1] in options
        if follows_option and HYPHENATED_VALUE.match(word) and not PLAIN_NUMBER.fullmatch(word):
            spelt[-1] += f"={word}"
        else:
            spelt.append(_completed(word, options))
    return spelt


def _completed(word: str, options: frozenset[str]) -> str:
    start, equals, value = word.partition("=")
    if not start.startswith("--"):
        return word
    matching = [option for option in options if option.startswith(start)]
    return f"{matching[0]}{equals}{value}" if len(matching) == 1 else word
