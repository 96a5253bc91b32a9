import numpy as np
import pytest
from PIL import Image

from carpalknee_app.errors import InputError
from carpalknee_app.io.interchange.autoscoper import read_trial
from carpalknee_app.io.meshes.formats import write_mesh
from tests.support import ball

CAMERA = ["mayaCam_csv Calibration\\one.txt", "CameraRootDir Frames\\one"]
BONE = ["VolumeFile radius.tif", "VoxelSize 0.5 0.5 1"]


@pytest.fixture
def write_trial(tmp_path):
    """Its volume is 40 x 30 x 20 voxels, with a box of bone that is centred 12, 10 and 6 voxels from the corner."""
    voxels = np.zeros((20, 30, 40), np.uint8)
    voxels[2:10, 4:16, 4:20] = 200
    first, *rest = map(Image.fromarray, voxels)
    first.save(tmp_path / "radius.tif", save_all=True, append_images=rest)

    def write(*lines):
        path = tmp_path / "trial.cfg"
        path.write_text("\n".join(lines))
        return path

    return write


@pytest.mark.parametrize(("flips", "centre"), [([], [6, 10, -6]), (["VolumeFlip 1 0 1"], [14, 10, -14])])
def test_a_masked_volume_lies_in_autoscopers_frame(write_trial, tmp_path, flips, centre):
    trial = read_trial(write_trial(*CAMERA, *BONE, *flips))
    assert trial.views == [(tmp_path / "Frames/one", tmp_path / "Calibration/one.txt")]
    assert trial.meshes["radius"].centroid == pytest.approx(centre, abs=0.05)
    assert trial.starts == []


def test_a_mesh_file_and_a_tracking_file_are_taken(write_trial, tmp_path):
    write_mesh(tmp_path / "radius.ply", ball(5, (1, 2, 3)))
    start = tmp_path / "Tracking/trial_radius.tra"
    start.parent.mkdir()
    start.touch()

    trial = read_trial(write_trial(*CAMERA, *BONE, "MeshFile radius.ply"))
    assert trial.meshes["radius"].centroid == pytest.approx([1, 2, 3], abs=1e-3)
    assert trial.starts == [start]


@pytest.mark.parametrize(
    "lines",
    [BONE, CAMERA, [CAMERA[0], *BONE], [*CAMERA, BONE[0]], [*CAMERA, *BONE, "MeshFile a.ply", "MeshFile b.ply"]],
)
def test_a_trial_with_a_part_missing_is_refused(write_trial, lines):
    with pytest.raises(InputError, match="no whole Autoscoper trial"):
        read_trial(write_trial(*lines))
