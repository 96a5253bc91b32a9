"""What a fit solves for: each frame's state, and what all frames share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import compose, cross_matrices, invert, turn_per_change, unit
from carpalknee_app.wrist.anatomy.bones import BONES, RADIUS, size_of
from carpalknee_app.wrist.anatomy.kinematics import to_poses, to_vectors
from carpalknee_app.wrist.anatomy.measures import Direction, direction_of
from carpalknee_app.wrist.fitting.prior import POSE_SIZE, Prior
from carpalknee_app.xray.rendering.body import Body, all_changed

STATE_SIZE = 6 + POSE_SIZE
# Fits to other body parts and to noise stay under these. From the side the bones pile up, and can mimic far more.
LEAST_FRONTAL, LEAST_LATERAL = 0.49, 0.68
SIZE_LIMITS = (0.65, 1.4)  # of the model's: from a child's wrist to the largest


@dataclass(frozen=True, eq=False)
class Person:
    """What every frame shares: the offset from the mean pose and the shape coefficients."""

    prior: Prior
    shared: Array

    @cached_property
    def bodies(self) -> list[Body]:
        return all_changed(self.prior.bodies, self.shared[POSE_SIZE:])

    @cached_property
    def shapes(self) -> Array:
        return np.array([body.mesh.points for body in self.bodies[: len(BONES)]])

    @property
    def pose(self) -> Array:
        return self.prior.pose + self.shared[:POSE_SIZE]


@dataclass(frozen=True, eq=False)
class View:
    """How the wrist faces the camera, and whether its bones are bright (1) or dark (-1)."""

    rotation: Array
    polarity: int
    second_polarity: int = 0  # once the wrist has been found in a second view

    @property
    def polarities(self) -> list[int]:
        return [each for each in (self.polarity, self.second_polarity) if each]

    @property
    def direction(self) -> Direction:
        return direction_of(self.rotation)

    @property
    def least_correlation(self) -> float:
        return LEAST_LATERAL if self.direction == "side" else LEAST_FRONTAL

    def poses(self, states: Array) -> Array:
        """(..., 10, 4, 4) `camera_from_bone` of (..., 60) states.

        A state is the radius's place in the camera's frame and its turn from this view, then a pose vector.
        """
        poses = to_poses(states)
        radius = compose(self.rotation @ poses[..., RADIUS, :3, :3], poses[..., RADIUS, :3, 3])
        poses[..., RADIUS, :, :] = np.eye(4)
        return radius[..., None, :, :] @ poses

    def states(self, poses: Array) -> Array:
        """The reverse of `poses`."""
        radius = poses[..., RADIUS, :, :]
        in_wrist = invert(radius)[..., None, :, :] @ poses
        in_wrist[..., RADIUS, :, :] = compose(self.rotation.T @ radius[..., :3, :3], radius[..., :3, 3])
        return to_vectors(in_wrist)


@dataclass(frozen=True, eq=False)
class Estimate:
    view: View
    person: Person
    frames: Array  # (F,) frame numbers, rising
    states: Array  # (F, 60)
    correlations: Array  # (F,): of image and projection, before the last step

    @property
    def margins(self) -> Array:
        """(F,): by how much each frame's correlation shows a wrist. It is negative where it does not."""
        size = size_of(self.person.shapes) / self.person.prior.size
        return (
            self.correlations if SIZE_LIMITS[0] < size < SIZE_LIMITS[1] else 0 * self.correlations
        ) - self.view.least_correlation

    def along_rays(self, factor: float) -> Estimate:
        """The wrist that casts the same shadows from `factor` times as far. Known bones cannot grow to do so."""
        prior, states = self.person.prior, self.states.reshape(len(self.frames), -1, 6).copy()
        states[:, : len(BONES) if prior.size_doubt else 1, :3] *= factor
        growth = (factor - 1) * size_of(self.person.shapes) / prior.size * prior.growth
        return replace(
            self, person=Person(prior, self.person.shared + growth), states=states.reshape(self.states.shape)
        )

    def only(self, indices: Array) -> Estimate:
        return replace(
            self, frames=self.frames[indices], states=self.states[indices], correlations=self.correlations[indices]
        )


def without_own_depths(twists: Array, poses: Array) -> Array:
    """The twists as the image term should see them, with each bone's depth tied to the radius's.

    A bone that looks 1% too large would otherwise be put 8 mm nearer than its neighbours.
    """
    rays = np.einsum("bij,bi->bj", poses[:, :3, :3], unit(poses[:, :3, 3]))
    depths = np.einsum("bi,bis->bs", rays, twists[:, :3])
    tied = twists.copy()
    tied[:, :3] -= rays[..., None] * (depths - depths[RADIUS])[:, None]
    return tied


def twists_of(state: Array, poses: Array) -> Array:
    """(10, 6, 60): each bone's shift and turn in its own frame, per unit change of the state."""
    bone_from_camera = poses[:, :3, :3].transpose(0, 2, 1)
    bone_from_wrist = bone_from_camera @ poses[RADIUS, :3, :3]
    per_bone = state.reshape(-1, 6)
    turns = turn_per_change(per_bone[:, 3:])
    twists = np.zeros((len(BONES), 6, len(BONES), 6))
    others = np.arange(1, len(BONES))
    twists[others, :3, others, :3] = bone_from_wrist[1:]
    twists[others, 3:, others, 3:] = turns[1:]
    twists[:, :3, RADIUS, :3] = bone_from_camera
    twists[:, 3:, RADIUS, 3:] = bone_from_wrist @ turns[RADIUS]
    twists[1:, :3, RADIUS, 3:] = -bone_from_wrist[1:] @ cross_matrices(per_bone[1:, :3]) @ turns[RADIUS]
    return twists.reshape(len(BONES), 6, STATE_SIZE)
