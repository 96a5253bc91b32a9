"""Tracking and projection, the latter against Embree. The runs are simulated.

python -m tests.benchmarks.fitting
"""

import time
from dataclasses import replace

import numpy as np
from embreex import mesh_construction, rtcore_scene

from carpalknee_app.io.project import Project
from carpalknee_app.phantoms.fluoroscopy import simulate_run
from carpalknee_app.phantoms.population import SyntheticWrist
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.bones import Wrist
from carpalknee_app.xray.projection import path_lengths
from tests.benchmarks.enlargement import best_time


def embree_path_lengths(meshes, camera, shape):
    """Each ray is cast again from just past each hit. The bones have moved, so the tree is built anew."""
    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, np.concatenate([mesh.corners for mesh in meshes]).astype(np.float32))
    rays = np.ones((np.prod(shape), 3), np.float32)
    rays[:, :2] = (np.indices(shape).reshape(2, -1).T[:, ::-1] - camera.centre) / camera.focal
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    lengths, reached, live, sign = np.zeros(len(rays)), np.zeros(len(rays), np.float32), np.arange(len(rays)), -1
    while len(live):
        hits = scene.run(rays[live] * reached[live, None], rays[live], query="DISTANCE")
        live, hits = live[hits < 1e4], hits[hits < 1e4]
        lengths[live] += sign * (reached[live] + hits)
        reached[live] += hits + 1e-3
        sign = -sign
    return lengths.reshape(shape)


def timed_fit(run):
    """Seconds in all, and from the end of the search."""
    marks = {}
    started = time.perf_counter()
    fit = fit_wrist(
        Project(run=run), progress=Progress(lambda update: marks.setdefault(update.step, time.perf_counter()))
    ).wrist_fit
    ended = time.perf_counter()
    assert fit.fitted.all()
    return (
        ended - started,
        ended - marks["Following the bones"],
        marks["Fitting the shape"] - marks["Following the bones"],
    )


def main():
    wrist = SyntheticWrist(77)
    simulated = simulate_run(wrist.limb, seed=77)
    run, meshes = simulated.run, list(Wrist(wrist.neutral.shapes, simulated.poses[0]).meshes.values())
    still = np.array([np.eye(4)] * len(meshes))
    ours, peer = (
        (lambda: path_lengths(meshes, still, run.camera, (512, 512))),
        (lambda: embree_path_lengths(meshes, run.camera, (512, 512))),
    )
    print(f"Pixels on which the two projections agree within 0.05 mm: {(np.abs(ours() - peer()) < 0.05).mean():.2%}")
    seconds, peer_seconds = best_time(ours, 20), best_time(peer, 5)
    print(
        f"Projection: {1000 * seconds:.2f} ms. "
        f"Embree: {1000 * peer_seconds:.0f} ms, {peer_seconds / seconds:.0f} times."
    )

    timed_fit(run)
    there_and_back = np.concatenate([run.frames, run.frames[::-1]] * 5)
    runs = {
        "39 frames of 512": run,
        "390 frames of 512": replace(run, frames=there_and_back),
        "39 frames of 1760": simulate_run(wrist.limb, seed=77, size=1760).run,
    }
    for title, each in runs.items():
        whole, fitting, tracking = timed_fit(each)
        tracking, fitting = (1000 * seconds / len(each.frames) for seconds in (tracking, fitting))
        print(
            f"{title}: {whole:.1f} s. Per frame, {tracking:.0f} ms to track, "
            f"and {fitting:.0f} ms with shape and refinement."
        )


if __name__ == "__main__":
    main()
