import numpy as np
import pytest
from PySide6.QtCore import Qt

from carpalknee_app.io.project import Project


def test_a_bone_is_dragged_refitted_from_and_undone(user, qtbot, wrist_case, wrist_project):
    window, view, corrections = user.window, user.window.player.view, user.window.player.corrections
    window.document.start_over(wrist_project)
    window.player.timeline.setValue(5)

    def pisiform():
        return wrist_case.run.camera.project(window.document.project.wrist_fit.poses[5, 5, :3, 3])

    start = pisiform()
    corrections.target.setCurrentText("Move the pisiform")
    qtbot.mousePress(view, Qt.MouseButton.LeftButton, pos=view.to_widget(*start))
    for way in (0.5, 1):
        qtbot.mouseMove(view, view.to_widget(*start + way * np.array([4, -2])))
    qtbot.mouseRelease(view, Qt.MouseButton.LeftButton, pos=view.to_widget(*start + np.array([4, -2])))
    assert pisiform() - start == pytest.approx([4, -2], abs=0.6)
    assert corrections.pin_button.isChecked()
    assert "Refit to get its measures" in window.player.reading.text()

    user.click(corrections.refit_button)
    window.player.timeline.setValue(5)
    assert window.player.reading.text().startswith("Frame 5. Pinned. Scapholunate gap")
    for _ in range(2):
        user.click(corrections.undo_button)
    assert window.document.project is wrist_project
    assert not corrections.undo_button.isEnabled()


def test_outlines_appear_while_the_fit_runs_with_no_click(user, qtbot, wrist_case):
    window = user.window
    window.document.start_over(Project(run=wrist_case.run))
    user.click(window.model_panel.fit_button, wait=False)
    qtbot.waitUntil(lambda: len(window.player.view.outlines) == 10, timeout=120_000)
    assert window.document.project.wrist_fit is None
    user.wait()
    assert window.document.project.wrist_fit.fitted.all()
