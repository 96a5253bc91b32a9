import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.meshes.folders import read_knee_scans
from tests.support import ball, write_label_map

BALLS = {"femur": ball(9, (0, 0, 12)), "tibia": ball(7, (2, -1, -8))}


def assert_has_the_balls(scan):
    assert list(scan.meshes) == list(BALLS)
    for name, mesh in scan.meshes.items():
        assert mesh.centroid == pytest.approx(BALLS[name].centroid, abs=0.15)


@pytest.mark.parametrize("layered", [False, True])
def test_slicers_segments_are_found_by_name(tmp_path, layered):
    write_label_map(
        tmp_path / "30 deg.seg.nrrd", {"Right Tibia": BALLS["tibia"], "FEMUR": BALLS["femur"]}, layered=layered
    )
    (scan,) = read_knee_scans(tmp_path)
    assert scan.name == "30 deg"
    assert_has_the_balls(scan)


@pytest.mark.parametrize("ending", [".nii.gz", ".mha"])
def test_unnamed_labels_are_asked_about_and_then_taken(tmp_path, ending):
    path = write_label_map(tmp_path / f"scan{ending}", BALLS, named=False)
    with pytest.raises(InputError, match="does not name its labels") as raised:
        read_knee_scans(tmp_path)
    assert (raised.value.action, raised.value.choices) == (Action.NAME_LABELS, {1: "3.0 mL", 2: "1.4 mL"})
    assert_has_the_balls(read_knee_scans(path, {"femur": 1, "tibia": 2})[0])
    for labels, message in [
        ({"femur": 1, "tibia": 9}, "no tibia with the label 9"),
        ({"femer": 1}, "`femer` is none of"),
    ]:
        with pytest.raises(InputError, match=message):
            read_knee_scans(path, labels)


def test_a_colour_table_names_the_labels(tmp_path):
    write_label_map(tmp_path / "scan.nrrd", BALLS, named=False)
    (tmp_path / "knee.ctbl").write_text(
        "# names\n1 femur 1 2 3 255\n2 tibia 1 2 3 255\n3 femoral_cartilage 1 2 3 255\n"
    )
    assert_has_the_balls(read_knee_scans(tmp_path)[0])


def test_a_scan_may_be_one_mask_per_bone(tmp_path):
    for name, mesh in BALLS.items():
        write_label_map(tmp_path / f"{name}.nii.gz", {name: mesh}, named=False)
    assert_has_the_balls(read_knee_scans(tmp_path)[0])


def test_a_label_map_that_is_cut_short_is_refused(tmp_path):
    path = write_label_map(tmp_path / "scan.seg.nrrd", BALLS)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"scan\.seg\.nrrd could not be read"):
        read_knee_scans(tmp_path)
