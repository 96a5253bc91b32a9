"""Saving over another program's changes, and leaving a project while a job runs."""

import pytest
from PIL import Image

from carpalknee_app.gui.common import file_actions
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.common.file_actions import REPLACE, SAVE_AS, STOP_JOB
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.workflows import wrist
from carpalknee_app.workflows.patients import annotate
from carpalknee_app.xray.result import FrameDone
from tests.gui.clinic import open_saved

pytestmark = pytest.mark.usefixtures("quick_fits")


def notes_in(path):
    return open_project(path).study.notes


@pytest.mark.parametrize("closing", [False, True], ids=["saving", "closing"])
@pytest.mark.parametrize("answer", [None, SAVE_AS, REPLACE])
def test_a_save_asks_about_a_file_that_another_program_changed(user, ann, answer, closing, tmp_path):
    window = user.window
    shared, own = tmp_path / "shared.h5", tmp_path / "own.h5"
    project = open_saved(user, ann.loaded(), shared)
    user.qtbot.keyClicks(window.notes_panel.notes, "Mine")
    save_project(annotate(project, notes="A colleague's"), shared)

    if answer == SAVE_AS:
        user.paths.append(own)
    if closing:
        user.answers += [Button.Save, answer]
        window.close()
        user.wait()
    else:
        user.answers.append(answer)
        user.menu("Save")

    assert "changed by another program" in user.questions[-1]
    assert user.offered == [SAVE_AS, REPLACE]
    assert notes_in(shared) == ("Mine" if answer == REPLACE else "A colleague's")
    assert window.document.path == (own if answer == SAVE_AS else shared)
    assert window.document.modified == (answer is None)
    assert answer is None or notes_in(window.document.path) == "Mine"
    user.qtbot.waitUntil(lambda: window.isVisible() != bool(closing and answer))


def test_its_own_saves_raise_no_question(user, ann, tmp_path):
    open_saved(user, ann.loaded(), tmp_path / "own.h5")
    for word in ("One", " two"):
        user.qtbot.keyClicks(user.window.notes_panel.notes, word)
        user.menu("Save")
    assert (notes_in(tmp_path / "own.h5"), user.questions) == ("One two", [])


@pytest.fixture
def fitting(user, ann, gate, quick_fits, monkeypatch):
    """An unsaved run, whose fit waits at the gate."""
    solve = wrist.fit_run

    def solve_when_let(case, **options):
        gate.wait()
        return solve(case, **options)

    monkeypatch.setattr(wrist, "fit_run", solve_when_let)
    user.window.document.start_over(ann.loaded(), saved=False)
    user.click(user.window.wrist_panel.fit_button, wait=False)


@pytest.mark.usefixtures("fitting")
@pytest.mark.parametrize("command", ["Quit", "New", "Open…"])
def test_cancel_at_any_question_leaves_the_job_running(user, gate, command, tmp_path):
    window = user.window
    for answers in ([None], [STOP_JOB, Button.Cancel], [STOP_JOB, Button.Save]):
        user.answers += answers
        if command == "Open…":
            user.paths.append(tmp_path / "other.h5")
        if Button.Save in answers:
            user.paths.append(None)
        user.action(command).trigger()
        assert (user.answers, user.paths) == ([], [])
        assert window.jobs.cancellable

    gate.set()
    user.wait()
    assert window.isVisible()
    assert window.document.fit.fitted.all()


@pytest.mark.usefixtures("fitting")
def test_a_stopped_job_leaves_nothing_in_the_new_project(user, gate, tmp_path):
    user.answers += [STOP_JOB, Button.Save]
    user.paths.append(tmp_path / "kept.h5")
    user.action("New").trigger()
    gate.set()
    user.wait()
    assert user.window.document.project.studies == ()
    assert open_project(tmp_path / "kept.h5").study.outcome == "not fitted"


def test_a_name_that_was_chosen_for_one_patient_is_not_given_to_the_next(user, ann, ben, gate, tmp_path):
    window = user.window
    window.document.start_over(ann.loaded(), saved=False)
    window.jobs.start("Working", lambda _: gate.wait())
    window.jobs.once_idle(lambda: window.document.start_over(ben.loaded(), saved=False))
    user.answers += [STOP_JOB, Button.Save, Button.Cancel]
    user.paths.append(tmp_path / "first.h5")
    window.close()
    gate.set()
    user.wait()
    assert window.isVisible()
    assert not (tmp_path / "first.h5").exists()


def test_a_plot_and_a_picture_that_are_saved_during_a_job_are_written(user, ann, gate, tmp_path):
    window = user.window
    window.document.start_over(ann.reviewed())
    user.wait()
    window.jobs.start("Working", lambda _: gate.wait())
    user.click(window.plots_panel.save_button, tmp_path / "plot.png", wait=False)
    user.paths.append(tmp_path / "frame.png")
    window.player.picture_action.trigger()
    gate.set()
    user.wait()
    for name in ("plot.png", "frame.png"):
        with Image.open(tmp_path / name) as picture:
            assert picture.convert("L").entropy() > 0.5


def test_a_demo_that_is_being_made_draws_nothing_on_the_open_patient(user, ann, ben, gate, monkeypatch):
    window, demo = user.window, ben.reviewed()
    fit = demo.study.fit

    def make_demo(progress):
        progress.report("Tracking", preview=FrameDone(0, fit.bones, fit.poses[0]))
        gate.wait()
        return demo

    monkeypatch.setitem(file_actions.DEMOS, "wrist", make_demo)
    window.document.start_over(ann.loaded())
    with user.qtbot.waitSignal(window.jobs.progressed, timeout=60_000):
        user.action("Wrist demo").trigger()
    window.player.hide_outlines(set())  # It draws the frame again.
    assert window.player.view.outlines == {}
    gate.set()
    user.wait()
    assert window.document.project is demo
