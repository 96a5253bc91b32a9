"""Tracking's accuracy and speed on the reference data: real implants, a real knee's motion, and a real wrist.

python -m tests.benchmarks.tracking
"""

import time
from dataclasses import replace

import numpy as np

from carpalknee_app.geometry.alignment import Target, align, axis_starts
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.transforms import (
    apply,
    compose,
    invert,
    rotation_matrices,
    shift,
    to_twists,
    unit,
    with_twists,
)
from carpalknee_app.io.interchange.autoscoper import read_masked
from carpalknee_app.io.interchange.poses import read_poses
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.simulation.fluoroscopy import expose_knee
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import TrackStudy
from carpalknee_app.workflows import knee, runs, tracking, wrist
from carpalknee_app.wrist.anatomy.bones import CARPALS
from carpalknee_app.xray.result import unplaced
from tests.support import SHARED

IMPLANTS = SHARED / "data/knee/jtml-fluoro/Kneel_1"
MOVING_KNEE = SHARED / "data/knee/opensim-jam-lenhart2015/derived"
REAL_WRIST = SHARED / "data/wrist/autoscoper-wrist"
CAMERA_FROM_FEMUR = compose(
    rotation_matrices(np.array([-0.06, 0.12, 0.5])) @ np.diag([1.0, -1, -1]), np.array([-10, 0, 850.0])
)
SECOND_VIEW_TURN = 1.2  # radians
RADIUS_VOXEL = np.array([0.39625, 0.39625, 0.625])  # mm
ONLY_FRAME = np.ones(1, bool)


def put_off(poses, meshes, size, rng):
    """Each mesh moved by `size` mm and degrees."""
    centres = shift(np.array([mesh.centroid for mesh in meshes]))
    ways = unit(rng.normal(size=(len(poses), 2, 3)))
    twists = (ways * [[size], [np.radians(size)]]).reshape(-1, 6)
    return with_twists(poses @ centres, twists) @ invert(centres)


def timed_track(views, start, project=None):
    """The track, and its seconds. A `project` holds the knee whose bones these are."""
    knee_key = project.study.key if project else None
    project = (project or Project()).with_study(TrackStudy(views=views, track=start, knee_key=knee_key))
    began = time.perf_counter()
    track = tracking.track_meshes(project).study.track
    return track, time.perf_counter() - began


def pose_errors(got, wanted):
    """For each of some poses about their meshes' centres: mm in the image plane, degrees, and mm of depth."""
    at_wanted_depth = got[:, :2, 3] * wanted[:, 2:3, 3] / got[:, 2:3, 3]
    across = np.linalg.norm(at_wanted_depth - wanted[:, :2, 3], axis=1)
    turns = np.degrees(np.linalg.norm(to_twists(invert(wanted) @ got)[:, 3:], axis=1))
    depths = (got - wanted)[:, 2, 3]
    return np.column_stack([across, turns, depths])


def implant_errors(starts):
    """Each image is fitted from several starts, each 5 mm and 5 degrees off the published pose."""
    rng = np.random.default_rng(7)
    meshes = {name: read_mesh(next(IMPLANTS.glob(f"*{name}.stl")), as_saved=True) for name in ("fem", "tib")}
    published = np.concatenate([read_poses(IMPLANTS / f"{name}.jts", np.eye(4)) for name in meshes], axis=1)
    centres = shift(np.array([mesh.centroid for mesh in meshes.values()]))

    errors = []
    times = []
    for image, poses in zip(sorted(IMPLANTS.glob("*.tif")), published, strict=True):
        views = runs.load_run(Project(), image, IMPLANTS / "calibration.txt").study.views
        for _ in range(starts):
            start = unplaced(meshes, put_off(poses, meshes.values(), 5, rng)[None], ONLY_FRAME)
            track, seconds = timed_track(views, start)
            errors.append(pose_errors(track.poses[0] @ centres, poses @ centres))
            times.append(seconds)
    return np.array(errors), times


def implants(starts):
    errors, times = implant_errors(starts)
    within = ((errors[..., 0] < 1) & (errors[..., 1] < 2)).all(axis=1).mean()
    slowest = max(times[1:])  # The first loads the kernels.
    print(f"Implants: {within:.0%} of {len(errors)} fits within 1 mm and 2°, in at most {slowest:.2f} s.")
    for name, (across, turn, depth) in zip(("femoral", "tibial"), np.median(errors, axis=0), strict=True):
        print(f"  {name}: {across:.2f} mm in plane, {turn:.2f}°, {depth:+.1f} mm of depth")


def bone_from_scan(name, scanned, whole):
    source = Target(scanned, None if name == "patella" else cut_end(scanned))
    return align(source, Target(whole), axis_starts(scanned, whole)).target_from_source


def measured_poses(trial):
    """(F, 3, 4, 4): `camera_from_bone` for the femur, the tibia and the patella."""
    table = np.loadtxt(MOVING_KNEE / f"poses_measured_mri_{trial}.csv", delimiter=",", skiprows=1)
    femur_from_bone = table[:, 9:41].reshape(-1, 2, 4, 4)[:, ::-1]
    return CAMERA_FROM_FEMUR @ np.insert(femur_from_bone, 0, np.eye(4), axis=1)


def knee_start(moving, poses, seed):
    """The first frame's femur, 10 mm and 10 degrees off."""
    femur = put_off(poses[0, :1], [moving.meshes["femur"]], 10, np.random.default_rng(seed))
    is_first = np.arange(len(poses)) == 0
    return replace(unplaced(moving.meshes, np.tile(femur, (len(poses), 3, 1, 1)), is_first), of_knee=True)


def knee_errors(study, got, wanted):
    """The mean errors of the flexion in degrees, and of the ACL's tibial footprint in mm."""
    flexion = np.degrees(np.abs(study.knee.flexion_of(got) - study.knee.flexion_of(wanted)))
    apart = np.linalg.norm(study.footprints.centres_at(got) - study.footprints.centres_at(wanted), axis=-1)
    return flexion.mean(), apart[:, 1].mean()


def moving_knee():
    project = knee.build_knee(knee.load_knee_scans(Project(), SHARED / "cases/knee/measured/scans"), "right")
    moving = MovingKnee(project.study.model)
    bones = {name: read_mesh(MOVING_KNEE / f"{name}_mm.ply") for name in moving.meshes}
    bones_from_scan = np.array([bone_from_scan(name, mesh, bones[name]) for name, mesh in moving.meshes.items()])

    for seed, trial in enumerate(("passive", "inertia")):
        poses = measured_poses(trial)
        first = expose_knee(list(bones.values()), poses, turn=0, seed=seed)
        second = expose_knee(list(bones.values()), poses, turn=SECOND_VIEW_TURN, seed=seed)
        truth = poses @ bones_from_scan
        start = knee_start(moving, truth, seed)
        for title, views in (("one view", (first,)), ("two views", (first, second))):
            track, seconds = timed_track(views, start, project)
            flexion, footprint = knee_errors(project.study, moving.joint_poses(track.poses), moving.joint_poses(truth))
            print(
                f"Knee, {trial}, {title}: {track.fitted.sum()} of {len(poses)} frames, flexion {flexion:.2f}°, "
                f"footprint {footprint:.2f} mm, {1000 * seconds / len(poses):.0f} ms a frame."
            )


def wrist_files(camera):
    return next(REAL_WRIST.glob(f"XMA*/*{camera}/*0099.tif")), next(REAL_WRIST.glob(f"Cal*/*{camera}.txt"))


def carpal_centres(fit):
    centres = [apply(pose, mesh.centroid) for pose, mesh in zip(fit.poses[0], fit.bones.values(), strict=True)]
    return np.array(centres)[CARPALS]


def real_wrist():
    one = wrist.fit_wrist(runs.load_run(Project(), *wrist_files("02")), side="right")
    two = wrist.fit_wrist(runs.load_second_run(one, *wrist_files("01")), side="right")
    got = carpal_centres(one.wrist_fit)
    wanted = carpal_centres(two.wrist_fit)
    scale = wanted[:, 2].mean() / got[:, 2].mean()
    print(
        f"Real wrist, one view against two: centres {np.linalg.norm(got - wanted, axis=1).mean():.1f} mm apart, "
        f"and {np.linalg.norm(scale * got - wanted, axis=1).mean():.1f} mm at a common distance. "
        f"Gaps {one.wrist_fit.gaps[0]:.1f} and {two.wrist_fit.gaps[0]:.1f} mm."
    )
    ct_radius(two.study)


def ct_radius(study):
    """The CT's radius is started on the fitted one, and tracked in the study's two views."""
    radius = read_masked(REAL_WRIST / "Models/rad_dcm_cropped.tif", RADIUS_VOXEL, np.zeros(3))
    own = study.fit.bones["radius"]
    fitted = own.moved(study.fit.poses[0, 0])
    is_cut_end = own.face_centres[:, 2] > own.points[:, 2].max() - 3
    target = Target(fitted, is_cut_end)

    slides = shift(np.outer([-15, 0, 15], radius.principal_axes[:, 2]))
    guesses = slides[:, None] @ axis_starts(fitted, radius)
    pose = invert(align(target, Target(radius), guesses.reshape(-1, 4, 4)).target_from_source)
    track, _ = timed_track(study.views, unplaced({"radius": radius}, pose[None, None], ONLY_FRAME))

    apart = Target(radius.moved(track.poses[0, 0])).signed_distance(target.sample(2000)[0])
    print(
        f"Its CT radius, tracked in both: correlation {track.correlations[0, 0]:.2f}, "
        f"{np.median(np.abs(apart)):.1f} mm from the two-view fit's."
    )


if __name__ == "__main__":
    implants(starts=20)
    moving_knee()
    real_wrist()
