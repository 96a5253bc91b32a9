"""Simulated fluoroscopy of a wrist (the wrist paper's section V-A)."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import compose, rotation_matrices
from carpalknee_app.phantoms.limb import Limb
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.bones import CARPALS, RADIUS, bone_mesh
from carpalknee_app.wrist.search import FROM_BACK
from carpalknee_app.xray.camera import Camera
from carpalknee_app.xray.projection import path_lengths
from carpalknee_app.xray.run import Run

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


def simulate_run(
    limb: Limb,
    *,
    seed: int = 0,
    frames: int = PAPER_FRAMES,
    size: int = 512,
    facing: Array = FROM_BACK,
    spin: float = 0.0,
    dose: float = CLINICAL_DOSE,
    progress: Progress = SILENT,
) -> SimulatedRun:
    """The limb's cycle, by default seen from the back of the wrist. `spin` turns it in the image."""
    rng = np.random.default_rng(seed)
    lie = rotation_matrices(np.array([0, 0, spin])) @ rotation_matrices(rng.normal(0, 0.05, 3)) @ facing
    camera_from_wrist = compose(lie, np.array([0, 0, SOURCE_TO_WRIST + rng.normal(0, 5)]) + lie @ [-8, 0, 18])
    poses = camera_from_wrist @ limb.cycle(np.linspace(0, 1, frames))

    pixel = FIELD / size
    camera = Camera(np.full(2, SOURCE_TO_DETECTOR / pixel), np.full(2, (size - 1) / 2))
    parts = [(bone, bone_mesh(limb.neutral.shapes[bone]), CARPAL_CORTEX) for bone in CARPALS]
    parts += [(carrier, mesh, LONG_CORTEX) for carrier, mesh in limb.long_bones()]
    cores = [Mesh(mesh.points - cortex * mesh.point_normals, mesh.triangles) for _, mesh, cortex in parts]
    carriers = [bone for bone, _, _ in parts]
    in_beam = np.hypot(*(np.indices((size, size)) - camera.centre[0])) < size / 2 - 2

    def expose(frame: int) -> Array:
        solid, core = (
            path_lengths(meshes, poses[frame, carriers], camera, (size, size))
            for meshes in ([part[1] for part in parts], cores)
        )
        attenuation = CORTEX * (solid - core) + SPONGY * core + FLESH * _flesh(solid, pixel)
        light = ndimage.gaussian_filter(np.exp(-attenuation), BLUR / pixel) + SCATTER
        photons = dose * pixel**2
        light += np.sqrt(light / photons) * np.random.default_rng([seed, frame]).standard_normal(light.shape)
        return (in_beam * 255 * np.sqrt(light.clip(0, 1))).astype(np.uint8)

    images = np.array(fan_out(expose, range(frames), progress, "Simulating the run"))
    run = Run(images, camera, SOURCE_TO_WRIST, 15.0, FRAME_TIME, "right")
    return SimulatedRun(run, poses, camera.project(poses[0, RADIUS, :3, 3]).round())


def _flesh(bone: Array, pixel: float) -> Array:
    """A rounded limb that reaches a little past the bones' shadow."""
    coarse = 4
    outside = ndimage.distance_transform_edt(bone[::coarse, ::coarse] < 0.1) * coarse * pixel
    inside = ndimage.gaussian_filter(ndimage.distance_transform_edt(outside < FLESH_MARGIN) * coarse * pixel, 2)
    thickness = FLESH_THICKNESS * np.sqrt(1 - (1 - (inside / 20).clip(0, 1)) ** 2)
    return ndimage.zoom(thickness, np.divide(bone.shape, thickness.shape), order=1)
