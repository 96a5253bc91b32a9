import re
import shlex
from pathlib import Path

from carpalknee_app import cli
from carpalknee_app.cli.export_words import OUTPUTS
from carpalknee_app.cli.main import parse
from tests.benchmarks.features import JOBS


def test_every_command_and_every_export_is_timed():
    commands = [each.command for job in JOBS.values() for each in job if each.command not in (None, "--help")]
    timed = [parse(shlex.split(command)) for command in commands]
    words = "".join(path.read_text() for path in Path(cli.__file__).parent.glob("*.py"))
    offered = set(re.findall(r'commands,\s+"\w+",\s+"(\w+\.\w+)"', words))
    assert {each.job for each in timed} == offered
    assert all(any(getattr(each, word) for each in timed if each.job == "export.export") for word in OUTPUTS)
