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
from carpalknee_app.progress import Progress
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.runs import add_run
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
    """Seconds in all, from the end of the search, and of tracking alone."""
    reached = {}
    progress = Progress(lambda update: reached.setdefault(update.step, time.perf_counter()))
    began = time.perf_counter()
    fit = fit_wrist(add_run(Project(), run), progress=progress).wrist_fit
    ended = time.perf_counter()
    assert fit.fitted.all()

    found = reached["Following the bones"]
    return ended - began, ended - found, reached["Fitting the shape"] - found


def time_projection(meshes, camera):
    shape = (512, 512)
    still = np.array([np.eye(4)] * len(meshes))
    peers = {"Embree": lambda: embree_path_lengths(meshes, camera, shape)}
    if find_spec("nanodrr"):
        peers["nanodrr"] = nanodrr_path_lengths(meshes, camera, shape)

    ours = path_lengths(meshes, still, camera, shape)
    seconds = best_time(lambda: path_lengths(meshes, still, camera, shape), 20)
    print(f"Projection: {1000 * seconds:.2f} ms.")
    for name, peer in peers.items():
        taken = best_time(peer, 3)
        apart = np.abs(ours - peer())[ours > 0].mean()
        print(f"{name}: {1000 * taken:.0f} ms, {taken / seconds:.0f} times. Its paths differ by {apart:.2f} mm.")


def time_fit(title, run):
    whole, fitting, tracking = timed_fit(run)
    frames = len(run.frames)
    print(
        f"{title}: {whole:.1f} s. Per frame, {1000 * tracking / frames:.0f} ms to track, "
        f"and {1000 * fitting / frames:.0f} ms with shape and refinement."
    )


def main():
    wrist = SyntheticWrist(77)
    simulated = simulate_run(wrist.limb, seed=77)
    run = simulated.run
    time_projection(list(Wrist(wrist.neutral.shapes, simulated.poses[0]).meshes.values()), run.camera)

    timed_fit(run)  # The first fit loads the kernels and the model.
    there_and_back = np.concatenate([run.frames, run.frames[::-1]] * 5)
    time_fit("39 frames of 512", run)
    time_fit("390 frames of 512", replace(run, frames=there_and_back))
    time_fit("39 frames of 1760", simulate_run(wrist.limb, seed=77, size=1760).run)


if __name__ == "__main__":
    main()
