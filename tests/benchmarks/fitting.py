"""Tracking and projection, the latter against Embree, and nanodrr if it is installed. The runs are simulated.

python -m tests.benchmarks.fitting
"""

import time
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
from embreex import mesh_construction, rtcore_scene

from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.isosurface import grid_over
from carpalknee_app.io.project import Project
from carpalknee_app.progress import Progress
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.anatomy.bones import Wrist
from carpalknee_app.xray.rendering.projection import path_lengths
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


def nanodrr_path_lengths(meshes, camera, shape):
    """A function that projects them. The bones are first filled into voxels of 0.5 mm, which is not timed."""
    import torch
    from nanodrr.data import Subject
    from nanodrr.drr import DRR
    from torchio import ScalarImage

    points = np.vstack([mesh.points for mesh in meshes])
    places, world_from_index = grid_over(np.array([points.min(0) - 1, points.max(0) + 1]), 0.5)
    solid = sum(contains(box_tree(mesh), places).astype(np.float32) for mesh in meshes)
    subject = Subject.from_images(ScalarImage(tensor=solid[None], affine=world_from_index), convert_to_mu=False)
    rays = np.eye(3)
    rays[:2] = np.column_stack([np.eye(2), -0.5 - np.array(camera.centre)]) / np.reshape(camera.focal, (-1, 1))
    drr = DRR(torch.tensor(rays[None]).float(), torch.tensor([points[:, 2].max() + 1]).float(), *shape)
    return torch.no_grad()(lambda: drr(subject, torch.eye(4)[None]).numpy().reshape(shape))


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
    scene = run.camera, (512, 512)
    peers = {"Embree": lambda: embree_path_lengths(meshes, *scene)}
    if find_spec("nanodrr"):
        peers["nanodrr"] = nanodrr_path_lengths(meshes, *scene)
    ours, seconds = (
        path_lengths(meshes, still, *scene),
        best_time(lambda: path_lengths(meshes, still, *scene), 20),
    )
    print(f"Projection: {1000 * seconds:.2f} ms.")
    for name, peer in peers.items():
        taken, apart = best_time(peer, 3), np.abs(ours - peer())[ours > 0].mean()
        print(f"{name}: {1000 * taken:.0f} ms, {taken / seconds:.0f} times. Its paths differ by {apart:.2f} mm.")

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
