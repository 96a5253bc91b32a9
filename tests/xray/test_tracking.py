import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from carpalknee_app.cli.main import main
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import MIRROR, apply, compose, invert, rotation_matrices, shift, turn
from carpalknee_app.io.interchange.poses import read_poses, write_poses
from carpalknee_app.io.meshes.formats import read_mesh, write_mesh
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.scans import KneeScan
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.simulation.fluoroscopy import expose_knee, simulate_run
from carpalknee_app.studies.study import KneeStudy, TrackStudy, WristStudy
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.workflows import corrections, runs, tracking
from carpalknee_app.workflows.knee import build_knee
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.paper.validation import fit_errors
from carpalknee_app.xray.acquisition.calibration import uncalibrated, with_distances
from carpalknee_app.xray.rendering.projection import path_lengths
from carpalknee_app.xray.result import unplaced
from tests.support import changed, lump, pose_error

FLEXIONS = np.array([20, 27, 35, 44, 52.0])


@pytest.fixture(scope="module")
def bending(knee_case, knee_project):
    """Two views of the knee with a twist that its scans lack, and the true poses of its meshes."""
    knee = MovingKnee(knee_project.study.model)
    lie = compose(
        rotation_matrices(np.array([0.05, 0.1, 0.3])) @ [[0, 1, 0], [0, 0, -1], [-1, 0, 0]], np.array([0, 0, 850])
    )
    moves = np.array([[knee_case.true_pose(name, angle, 3) for name in knee.meshes] for angle in FLEXIONS])
    centred = [mesh.moved(knee_project.study.knee.femur_from_scans[0]) for mesh in knee.meshes.values()]
    poses = lie @ knee_project.study.knee.femur_from_scans[0] @ moves
    in_femur = poses @ invert(knee_project.study.knee.femur_from_scans[0])
    return [expose_knee(centred, in_femur, turn=angle) for angle in (0, 1.2)], poses


def roughly_placed(project, femur):
    placed = tracking.place_knee(project)
    centre = apply(femur, placed.study.track.bones["femur"].centroid)
    start = shift([6, -7, 5]) @ turn(np.radians([4, -4, 8]), centre) @ femur
    return changed(placed, track=replace(placed.study.track, poses=np.tile(start, (len(FLEXIONS), 3, 1, 1))))


@pytest.mark.parametrize(("views", "most"), [(1, 1.0), (2, 0.3)])
def test_a_knee_is_tracked_from_one_rough_femur(knee_project, bending, views, most):
    (first, second), poses = bending
    project = changed(runs.add_run(knee_project, first), views=(first, second)[:views])
    project = tracking.track_meshes(roughly_placed(project, poses[0, 0]))
    study, track = knee_project.study, project.study.track
    values, intervals = knee_measures(study, track, None)
    knee = MovingKnee(study.model)
    got, wanted = (study.footprints.centres_at(knee.joint_poses(each)) for each in (track.poses, poses))
    assert values["flexion_deg"] == pytest.approx(np.degrees(study.knee.flexion_of(knee.joint_poses(poses))), abs=0.5)
    assert np.linalg.norm(got - wanted, axis=-1)[:, 1].mean() < most
    assert (
        np.abs(values["acl_length_mm"] - np.linalg.norm(wanted[:, 0] - wanted[:, 1], axis=1))
        < intervals["acl_length_mm"]
    ).all()


def test_a_left_knee_gives_the_same_angles(knee_case, bending):
    (first, _), poses = bending
    scans = [
        KneeScan(scan.name, {name: mesh.moved(MIRROR) for name, mesh in scan.meshes.items()})
        for scan in knee_case.scans
    ]
    built = build_knee(Project.of(KneeStudy(scans=tuple(scans))), "left")
    project = runs.add_run(built, first.mirrored())
    project = tracking.track_meshes(roughly_placed(project, MIRROR @ poses[0, 0] @ MIRROR))
    values, _ = knee_measures(built.study, project.study.track, None)
    assert values["flexion_deg"] == pytest.approx(FLEXIONS, abs=1)


def test_a_pin_holds_and_a_blank_frame_is_untracked(knee_project, bending):
    (first, _), poses = bending
    frames = first.frames.copy()
    frames[3] = 0
    project = tracking.track_meshes(
        roughly_placed(runs.add_run(knee_project, replace(first, frames=frames)), poses[0, 0])
    )
    assert project.study.track.fitted.tolist() == [True, True, True, False, True]
    moved = corrections.nudge(project, 1, "patella", (1, 0))
    values, _ = knee_measures(knee_project.study, moved.study.track, None)
    assert np.isnan(values["flexion_deg"][[1, 3]]).all()
    assert corrections.refit(moved).study.track.poses[1] == pytest.approx(moved.study.track.poses[1])


@pytest.fixture(scope="module")
def implants(tmp_path_factory):
    """Files of two opaque bodies in three frames, with JointTrack's calibration and starts that are 5 mm off."""
    folder, rng = tmp_path_factory.mktemp("implants"), np.random.default_rng(0)
    meshes = {
        "cup": lump(3, 14).moved(np.diag([2.2, 2.2, 2.2, 1])),
        "tray": lump(8, 14).moved(shift([70, 0, 0]) @ np.diag([2.0, 0.9, 2.0, 1])),
    }
    poses = np.array(
        [
            [
                compose(rotation_matrices(np.array([0.4, 0.5, 0.05 * frame])), np.array([x, 2.0 * frame, 900]))
                for x in (-40, -30)
            ]
            for frame in range(3)
        ]
    )
    camera = with_distances(uncalibrated(np.zeros((1, 480, 500))), "", pixel=0.4, detector=1100).camera
    for frame, own in enumerate(poses):
        light = 0.1 + np.exp(-0.3 * path_lengths(list(meshes.values()), own, camera, (480, 500)))
        Image.fromarray((200 * light + rng.normal(0, 3, light.shape)).clip(0, 255).astype(np.uint8)).save(
            folder / f"{frame + 9}.png"
        )
    (folder / "camera.txt").write_text("JT_INTCALIB\n1100\n0\n0\n0.4\n")
    for (name, mesh), pose in zip(meshes.items(), poses[0], strict=True):
        write_mesh(folder / f"{name}.ply", replace(mesh, triangles=mesh.triangles[:, ::-1]))
        write_poses(
            folder / f"{name}.jts",
            (shift([3, -4, 0]) @ turn(np.radians([2, 2, 4]), apply(pose, mesh.centroid)) @ pose)[None],
            np.eye(4),
        )
    return folder, meshes, poses


def test_implants_are_tracked_from_the_command_line_and_exported(implants, tmp_path, capsys):
    folder, meshes, poses = implants
    words = ["track", folder, "--camera", folder / "camera.txt", "--mesh", *(folder / f"{name}.ply" for name in meshes)]
    words += ["--start", *(folder / f"{name}.jts" for name in meshes), "-o", tmp_path / "p.h5", "--json"]
    assert main(list(map(str, words))) == 0
    assert json.loads(capsys.readouterr().out)["fitted"] == [True] * 3
    assert (
        main(list(map(str, ["export", tmp_path / "p.h5", "--meshes", tmp_path / "m", "--poses", tmp_path / "t"]))) == 0
    )
    for index, (name, mesh) in enumerate(meshes.items()):
        got, wanted = read_mesh(tmp_path / f"m/0002/{name}.ply").centroid, apply(poses[2, index], mesh.centroid)
        assert got[:2] * wanted[2] / got[2] == pytest.approx(wanted[:2], abs=0.3)
        saved = read_poses(tmp_path / f"t/{name}.tra", np.diag([1.0, -1, -1, 1]))[2, 0]
        assert pose_error(shift(wanted - got) @ saved, poses[2, index], mesh.points) < 1


def test_meshes_on_nothing_are_refused(implants):
    folder, meshes, poses = implants
    project = runs.load_run(Project(), folder, folder / "camera.txt")
    run = project.study.run
    noise = np.random.default_rng(0).integers(0, 255, run.frames.shape, np.uint8)
    on_noise = TrackStudy(views=(replace(run, frames=noise),), track=unplaced(meshes, poses, np.arange(3) == 0))
    with pytest.raises(InputError, match="match no frame"):
        tracking.track_meshes(Project.of(on_noise))
    write_poses(folder / "cm.jts", shift([0, 0, -880]) @ poses[:1, 0], np.eye(4))
    with pytest.raises(InputError, match="outside the beam"):
        tracking.load_meshes(project, [folder / "cup.ply"], [folder / "cm.jts"])


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_second_view_fixes_a_wrists_depth_and_size(wrist_case, side):
    simulated = simulate_run(wrist_case.wrist.limb, frames=1, size=384, second_view=1.2)
    first, second = (run.mirrored() if side == "left" else run for run in (simulated.run, simulated.second_run))
    first = replace(first, depth=790.0, depth_uncertainty=40.0)
    fit = fit_wrist(Project.of(WristStudy(views=(first, second))), side=side).wrist_fit
    wanted = simulated.poses[..., 2, 3]
    assert np.abs(fit.poses[..., 2, 3] - wanted)[:, 2:].mean() < 0.6
    assert fit.scale_uncertainty == 0
    if side == "right":
        assert fit_errors(fit, wrist_case.wrist.neutral.shapes, simulated.poses).vertices[:, 0].mean() < 1.2
        misplaced = replace(second, camera_from_world=shift([0, 60, 0]) @ second.world)
        with pytest.raises(InputError, match="not where the second view"):
            fit_wrist(Project.of(WristStudy(views=(first, misplaced))))


def test_calibration_by_hand():
    project = runs.add_run(Project(), uncalibrated(np.zeros((1, 200, 300))))
    typed = runs.calibrate(project, runs.Calibration(pixel=0.25, detector=1000))
    run = typed.study.run
    assert (run.camera.focal.tolist(), run.depth, run.depth_uncertainty) == ([4000, 4000], 850, 120)
    ruler = runs.Calibration(ruler=(10, 20, 130, 180, 40))
    assert runs.calibrate(typed, ruler).study.run.depth == pytest.approx(800)
    ruled = runs.calibrate(project, ruler).study.run
    assert (ruled.calibrated, ruled.depth / ruled.camera.focal[0]) == (True, pytest.approx(0.2))
    with pytest.raises(InputError, match="Give both"):
        runs.calibrate(project, runs.Calibration(pixel=0.25))
