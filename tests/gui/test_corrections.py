from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.findings import compare_with
from carpalknee_app.workflows.runs import add_run


def test_a_bone_is_dragged_refitted_from_and_undone(user, wrist_case, wrist_project):
    window, view, corrections = user.window, user.window.player.view, user.window.player.corrections
    window.document.start_over(wrist_project)
    user.wait()
    window.player.timeline.setValue(5)

    def pisiform():
        return wrist_case.run.camera.project(window.document.project.wrist_fit.poses[5, 5, :3, 3])

    start = pisiform()
    corrections.target.setCurrentText("Move the pisiform")
    user.drag(view, start, start + np.array([4, -2]))
    assert pisiform() - start == pytest.approx([4, -2], abs=0.6)
    assert corrections.pin_button.isChecked()
    assert "Refit to get its measures" in window.player.reading.text()

    user.click(corrections.refit_button)
    window.player.timeline.setValue(5)
    assert window.player.reading.text().startswith("Frame 5. Pinned. Gap")
    for _ in range(2):
        user.menu("Undo")
    assert window.document.project is wrist_project
    assert not user.action("Undo").isEnabled()
    user.menu("Redo")
    assert window.document.project.wrist_fit.pinned[5]


def test_outlines_appear_while_the_fit_runs_with_no_click(user, qtbot, wrist_case):
    window = user.window
    window.document.start_over(add_run(Project(), wrist_case.run))
    user.click(window.wrist_panel.fit_button, wait=False)
    qtbot.waitUntil(lambda: len(window.player.view.outlines) == 10, timeout=120_000)
    assert window.document.project.wrist_fit is None
    user.wait()
    assert window.document.project.wrist_fit.fitted.all()


def test_a_pin_beside_another_run_shows_its_stored_measures_at_once(user, wrist_project, monkeypatch):
    window = user.window
    both = wrist_project.with_study(replace(wrist_project.study, key="follow-up"))
    window.document.start_over(compare_with(both, 1))
    user.wait()
    measured = []
    monkeypatch.setattr("carpalknee_app.wrist.fitting.result.measure", lambda *wrist: measured.append(wrist))

    window.player.corrections.pin_button.click()
    assert "Pinned. Gap" in window.player.reading.text()
    user.wait()
    assert f"Frame {window.document.frame}," in window.player.beside.caption
    assert measured == []
