from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import MIRROR, apply, invert, rotation_vectors, shift
from carpalknee_app.io.project import Project
from carpalknee_app.simulation.population import PAPER_POSES, SyntheticWrist, built_in_model
from carpalknee_app.simulation.wrist import whole_bone, wrist_template
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.workflows.wrist import fit_wrist, train_wrist
from carpalknee_app.wrist.anatomy.bones import BONES, CARPALS, PISIFORM, SCAPHOID, Subject, WristScan, bone_mesh
from carpalknee_app.wrist.anatomy.kinematics import move, to_neutral, to_poses, wrist_angles
from carpalknee_app.wrist.anatomy.measures import joint_gaps
from carpalknee_app.wrist.training.description_length import shortened
from carpalknee_app.wrist.training.faults import faults_of
from carpalknee_app.wrist.training.model import POSE_WEIGHTS, train_model
from carpalknee_app.wrist.training.registration import register_subject
from tests.support import ball, box, in_plane_error

POSES = ("neutral", "flexed", "ulnar")


def changed(subject, change):
    return Subject(
        subject.name,
        tuple(
            WristScan(scan.name, {name: change(name, mesh) for name, mesh in scan.meshes.items()})
            for scan in subject.scans
        ),
    )


@pytest.fixture(scope="module")
def subject():
    return SyntheticWrist(2).subject(POSES)


@pytest.fixture(scope="module")
def registered(subject):
    return register_subject(subject, wrist_template())


def test_corresponded_bones_lie_on_their_scans_with_no_folds(subject, registered):
    for bone, name in enumerate(BONES):
        mesh = bone_mesh(registered.shapes[bone])
        scanned = apply(registered.bones_from_scan[bone], subject.scans[0].meshes[name].face_centres)
        assert np.abs(Surface(mesh).signed_distance(scanned[scanned[:, 2] < 8])).mean() < 0.1
        assert np.einsum("td,tkd->tk", mesh.face_normals, mesh.point_normals[mesh.triangles]).min() > 0


def test_points_land_within_their_own_spacing_of_their_true_partners(subject, registered):
    scanned = np.array([mesh.points for mesh in subject.scans[0].meshes.values()])
    errors = np.linalg.norm(apply(registered.bones_from_scan, scanned) - registered.shapes, axis=2)
    assert errors[CARPALS].mean() < 1.1


def test_each_bones_turn_between_scans_is_recovered(registered):
    true = SyntheticWrist(2).poses(np.radians([PAPER_POSES[name] for name in POSES]))
    got, wanted = (rotation_vectors((poses @ invert(poses[0]))[..., :3, :3]) for poses in (registered.poses, true))
    assert np.degrees(np.linalg.norm(got, axis=2) - np.linalg.norm(wanted, axis=2)) == pytest.approx(0, abs=1)


def test_a_left_wrist_is_recognised_and_gives_its_mirror_images_poses(subject, registered):
    left = register_subject(changed(subject, lambda _, mesh: mesh.moved(MIRROR)), wrist_template())
    assert (registered.side, left.side) == ("right", "left")
    assert left.poses == pytest.approx(registered.poses, abs=0.05)


def test_bones_that_are_not_in_one_frame_are_refused(subject):
    with pytest.raises(InputError, match="do not lie as a wrist's do"):
        register_subject(changed(subject, lambda _, mesh: mesh.moved(shift(-mesh.centroid))), wrist_template())


def test_two_people_in_one_subjects_folder_are_refused(subject):
    larger = changed(subject, lambda _, mesh: mesh.moved(np.diag([1.2, 1.2, 1.2, 1])))
    with pytest.raises(InputError, match="scans of one wrist"):
        register_subject(replace(subject, scans=(subject.scans[0], larger.scans[1])), wrist_template())


def test_size_is_no_mode_of_either_model(subject):
    larger = changed(subject, lambda _, mesh: mesh.moved(np.diag([1.15, 1.15, 1.15, 1])))
    model = train_model([subject, larger], wrist_template())
    assert model.scan_poses[:3] == pytest.approx(model.scan_poses[3:], abs=0.2)
    assert np.sqrt(model.shape.variances.sum() / 10_020) < 0.2


def test_the_first_two_pose_modes_are_flexion_and_deviation():
    pose = built_in_model().pose
    ends = wrist_angles(to_poses(pose.instance(np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])) / POSE_WEIGHTS))
    assert np.abs(ends[::2] - ends[1::2]).argmax(1).tolist() == [0, 1]
    assert pose.shares[:2].sum() > 0.8


def test_moving_a_wrist_gives_those_angles_and_can_be_undone():
    neutral, angles = wrist_template().poses, np.radians([35, -12, 20])
    assert wrist_angles(move(neutral, angles)) == pytest.approx(angles)
    assert to_neutral(move(neutral, angles)) == pytest.approx(neutral)


def test_the_gap_between_a_ball_and_a_wall_is_known():
    poses = shift(np.array([[0, 0, 13.0], [0, 0, 11], [0, 0, 8]]))
    gaps = joint_gaps(box((-30, -30, -9), (30, 30, 0)), np.eye(4), ball(10, frequency=10), poses)
    # The nearest 2% of a ball of radius 10 is a cap 0.4 deep, so its points lie 0.2 further on average.
    assert gaps == pytest.approx([3.2, 1.2, 0], abs=0.05)


def test_swapped_names_are_refused(subject):
    meshes = subject.scans[0].meshes
    swapped = WristScan("a", meshes | {"trapezoid": meshes["trapezium"], "trapezium": meshes["trapezoid"]})
    with pytest.raises(InputError, match="the trapezoid and the trapezium lie in each other's places"):
        register_subject(Subject("b", (swapped,)), wrist_template())


@pytest.mark.parametrize("length", [12.0, 70.0])
def test_short_long_and_open_shafts_give_one_length(length):
    template = wrist_template()
    meshes = template.meshes
    for name in ("radius", "ulna"):
        whole = whole_bone(name)
        meshes[name] = mend(Mesh(whole.points, whole.triangles[whole.face_centres[:, 2] < length - 8]))
    found = register_subject(Subject("a", (WristScan("b", meshes),)), template)
    assert np.ptp(found.shapes[:2, :, 2], axis=1) == pytest.approx(np.ptp(template.shapes[:2, :, 2], axis=1), abs=1.5)
    assert np.degrees(wrist_angles(found.poses[0]))[:2] == pytest.approx(0, abs=3)


def test_description_length_undoes_sliding_and_keeps_the_surfaces():
    rng, shape = np.random.default_rng(0), wrist_template().shapes[SCAPHOID]
    surface = Surface(bone_mesh(shape))
    slid = np.array(
        [
            surface.nearest(shape + 0.6 * np.sin(shape @ rng.normal(0, 0.2, (3, 3)) + rng.uniform(0, 6, 3)))[0]
            for _ in range(5)
        ]
    )
    refined = shortened(slid)
    assert refined.var(0).sum() < 0.2 * slid.var(0).sum()
    assert np.abs(surface.signed_distance(refined)).mean() < 0.05


def test_a_scan_that_looks_wrong_is_pointed_out():
    wrists = [SyntheticWrist(seed) for seed in range(30, 35)]
    shapes, poses = (
        np.array([wrist.neutral.shapes for wrist in wrists]),
        np.array([wrist.neutral.poses for wrist in wrists]),
    )
    poses[1, PISIFORM, 1, 3] -= 10
    shapes[3, SCAPHOID] *= 0.7
    faults = faults_of(shapes, np.arange(5), poses)
    assert [fault.split(" lies")[0] for fault in faults] == [
        "",
        "the pisiform",
        "",
        "the scaphoid has an unusual shape",
        "",
    ]


def test_one_scan_gives_a_model_that_fits(wrist_case):
    research = Project.of(ModelStudy(cohort=(SyntheticWrist(6).subject(("radial",)),)))
    project = add_run(train_wrist(research, shape_modes=15, pose_modes=2), wrist_case.run)
    assert not project.study.model.synthetic
    assert in_plane_error(fit_wrist(project, wrist_case.radius_at).wrist_fit, wrist_case.poses) < 0.4
