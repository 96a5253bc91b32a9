"""What the player and the 3D view show and save is of the study that they name."""

from dataclasses import replace
from threading import Event

import pytest
from PIL import Image
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QPushButton

from carpalknee_app.gui.common.widgets import offer
from carpalknee_app.gui.viewers.recording import pixels_of
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import OutsideWrist
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.xray.result import FrameDone

PREVIEWED_FRAME = 3


@pytest.mark.parametrize("dock", ["player", "viewer"])
@pytest.mark.parametrize("change", ["study", "project"])
def test_an_animation_stops_if_what_it_shows_changes(user, wrist_project, tmp_path, dock, change):
    document = user.window.document
    document.start_over(wrist_project.with_study(replace(wrist_project.study, key="follow-up")))
    user.wait()

    user.paths.append(tmp_path / "run.gif")
    getattr(user.window, dock).animation_action.trigger()
    if change == "study":
        document.choose_study(wrist_project.study)
    else:
        document.start_over(Project())
    user.wait()

    assert "nothing was saved" in str(user.errors.pop())
    assert not (tmp_path / "run.gif").exists()


def test_the_3d_view_is_saved_as_an_animation(user, wrist_project, tmp_path):
    user.window.document.start_over(wrist_project)
    user.wait()
    user.trigger(user.window.viewer.animation_action, tmp_path / "run.gif")
    user.qtbot.waitUntil((tmp_path / "run.gif").exists, timeout=60_000)
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == len(wrist_project.study.run.frames)


@pytest.mark.parametrize("owner", ["shown study", "other study", "no study"])
def test_a_preview_is_drawn_only_on_its_own_study(user, qtbot, wrist_project, owner):
    window = user.window
    run = wrist_project.study.run
    fit = wrist_project.wrist_fit
    project = add_run(add_run(Project(), run), run)
    window.document.start_over(project)
    other, shown = project.studies
    may_end = Event()

    def work(progress):
        progress.report("Fitting", preview=FrameDone(PREVIEWED_FRAME, fit.bones, fit.poses[PREVIEWED_FRAME]))
        may_end.wait(60)

    with qtbot.waitSignal(window.jobs.progressed):
        window.jobs.start("Fitting", work, study={"shown study": shown, "other study": other}.get(owner))
    window.document.show_frame(PREVIEWED_FRAME)
    outlined = len(window.player.view.outlines)
    may_end.set()
    user.wait()

    assert outlined == (10 if owner == "shown study" else 0)
    assert window.player.view.outlines == {}


@pytest.mark.parametrize("relation", ["another patient", "unknown"])
def test_a_picture_of_a_comparison_with_someone_else_says_so(user, wrist_project, relation):
    study = wrist_project.study
    outside = OutsideWrist(study.run, study.fit, study.finding, relation)
    user.window.document.start_over(wrist_project.with_study(replace(study, outside_wrist=outside)))
    user.wait()
    pane = user.window.player.beside
    label = user.window.document.review.comparison_label
    assert label
    assert pane.caption.endswith(label)

    # The pane is narrower than the warning. Its last word must still reach the picture.
    pane.setFixedWidth(170)
    whole = pixels_of(pane)
    pane.caption = pane.caption.rsplit(" ", 1)[0]
    assert (pixels_of(pane) != whole).any()


def test_a_tooltip_shows_a_name_as_it_was_written(qtbot):
    control = QPushButton()
    qtbot.addWidget(control)
    offer(control, "<b>left</b> is missing.")
    assert QTextDocumentFragment.fromHtml(control.toolTip()).toPlainText().split() == ["<b>left</b>", "is", "missing."]
