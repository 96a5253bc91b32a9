import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import MIRROR, apply, invert
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.knee.anatomy.scans import KneeScan
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.simulation.sculpture import anatomy
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows import planning
from carpalknee_app.workflows.knee import align_knee, build_knee, load_knee_scans, pose_of_scan
from tests.support import pose_error, random_poses, write_label_map

INSERTIONS = np.array([anatomy("knee")["acl"][bone] for bone in ("femur", "tibia")], float) + np.array(
    [[0, 0, 0], [0.5, -2, -0.5]]
)


def footprint_errors(project, scan_from_femur):
    found = pose_of_scan(project, project.study.knee.scan_names[0]).footprints
    return np.linalg.norm(list(found.values()) - apply(scan_from_femur, INSERTIONS), axis=1)


@pytest.fixture(scope="module")
def torn_left(knee_case):
    """The same knee, mirrored, each scan moved, in another order, and with no ACL; and the first scan's move."""
    frames = random_poses(np.random.default_rng(1), 4, reach=200) @ MIRROR
    scans = [
        KneeScan(name, {part: mesh.moved(frame) for part, mesh in scan.meshes.items() if part != "acl"})
        for scan, frame, name in zip(knee_case.scans, frames, "dcba", strict=True)
    ]
    return build_knee(Project.of(KneeStudy(scans=tuple(scans[::-1]))), "left"), frames[0]


def test_footprints_are_found_where_the_ligament_inserts(knee_case, knee_project):
    assert footprint_errors(knee_project, knee_case.scan_from_femur).max() < 1.5


def test_thick_oblique_slices_give_the_same_poses_and_footprints(knee_case, tmp_path):
    for scan in knee_case.scans[1:]:
        write_label_map(tmp_path / f"{scan.name}.seg.nrrd", scan.meshes, spacing=(0.7, 0.7, 3.0))
    first = write_label_map(tmp_path / "flexion-00.seg.nrrd", knee_case.scans[0].meshes, spacing=(3.0, 0.7, 0.7))
    project = align_knee(load_knee_scans(Project(), first.parent), "right")
    assert footprint_errors(project, knee_case.scan_from_femur).max() < 2.5
    for bone, matrix in pose_of_scan(project, "flexion-90").matrices.items():
        assert pose_error(matrix, knee_case.true_pose(bone, 90), knee_case.scans[0].meshes[bone].points) < 0.2


def test_one_scan_gives_axes_and_footprints_but_no_model(knee_case):
    project = align_knee(Project.of(KneeStudy(scans=knee_case.scans[:1])), None)
    assert (project.study.knee.side, project.study.model) == ("right", None)
    assert footprint_errors(project, knee_case.scan_from_femur).max() < 6
    with pytest.raises(InputError, match="3 or more angles"):
        build_knee(project, "right")


def test_a_torn_acl_takes_the_other_knees_footprints(knee_case, knee_project, torn_left, tmp_path):
    left, frame = torn_left
    assert left.study.footprints is None
    save_project(knee_project, tmp_path / "right.h5")
    mirrored = planning.footprints_from_other_knee(left, tmp_path / "right.h5")
    assert footprint_errors(mirrored, frame @ knee_case.scan_from_femur).max() < 1.5
    with pytest.raises(InputError, match="right knee too"):
        planning.footprints_from_other_knee(knee_project, tmp_path / "right.h5")


def test_mirroring_moving_and_reordering_change_no_measure(knee_project, torn_left):
    right, left = (
        planning.plan_graft(planning.footprints_from_grids(each), "a") for each in (knee_project, torn_left[0])
    )
    assert left.study.knee.femoral_grid.shares(left.study.footprints.centres[0]) == pytest.approx(
        [0.248, 0.285], abs=1e-3
    )
    wanted, got = (curves(each.study.model, each.study.footprints, each.plans[0]).values for each in (right, left))
    for key, values in wanted.items():
        assert got[key] == pytest.approx(values, abs=0.5 if key.endswith("deg") else 0.3), key


def test_picking_one_footprint_keeps_the_other(knee_project):
    knee = knee_project.study.knee
    site = knee.tibial_grid.site(knee.bones["tibia"], np.array([0.5, 0.5]))
    picked = planning.pick_footprint(knee_project, "tibia", apply(invert(knee.femur_from_scans[0]), site))
    assert picked.study.footprints.centres == pytest.approx(np.array([knee_project.study.footprints.centres[0], site]))


def test_rebuilding_keeps_the_plans(knee_project):
    planned = planning.plan_graft(knee_project, "a")
    assert build_knee(planned, "right", step=1).plans == planned.plans
    assert planning.delete_plan(planned, "a").plans == ()
