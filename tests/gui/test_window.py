import numpy as np
import pytest
from PySide6.QtCore import Qt

from carpalknee_app.gui.common.admission import NEW_PROJECT
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.common.file_actions import STOP_JOB
from carpalknee_app.io.project import open_project
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.knee import add_knee
from tests.support import in_plane_error


def drawn_share(viewport):
    """The share of the 3D view that is brighter than its background."""
    viewport.plotter.render()
    return (viewport.plotter.screenshot(return_img=True).max(2) > 110).mean()


def test_a_knee_is_built_saved_and_reopened(user, knee_case, tmp_path):
    window, live = user.window, set()
    window.jobs.progressed.connect(lambda update: live.add(update.counts.get("tested")))
    user.menu("Knee")
    assert (window.knee_panel.build_button.isEnabled(), window.knee_panel.build_button.toolTip()) == (
        False,
        "Load the scans first.",
    )
    user.click(window.knee_panel.scans_button, knee_case.folder)
    window.knee_panel.side.choose("right")
    user.click(window.knee_panel.build_button)
    assert {531_441, 1_062_882} <= live

    def numbers():
        window.viewer.choice.setCurrentText("Knee: modes after enlargement")
        assert len(window.viewer.sliders) == 12
        at_mean = window.viewer.viewport.actors["tibia"].user_matrix
        window.viewer.sliders[0].set_value(1.5)
        moved = window.viewer.viewport.actors["tibia"].user_matrix
        assert np.abs(moved - at_mean).max() > 0.1
        return {name: label.text() for name, label in window.enlargement_panel.counts.items()}, moved.tolist()

    before = numbers()
    assert before[0]["tested"] == "2,125,764"
    assert drawn_share(window.viewer.viewport) > 0.03
    user.menu("Save", tmp_path / "knee.h5")
    user.menu("New")
    assert window.viewer.sliders == []
    user.menu("Open…", tmp_path / "knee.h5")
    assert numbers() == before


def test_a_wrist_is_trained_fitted_saved_and_reopened(user, qtbot, wrist_case, tmp_path):
    window, player = user.window, user.window.player
    user.click(window.model_panel.cohort_button, wrist_case.folder / "cohort")
    user.click(window.model_panel.train_button)
    assert window.viewer.choice.currentText() == "Wrist model: pose modes"
    user.menu("Wrist")
    user.answers += [NEW_PROJECT, Button.Discard]
    user.click(window.wrist_panel.run.load_button, wrist_case.folder / "run.dcm")
    qtbot.mouseClick(player.view, Qt.MouseButton.LeftButton, pos=player.view.to_widget(*wrist_case.radius_at))
    assert window.document.radius_at == pytest.approx(wrist_case.radius_at, abs=1)
    user.click(window.wrist_panel.fit_button)
    assert not window.document.wrist.model.synthetic
    assert in_plane_error(window.document.project.wrist_fit, wrist_case.poses) < 0.45

    def numbers():
        player.timeline.setValue(12)
        assert window.viewer.sliders[0].value == 12
        centre = player.view.outlines["lunate"][0].boundingRect().center()
        return player.reading.text(), centre.toTuple(), window.document.project.wrist_fit.gaps.tolist()

    before = numbers()
    assert "Gap" in before[0]
    assert before[1] == pytest.approx(wrist_case.run.camera.project(wrist_case.poses[12, 3, :3, 3]), abs=4)
    user.menu("Save", tmp_path / "wrist.h5")
    user.menu("New")
    assert player.view.outlines == {}
    user.menu("Open…", tmp_path / "wrist.h5")
    assert numbers() == before
    user.click(player.play_button)
    qtbot.waitUntil(lambda: window.document.frame < 12)


def test_cancel_leaves_the_project_as_it_was(user, knee_case):
    window, project = user.window, add_knee(Project(), knee_case.scans)
    window.document.start_over(project)
    window.knee_panel.side.choose("right")
    user.click(window.knee_panel.build_button, wait=False)
    assert not window.knee_panel.scans_button.isEnabled()
    user.click(window.status.cancel_button)
    assert window.document.project is project
    assert window.knee_panel.build_button.isEnabled()


def test_bad_input_is_reported_and_changes_nothing(user, tmp_path):
    user.click(user.window.knee_panel.scans_button, tmp_path)
    assert "holds no knee scans" in str(user.errors.pop())
    assert not user.window.document.modified


def test_closing_during_a_job_offers_to_save(user, qtbot, knee_case, tmp_path):
    window = user.window
    window.document.edit(add_knee(Project(), knee_case.scans))
    window.knee_panel.side.choose("right")
    user.answers, user.paths = [Button.Cancel, STOP_JOB, Button.Save], [tmp_path / "kept.h5"]
    assert not window.close()
    user.click(window.knee_panel.build_button, wait=False)
    window.close()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=60_000)
    assert len(open_project(tmp_path / "kept.h5").study.scans) == 4
