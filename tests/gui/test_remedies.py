"""An error's message offers a button that puts it right."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QMessageBox

from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.dialogs import Button, decide, show_error
from carpalknee_app.io.interchange.poses import write_poses
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.project import save_project
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows import runs, wrist
from carpalknee_app.workflows.knee import modelled_knee
from carpalknee_app.workflows.patients import research_study
from tests.support import ball, in_plane_error


def take_remedy(user, text):
    user.errors.pop()
    assert user.remedy.text == text
    user.remedy.apply()
    user.wait()


def fail_in_a_job(user, step):
    """For errors that the window's own controls forestall."""
    project = user.window.document.project
    user.window.jobs.start("Working", lambda _: step(project))
    user.wait()


def button_of(box, text):
    return next(button for button in box.buttons() if button.text() == text)


@pytest.mark.parametrize("loaded_under", ["Wrist", "Track"])
def test_a_failed_fit_offers_a_click_on_the_radius_which_then_fits(user, wrist_case, loaded_under, monkeypatch):
    window, view = user.window, user.window.player.view
    monkeypatch.setattr(dialogs, "show_error", show_error)
    user.menu(loaded_under)
    loader = window.wrist_panel if loaded_under == "Wrist" else window.track_panel
    user.click(loader.run.load_button, wrist_case.folder / "run.dcm")
    user.menu("Wrist")
    window.document.pick_radius((-50, 2))
    user.click(window.wrist_panel.fit_button, wait=False)
    user.menu("Start")

    [box] = window.findChildren(QMessageBox)
    assert "radius" in box.text()
    assert "--" not in box.text()
    user.click(button_of(box, "Click the radius"))
    assert view.isVisible()
    assert (window.document.frame, window.document.radius_at, window.jobs.busy) == (0, None, False)

    user.qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.to_widget(*wrist_case.radius_at))
    user.wait()
    [study] = window.document.project.studies
    assert study.fit.radius_at == pytest.approx(wrist_case.radius_at, abs=1)
    assert in_plane_error(study.fit, wrist_case.poses) < 0.45


def test_a_run_with_no_wrist_in_it_names_no_option(user, ann):
    noise = np.random.default_rng(0).permuted(ann.run.frames[:1], axis=2)
    user.window.document.start_over(runs.add_run(Project(), replace(ann.run, frames=noise)))
    user.click(user.window.wrist_panel.fit_button)
    message = str(user.errors.pop())
    assert "click the radius" in message
    assert "--" not in message
    assert user.remedy.text == "Click the radius"


def test_half_a_calibration_offers_to_calibrate_again(user, ann, tmp_path):
    def type_in(*values):
        def fill(grid, _hint):
            for line, value in enumerate(values):
                grid.itemAtPosition(line, 1).widget().setValue(value)

        user.fill = fill

    Image.fromarray(ann.run.frames[0]).save(tmp_path / "film.png")
    user.drop(tmp_path / "film.png")
    type_in(0.3)
    user.trigger(user.window.wrist_panel.run.by_hand)
    type_in(0.3, 1200)
    take_remedy(user, "Calibrate…")
    assert user.window.document.run.camera.focal == pytest.approx([4000, 4000])


def test_a_missing_side_opens_the_side_box_from_behind_the_notes(user, ben):
    window = user.window
    window.document.start_over(ben.loaded())
    window.layouts.docks["Notes"].raise_()
    fail_in_a_job(user, wrist.fit_wrist)
    take_remedy(user, "Choose the side")
    side = window.wrist_panel.side
    assert not side.visibleRegion().isEmpty()
    assert QApplication.activePopupWidget() is side.view().window()
    side.hidePopup()


def test_too_few_starts_offers_to_load_one_for_each_mesh(user, ann, tmp_path):
    document = user.window.document
    document.start_over(ann.loaded())
    meshes = [tmp_path / "head.ply", tmp_path / "cup.ply"]
    for path in meshes:
        write_mesh(path, ball(8))
    user.drop(*meshes)
    poses = document.fit.poses[:, 0].copy()
    poses[:, 0, 3] += 7
    start = tmp_path / "start.tra"
    write_poses(start, poses, document.run.world)

    user.drop(start)
    user.paths += [start, start]
    take_remedy(user, "Load starts…")
    assert document.fit.poses[:, 1] == pytest.approx(poses, abs=1e-3)


def test_a_project_with_no_model_leads_to_training_one(user, ann, tmp_path):
    window = user.window
    save_project(ann.loaded(), tmp_path / "no-model.h5")
    window.document.start_over(ann.loaded())
    user.click(window.wrist_panel.model_button, tmp_path / "no-model.h5")
    take_remedy(user, "Go to Models")
    assert window.model_panel.cohort_button.isVisible()


def test_a_missing_knee_leads_to_building_one(user):
    fail_in_a_job(user, modelled_knee)
    take_remedy(user, "Go to Knee")
    assert user.window.knee_panel.scans_button.isVisible()


def test_a_new_project_as_a_remedy_still_offers_to_save(user, ann):
    user.window.document.start_over(ann.loaded(), saved=False)
    fail_in_a_job(user, research_study)
    user.answers.append(Button.Discard)
    take_remedy(user, "Start a new project")
    assert user.window.document.project.studies == ()


def test_an_error_that_no_button_can_mend_offers_none(user):
    user.window.jobs.failed.emit(InputError("It is lost.", "Choose another.", action=Action.CHOOSE_VIEW))
    assert (str(user.errors.pop()), user.remedy) == ("It is lost. Choose another.", None)


@pytest.mark.parametrize(
    ("press", "answer"), [(Qt.Key.Key_Return, "Safe"), (Qt.Key.Key_Escape, None), ("Bold", "Bold")]
)
def test_a_real_question_gives_its_first_answer_on_enter_and_none_on_escape(user, press, answer):
    def respond():
        [box] = user.window.findChildren(QMessageBox)
        if isinstance(press, str):
            button_of(box, press).click()
        else:
            user.qtbot.keyClick(box, press)

    QTimer.singleShot(0, respond)
    assert decide(user.window, "Which?", ["Safe", "Bold"]) == answer
