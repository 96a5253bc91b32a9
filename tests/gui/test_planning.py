import numpy as np
import pytest
from pypdf import PdfReader
from PySide6.QtCore import QPoint, Qt

from carpalknee_app.geometry.transforms import mirror_if_left
from carpalknee_app.gui.common import dialogs
from carpalknee_app.knee.anatomy.scans import KneeScan
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.knee import add_knee, build_knee
from tests.support import write_label_map


def click_on(user, point):
    """Click where a point of the femur's frame shows in the 3D view."""
    plotter, knee = user.window.viewer.viewport.plotter, user.window.document.knee.knee
    plotter.render()
    plotter.renderer.SetWorldPoint(*(mirror_if_left(knee.side) @ [*point, 1]))
    plotter.renderer.WorldToDisplay()
    x, y, _ = plotter.renderer.GetDisplayPoint()
    user.qtbot.mouseClick(plotter, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(plotter.height() - 1 - y)))


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_graft_is_planned_by_clicks_saved_and_reopened(user, knee_case, side, tmp_path):
    window, panel = user.window, user.window.plan_panel
    scans = (
        KneeScan(scan.name, {name: mesh.moved(mirror_if_left(side)) for name, mesh in scan.meshes.items()})
        for scan in knee_case.scans
    )
    window.document.start_over(build_knee(add_knee(Project(), tuple(scans)), side))
    knee = window.document.knee.knee
    for view, grid, bone in (
        (panel.femur_button, knee.femoral_grid, "femur"),
        (panel.tibia_button, knee.tibial_grid, "tibia"),
    ):
        user.click(view)
        click_on(user, grid.site(knee.bones[bone], np.array([0.3, 0.4])))
    plan = window.document.plan
    assert [*knee.femoral_grid.shares(plan.femoral_site), *knee.tibial_grid.shares(plan.tibial_site)] == pytest.approx(
        [0.3, 0.4] * 2, abs=0.015
    )

    user.wait()
    narrow = panel.findings["Roof clearance"].text()
    panel.diameter.setValue(10)
    user.wait()
    assert float(panel.findings["Roof clearance"].text().split()[0]) < float(narrow.split()[0])
    user.click(panel.bend_button)
    window.viewer.sliders[0].set_value(100)
    assert window.viewer.note.text().startswith("Outside the scanned range")
    assert {"graft", "femoral tunnel", "tibial tunnel"} <= window.viewer.viewport.actors.keys()

    before = {title: label.text() for title, label in panel.findings.items()}
    user.click(window.knee_panel.report_button, tmp_path / "plan.pdf")
    assert before["Femoral site"] in PdfReader(tmp_path / "plan.pdf").pages[0].extract_text()
    user.menu("Save", tmp_path / "plan.h5")
    user.menu("New")
    user.menu("Open…", tmp_path / "plan.h5")
    assert {title: label.text() for title, label in panel.findings.items()} == before


def test_rejected_poses_are_shown_with_their_collision(user, knee_project):
    window = user.window
    window.document.start_over(knee_project)
    user.click(window.enlargement_panel.show_buttons["patella-tibia"])
    assert window.viewer.note.text().endswith("Colliding: patella and tibia.")


def test_every_scene_and_plot_draws(user, qtbot, knee_project):
    window, plots = user.window, user.window.plots_panel
    window.document.start_over(knee_project)
    user.click(window.plan_panel.new_button)
    for index in reversed(range(window.viewer.choice.count())):
        window.viewer.choice.setCurrentIndex(index)
        assert window.viewer.viewport.actors
    user.click(window.viewer.animate_button)
    qtbot.waitUntil(lambda: window.viewer.sliders[0].value >= 3)
    user.click(window.viewer.animate_button)
    for title, count in {"Linearity": 2, "Grood-Suntay angles and shifts": 5, "Patella and ACL": 3, "Graft": 5}.items():
        plots.show_page(title)
        user.wait()
        assert len(plots.canvas.drawing.figure.axes) == count
    assert plots.canvas.place == window.viewer.sliders[0].value


def test_validation_runs_and_saves_its_report(user, knee_project, tmp_path):
    window = user.window
    window.document.start_over(knee_project)
    user.menu("Validate the knee's methods…")
    user.click(window.validation.knee_button)
    window.validation.charts.show_page("Leave-one-out: errors")
    user.wait()
    assert [axes.get_title().split()[0] for axes in window.validation.charts.canvas.drawing.figure.axes[:2]] == [
        "Representation",
        "Prediction",
    ]
    user.click(window.validation.report_button, tmp_path / "report.pdf")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    window.validation.close()


def test_one_unnamed_label_map_is_asked_about_and_inspected(user, monkeypatch, knee_case, tmp_path):
    window, meshes = user.window, knee_case.scans[0].meshes
    monkeypatch.setattr(dialogs, "name_labels", lambda _, volumes, __: dict(zip(meshes, volumes, strict=True)))
    user.click(window.knee_panel.label_map_button, write_label_map(tmp_path / "scan.nii.gz", meshes, named=False))
    window.knee_panel.side.choose("right")
    user.click(window.knee_panel.build_button)
    assert window.viewer.choice.currentText() == "Knee: as scanned"
    assert "the ACL in one scan" in window.plan_panel.footprints_text.text()


def test_a_click_on_the_cut_face_moves_no_site(user, monkeypatch, knee_project):
    told, document = [], user.window.document
    monkeypatch.setattr("carpalknee_app.gui.common.dialogs.tell", lambda _, text: told.append(text))
    document.start_over(knee_project)
    document.bone_clicked.emit("femur", knee_project.study.knee.roof.mean(0) + np.array([0, -2.5, 2.5]))
    assert (document.project is knee_project, "cut away" in told[0]) == (True, True)
