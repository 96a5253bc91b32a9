from dataclasses import replace
from threading import current_thread, main_thread

import numpy as np
import pytest

from carpalknee_app.io.project import OtherRun, Project
from carpalknee_app.wrist.anatomy.measures import measure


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
    window.document.start_over(Project(run=wrist_case.run))
    user.click(window.wrist_panel.fit_button, wait=False)
    qtbot.waitUntil(lambda: len(window.player.view.outlines) == 10, timeout=120_000)
    assert window.document.project.wrist_fit is None
    user.wait()
    assert window.document.project.wrist_fit.fitted.all()


def test_a_pin_beside_another_run_is_measured_off_the_interface(user, wrist_project, monkeypatch):
    window, threads = user.window, set()
    window.document.start_over(replace(wrist_project, other_run=OtherRun(wrist_project.run, wrist_project.fit)))
    user.wait()
    monkeypatch.setattr(
        "carpalknee_app.wrist.fitting.result.measure", lambda wrist: threads.add(current_thread()) or measure(wrist)
    )
    window.player.corrections.pin_button.click()
    assert window.player.reading.text().endswith("Measuring…")
    user.wait()
    assert "Pinned. Gap" in window.player.reading.text()
    assert f"frame {window.document.frame}," in window.player.beside.caption
    assert threads
    assert main_thread() not in threads
