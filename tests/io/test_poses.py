import numpy as np
import pytest
from PIL import Image

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, shift
from carpalknee_app.io.interchange.poses import POSE_ENDINGS, read_poses, write_poses
from carpalknee_app.io.project import Project
from carpalknee_app.workflows.tracking import load_trial
from tests.support import random_poses

STILL = np.eye(4)


@pytest.mark.parametrize("ending", POSE_ENDINGS)
def test_poses_survive_a_round_trip_at_any_turn_with_untracked_frames(tmp_path, ending):
    rng = np.random.default_rng(0)
    poses, world = random_poses(rng, 200, 900), random_poses(rng, 1)[0]
    poses[1, :3, :3] = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]  # gimbal lock
    poses[[0, 7, 199]] = np.nan
    write_poses(tmp_path / f"a{ending}", poses, world)
    assert read_poses(tmp_path / f"a{ending}", world)[:, 0] == pytest.approx(poses, abs=1e-6, nan_ok=True)
    assert ("NaN," if ending == ".tra" else "NOT_OPTIMIZED") in (tmp_path / f"a{ending}").read_text()


@pytest.mark.parametrize(
    "line", ["0,-1,0,1,1,0,0,2,0,0,1,3,0,0,0,1", "0 1 0 0 -1 0 0 0 0 0 1 0 1 2 3 1\r", "1,2,3,90,0,0"]
)
def test_each_layout_of_a_tra_file(tmp_path, line):
    (tmp_path / "a.tra").write_text(",".join([line.strip()] * 8) if len(line) < 20 else line)
    assert apply(read_poses(tmp_path / "a.tra", STILL)[0, -1], np.array([1.0, 0, 0])) == pytest.approx([1, 3, 3])


def test_jointtracks_axes_by_hand(tmp_path):
    (tmp_path / "a.jts").write_text("JT_EULER_312\n x, y, z, z_rot, x_rot, y_rot\n 10, 20, -900, 90, 90, 0\n  \n")
    # Rx takes y to z, which Rz leaves; and its camera looks along -z, with y up.
    assert apply(read_poses(tmp_path / "a.jts", STILL)[0, 0], np.array([0, 1.0, 0])) == pytest.approx([10, -20, 899])


@pytest.mark.parametrize("text", ["hello", "1,2,3", "1,2,3,0.5,0.2,1", "NaN," * 16, "2,0,0,0," * 4, "1,2,3,4,5,inf"])
def test_unclear_poses_get_a_message(tmp_path, text):
    (tmp_path / "a.tra").write_text(text)
    with pytest.raises(InputError, match=r"a\.tra"):
        read_poses(tmp_path / "a.tra", STILL)


def test_an_autoscoper_trial_with_its_volumes_and_tracking(tmp_path):
    for index, rotation in enumerate(("1,0,0\n0,1,0\n0,0,1", "0,0,-1\n0,1,0\n1,0,0")):
        (tmp_path / f"my frames/{index}").mkdir(parents=True)
        Image.new("L", (90, 70)).save(tmp_path / f"my frames/{index}/0001.tif")
        camera = "image size\n90,70\n\ncamera matrix\n900,0,45\n0,900,35\n0,0,1\n\n"
        camera += f"rotation\n{rotation}\n\ntranslation\n0\n0\n900"
        (tmp_path / f"{index}.txt").write_text(camera)
    voxels = np.zeros((30, 40, 50), np.uint16)
    voxels[4:14, 6:26, 10:40] = 900
    first, *rest = map(Image.fromarray, voxels)
    first.save(tmp_path / "rad.tif", save_all=True, append_images=rest)
    (tmp_path / "Tracking").mkdir()
    write_poses(tmp_path / "Tracking/trial_rad.tra", shift([1, 2, 3])[None], STILL)
    (tmp_path / "trial.cfg").write_text(
        "# two views\r\nVersion 1.1\r\nmayaCam_csv 0.txt\r\nmayaCam_csv 1.txt\r\nCameraRootDir my frames\\0\r\n"
        "CameraRootDir my frames\\1\r\nVolumeFile rad.tif\r\nVolumeFlip 0 0 0\r\nVoxelSize 0.5 0.5 1\r\n"
    )
    study = load_trial(Project(), tmp_path / "trial.cfg").study
    assert study.track.bones["rad"].centroid == pytest.approx([12.5, 12, -9], abs=0.1)
    assert study.track.poses[0, 0, :3, 3] == pytest.approx([1, 2, 903])
    assert apply(study.second_run.camera_from(study.run), np.array([5.0, 0, 900])) == pytest.approx([0, 0, 905])
