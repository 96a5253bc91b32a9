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

# How people differ. Each scatter is a standard deviation.
SIZE_SCATTER = 0.06  # as a share of the whole wrist
PROPORTION_SCATTER = 0.035  # the same, along each axis by itself
# Waves through the whole wrist change its bones and keep their joints congruent: (mm of scatter, mm of length).
WAVES = ((0.9, 14.0), (0.3, 6.0))
WAVE_COUNT = 40  # of each kind, which is enough to show no grain

# How one scan's frame differs from the next.
FRAME_TURN = 0.5  # radians about each axis
FRAME_SHIFT = 30  # mm along each

# A dissociated joint is half open in neutral, and opens further with ulnar deviation.
OPENING_RANGE = np.radians(50)  # of deviation, from shut to fully open
LEAST_OPENING = 0.2  # as a share of the full opening, since it never quite shuts

# Easing the bones onto their joint surfaces.
EASING_ITERATIONS = 6  # the joints' widths are nearly linear in so small a move
EASED_WIDTH = JOINT_SPACE + 0.2  # mm that a joint is brought towards
PINCH = 0.3  # mm narrower than that, at which its cartilage pushes back
PINCHED_WEIGHT = 10.0  # of such a joint, so that no two bones meet
HELD_WEIGHT = 0.5  # of a joint that ligaments hold shut
BONE_STIFFNESS = 0.5  # against a shift, in the same terms
RADIUS_STIFFNESS = 1e6  # it stays where it is
TURN_STIFFNESS = 150  # square mm: a turn moves a carpal's surface by about 12 mm per radian


@dataclass(frozen=True, eq=False)
class _Warp:
    """A smooth change of all space: W plane waves, and then a stretch."""

    stretch: Array  # (3,)
    wave_vectors: Array  # (W, 3) radians per mm
    phases: Array  # (W,)
    amplitudes: Array  # (W, 3) mm

    @classmethod
    def random(cls, rng: np.random.Generator) -> _Warp:
        stretch = np.exp(rng.normal(0, SIZE_SCATTER) + rng.normal(0, PROPORTION_SCATTER, 3))

        scatters, lengths = np.repeat(WAVES, WAVE_COUNT, axis=0).T
        count = len(lengths)
        wave_vectors = rng.normal(size=(count, 3)) / lengths[:, None]
        amplitudes = rng.normal(size=(count, 3)) * scatters[:, None] * np.sqrt(2 / WAVE_COUNT)
        phases = rng.uniform(0, 2 * np.pi, count)
        return cls(stretch, wave_vectors, phases, amplitudes)

    def apply(self, points: Array) -> Array:
        # Cosines are several times quicker in single precision.
        phases = (points @ self.wave_vectors.T + self.phases).astype(np.float32)
        return self.stretch * (points + np.cos(phases) @ self.amplitudes)


@dataclass(frozen=True, eq=False)
class SyntheticWrist:
    """A right wrist. `dissociation` is the mm by which its scapholunate joint opens in full ulnar deviation."""

    seed: int
    dissociation: float = 0.0
    widening: float = 0.0  # mm that the joint is wider than the usual one, in every pose

    @cached_property
    def neutral(self) -> Wrist:
        warp = _Warp.random(np.random.default_rng(self.seed))
        bones = warp.apply(wrist_template().points)
        centroids = np.array([bone_mesh(points).centroid for points in bones])
        return Wrist(bones - centroids[:, None], shift(centroids - centroids[RADIUS]))

    @property
    def limb(self) -> Limb:
        return Limb(self.neutral, lambda times: self.poses(usual_angles(times)))

    @property
    def flexing_limb(self) -> Limb:
        return Limb(self.neutral, lambda times: self.poses(usual_angles(times, FLEXION_CYCLE)))

    def poses(self, angles: Array) -> Array:
        """(N, 10, 4, 4) poses at (N, 3) angles, with the bones eased until they ride on their joint surfaces."""
        shapes = self.neutral.shapes
        joints = Joints(shapes)
        bodies = [Body.rigid(bone_mesh(shape)) for shape in shapes]

        deviations = angles[:, 1]
        open_shares = np.clip(0.5 + deviations / OPENING_RANGE, LEAST_OPENING, 1)
        openings = self.widening + self.dissociation * open_shares

        moved = move(self.neutral.poses, angles)
        eased = [_eased(joints, bodies, poses, opening) for poses, opening in zip(moved, openings, strict=True)]
        return np.array(eased)

    def subject(self, names: tuple[str, ...] = tuple(PAPER_POSES)) -> Subject:
        """Its scans in some of the paper's poses, each in its own scanner frame."""
        rng = np.random.default_rng(self.seed)
        angles = np.radians([PAPER_POSES[name] for name in names])
        scans = []
        for name, poses in zip(names, self.poses(angles), strict=True):
            rotation = rotation_matrices(rng.normal(0, FRAME_TURN, 3))
            scan_from_wrist = compose(rotation, rng.normal(0, FRAME_SHIFT, 3))
            wrist = Wrist(self.neutral.shapes, scan_from_wrist @ poses)
            scans.append(WristScan(name, wrist.meshes))
        return Subject(f"synthetic-{self.seed}", tuple(scans))


def _eased(joints: Joints, bodies: list[Body], poses: Array, opening: float) -> Array:
    """(10, 4, 4) poses, moved a little so that no joint is pinched, and the scapholunate is `opening` mm wider."""
    wanted = np.full(len(PAIRS), EASED_WIDTH)
    wanted[SCAPHOLUNATE] += opening

    holding = np.zeros(len(PAIRS))
    holding[: len(CLOSED)] = HELD_WEIGHT
    holding[SCAPHOLUNATE] = HELD_WEIGHT

    stiffness = _stiffness()
    for _ in range(EASING_ITERATIONS):
        widths, jacobian = joints.widths(bodies, poses)
        weights = np.where(widths < wanted - PINCH, PINCHED_WEIGHT, holding)
        system = (jacobian.T * weights) @ jacobian + stiffness
        forces = (weights * (wanted - widths)) @ jacobian
        poses = with_twists(poses, np.linalg.solve(system, forces).reshape(-1, 6))
    return invert(poses[RADIUS]) @ poses


def _stiffness() -> Array:
    """The diagonal matrix that resists each bone's three shifts and three turns."""
    per_bone = np.full(len(BONES), BONE_STIFFNESS)
    per_bone[RADIUS] = RADIUS_STIFFNESS
    per_twist = np.repeat([1, TURN_STIFFNESS], 3)
    return np.diag(np.outer(per_bone, per_twist).ravel())


@disk_cached
def _model_wrists() -> list[Array]:
    """The shapes of all the built-in model's wrists, and their poses in each of the paper's."""
    wrists = [SyntheticWrist(seed) for seed in MODEL_SEEDS]
    angles = np.radians(list(PAPER_POSES.values()))
    shapes = np.array([wrist.neutral.shapes for wrist in wrists])
    poses = np.array([wrist.poses(angles) for wrist in wrists])
    return [shapes, poses]


@cache
def built_in_model() -> WristModel:
    """The model of a synthetic population, for users with no CT scans of their own."""
    all_shapes, all_poses = _model_wrists()
    wrists = []
    for seed, shapes, poses in zip(MODEL_SEEDS, all_shapes, all_poses, strict=True):
        wrists.append(TrainingWrist(f"synthetic-{seed}", tuple(PAPER_POSES), shapes, poses))
    return model_of(at_common_size(wrists), synthetic=True)
