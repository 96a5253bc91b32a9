import numpy as np
from PySide6.QtCore import Qt

from tests.support import dice


def test_a_wrist_is_painted_segmented_in_two_poses_and_trained_on(user, qtbot, ct_case):
    window, panel = user.window, user.window.segment_panel

    def scan():
        return window.document.research.segmentation

    user.menu("Segment")
    user.click(panel.load_button, ct_case.folder / "neutral.nii.gz")
    coronal = panel.views[0]
    panel.brush.setCurrentText("Lunate")
    qtbot.mousePress(coronal.view, Qt.MouseButton.LeftButton, pos=coronal.view.to_widget(20, 10))
    qtbot.mouseMove(coronal.view, coronal.view.to_widget(40, 10))
    qtbot.mouseRelease(coronal.view, Qt.MouseButton.LeftButton, pos=coronal.view.to_widget(40, 10))
    middle = [30, coronal.slider.value(), scan().strokes.shape[2] - 11]
    assert np.abs(np.argwhere(scan().strokes == 4).mean(0) - middle).max() < 1
    user.menu("Undo")
    assert not scan().strokes.any()

    user.click(panel.strokes_button, ct_case.folder / "neutral-strokes.nii.gz")
    user.click(panel.grow_button)
    assert len(window.viewer.viewport.actors) == 10
    user.click(panel.add_button)
    user.click(panel.next_button, ct_case.folder / "flexed.nii.gz")
    assert dice(scan().labels, ct_case.truths["flexed"]).min() > 0.95
    user.click(panel.add_button)
    user.click(window.model_panel.train_button)
    assert window.document.research.model.scan_names == ("neutral", "flexed")
    for index in range(window.viewer.choice.count()):
        window.viewer.choice.setCurrentIndex(index)
    user.menu("Models")
    for title in ("Wrist model: quality", "Wrist model: scores"):
        window.plots_panel.show_page(title)
        user.wait()
        assert window.plots_panel.canvas.drawing.figure.axes


def test_the_built_in_model_is_explored(user):
    window, viewer = user.window, user.window.viewer
    user.click(window.model_panel.built_in_button)
    viewer.choice.setCurrentText("Synthetic wrist model: flexion and deviation")
    before = viewer.viewport.actors["capitate"].user_matrix
    viewer.sliders[0].set_value(30)
    turn = viewer.viewport.actors["capitate"].user_matrix[:3, :3] @ before[:3, :3].T
    assert round(np.degrees(np.arccos((np.trace(turn) - 1) / 2))) == 30

    viewer.choice.setCurrentText("Synthetic wrist model: change from the mean")
    mean = window.document.research.model.mean_shapes.copy()
    viewer.sliders[0].set_value(3)
    assert (window.document.research.model.mean_shapes == mean).all()
    assert viewer.viewport.actors["radius"].mapper.dataset["paint"].max() > 0.5
    viewer.choice.setCurrentText("Synthetic wrist model: training scans")
    assert "Shape scores" in viewer.note.text()
