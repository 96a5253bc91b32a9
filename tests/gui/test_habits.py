"""What any window must do well: its layouts, its themes, and never losing work."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QAbstractButton, QApplication, QScrollArea

from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.common.file_actions import STOP_JOB
from carpalknee_app.gui.shell.help import PAGES
from carpalknee_app.gui.shell.layouts import LAYOUTS
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.project import save_project
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.patients import annotate
from carpalknee_app.workflows.runs import add_run
from tests.support import ball, write_label_map


def test_each_layout_fits_a_small_screen_and_says_why_a_control_is_off(user, knee_project, wrist_project):
    window = user.window
    window.resize(1366, 700)
    for project in (Project(), knee_project.with_study(wrist_project.study)):
        window.document.start_over(project)
        for name in LAYOUTS:
            user.menu(name)
            assert window.size().toTuple() == (1366, 700), name
            assert not [
                area
                for area in window.findChildren(QScrollArea)
                if area.horizontalScrollBar().isVisible() and not area.visibleRegion().isEmpty()
            ], name
            off = [each for each in window.findChildren(QAbstractButton) if each.isVisible() and not each.isEnabled()]
            assert [each.text() for each in off if each.toolTip() in ("", each.property("tip"))] == []


def test_a_layout_is_the_same_on_coming_back_to_it(user):
    def showing(name):
        user.menu(name)
        return [title for title, dock in user.window.layouts.docks.items() if dock.isVisible()]

    first = {name: showing(name) for name in LAYOUTS}
    for name in [*LAYOUTS, *reversed(LAYOUTS)]:
        assert showing(name) == first[name]


def test_the_layout_the_theme_and_recent_projects_are_remembered(user, qtbot, wrist_case, tmp_path):
    user.window.document.start_over(add_run(Project(), wrist_case.run))
    user.window.layouts.docks["3D view"].close()
    user.menu("Dark")
    assert QApplication.palette().window().color().lightness() < 80
    user.menu("Light")
    user.menu("Save", tmp_path / "a & b.h5")
    user.window.close()
    window = user.launch()
    assert user.action("Light").isChecked()
    user.choose(window.start_page.recent_menu, "a && b.h5")
    assert (window.layouts.current, window.layouts.docks["3D view"].isVisible()) == ("Wrist", False)
    user.menu("Reset the layout")
    assert window.layouts.docks["3D view"].isVisible()


def test_the_knee_demo_takes_one_click(user):
    user.click(user.window.start_page.buttons["Knee demo"])
    assert user.window.layouts.current == "Knee"
    assert "mm" in user.window.plan_panel.findings["Length change"].text()


def test_the_bones_reach_the_screen_in_3d(user, qtbot, wrist_project):
    window, viewport = user.window, user.window.viewer.viewport
    window.document.start_over(wrist_project)
    user.wait()

    def shows_bones():
        corner = viewport.mapTo(window, QPoint())
        image = window.screen().grabWindow(window.winId(), *corner.toTuple(), *viewport.size().toTuple()).toImage()
        colours = [image.pixelColor(x, y) for x in range(0, image.width(), 8) for y in range(0, image.height(), 8)]
        dark, vivid = sum(each.value() < 80 for each in colours), sum(each.saturation() > 200 for each in colours)
        return dark > len(colours) / 2 and vivid > 10

    for title in ("Wrist: the fitted run", "Synthetic wrist model: shape modes", "Wrist: the fitted run"):
        window.viewer.choice.setCurrentText(title)  # Its sliders change the view's size.
        qtbot.wait(300)
        qtbot.waitUntil(shows_bones, timeout=15_000)


def test_a_segmentation_of_other_structures_opens_in_3d(user, tmp_path):
    balls = {"ribs 1/2": ball(9, (0, 0, 4)), "lung": ball(7, (2, -1, -3))}
    write_label_map(tmp_path / "chest.seg.nrrd", balls, layered=True)
    user.drop(tmp_path / "chest.seg.nrrd")
    shown = user.window.viewer.scene.meshes
    assert list(shown) == ["1 ribs 1 2", "2 lung"]
    assert [mesh.volume for mesh in shown.values()] == pytest.approx([each.volume for each in balls.values()], rel=0.05)


def test_a_slow_view_catches_up_with_its_slider(user, wrist_project):
    window = user.window
    window.document.start_over(wrist_project)
    user.wait()
    window.viewer.choice.setCurrentText("Wrist: joint spaces")
    for frame in (2, 5, 9):
        window.player.timeline.setValue(frame)
    user.wait()
    shown, wanted = window.viewer.viewport.actors["lunate"], window.viewer.scene.posture([9])
    assert shown.user_matrix == pytest.approx(wanted.poses["lunate"])
    assert shown.mapper.dataset["paint"] == pytest.approx(wanted.paints["lunate"].values, nan_ok=True)


def test_a_slow_map_is_shown_though_its_slider_never_rests(user, qtbot, wrist_project):
    viewer, frames = user.window.viewer, cycle(range(1, len(wrist_project.study.run.frames)))
    user.window.document.start_over(wrist_project)
    viewer.choice.setCurrentText("Wrist: joint spaces")
    user.wait()
    first, posture = viewer.viewport.actors["lunate"].user_matrix.copy(), viewer.scene.posture
    viewer.scene = replace(viewer.scene, posture=lambda values: time.sleep(0.3) or posture(values))

    def moved():
        viewer.sliders[0].set_value(next(frames))
        return not np.allclose(viewer.viewport.actors["lunate"].user_matrix, first)

    qtbot.waitUntil(moved, timeout=30_000)
    user.wait()
    assert viewer.viewport.actors["lunate"].user_matrix == pytest.approx(
        posture([viewer.sliders[0].value]).poses["lunate"]
    )


def test_without_opengl_the_rest_works(user, wrist_project):
    window = user.launch(has_opengl=False)
    window.document.start_over(wrist_project)
    user.wait()
    assert (window.viewer.message.isVisible(), "OpenGL" in window.viewer.message.text()) == (True, True)
    assert (len(window.player.view.outlines), window.wrist_panel.finding.headline.text()) == (
        10,
        "Normal scapholunate gap",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="it takes X's OpenGL away")
def test_the_probe_tells_whether_there_is_opengl():
    def probe(**environment):
        command = [sys.executable, "-m", "carpalknee_app.gui.shell.opengl_probe"]
        return subprocess.run(command, env=os.environ | environment, capture_output=True, check=False).returncode

    assert (probe(), probe(MESA_GL_VERSION_OVERRIDE="2.1") != 0) == (0, True)


EARLY_DIALOG = """
import os, pathlib, sys, time
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.shell.application import Application
application = Application(pathlib.Path(sys.argv[1]), warm_up=False)
def run_until(done):
    while not done():
        application.processEvents()
        time.sleep(0.01)
dialogs.tell(application.window, "Early")
run_until(lambda: application._importer.busy)
run_until(lambda: not application._importer.busy)
print(application.window.viewer.viewport is None, flush=True)
application.activeModalWidget().close()
run_until(lambda: application.ready)
print(application.window.viewer.viewport is None, flush=True)
os._exit(0)
"""


def test_the_3d_view_starts_only_once_an_early_dialog_has_closed(tmp_path):
    done = subprocess.run([sys.executable, "-c", EARLY_DIALOG, tmp_path], capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["True", "False"], done.stderr


def test_a_late_result_never_lands_in_another_project(user, wrist_case, knee_project, tmp_path):
    window = user.window
    save_project(knee_project, tmp_path / "knee.h5")
    window.document.start_over(add_run(Project(), wrist_case.run))
    user.click(window.wrist_panel.fit_button, wait=False)
    user.answers.append(STOP_JOB)
    user.menu("Open…", tmp_path / "knee.h5")
    [study] = window.document.project.studies
    assert (study.title, len(study.scans), window.document.modified) == ("Right knee", 4, False)


def test_unsaved_work_is_recovered_after_a_crash(user, qtbot, wrist_case):
    crashed = user.window
    crashed.autosave.timer.setInterval(0)
    crashed.document.edit(annotate(add_run(Project(), wrist_case.run), notes="half done"))
    qtbot.waitUntil(crashed.autosave.path.exists)
    assert "Recover" not in user.launch().start_page.buttons
    crashed.autosave.path.rename(crashed.autosave.path.with_name("of a process that has gone.h5"))
    window = user.launch()
    user.click(window.start_page.buttons["Recover"])
    assert (window.notes_panel.notes.toPlainText(), window.document.modified) == ("half done", True)
    user.answers.append(Button.Discard)
    user.menu("New")
    qtbot.waitUntil(lambda: not list((user.home / "autosave").glob("*.h5")))


def test_files_that_name_no_bone_are_set_right_in_the_table(user, knee_case, tmp_path):
    meshes = knee_case.scans[0].meshes
    for file, name in (("part1", "femur"), ("part2", "tibia")):
        write_mesh(tmp_path / f"{file}.ply", replace(meshes[name], points=meshes[name].points / 10))

    def correct(_hint, table):
        for line, name in enumerate(("femur", "tibia")):
            assert table.item(line, 3).text() == "left out"
            table.item(line, 3).setText(name)
            table.item(line, 4).setText("cm")

    user.fill = correct
    user.drop(tmp_path)
    assert user.window.document.knee.knee.bones["tibia"].volume == pytest.approx(meshes["tibia"].volume, rel=1e-3)


def test_the_manual_opens_at_the_job_in_hand(user):
    user.menu("Track")
    user.menu("Manual")
    manual = user.window.menus.help
    assert (manual.contents.count(), "Autoscoper" in manual.browser.toPlainText()) == (len(PAGES), True)
    manual.close()
