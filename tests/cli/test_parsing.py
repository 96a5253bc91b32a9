"""The words of a command line, with no command run."""

import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from carpalknee_app import __version__
from carpalknee_app.cli import options
from carpalknee_app.cli.commands import command_app
from carpalknee_app.cli.general import window
from carpalknee_app.cli.parsing import parse
from carpalknee_app.knee.paper.enlargement import PAPER_STEP
from carpalknee_app.simulation.fluoroscopy import PAPER_FRAMES
from tests.cli.support import commands_of

COMMANDS = list(commands_of(command_app()))
A, B, C, D = map(Path, "abcd")


def given(line):
    return parse(shlex.split(line)).arguments.arguments


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("track a --mesh a b -o c", "mesh", [A, B]),
        ("track a --mesh a --mesh b c -o d", "mesh", [A, B, C]),
        ("track a b -o c", "runs", [A, B]),
        ("track -o c a", "runs", [A]),
        ("track -o c -- -a", "runs", [Path("-a")]),
        ("track a --metal -o c", "metal", []),
        ("track a -o c --metal none", "metal", ["none"]),
        ("wrist train a -o c --healthy", "healthy", []),
        ("wrist train a --healthy 1 2 3 -o c", "healthy", ["1", "2", "3"]),
        ("wrist validate --real a b --real c d", "real", [(A, B), (C, D)]),
        ("wrist validate a b --shape-modes 0 5", "cohort", [A, B]),
        ("wrist finding a --pair lunate ulna", "pair", ("lunate", "ulna")),
        ("wrist fit a --radius-at 230,310 -o c", "radius_at", (230, 310)),
        ("knee pose a --flexion -5", "flexion", -5),
        ("knee pose a --flexion=-5", "flexion", -5),
        ("knee pose a --flexion 0", "flexion", 0),
        ("knee pose a --flex 5", "flexion", 5),
        ("knee pose a --scan 045", "scan", "045"),
        ("knee plan a --femoral-aim=-10,25", "femoral_aim", (-10, 25)),
        ("knee plan a --femoral-aim -10,25", "femoral_aim", (-10, 25)),
        ("knee plan a --diameter 8 --diameter 9", "diameter", 9),
        ("knee build a --labels 'femur=4, tibia=1' -o c", "labels", {"femur": 4, "tibia": 1}),
        ("export a --at 0 -2 --picture b", "at", [0, -2]),
        ("export a --at -1 -2e-1 --picture b", "at", [-1, -0.2]),
        ("segment a --like b c -od", "output", D),
    ],
)
def test_words_give_their_values(line, name, value):
    assert given(line)[name] == value


@pytest.mark.parametrize("cameras", ["--camera c d", "--camera c --camera d"])
def test_two_cameras_may_be_given_together_or_apart(cameras):
    assert given(f"wrist fit a b {cameras} -o e")["run_options"].camera == [C, D]


@pytest.mark.parametrize("text", ["12", "1e3", "-5", "[1, 2]", '{"a": 1}', "none", "null", "true", "- a list", ""])
def test_text_stays_text(text):
    word = shlex.quote(text)
    assert given(f"knee plan a --name {word}")["name"] == text
    assert given(f"export a --plan {word}")["plan"] == text
    destination = given(f"knee build a -o b --label {word} --notes {word}")["destination"]
    assert destination.label == destination.notes == text


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("", {}),
        ("--demo", {"demo": True}),
        ("case.h5", {"path": Path("case.h5")}),
        ("Knee", {"path": Path("Knee")}),
    ],
)
def test_a_file_a_folder_or_no_command_opens_the_window(line, arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("Knee").mkdir()
    assert parse(line.split()).function is window
    assert given(line) == arguments


def test_a_command_outranks_a_folder_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demo").mkdir()
    assert parse(["demo"]).function is not window


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("kneee build", "Choose from knee, wrist"),
        ("knee", "Choose from build, inspect"),
        ("knee build a", "--add-to"),
        ("knee build a -o b --add-to c", "--add-to"),
        ("knee inspect a -o b --add-to c", "--add-to"),
        ("knee build a -o b --side up", "left"),
        ("knee build a -o b --labels femur", "femur=1,tibia=2"),
        ("knee pose a", "--flexion"),
        ("knee pose a --scan b --flexion 5", "--scan"),
        ("knee pose a --scan b --study 1.5", "whole number"),
        ("knee plan a --femoral-aim 45", "45,25"),
        ("knee plan a --name --json", "--name"),
        ("knee validate a --phantom", "--phantom"),
        ("wrist finding a --compare b --compare-study 2", "--compare-study"),
        ("track a --mesh -o b", "--mesh"),
        ("info a --bad", "carpalknee info --help"),
    ],
)
def test_wrong_words_give_status_2(run, line, said):
    assert said in run(*line.split(), status=2)


@pytest.mark.parametrize("command", ["", "knee", "wrist", *COMMANDS])
def test_every_command_has_help(run, command):
    assert f"Usage: carpalknee {command}" in run(*command.split(), "--help")


def test_the_version_is_given(run):
    assert run("--version") == f"carpalknee {__version__}\n"


def test_help_and_mistakes_load_no_science():
    lines = [[*command.split(), last] for command in COMMANDS for last in ("--help", "--wrong")]
    script = (
        "import sys; from carpalknee_app.cli.main import main\n"
        f"assert {{main(words) for words in {lines}}} == {{0, 2}}\n"
        "assert 'numpy' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr[-500:]


def test_the_defaults_are_the_papers():
    assert options.PAPER_STEP == PAPER_STEP
    assert options.PAPER_FRAMES == PAPER_FRAMES
