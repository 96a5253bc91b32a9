"""The Gauss-Newton engine: one step moves every bone in every frame, and their shared shape, at once.

It takes the place of the paper's search along one parameter at a time (section IV-C).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import BONES, CARPUS, FOREARM, RADIUS, size_of
from carpalknee_app.wrist.anatomy.joints import Joints
from carpalknee_app.wrist.fitting.estimate import STATE_SIZE, Estimate, Person, twists_of, without_own_depths
from carpalknee_app.wrist.fitting.parts import CARRIERS
from carpalknee_app.wrist.fitting.prior import POSE_SIZE, Prior
from carpalknee_app.wrist.training.model import POSE_WEIGHTS
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.body import rigid_parameters
from carpalknee_app.xray.rendering.pyramid import Band
from carpalknee_app.xray.solver.chain import Chain
from carpalknee_app.xray.solver.image_term import Comparison, Evidence, of_all_views, repeats
from carpalknee_app.xray.solver.view import sights_of

# Standard deviations of the forearm's shift in mm, in the camera's axes, and of its turn, in its own.
FOREARM_TURN = np.radians([8.0, 30.0, 10.0])  # about the view that the search found
SEARCH_TURN = np.radians([2.5, 15.0, 10.0])  # in one noisy frame the tilt would wander, and be slow to come back
FOREARM_STEP = np.r_[1.0, 1.0, 0.3, np.radians([0.3, 1.0, 0.5])]  # from one frame to the next
STEP_GROWTH = 1.5  # power of the frames between in a step's variance: motion keeps its direction a while
LONGEST_STEP = 3.0  # mm: past this, the image says nothing of where a bone is going
HELD_DEPTH = 0.2  # mm
SHADOW_DOUBT = 0.03  # of the distance that the size of known bones' shadows gives, since their edges are blurred
PIN = 1e9
COARSE_PIXEL = 1.0  # mm: coarser bands use the model's whole shaft, guessed or not


class Engine:
    """Fits a right wrist to a run."""

    def __init__(self, runs: Sequence[Run], prior: Prior, progress: Progress) -> None:
        """A second run is a second view of the same motion."""
        self.run, self.prior, self.progress = runs[0], prior, progress
        self.sights = sights_of(runs, progress)
        self.frames = self.sights[0].frames
        self.pins: dict[int, Array] = {}  # the states of frames that must not move
        self._holds_depth = bool(prior.size_doubt)
        shapes = np.array([body.mesh.points for body in prior.bodies[: len(BONES)]])
        self.joints = Joints(shapes)
        self._shaft_ends = np.array([body.mesh.point_normals[:, 2] > 0.7 for body in prior.bodies[:2]])
        self._shaft_ends &= shapes[FOREARM, :, 2] > shapes[FOREARM, :, 2].max(1, keepdims=True) - 6
        self._shared_precision = np.linalg.inv(prior.shared)
        self._motion_precision = np.linalg.inv(prior.motion)
        self._step_precision = block_diag(np.diag(FOREARM_STEP**-2), np.linalg.inv(prior.step))

    def bands(self, estimate: Estimate, pixel: float, index: int) -> list[Band]:
        """One for each view whose polarity the estimate has."""
        poses, shapes = estimate.view.poses(estimate.states[index]), estimate.person.shapes
        # The model's shafts end where the real ones go on.
        ends = apply(poses[FOREARM], shapes[FOREARM])[self._shaft_ends]
        if pixel <= COARSE_PIXEL:
            ends = np.vstack([ends, apply(poses[RADIUS], np.array([0, 0, self.prior.shaft_end]))])
        points = apply(poses, shapes[:, ::10]).reshape(-1, 3)
        return [
            sight.band(estimate.frames[index], points, [(ends, poses[RADIUS, :3, 2])], pixel, polarity)
            for sight, polarity in zip(self.sights, estimate.view.polarities, strict=False)
        ]

    def comparisons(self, estimate: Estimate, bands: Sequence[Band], index: int) -> list[Comparison]:
        poses = estimate.view.poses(estimate.states[index])[CARRIERS]
        return [
            Comparison(band, estimate.person.bodies, sight.camera_from_first @ poses, CARPUS)
            for band, sight in zip(bands, self.sights, strict=False)
        ]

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
            bands = fan_out(partial(self.bands, estimate, pixel), indices, self.progress)
            for _ in range(steps):
                found = fan_out(partial(self._evidence, estimate, bands, shapes), indices, self.progress)
                estimate = self._stepped(estimate, [evidence for evidence, _ in found], size, after)
                estimate = replace(estimate, correlations=np.array([correlation for _, correlation in found]))
        return estimate

    def variances(self, estimate: Estimate, pixel: float, slopes: Array, shared_slopes: Array) -> Array:
        """(F, M) posterior variances of M measures of each frame, from their derivatives by its state and by the
        shared unknowns."""
        count, size = len(estimate.frames), len(self.prior.shared)
        bands = fan_out(partial(self.bands, estimate, pixel), range(count), self.progress)
        found = fan_out(partial(self._evidence, estimate, bands, True), range(count), self.progress)
        flat = np.einsum("fms,fg->fsgm", slopes, np.eye(count)).reshape(count, STATE_SIZE, -1)
        shared_flat = shared_slopes.reshape(-1, size).T
        # A pin is the user's guess, and no measurement.
        pins, self.pins = self.pins, {}
        own, shared = self._system(estimate, [each for each, _ in found], size, None)[0].solve(flat, shared_flat)
        self.pins = pins
        return repeats(count) * ((own * flat).sum((0, 1)) + (shared * shared_flat).sum(0)).reshape(count, -1)

    def _evidence(
        self, estimate: Estimate, bands: Sequence[list[Band]], shapes: bool, index: int
    ) -> tuple[Evidence, float]:
        """One frame's normal equations, in its state and then the shape coefficients; and its first correlation."""
        state, bodies = estimate.states[index], estimate.person.bodies
        poses, comparisons = estimate.view.poses(state), self.comparisons(estimate, bands[index], index)
        joints = self.joints.evidence(bodies[: len(BONES)], poses, self.prior.joints, shapes=shapes)
        twists = twists_of(state, poses)
        rigid = rigid_parameters(bodies, shapes=shapes)
        seen = [
            _chained(
                each.evidence(shapes=shapes),
                without_own_depths(twists, sight.camera_from_first @ poses)[CARRIERS],
                rigid,
            )
            for each, sight in zip(comparisons, self.sights, strict=False)
        ]
        known = _chained(joints, twists, rigid[: len(joints.pull)])
        precision, pull = of_all_views(seen)
        bones = slice(len(known.pull))
        precision[bones, bones] += known.precision
        pull[bones] += known.pull
        return Evidence(precision, pull), comparisons[0].correlation

    @property
    def scale_uncertainty(self) -> float:
        """The share by which every length may be wrong, since one view cannot tell size from distance."""
        if len(self.sights) > 1:
            return 0.0
        by_distance, by_size = self.run.depth_uncertainty / self.run.depth, self.prior.size_doubt
        return by_distance * by_size / float(np.hypot(by_distance, by_size))

    def true_scale(self, estimate: Estimate) -> float:
        """The factor, about the source, between an estimate and the likeliest wrist that casts its shadow.

        That lies between the file's distance and the one at which the wrist is of the usual size. The image says
        nothing of this, so the engine holds the distance still, or the model's faults would pose as evidence.
        """
        if not self.scale_uncertainty:
            return 1.0
        by_distance = self.run.depth / np.median(estimate.states[:, 2])
        by_size = self.prior.size / size_of(estimate.person.shapes)
        return float(by_distance * (by_size / by_distance) ** ((self.scale_uncertainty / self.prior.size_doubt) ** 2))

    def at_likeliest_depth(self, estimate: Estimate) -> Estimate:
        """Known bones, moved along their ray to between their shadows' distance and the file's, and held there."""
        if self._holds_depth or self.pins or len(self.sights) > 1:
            return estimate
        self._holds_depth, states = True, estimate.states.copy()
        trust = SHADOW_DOUBT**2 / (SHADOW_DOUBT**2 + (self.run.depth_uncertainty / self.run.depth) ** 2)
        states[:, :3] *= (self.run.depth / np.median(states[:, 2])) ** trust
        return replace(estimate, states=states)

    def _stepped(
        self, estimate: Estimate, found: Sequence[Evidence], size: int, after: tuple[int, Array] | None
    ) -> Estimate:
        chain, pulls, shared_pull = self._system(estimate, found, size, after)
        changes, shared_change = chain.solve(pulls[..., None], shared_pull[:, None])
        person, bones = estimate.person, sum(body.mode_count for body in self.prior.bodies[: len(BONES)])
        reach = max(
            np.abs(changes[:, 6:, 0] * POSE_WEIGHTS[6:]).max(),
            np.abs(shared_change[POSE_SIZE : POSE_SIZE + bones]).max(initial=0),
        )
        changes, shared_change = (each * min(LONGEST_STEP / (reach + 1e-9), 1) for each in (changes, shared_change))
        if size:
            person = Person(self.prior, person.shared + np.pad(shared_change[:, 0], (0, len(person.shared) - size)))
        return replace(estimate, person=person, states=estimate.states + changes[..., 0])

    def _system(
        self, estimate: Estimate, found: Sequence[Evidence], size: int, after: tuple[int, Array] | None
    ) -> tuple[Chain, Array, Array]:
        """The frames' evidence with the priors added. The first `size` shared unknowns may change."""
        states, person, count = estimate.states, estimate.person, len(found)
        own = np.array([each.precision[:STATE_SIZE, :STATE_SIZE] for each in found])
        pulls = np.array([each.pull[:STATE_SIZE] for each in found])
        cross = np.zeros((count, STATE_SIZE, size))
        weight = repeats(count)
        shared = weight * self._shared_precision[:size, :size]
        shared_pull = -weight * (self._shared_precision @ person.shared)[:size]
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
        depth, doubt = self.run.depth, self.run.depth_uncertainty
        if size and self._holds_depth and len(estimate.view.polarities) == 1:
            depth, doubt = states[:, 2].mean(), HELD_DEPTH
        searching = count == 1 < len(self.frames) and after is None
        forearm = np.r_[0, 0, doubt**-2, (SEARCH_TURN if searching else FOREARM_TURN) ** -2] * weight / count
        own[:, :6, :6] += np.diag(forearm)
        pulls[:, :6] -= forearm * (states[:, :6] - [0, 0, depth, 0, 0, 0])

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

        for index, frame in enumerate(estimate.frames.tolist()):
            if frame in self.pins:
                own[index] += PIN * np.eye(STATE_SIZE)
                pulls[index] += PIN * (self.pins[frame] - states[index])
        return Chain(own, links, cross, shared), pulls, shared_pull


def _chained(evidence: Evidence, twists: Array, rigid: Array) -> Evidence:
    """From the bodies' own parameters, of which `rigid` marks the twists, to the state and then their modes."""
    twists = twists.reshape(-1, STATE_SIZE)
    precision = np.vstack([twists.T @ evidence.precision[rigid], evidence.precision[~rigid]]).T
    precision = np.vstack([twists.T @ precision[rigid], precision[~rigid]])
    return Evidence(precision, np.r_[twists.T @ evidence.pull[rigid], evidence.pull[~rigid]])
