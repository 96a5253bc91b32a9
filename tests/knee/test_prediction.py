import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.workflows.knee import pose_at_flexion, pose_from_points
from tests.support import pose_error


def probe_file(path, knee_case, flexion, twist, *, named=True, offset=0.0):
    """Noisy points on the joint's end of each bone, one in twenty of them stray."""
    rng, lines = np.random.default_rng(flexion), ["bone,x,y,z"]
    meshes = knee_case.scans[0].meshes
    for bone, count in (("tibia", 150), ("patella", 60)):
        near = np.linalg.norm(meshes[bone].face_centres - meshes["femur"].centroid, axis=1)
        points = meshes[bone].sample(count, rng, faces=near < np.percentile(near, 40))[0]
        noise = rng.normal(0, 0.3, points.shape) * np.where(rng.random((count, 1)) < 0.05, 15, 1)
        for x, y, z in apply(knee_case.true_pose(bone, flexion, twist), points) + noise + offset:
            lines.append(f"{bone if named else ''},{x:.2f},{y:.2f},{z:.2f}")
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize("angle", [15, 60, 75])
def test_an_unscanned_angle_is_predicted_within_its_expected_error(knee_case, knee_project, angle):
    pose = pose_at_flexion(knee_project, angle)
    assert pose.within_scans
    assert pose.flexion_deg == pytest.approx(angle)
    for bone, matrix in pose.matrices.items():
        error = pose_error(matrix, knee_case.true_pose(bone, angle), knee_case.scans[0].meshes[bone].points)
        assert error < min(1.5, pose.expected_error_mm[bone])


def test_the_expected_error_grows_away_from_the_scans(knee_project):
    at_scan, between, beyond = (pose_at_flexion(knee_project, angle) for angle in (45, 68, 125))
    assert at_scan.expected_error_mm["tibia"] < between.expected_error_mm["tibia"] < beyond.expected_error_mm["tibia"]
    assert not beyond.within_scans


@pytest.mark.parametrize("angle", [float("nan"), 400])
def test_an_impossible_angle_is_refused(knee_project, angle):
    with pytest.raises(InputError, match="No knee flexes"):
        pose_at_flexion(knee_project, angle)


@pytest.mark.parametrize(("angle", "twist", "named"), [(12, 0, True), (70, 6, True), (55, -6, False)])
def test_probed_points_give_the_pose(tmp_path, knee_case, knee_project, angle, twist, named):
    pose = pose_from_points(knee_project, probe_file(tmp_path / "p.csv", knee_case, angle, twist, named=named))
    for bone, matrix in pose.matrices.items():
        assert pose_error(matrix, knee_case.true_pose(bone, angle, twist), knee_case.scans[0].meshes[bone].points) < 0.6


def test_points_in_another_frame_are_refused(tmp_path, knee_case, knee_project):
    with pytest.raises(InputError, match=r"p\.csv: The points fit the bones at no pose"):
        pose_from_points(knee_project, probe_file(tmp_path / "p.csv", knee_case, 40, 0, offset=35.0))
