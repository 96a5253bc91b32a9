"""The Gauss-Newton engine: one step moves every bone in every frame, and their shared shape, at once.

It takes the place of the paper's search along one parameter at a time (section IV-C).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, cross_matrices, turn_per_change
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.bones import BONES, RADIUS
from carpalknee_app.wrist.joints import Joints
from carpalknee_app.wrist.kinematics import to_poses
from carpalknee_app.wrist.parts import CARRIERS
from carpalknee_app.wrist.prior import POSE_SIZE, Prior
from carpalknee_app.xray.band import Band, Frame
from carpalknee_app.xray.body import Body
from carpalknee_app.xray.chain import solve_chain
from carpalknee_app.xray.image_term import Comparison, Evidence
from carpalknee_app.xray.run import Run

STATE_SIZE = 6 + POSE_SIZE
# Standard deviations of the forearm's shift in mm, in the camera's axes, and of its turn, in its own.
FOREARM_TURN = np.radians([10.0, 30.0, 15.0])  # about the view that the search found
FOREARM_STEP = np.r_[1.0, 1.0, 0.3, np.radians([0.3, 1.0, 0.5])]  # from one frame to the next
STEP_GROWTH = 1.5  # power of the frames between in a step's variance: motion keeps its direction a while
REPETITION = 0.5  # the share of a frame's error that every other frame makes too
CUT_MARGIN = 2.5  # mm of shaft to leave out, short of where the model ends
COARSE_PIXEL = 1.0  # mm: coarser bands use the model's whole shaft, guessed or not
OVERSTEP = 1.3  # the image term overstates its curvature, so each step falls short by about this


@dataclass(frozen=True, eq=False)
class Person:
    """What every frame shares: the offset from the mean pose and the shape coefficients."""

    prior: Prior
    shared: Array

    @cached_property
    def bodies(self) -> list[Body]:
        ends = np.cumsum([body.mode_count for body in self.prior.bodies])
        coefficients = np.split(self.shared[POSE_SIZE:], ends[:-1])
        return [body.changed(own) for body, own in zip(self.prior.bodies, coefficients, strict=True)]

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

    def poses(self, states: Array) -> Array:
        """(..., 10, 4, 4) `camera_from_bone` of (..., 60) states.

        A state is the radius's place in the camera's frame and its turn from this view, then a pose vector.
        """
        poses = to_poses(states)
        radius = compose(self.rotation @ poses[..., RADIUS, :3, :3], poses[..., RADIUS, :3, 3])
        poses[..., RADIUS, :, :] = np.eye(4)
        return radius[..., None, :, :] @ poses


@dataclass(frozen=True, eq=False)
class Estimate:
    view: View
    person: Person
    frames: Array  # (F,) frame numbers, rising
    states: Array  # (F, 60)
    correlations: Array  # (F,): of image and projection, before the last step


class Engine:
    """Fits a right wrist to a run."""

    def __init__(self, run: Run, prior: Prior, progress: Progress) -> None:
        self.run, self.prior, self.progress = run, prior, progress
        self.frames = fan_out(lambda image: Frame(image, run.camera), run.frames, progress)
        self._joints = Joints(np.array([body.mesh.points for body in prior.bodies[: len(BONES)]]))
        self._shared_precision = np.linalg.inv(prior.shared)
        self._motion_precision = np.linalg.inv(prior.motion)
        self._step_precision = block_diag(np.diag(FOREARM_STEP**-2), np.linalg.inv(prior.step))

    def band(self, estimate: Estimate, pixel: float, index: int) -> Band:
        poses, shapes = estimate.view.poses(estimate.states[index]), estimate.person.shapes
        end = shapes[RADIUS, :, 2].max() if pixel > COARSE_PIXEL else self.prior.shaft_end
        hidden = apply(poses[RADIUS], np.array([0, 0, end - CUT_MARGIN])), poses[RADIUS, :3, 2]
        points = apply(poses, shapes[:, ::10]).reshape(-1, 3)
        return Band(self.frames[estimate.frames[index]], points, pixel, estimate.view.polarity, hidden)

    def refine(
        self,
        estimate: Estimate,
        pixels: Sequence[float],
        steps: int,
        *,
        offset: bool = False,
        shapes: bool = False,
        after: tuple[int, Array] | None = None,
    ) -> Estimate:
        """Take `steps` steps in each band. The person's pose `offset` and `shapes` are solved for if asked.

        `after` is the number and the state of a frame already fitted, which the first is to stay near.
        """
        indices = range(len(estimate.frames))
        size = len(self.prior.shared) if shapes else POSE_SIZE if offset else 0
        for pixel in pixels:
            bands = fan_out(partial(self.band, estimate, pixel), indices, self.progress)
            for _ in range(steps):
                found = fan_out(partial(self._evidence, estimate, bands, shapes), indices, self.progress)
                estimate = self._stepped(estimate, [evidence for evidence, _ in found], size, after)
                estimate = replace(estimate, correlations=np.array([correlation for _, correlation in found]))
        return estimate

    def _evidence(self, estimate: Estimate, bands: Sequence[Band], shapes: bool, index: int) -> tuple[Evidence, float]:
        """One frame's normal equations, in its state and then the shape coefficients."""
        state, bodies = estimate.states[index], estimate.person.bodies
        poses = estimate.view.poses(state)
        comparison = Comparison(bands[index], bodies, poses[CARRIERS], len(BONES))
        image = comparison.evidence(shapes=shapes)
        joints = self._joints.evidence(bodies[: len(BONES)], poses, shapes=shapes)
        precision, pull, bones = image.precision / OVERSTEP, image.pull, slice(len(joints.pull))
        precision[bones, bones] += joints.precision
        pull[bones] += joints.pull

        rigid = np.concatenate([np.arange(6 + shapes * body.mode_count) < 6 for body in bodies])
        twists = _twists(state, poses)[CARRIERS].reshape(-1, STATE_SIZE)
        precision = np.vstack([twists.T @ precision[rigid], precision[~rigid]]).T
        precision = np.vstack([twists.T @ precision[rigid], precision[~rigid]])
        return Evidence(precision, np.r_[twists.T @ pull[rigid], pull[~rigid]]), comparison.correlation

    def _stepped(
        self, estimate: Estimate, found: Sequence[Evidence], size: int, after: tuple[int, Array] | None
    ) -> Estimate:
        """Add the priors to the frames' evidence, and solve. The first `size` shared unknowns may change."""
        states, person, count = estimate.states, estimate.person, len(found)
        own = np.array([each.precision[:STATE_SIZE, :STATE_SIZE] for each in found])
        pulls = np.array([each.pull[:STATE_SIZE] for each in found])
        cross = np.zeros((count, STATE_SIZE, size))
        # Frames repeat each other's errors of model, so many must not outvote the prior as if independent.
        repeats = 1 + REPETITION * (count - 1)
        shared = repeats * self._shared_precision[:size, :size]
        shared_pull = -repeats * (self._shared_precision @ person.shared)[:size]
        if size > POSE_SIZE:
            for border, each in zip(cross, found, strict=True):
                border[:, POSE_SIZE:] = each.precision[:STATE_SIZE, STATE_SIZE:]
                shared[POSE_SIZE:, POSE_SIZE:] += each.precision[STATE_SIZE:, STATE_SIZE:]
                shared_pull[POSE_SIZE:] += each.pull[STATE_SIZE:]

        own[:, 6:, 6:] += self._motion_precision
        departures = (states[:, 6:] - person.pose) @ self._motion_precision
        pulls[:, 6:] -= departures
        if size:
            cross[:, 6:, :POSE_SIZE] = -self._motion_precision
            shared[:POSE_SIZE, :POSE_SIZE] += count * self._motion_precision
            shared_pull[:POSE_SIZE] += departures.sum(0)

        # The forearm lies where it lies for the whole run, so the frames share one guess between them.
        forearm = np.r_[0, 0, self.run.depth_doubt**-2, FOREARM_TURN**-2] * repeats / count
        own[:, :6, :6] += np.diag(forearm)
        pulls[:, :6] -= forearm * (states[:, :6] - [0, 0, self.run.depth, 0, 0, 0])

        links = self._step_precision / np.diff(estimate.frames)[:, None, None] ** STEP_GROWTH
        tensions = (links @ np.diff(states, axis=0)[..., None])[..., 0]
        own[:-1] += links
        own[1:] += links
        pulls[:-1] += tensions
        pulls[1:] -= tensions
        if after:
            link = self._step_precision / abs(estimate.frames[0] - after[0]) ** STEP_GROWTH
            own[0] += link
            pulls[0] -= link @ (states[0] - after[1])

        changes, shared_change = solve_chain(own, links, cross, shared, pulls, shared_pull)
        if size:
            person = Person(self.prior, person.shared + np.pad(shared_change, (0, len(person.shared) - size)))
        return replace(estimate, person=person, states=states + changes)


def _twists(state: Array, poses: Array) -> Array:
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
