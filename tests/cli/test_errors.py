"""How a command fails."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from carpalknee_app.cli.commands import command_app
from carpalknee_app.cli.remedies import COMMANDS, OPTIONS, explain
from carpalknee_app.errors import Action, InputError
from tests.cli.support import commands_of


@pytest.fixture
def picture(tmp_path):
    """A film with no tags."""
    pixels = np.random.default_rng(0).integers(0, 255, (128, 128), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "film.png")
    return tmp_path / "film.png"


def test_every_action_has_an_option_or_a_command():
    assert {*OPTIONS, *COMMANDS} == set(Action)


def test_the_remedies_name_only_what_exists(run):
    commands = commands_of(command_app())
    helps = " ".join(run(*command.split(), "--help") for command in commands).split()
    assert {option for options in OPTIONS.values() for option in options} <= set(helps)
    assert {usage.strip("`").removeprefix("carpalknee ") for usage in COMMANDS.values()} <= set(commands)


def test_an_error_gives_its_cause_its_remedy_its_choices_and_its_option():
    error = InputError("It has 2 series.", "Choose one.", action=Action.CHOOSE_SERIES, choices={1: "PA", 2: "Lateral"})
    assert explain(error, {"--series"}) == "It has 2 series. Choose one.\n  1: PA\n  2: Lateral\nUse --series N"
    assert "--series" not in explain(error, {"--force"})


def test_only_the_running_commands_options_are_named(run, picture, tmp_path):
    said = run("wrist", "fit", picture, "-o", tmp_path / "fit.h5", status=1)
    assert all(option in said for option in ("--camera", "--pixel", "--distance", "--ruler"))

    run("batch", tmp_path, "-o", tmp_path / "results", status=1)
    summary = (tmp_path / "results/summary.csv").read_text("utf-8-sig")
    assert "--camera" in summary
    assert "--pixel" not in summary


def test_a_missing_side_names_its_option(run, picture, tmp_path):
    said = run("wrist", "fit", picture, "--pixel", 0.5, "--distance", 1000, "-o", tmp_path / "fit.h5", status=1)
    assert "--side left or --side right" in said


def test_a_missing_model_names_the_command_that_makes_it(run, knee_file, wrist_file, tmp_path):
    assert "carpalknee knee build" in run("knee", "plan", wrist_file, status=1)
    assert "carpalknee wrist train" in run("export", knee_file, "--statismo", tmp_path / "s.h5", status=1)


def test_ctrl_c_gives_status_130(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("carpalknee_app.workflows.info.describe_file", interrupt)
    assert run("info", "anything", status=130) == "carpalknee: cancelled.\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not report a closed pipe as one")
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_stops_early_causes_no_error(picture, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed_pipe:
        done = subprocess.run(
            [sys.executable, "-m", "carpalknee_app", "info", picture],
            stdout=closed_pipe,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
            check=False,
        )
    assert done.stderr == b""
    assert done.returncode == 141
