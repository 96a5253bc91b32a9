from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import MIRROR, invert
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.parameters import to_parameters, to_poses
from carpalknee_app.knee.anatomy.registration import align_scans
from carpalknee_app.knee.anatomy.scans import KneeScan
from carpalknee_app.simulation.knee import knee_template
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows.knee import build_knee, pose_of_scan
from tests.support import pose_error, random_poses


def moved(scan, transform, name=None):
    return KneeScan(name or scan.name, {part: mesh.moved(transform) for part, mesh in scan.meshes.items()})


def test_parameters_follow_equation_7():
    (cg, cb, ca), (sg, sb, sa) = np.cos([0.9, 0.2, -0.3]), np.sin([0.9, 0.2, -0.3])
    rotation = [
        [ca * cb, -cb * sa, sb],
        [cg * sa + ca * sb * sg, ca * cg - sa * sb * sg, -cb * sg],
        [sa * sg - ca * cg * sb, ca * sg + cg * sa * sb, cb * cg],
    ]
    parameters = np.r_[np.degrees([0.9, 0.2, -0.3]), 1, 2, 3]
    assert to_poses(parameters)[0, :3] == pytest.approx(np.column_stack([rotation, [1, 2, 3]]))
    assert to_parameters(to_poses(parameters)) == pytest.approx(parameters)


@pytest.mark.parametrize("angle", [30, 45, 90])
def test_each_scans_pose_is_recovered(knee_case, knee_project, angle):
    pose = pose_of_scan(knee_project, f"flexion-{angle}")
    assert pose.flexion_deg == pytest.approx(angle, abs=0.7)
    for bone, matrix in pose.matrices.items():
        assert pose_error(matrix, knee_case.true_pose(bone, angle), knee_case.scans[0].meshes[bone].points) < 0.1


def test_the_femurs_axes_are_found(knee_case, knee_project):
    found = knee_project.study.model.knee.femur_from_scans[0] @ knee_case.scan_from_femur
    assert found[:3, :3] == pytest.approx(np.eye(3), abs=0.05)
    assert np.linalg.norm(found[:3, 3]) < 3


def test_a_mirrored_moved_renamed_and_reordered_knee_gives_the_same_poses(knee_case, knee_project):
    knee, frames = knee_project.study.model.knee, random_poses(np.random.default_rng(0), 4, reach=300) @ MIRROR
    scans = [moved(scan, frame, name) for scan, frame, name in zip(knee_case.scans, frames, "cadb", strict=True)]
    other = align_scans(scans[::-1], "left", knee_template())
    assert other.scan_names == tuple("cadb")
    assert np.degrees(other.flexions) == pytest.approx(np.degrees(knee.flexions), abs=0.1)
    assert pose_error(other.poses, knee.poses, knee.bones["tibia"].points) < 0.3
    back = invert(frames[0]) @ other.in_reference_scan(other.poses[3, 1]) @ frames[0]
    assert pose_error(back, knee_case.true_pose("tibia", 90), knee_case.scans[0].meshes["tibia"].points) < 0.1


def test_the_wrong_side_is_refused(knee_case):
    with pytest.raises(InputError, match="shaped like a right knee"):
        align_scans(knee_case.scans, "left", knee_template())


def test_a_scan_of_another_knee_is_refused(knee_case):
    stranger = moved(knee_case.scans[2], np.diag([1.12, 1.12, 1.12, 1]))
    with pytest.raises(InputError, match="of flexion-45 does not match"):
        align_scans([*knee_case.scans[:2], stranger], "right", knee_template())


def test_too_few_scans_or_angles_or_bones_get_a_message(knee_case):
    first, second, third = knee_case.scans[:3]
    without_tibia = replace(third, meshes={name: mesh for name, mesh in third.meshes.items() if name != "tibia"})
    for scans, message in [
        ((first,), "3 or more angles"),
        ((first,) * 3, "span only 0 degrees"),
        ((first, second, without_tibia), "flexion-45 has no tibia"),
    ]:
        with pytest.raises(InputError, match=message):
            build_knee(Project.of(KneeStudy(scans=scans)), "right")
