"""Synthetic people: the built-in wrist, warped, resized and moved."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.cache import disk_cached
from carpalknee_app.geometry.transforms import compose, invert, rotation_matrices, shift, with_twists
from carpalknee_app.simulation.limb import FLEXION_CYCLE, Limb, usual_angles
from carpalknee_app.simulation.wrist import JOINT_SPACE, wrist_template
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS, Subject, Wrist, WristScan, bone_mesh
from carpalknee_app.wrist.anatomy.joints import CLOSED, PAIRS, SCAPHOLUNATE, Joints
from carpalknee_app.wrist.anatomy.kinematics import move
from carpalknee_app.wrist.training.model import TrainingWrist, WristModel, at_common_size, model_of
from carpalknee_app.xray.rendering.body import Body

# The paper's five poses, in degrees of flexion, ulnar deviation and forearm rotation.
PAPER_POSES = {
    "neutral": (0, 0, 0),
    "flexed": (40, 0, 0),
    "extended": (-40, 0, 0),
    "radial": (0, -15, 0),
    "ulnar": (0, 28, 0),
}
MODEL_SEEDS = range(1000, 1016)  # apart from the small seeds of the demo and the tests

SIZE_SCATTER, PROPORTION_SCATTER = 0.06, 0.035
# Waves through the whole wrist change its bones and keep their joints congruent: (mm of scatter, mm of length).
WAVES = ((0.9, 14.0), (0.3, 6.0))
WAVE_COUNT = 40


@dataclass(frozen=True, eq=False)
class SyntheticWrist:
    """A right wrist. `dissociation` is the mm by which its scapholunate joint opens in full ulnar deviation."""

    seed: int
    dissociation: float = 0.0
    widening: float = 0.0  # mm that the joint is wider than the usual one, in every pose

    @cached_property
    def _warp(self) -> tuple[Array, Array, Array, Array]:
        rng = np.random.default_rng(self.seed)
        stretch = np.exp(rng.normal(0, SIZE_SCATTER) + rng.normal(0, PROPORTION_SCATTER, 3))
        scatters, lengths = np.repeat(WAVES, WAVE_COUNT, axis=0).T
        directions = rng.normal(size=(len(lengths), 3)) / lengths[:, None]
        amplitudes = rng.normal(size=(len(lengths), 3)) * scatters[:, None] * np.sqrt(2 / WAVE_COUNT)
        return stretch, directions, rng.uniform(0, 2 * np.pi, len(lengths)), amplitudes

    def _warped(self, points: Array) -> Array:
        stretch, directions, phases, amplitudes = self._warp
        return stretch * (points + np.cos((points @ directions.T + phases).astype(np.float32)) @ amplitudes)

    @cached_property
    def _centroids(self) -> Array:
        return np.array([bone_mesh(points).centroid for points in self._points])

    @cached_property
    def _points(self) -> Array:
        return self._warped(wrist_template().points)

    @cached_property
    def neutral(self) -> Wrist:
        return Wrist(self._points - self._centroids[:, None], shift(self._centroids - self._centroids[RADIUS]))

    @property
    def limb(self) -> Limb:
        return Limb(self.neutral, lambda times: self.poses(usual_angles(times)))

    @property
    def flexing_limb(self) -> Limb:
        return Limb(self.neutral, lambda times: self.poses(usual_angles(times, FLEXION_CYCLE)))

    def poses(self, angles: Array) -> Array:
        """(N, 10, 4, 4) poses at (N, 3) angles, with the bones eased until they ride on their joint surfaces."""
        shapes = self.neutral.shapes
        joints, bodies = (Joints(shapes), [Body.rigid(bone_mesh(shape)) for shape in shapes])
        opening = self.widening + self.dissociation * np.clip(0.5 + angles[:, 1] / np.radians(50), 0.2, 1)
        return np.array(
            [_eased(joints, bodies, *each) for each in zip(move(self.neutral.poses, angles), opening, strict=True)]
        )

    def subject(self, names: tuple[str, ...] = tuple(PAPER_POSES)) -> Subject:
        """Its scans in some of the paper's poses, each in its own scanner frame."""
        rng = np.random.default_rng(self.seed)
        scans = []
        for name, poses in zip(names, self.poses(np.radians([PAPER_POSES[name] for name in names])), strict=True):
            scan_from_wrist = compose(rotation_matrices(rng.normal(0, 0.5, 3)), rng.normal(0, 30, 3))
            scans.append(WristScan(name, Wrist(self.neutral.shapes, scan_from_wrist @ poses).meshes))
        return Subject(f"synthetic-{self.seed}", tuple(scans))


def _eased(joints: Joints, bodies: list[Body], poses: Array, opening: float) -> Array:
    wanted = np.full(len(PAIRS), JOINT_SPACE + 0.2)
    wanted[SCAPHOLUNATE] += opening
    held = np.arange(len(PAIRS)) < len(CLOSED)
    held[SCAPHOLUNATE] = True
    stiffness = np.tile([1, 1, 1, 150, 150, 150], len(BONES)) * np.repeat(
        np.where(np.arange(len(BONES)) == RADIUS, 1e6, 0.5), 6
    )
    for _ in range(6):
        widths, rows = joints.widths(bodies, poses)
        weights = np.where(widths < wanted - 0.3, 10.0, held * 0.5)
        step = np.linalg.solve(
            rows.T * weights @ rows + np.diag(stiffness), weights * (wanted - widths) @ rows
        ).reshape(-1, 6)
        poses = with_twists(poses, step)
    return invert(poses[RADIUS]) @ poses


@disk_cached
def _model_wrists() -> list[Array]:
    wrists, angles = [SyntheticWrist(seed) for seed in MODEL_SEEDS], np.radians(list(PAPER_POSES.values()))
    return [np.array([each.neutral.shapes for each in wrists]), np.array([each.poses(angles) for each in wrists])]


@cache
def built_in_model() -> WristModel:
    """The model of a synthetic population, for users with no CT scans of their own."""
    made = zip(MODEL_SEEDS, *_model_wrists(), strict=True)
    wrists = [TrainingWrist(f"synthetic-{seed}", tuple(PAPER_POSES), shapes, poses) for seed, shapes, poses in made]
    return model_of(at_common_size(wrists), synthetic=True)
