import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.meshes.folders import read_knee_scans
from tests.support import ball, write_label_map


def test_two_labels_for_one_bone_are_asked_about_and_one_taken(tmp_path):
    balls = {"left femur": ball(9, (0, 0, 12)), "right femur": ball(7, (2, -1, -8))}
    path = write_label_map(tmp_path / "scan.seg.nrrd", balls)
    with pytest.raises(InputError, match="two labels for the femur") as raised:
        read_knee_scans(path)
    assert raised.value.action is Action.NAME_LABELS
    assert raised.value.choices == {1: "3.0 mL", 2: "1.4 mL"}

    (scan,) = read_knee_scans(path, {"femur": 2})
    assert scan.meshes["femur"].centroid == pytest.approx(balls["right femur"].centroid, abs=0.15)
