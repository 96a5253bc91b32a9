"""Reviewing a run, and tracking in one."""

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader
from PySide6.QtCore import QPoint, QPointF, Qt

from carpalknee_app.gui.viewers.pane import KINDS
from carpalknee_app.gui.viewers.recording import pixels_of
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.project import save_project
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.wrist.anatomy.bones import Wrist


def test_a_dropped_run_is_reviewed_through_to_its_pdf(user, qtbot, wrist_case, tmp_path):
    window, panel = user.window, user.window.wrist_panel.finding
    user.drop(wrist_case.folder / "run.dcm")
    assert (window.layouts.current, panel.headline.text()) == ("Wrist", "Normal scapholunate gap")
    qtbot.keyClicks(window.notes_panel.notes, "Pain on grip")
    user.click(panel.report_button, tmp_path / "wrist.pdf")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "wrist.pdf").pages)
    assert "Normal scapholunate gap" in text
    assert "Pain on grip" in text
    user.menu("Undo")
    assert window.notes_panel.notes.toPlainText() == ""


def test_the_player_the_3d_view_and_the_plots_move_together(user, qtbot, wrist_project):
    window, canvas, fit = user.window, user.window.plots_panel.canvas, wrist_project.wrist_fit
    window.document.start_over(wrist_project)
    user.wait()
    window.viewer.sliders[0].set_value(3)
    user.click(window.player.step_buttons[1])
    assert (window.player.timeline.value(), canvas.place) == (4, fit.measures["ulnar_deviation_deg"][4])
    box = canvas.drawing.boxes[0][0]
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(int(box.right()) - 1, int(box.center().y())))
    assert window.viewer.sliders[0].value == window.document.frame == fit.measures["ulnar_deviation_deg"].argmax()
    window.layouts.docks["Measures"].raise_()
    window.player.timeline.setValue(2)
    user.wait()
    assert window.measures_panel.table.item(0, 1).text().startswith(f"{fit.gaps[2]:.1f} ±")
    for title in window.plots_panel.pages:
        window.plots_panel.show_page(title)
        window.plots_panel.canvas.grab()
        user.wait()
        assert canvas.drawing.figure.axes


def test_the_players_tools(user, wrist_project, tmp_path):
    window, player, fit = user.window, user.window.player, wrist_project.wrist_fit
    window.document.start_over(wrist_project)
    user.wait()
    pictures = []
    for kind in KINDS:
        player.kind.setCurrentText(kind)
        pictures.append(pixels_of(player.view).tobytes())
    player.kind.setCurrentIndex(0)
    user.drag(player.view, (150, 150), (150, 220), Qt.MouseButton.RightButton)
    assert len({*pictures, pixels_of(player.view).tobytes()}) == len(KINDS) + 1
    player.hide_outlines({"radius", "ulna"})
    assert len(player.view.outlines) == 8

    user.click(player.ruler_button)
    user.drag(player.view, (150, 150), (210, 230))
    wanted = 100 * fit.poses[0, 0, 2, 3] / wrist_project.study.run.camera.focal[0]
    assert float(player.view.ruler[1].split()[0]) == pytest.approx(wanted, abs=0.4)

    save_project(wrist_project, tmp_path / "other.h5")
    user.choose(window.wrist_panel.finding.compare_menu, "A wrist in another project…", tmp_path / "other.h5")
    assert (player.beside.isVisible(), len(player.beside.outlines)) == (True, 8)
    user.paths.append(tmp_path / "run.gif")
    player.animation_action.trigger()
    user.qtbot.waitUntil((tmp_path / "run.gif").exists, timeout=30_000)
    with Image.open(tmp_path / "run.gif") as animation:
        assert animation.n_frames == 13


def test_bones_are_named_isolated_and_seen_from_each_side(user, wrist_project):
    viewer, viewport = user.window.viewer, user.window.viewer.viewport
    user.window.document.start_over(wrist_project)
    viewer.bones_menu.aboutToShow.emit()
    lunate = next(each.menu() for each in viewer.bones_menu.actions() if each.text() == "Lunate")
    next(each for each in lunate.actions() if each.text() == "Isolate").trigger()
    user.click(next(each for each in viewer.view_buttons if each.text() == "Volar"))
    assert [name for name, actor in viewport.actors.items() if actor.visibility] == ["lunate"]
    assert viewport.plotter.camera.direction == pytest.approx([0, 1, 0], abs=1e-6)
    viewport.picture()
    assert viewport.bone_at(QPointF(viewport.plotter.rect().center()))[0] == "lunate"


def test_an_image_is_calibrated_by_two_clicks(user, qtbot, wrist_case, tmp_path):
    window, player = user.window, user.window.player
    Image.fromarray(wrist_case.run.frames[0]).save(tmp_path / "a.png")
    user.drop(tmp_path / "a.png")
    assert window.wrist_panel.fit_button.toolTip() == "Calibrate the run first."
    user.click(player.ruler_button)
    for point in ((40, 100), (340, 100)):
        qtbot.mouseClick(player.view, Qt.MouseButton.LeftButton, pos=player.view.to_widget(*point))
    user.answers.append(90.0)
    user.click(player.length_button)
    run = window.document.run
    assert run.depth / run.camera.focal[0] == pytest.approx(0.3, rel=0.01)
    assert "from a length of 90 mm" in player.view.caption


def test_meshes_are_dragged_into_place_and_tracked(user, wrist_case, tmp_path):
    window, panel, camera = user.window, user.window.track_panel, wrist_case.run.camera
    window.document.start_over(add_run(Project(), wrist_case.run))
    meshes = Wrist(wrist_case.wrist.neutral.shapes, wrist_case.poses[0]).meshes
    paths = [tmp_path / f"{name}.ply" for name in ("radius", "ulna")]
    for path in paths:
        write_mesh(path, meshes[path.stem])
    user.drop(*paths)
    track = window.document.tracking.track
    start = camera.project(track.bones["radius"].moved(track.poses[0, 0]).centroid)
    user.drag(window.player.view, start, camera.project(meshes["radius"].centroid) + np.array([6, -5]))
    user.click(panel.track_button)
    track = window.document.tracking.track
    assert track.fitted.all()
    assert camera.project(track.bones["ulna"].moved(track.poses[12, 1]).centroid) == pytest.approx(
        camera.project(wrist_case.poses[12, 1, :3, 3]), abs=2
    )
    assert window.plots_panel.choice.currentText() == "Motion of the meshes"
