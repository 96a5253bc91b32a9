"""Simulated fluoroscopy of a wrist (the wrist paper's section V-A), or of a knee."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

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

# A usual C-arm.
SOURCE_TO_DETECTOR = 1000.0  # mm
SOURCE_TO_WRIST = 850.0  # mm
DEPTH_UNCERTAINTY = 15.0  # mm: the standard deviation that a run gives for that distance
FIELD = 150.0  # mm across the detector
FIELD_RIM = 2  # pixels between the round beam and the image's edge
FRAME_TIME = 1 / 15  # seconds
CLINICAL_DOSE = 25_000  # photons per mm^2 in air
SCATTER = 0.08  # of the beam in air, which reaches every pixel
BLUR = 0.25  # mm at the detector
HARDENING = 0.7  # a thicker limb's beam is attenuated less, by its girth to this power

# Attenuation per mm at about 50 kV. Bone's is what it adds to the flesh that it displaces.
FLESH = 0.025
CORTEX = 0.05
SPONGY = 0.018

# A wrist, in mm.
CARPAL_CORTEX = 0.6
LONG_CORTEX = 1.0
FLESH_THICKNESS = 36.0
FLESH_MARGIN = 9.0  # past the bones' shadow
FLESH_ROUNDING = 20  # in from the skin, over which the flesh reaches its whole thickness
SHADOW_EDGE = 0.1  # of bone along a ray, below which the ray has missed
FLESH_STRIDE = 4  # pixels: the flesh is so smooth that a coarse grid serves

# How it is laid in the beam.
CARPUS_CENTRE = np.array([8, 0, -18])  # mm from the radius's centroid: the point that the beam is aimed at
TILT_SCATTER = 0.05  # radians about each axis, as a standard deviation
DEPTH_SCATTER = 5  # mm, likewise

# A knee. Its cortex thickens away from the joint, as a real one does.
KNEE_CORTEX_DISTANCES = (45, 90)  # mm from the joint
KNEE_CORTEX = (0.6, 2.5)  # mm at those distances


@dataclass(frozen=True, eq=False)
class SimulatedRun:
    run: Run
    poses: Array  # (F, 10, 4, 4): the true `camera_from_bone`
    radius_at: Array  # (2,): the pixel that a user would click in the first frame
    second_run: Run | None = None


@dataclass(frozen=True)
class Exposure:
    """How a run is taken."""

    size: int = 512  # pixels a side
    field: float = FIELD
    dose: float = CLINICAL_DOSE
    turn: float = 0.0  # radians by which this camera has swung round the limb from the first
    girth: float = 1.0  # of the limb, as a multiple of a wrist's. A thicker one gets a harder beam

    @property
    def pixel(self) -> float:
        """In mm at the detector."""
        return self.field / self.size

    @property
    def camera(self) -> Camera:
        focal = np.full(2, SOURCE_TO_DETECTOR / self.pixel)
        centre = np.full(2, (self.size - 1) / 2)
        return Camera(focal, centre)


KNEE_EXPOSURE = Exposure(size=640, field=280.0, girth=2.8)


class LayeredBone(NamedTuple):
    """A shell of cortex round a spongy core."""

    mesh: Mesh
    cortex: Array | float  # mm, at each point or at all

    def core(self) -> Mesh:
        inwards = np.reshape(self.cortex, (-1, 1)) * self.mesh.point_normals
        return Mesh(self.mesh.points - inwards, self.mesh.triangles)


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
    camera_from_wrist = _lay_in_beam(facing, spin, np.random.default_rng(seed))
    poses = camera_from_wrist @ limb.cycle(np.linspace(0, 1, frames))
    bones, carriers = _layered_bones(limb)

    def run_from(angle: float) -> Run:
        exposure = Exposure(size=size, dose=dose, turn=angle)
        return replace(expose(bones, poses[:, carriers], exposure, seed, progress), side="right")

    run = run_from(0.0)
    second_run = None if second_view is None else run_from(second_view)
    radius_at = run.camera.project(poses[0, RADIUS, :3, 3]).round()
    return SimulatedRun(run, poses, radius_at, second_run)


def _lay_in_beam(facing: Array, spin: float, rng: np.random.Generator) -> Array:
    """`camera_from_wrist`, a little askew, as a patient would hold it."""
    tilt = rotation_matrices(rng.normal(0, TILT_SCATTER, 3))
    rotation = rotation_matrices(np.array([0, 0, spin])) @ tilt @ facing
    aim = np.array([0, 0, SOURCE_TO_WRIST + rng.normal(0, DEPTH_SCATTER)])
    return compose(rotation, aim - rotation @ CARPUS_CENTRE)


def _layered_bones(limb: Limb) -> tuple[list[LayeredBone], list[int]]:
    """Every bone that casts a shadow, and for each, the number of the bone whose pose carries it."""
    bones = [LayeredBone(bone_mesh(limb.neutral.shapes[bone]), CARPAL_CORTEX) for bone in CARPALS]
    carriers = list(CARPALS)
    for carrier, mesh in limb.long_bones():
        bones.append(LayeredBone(mesh, LONG_CORTEX))
        carriers.append(carrier)
    return bones, carriers


def expose_knee(
    bones: Sequence[Mesh], poses: Array, *, turn: float = 0.0, seed: int = 0, progress: Progress = SILENT
) -> Run:
    """A run of a knee's bones at (F, B, 4, 4) poses. The femur comes first."""
    joint = poses[0, 0, :3, 3]
    layered = []
    for mesh, pose in zip(bones, poses[0], strict=True):
        from_joint = np.linalg.norm(apply(pose, mesh.points) - joint, axis=1)
        layered.append(LayeredBone(mesh, np.interp(from_joint, KNEE_CORTEX_DISTANCES, KNEE_CORTEX)))
    return expose(layered, poses, replace(KNEE_EXPOSURE, turn=turn), seed, progress)


def expose(
    bones: Sequence[LayeredBone], poses: Array, exposure: Exposure, seed: int, progress: Progress = SILENT
) -> Run:
    """A run of any bones, at (F, B, 4, 4) poses in the first camera's frame."""
    camera_from_first = turn(np.array([0, exposure.turn, 0]), np.array([0, 0, SOURCE_TO_WRIST]))
    meshes = [bone.mesh for bone in bones]
    cores = [bone.core() for bone in bones]
    in_beam = _round_beam(exposure.size)

    def frame_at(frame: int) -> Array:
        attenuation = _attenuation(meshes, cores, camera_from_first @ poses[frame], exposure)
        # A second camera has noise of its own.
        noise_seed = [seed, frame, 1] if exposure.turn else [seed, frame]
        greys = _detected(attenuation, exposure, np.random.default_rng(noise_seed))
        return np.where(in_beam, greys, 0)

    frames = fan_out(frame_at, range(len(poses)), progress, "Simulating the run")
    return Run(
        np.array(frames),
        exposure.camera,
        SOURCE_TO_WRIST,
        DEPTH_UNCERTAINTY,
        frame_time=FRAME_TIME,
        camera_from_world=camera_from_first,
        detector=SOURCE_TO_DETECTOR,
        sources=dict.fromkeys(GEOMETRY, "the simulation"),
    )


def _round_beam(size: int) -> Array:
    """Marks the pixels that the collimator leaves open."""
    rows, columns = np.indices((size, size)) - (size - 1) / 2
    return np.hypot(rows, columns) < size / 2 - FIELD_RIM


def _attenuation(meshes: list[Mesh], cores: list[Mesh], poses: Array, exposure: Exposure) -> Array:
    """Its integral along each pixel's ray."""
    shape = (exposure.size, exposure.size)
    bone = path_lengths(meshes, poses, exposure.camera, shape)
    core = path_lengths(cores, poses, exposure.camera, shape)
    # A thicker limb is a wrist that is enlarged in every direction.
    wrist_flesh = _flesh(bone, exposure.pixel / exposure.girth)

    attenuation = CORTEX * (bone - core) + SPONGY * core + FLESH * exposure.girth * wrist_flesh
    return attenuation / exposure.girth**HARDENING


def _flesh(bone: Array, pixel: float) -> Array:
    """The mm of flesh along each ray: a rounded limb that reaches a little past the bones' shadow."""
    missed = bone[::FLESH_STRIDE, ::FLESH_STRIDE] < SHADOW_EDGE
    cell = FLESH_STRIDE * pixel
    from_bone = ndimage.distance_transform_edt(missed) * cell
    from_skin = ndimage.distance_transform_edt(from_bone < FLESH_MARGIN) * cell
    from_skin = ndimage.gaussian_filter(from_skin, sigma=2)

    # Its edge is a quarter of an ellipse.
    towards_skin = 1 - (from_skin / FLESH_ROUNDING).clip(0, 1)
    thickness = FLESH_THICKNESS * np.sqrt(1 - towards_skin**2)
    return ndimage.zoom(thickness, np.divide(bone.shape, thickness.shape), order=1)


def _detected(attenuation: Array, exposure: Exposure, rng: np.random.Generator) -> Array:
    """An 8-bit image, with blur, scatter and photon noise, whose greys are the square root of the intensity."""
    intensity = ndimage.gaussian_filter(np.exp(-attenuation), BLUR / exposure.pixel) + SCATTER
    photons_in_air = exposure.dose * exposure.pixel**2
    intensity += np.sqrt(intensity / photons_in_air) * rng.standard_normal(intensity.shape)
    return (255 * np.sqrt(intensity.clip(0, 1))).astype(np.uint8)
