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
from carpalknee_app.io.project import Project
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.simulation.fluoroscopy import expose_knee
from carpalknee_app.workflows import knee, runs, tracking, wrist
from carpalknee_app.wrist.anatomy.bones import CARPALS
from carpalknee_app.xray.result import unplaced
from tests.support import SHARED


def put_off(poses, meshes, size, rng):
    """Each mesh moved by `size` mm and degrees."""
    centres, ways = shift(np.array([mesh.centroid for mesh in meshes])), unit(rng.normal(size=(len(poses), 2, 3)))
    return with_twists(poses @ centres, (ways * [[size], [np.radians(size)]]).reshape(-1, 6)) @ invert(centres)


def implant_errors(starts):
    """(fits, 2, 4): for each implant, mm in the image plane, degrees, mm of depth, and the fit's seconds."""
    folder, rng, rows = SHARED / "data/knee/jtml-fluoro/Kneel_1", np.random.default_rng(7), []
    meshes = {name: read_mesh(next(folder.glob(f"*{name}.stl")), as_saved=True) for name in ("fem", "tib")}
    published = np.concatenate([read_poses(folder / f"{name}.jts", np.eye(4)) for name in meshes], axis=1)
    centres = shift(np.array([mesh.centroid for mesh in meshes.values()]))
    for image, poses in zip(sorted(folder.glob("*.tif")), published, strict=True):
        project = runs.load_run(Project(), image, folder / "calibration.txt")
        for _ in range(starts):
            start, began = (
                unplaced(meshes, put_off(poses, meshes.values(), 5, rng)[None], np.ones(1, bool)),
                time.perf_counter(),
            )
            got, wanted = tracking.track_meshes(replace(project, track=start)).track.poses[0] @ centres, poses @ centres
            across = np.linalg.norm(got[:, :2, 3] * wanted[:, 2:3, 3] / got[:, 2:3, 3] - wanted[:, :2, 3], axis=1)
            turns = np.degrees(np.linalg.norm(to_twists(invert(wanted) @ got)[:, 3:], axis=1))
            rows.append(np.transpose([across, turns, (got - wanted)[:, 2, 3], [time.perf_counter() - began] * 2]))
    return np.array(rows)


def moving_knee():
    folder = SHARED / "data/knee/opensim-jam-lenhart2015/derived"
    project = knee.build_knee(knee.load_knee_scans(Project(), SHARED / "cases/knee/measured/scans"), "right")
    moving = MovingKnee(project.knee_model)
    bones = {name: read_mesh(folder / f"{name}_mm.ply") for name in moving.meshes}
    bone_from_scan = [
        align(
            Target(mesh, None if name == "patella" else cut_end(mesh)),
            Target(bones[name]),
            axis_starts(mesh, bones[name]),
        ).target_from_source
        for name, mesh in moving.meshes.items()
    ]
    camera = compose(
        rotation_matrices(np.array([-0.06, 0.12, 0.5])) @ np.diag([1.0, -1, -1]), np.array([-10, 0, 850.0])
    )
    for seed, trial in enumerate(("passive", "inertia")):
        table = np.loadtxt(folder / f"poses_measured_mri_{trial}.csv", delimiter=",", skiprows=1)
        poses = camera @ np.insert(table[:, 9:41].reshape(-1, 2, 4, 4)[:, ::-1], 0, np.eye(4), axis=1)
        first, second = (expose_knee(list(bones.values()), poses, turn=turn, seed=seed) for turn in (0, 1.2))
        poses = poses @ np.array(bone_from_scan)
        femur = put_off(poses[0, :1], [moving.meshes["femur"]], 10, np.random.default_rng(seed))
        start = replace(
            unplaced(moving.meshes, np.tile(femur, (len(poses), 3, 1, 1)), np.arange(len(poses)) == 0), of_knee=True
        )
        for views, other in (("one view", None), ("two views", second)):
            began = time.perf_counter()
            track = tracking.track_meshes(replace(project, run=first, second_run=other, track=start)).track
            took, (got, wanted) = time.perf_counter() - began, map(moving.joint_poses, (track.poses, poses))
            flexion = np.degrees(np.abs(project.knee.flexion_of(got) - project.knee.flexion_of(wanted))).mean()
            acl = np.linalg.norm(project.footprints.centres_at(got) - project.footprints.centres_at(wanted), axis=-1)[
                :, 1
            ].mean()
            print(
                f"Knee, {trial}, {views}: {track.fitted.sum()} of {len(poses)} frames, flexion {flexion:.2f}°, "
                f"footprint {acl:.2f} mm, {1000 * took / len(poses):.0f} ms a frame."
            )


def real_wrist():
    folder = SHARED / "data/wrist/autoscoper-wrist"
    first, second = (
        (next(folder.glob(f"XMA*/*{number}/*0099.tif")), next(folder.glob(f"Cal*/*{number}.txt")))
        for number in ("02", "01")
    )
    one = wrist.fit_wrist(runs.load_run(Project(), *first), side="right")
    two = wrist.fit_wrist(runs.load_second_run(one, *second), side="right")
    got, wanted = (
        np.array([apply(pose, mesh.centroid) for pose, mesh in zip(fit.poses[0], fit.bones.values(), strict=True)])[
            CARPALS
        ]
        for fit in (one.fit, two.fit)
    )
    scale = wanted[:, 2].mean() / got[:, 2].mean()
    print(
        f"Real wrist, one view against two: centres {np.linalg.norm(got - wanted, axis=1).mean():.1f} mm apart, "
        f"and {np.linalg.norm(scale * got - wanted, axis=1).mean():.1f} mm at a common distance. "
        f"Gaps {one.fit.gaps[0]:.1f} and {two.fit.gaps[0]:.1f} mm."
    )
    radius = read_masked(folder / "Models/rad_dcm_cropped.tif", np.array([0.39625, 0.39625, 0.625]), np.zeros(3))
    fitted = two.fit.bones["radius"].moved(two.fit.poses[0, 0])
    own = two.fit.bones["radius"]
    end = Target(fitted, own.face_centres[:, 2] > own.points[:, 2].max() - 3)
    starts = axis_starts(fitted, radius)
    along = shift(np.outer([-15, 0, 15], radius.principal_axes[:, 2]))[:, None] @ starts
    start = invert(align(end, Target(radius), along.reshape(-1, 4, 4)).target_from_source)
    project = tracking.track_meshes(
        replace(two, wrist_fit=None, track=unplaced({"radius": radius}, start[None, None], np.ones(1, bool)))
    )
    apart = Target(radius.moved(project.track.poses[0, 0])).signed_distance(end.sample(2000)[0])
    print(
        f"Its CT radius, tracked in both: correlation {project.track.correlations[0, 0]:.2f}, "
        f"{np.median(np.abs(apart)):.1f} mm from the two-view fit's."
    )
    return project


if __name__ == "__main__":
    errors = implant_errors(starts=20)
    within = ((errors[..., 0] < 1) & (errors[..., 1] < 2)).all(1).mean()
    print(
        f"Implants: {within:.0%} of {len(errors)} fits within 1 mm and 2°, in at most {errors[1:, 0, 3].max():.2f} s."
    )
    for name, own in zip(("femoral", "tibial"), np.median(errors, 0), strict=True):
        print("  {}: {:.2f} mm in plane, {:.2f}°, {:+.1f} mm of depth".format(name, *own))
    moving_knee()
    real_wrist()
