"""Simulated fluoroscopy of a wrist (the wrist paper's section V-A)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices, turn
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.limb import Limb
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import CARPALS, RADIUS, bone_mesh
from carpalknee_app.wrist.fitting.search import FROM_BACK
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import GEOMETRY, Run
from carpalknee_app.xray.rendering.projection import path_lengths

PAPER_FRAMES = 39
SOURCE_TO_DETECTOR, SOURCE_TO_WRIST, FIELD = 1000.0, 850.0, 150.0  # mm
FRAME_TIME = 1 / 15

# Attenuation per mm at about 50 kV. Bone's is what it adds to the flesh that it displaces.
FLESH, CORTEX, SPONGY = 0.025, 0.05, 0.018
FLESH_THICKNESS, FLESH_MARGIN = 36.0, 9.0  # mm
CARPAL_CORTEX, LONG_CORTEX = 0.6, 1.0  # mm
SCATTER = 0.08
BLUR = 0.25  # mm at the detector
CLINICAL_DOSE = 25_000  # photons per mm^2 in air


@dataclass(frozen=True, eq=False)
class SimulatedRun:
    run: Run
    poses: Array  # (F, 10, 4, 4): the true `camera_from_bone`
    radius_at: Array
    second_run: Run | None = None


@dataclass(frozen=True)
class Exposure:
    size: int = 512  # pixels a side
    field: float = FIELD
    dose: float = CLINICAL_DOSE
    turn: float = 0.0  # radians by which this camera has swung round the limb from the first
    girth: float = 1.0  # of the limb, as a multiple of a wrist's. A thicker one gets a harder beam


def simulate_run(
    limb: Limb,
    *,
    seed: int = 0,
    frames: int = PAPER_FRAMES,
    size: int = 512,
    facing: Array = FROM_BACK,
    spin: float = 0.0,
    dose: float = CLINICAL_DOSE,
    second_view: float | None = None,
    progress: Progress = SILENT,
) -> SimulatedRun:
    """The limb's cycle, by default seen from the back of the wrist. `spin` turns it in the image.

    `second_view` is the angle to a second camera.
    """
    rng = np.random.default_rng(seed)
    lie = rotation_matrices(np.array([0, 0, spin])) @ rotation_matrices(rng.normal(0, 0.05, 3)) @ facing
    camera_from_wrist = compose(lie, np.array([0, 0, SOURCE_TO_WRIST + rng.normal(0, 5)]) + lie @ [-8, 0, 18])
    poses = camera_from_wrist @ limb.cycle(np.linspace(0, 1, frames))

    parts = [(bone, bone_mesh(limb.neutral.shapes[bone]), CARPAL_CORTEX) for bone in CARPALS]
    parts += [(carrier, mesh, LONG_CORTEX) for carrier, mesh in limb.long_bones()]
    layers, carried = [(mesh, cortex) for _, mesh, cortex in parts], poses[:, [bone for bone, _, _ in parts]]
    run, second = (
        replace(expose(layers, carried, Exposure(size, dose=dose, turn=angle), seed, progress), side="right")
        if angle is not None
        else None
        for angle in (0.0, second_view)
    )
    assert run
    return SimulatedRun(run, poses, run.camera.project(poses[0, RADIUS, :3, 3]).round(), second)


def expose(
    bones: Sequence[tuple[Mesh, Array | float]],
    poses: Array,
    exposure: Exposure,
    seed: int,
    progress: Progress = SILENT,
) -> Run:
    """A run of any bones, each with its cortex in mm, at (F, B, 4, 4) poses in the first camera's frame."""
    size, pixel = exposure.size, exposure.field / exposure.size
    camera = Camera(np.full(2, SOURCE_TO_DETECTOR / pixel), np.full(2, (size - 1) / 2))
    camera_from_first = turn(np.array([0, exposure.turn, 0]), np.array([0, 0, SOURCE_TO_WRIST]))
    cores = [
        Mesh(mesh.points - np.reshape(cortex, (-1, 1)) * mesh.point_normals, mesh.triangles) for mesh, cortex in bones
    ]
    in_beam = np.hypot(*(np.indices((size, size)) - camera.centre[0])) < size / 2 - 2

    def frame_at(frame: int) -> Array:
        solid, core = (
            path_lengths(meshes, camera_from_first @ poses[frame], camera, (size, size))
            for meshes in ([mesh for mesh, _ in bones], cores)
        )
        attenuation = (
            CORTEX * (solid - core) + SPONGY * core + FLESH * exposure.girth * _flesh(solid, pixel / exposure.girth)
        )
        light = ndimage.gaussian_filter(np.exp(-attenuation / exposure.girth**0.7), BLUR / pixel) + SCATTER
        noise = np.random.default_rng([seed, frame, *[1] * bool(exposure.turn)]).standard_normal(light.shape)
        light += np.sqrt(light / (exposure.dose * pixel**2)) * noise
        return (in_beam * 255 * np.sqrt(light.clip(0, 1))).astype(np.uint8)

    images = np.array(fan_out(frame_at, range(len(poses)), progress, "Simulating the run"))
    sources = dict.fromkeys(GEOMETRY, "the simulation")
    return Run(
        images,
        camera,
        SOURCE_TO_WRIST,
        15.0,
        FRAME_TIME,
        camera_from_world=camera_from_first,
        detector=SOURCE_TO_DETECTOR,
        sources=sources,
    )


def _flesh(bone: Array, pixel: float) -> Array:
    """A rounded limb that reaches a little past the bones' shadow."""
    coarse = 4
    outside = ndimage.distance_transform_edt(bone[::coarse, ::coarse] < 0.1) * coarse * pixel
    inside = ndimage.gaussian_filter(ndimage.distance_transform_edt(outside < FLESH_MARGIN) * coarse * pixel, 2)
    thickness = FLESH_THICKNESS * np.sqrt(1 - (1 - (inside / 20).clip(0, 1)) ** 2)
    return ndimage.zoom(thickness, np.divide(bone.shape, thickness.shape), order=1)


def expose_knee(
    bones: Sequence[Mesh], poses: Array, *, turn: float = 0.0, seed: int = 0, progress: Progress = SILENT
) -> Run:
    """The femur comes first. The cortex thickens away from the joint, as a real one does."""
    joint = poses[0, 0, :3, 3]
    layers = [
        (mesh, np.interp(np.linalg.norm(apply(pose, mesh.points) - joint, axis=1), [45, 90], [0.6, 2.5]))
        for mesh, pose in zip(bones, poses[0], strict=True)
    ]
    return expose(layers, poses, Exposure(640, 280.0, turn=turn, girth=2.8), seed, progress)
