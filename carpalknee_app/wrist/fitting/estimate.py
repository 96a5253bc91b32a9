"""What a fit solves for: each frame's state, and what all frames share.

A state has 60 numbers. The first six are the forearm's: the radius's place in the camera's frame, and its turn from
the wrist's facing. The rest are the other bones' pose vector.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose, cross_matrices, invert, turn_per_change, unit
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS, size_of
from carpalknee_app.wrist.anatomy.kinematics import to_poses, to_vectors
from carpalknee_app.wrist.anatomy.measures import Direction, direction_of
from carpalknee_app.wrist.fitting.pose_prior import POSE_SIZE
from carpalknee_app.wrist.fitting.prior import Prior
from carpalknee_app.xray.rendering.body import Body, all_changed

STATE_SIZE = 6 + POSE_SIZE
# The parts of a state.
FOREARM_PART = slice(0, 6)
POSE_PART = slice(6, STATE_SIZE)
PLACE = slice(0, 3)
DEPTH = 2


@dataclass(frozen=True, eq=False)
class Person:
    """What every frame shares: the offset from the mean pose, then each body's coefficients."""

    prior: Prior
    shared: Array

    @classmethod
    def average(cls, prior: Prior) -> Self:
        return cls(prior, np.zeros(len(prior.covariance)))

    @cached_property
    def bodies(self) -> list[Body]:
        return all_changed(self.prior.bodies, self.shared[POSE_SIZE:])

    @property
    def bones(self) -> list[Body]:
        """The bodies, less the metacarpals."""
        return self.bodies[: len(BONES)]

    @cached_property
    def shapes(self) -> Array:
        return np.array([bone.mesh.points for bone in self.bones])

    @property
    def pose(self) -> Array:
        """(54,): the pose vector about which this person moves."""
        return self.prior.pose + self.shared[:POSE_SIZE]


@dataclass(frozen=True, eq=False)
class Orientation:
    """How the wrist faces the first camera, and whether its bones are bright (1) or dark (-1)."""

    facing: Array  # (3, 3) `camera_from_wrist`
    polarities: tuple[int, ...]  # one for each view in which the wrist has been found

    @property
    def direction(self) -> Direction:
        return direction_of(self.facing)

    def poses(self, states: Array) -> Array:
        """(..., 10, 4, 4) `camera_from_bone` of (..., 60) states."""
        poses = to_poses(states)
        radius = poses[..., RADIUS, :, :]
        camera_from_wrist = compose(self.facing @ radius[..., :3, :3], radius[..., :3, 3])
        poses[..., RADIUS, :, :] = np.eye(4)
        return camera_from_wrist[..., None, :, :] @ poses

    def states(self, poses: Array) -> Array:
        """The reverse of `poses`."""
        radius = poses[..., RADIUS, :, :]
        in_wrist = invert(radius)[..., None, :, :] @ poses
        in_wrist[..., RADIUS, :, :] = compose(self.facing.T @ radius[..., :3, :3], radius[..., :3, 3])
        return to_vectors(in_wrist)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    """A right wrist in some of a run's frames."""

    orientation: Orientation
    person: Person
    frames: Array  # (F,) frame numbers, rising
    states: Array  # (F, 60)
    correlations: Array  # (F,): of image and projection, before the last step
    depth_is_settled: bool = False  # whether known bones have been put at their likeliest distance

    @classmethod
    def untried(cls, orientation: Orientation, person: Person, *, frame: int, state: Array) -> Self:
        """A guess at one frame, which has not been compared with the image yet."""
        return cls(
            orientation=orientation,
            person=person,
            frames=np.array([frame]),
            states=state[None],
            correlations=np.zeros(1),
        )

    def poses(self, index: int | slice = slice(None)) -> Array:
        """`camera_from_bone` in one of its frames, or in all."""
        return self.orientation.poses(self.states[index])

    def only(self, indices: Array | list[int]) -> Estimate:
        """Some of its frames."""
        return replace(
            self, frames=self.frames[indices], states=self.states[indices], correlations=self.correlations[indices]
        )

    def with_second_view(self, polarity: int) -> Estimate:
        polarities = (self.orientation.polarities[0], polarity)
        return replace(self, orientation=replace(self.orientation, polarities=polarities))

    def along_rays(self, factor: float) -> Estimate:
        """The wrist that casts the same shadows from `factor` times as far. Known bones cannot grow to do so."""
        prior = self.person.prior
        by_bone = self.states.reshape(len(self.frames), len(BONES), 6).copy()
        if prior.knows_size:
            by_bone[:, RADIUS, :3] *= factor
        else:
            by_bone[:, :, :3] *= factor

        growth = (factor - 1) * size_of(self.person.shapes) / prior.size * prior.growth
        person = Person(prior, self.person.shared + growth)
        return replace(self, person=person, states=by_bone.reshape(self.states.shape))


def twists_of(state: Array, poses: Array) -> Array:
    """(10, 6, 60): each bone's shift and turn in its own frame, per unit change of the state."""
    bone_from_camera = poses[:, :3, :3].mT
    bone_from_wrist = bone_from_camera @ poses[RADIUS, :3, :3]
    by_bone = state.reshape(-1, 6)
    turns = turn_per_change(by_bone[:, 3:])
    others = np.arange(1, len(BONES))
    twists = np.zeros((len(BONES), 6, len(BONES), 6))

    # Each bone but the radius moves with its own six numbers.
    twists[others, :3, others, :3] = bone_from_wrist[1:]
    twists[others, 3:, others, 3:] = turns[1:]

    # Every bone moves with the radius's, and swings about it as it turns.
    twists[:, :3, RADIUS, :3] = bone_from_camera
    twists[:, 3:, RADIUS, 3:] = bone_from_wrist @ turns[RADIUS]
    twists[1:, :3, RADIUS, 3:] = -bone_from_wrist[1:] @ cross_matrices(by_bone[1:, :3]) @ turns[RADIUS]
    return twists.reshape(len(BONES), 6, STATE_SIZE)


def without_own_depths(twists: Array, poses: Array) -> Array:
    """The twists as the image term should see them, with each bone's depth tied to the radius's.

    A bone that looks 1% too large would otherwise be put 8 mm nearer than its neighbours.
    """
    rays = np.einsum("bij,bi->bj", poses[:, :3, :3], unit(poses[:, :3, 3]))
    along_rays = np.einsum("bi,bis->bs", rays, twists[:, :3])
    own_depths = along_rays - along_rays[RADIUS]

    tied = twists.copy()
    tied[:, :3] -= rays[..., None] * own_depths[:, None]
    return tied
