import shlex
from dataclasses import fields

from carpalknee_app.cli.commands import command_app
from carpalknee_app.cli.export import Outputs, export
from carpalknee_app.cli.parsing import parse
from tests.benchmarks.features import JOBS
from tests.cli.support import commands_of


def timed_calls():
    commands = [each.command for job in JOBS.values() for each in job if each.command not in (None, "--help")]
    return [parse(shlex.split(command)) for command in commands]


def test_every_command_is_timed():
    assert {call.function for call in timed_calls()} == set(commands_of(command_app()).values())


def test_every_export_is_timed():
    timed = [call.arguments.kwargs["outputs"] for call in timed_calls() if call.function is export]
    for field in fields(Outputs):
        assert any(getattr(outputs, field.name) for outputs in timed), field.name
