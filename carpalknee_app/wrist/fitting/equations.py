"""One step's normal equations: every frame's evidence, with each of the priors added."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.joints import CLOSED, PAIRS
from carpalknee_app.wrist.fitting.estimate import DEPTH, FOREARM_PART, POSE_PART, STATE_SIZE, Estimate, Person
from carpalknee_app.wrist.fitting.pose_prior import POSE_SIZE
from carpalknee_app.wrist.fitting.settings import FitSettings, Unknowns
from carpalknee_app.xray.solver.chain import Chain
from carpalknee_app.xray.solver.image_term import Evidence, repeats

PIN_PRECISION = 1e9  # far above that of any image, so that a pinned frame stays put
OFFSET_PART = slice(0, POSE_SIZE)  # of the shared unknowns
SHAPE_PART = slice(POSE_SIZE, None)


class Anchor(NamedTuple):
    """A frame that is fitted already, which its neighbour is to stay near."""

    frame: int
    state: Array


class Equations:
    """Normal equations in each frame's state, and in the shared `unknowns`.

    A frame's evidence is in its state and then, if shapes are solved for, in the bodies' coefficients.
    """

    def __init__(
        self, estimate: Estimate, by_frame: Sequence[Evidence], unknowns: Unknowns, settings: FitSettings
    ) -> None:
        self._estimate = estimate
        self._prior = estimate.person.prior
        self._settings = settings

        count = len(by_frame)
        sizes = {Unknowns.POSES: 0, Unknowns.OFFSET: POSE_SIZE, Unknowns.SHAPE: len(self._prior.covariance)}
        size = sizes[unknowns]
        self._own = np.array([evidence.precision[:STATE_SIZE, :STATE_SIZE] for evidence in by_frame])
        self._pulls = np.array([evidence.pull[:STATE_SIZE] for evidence in by_frame])
        self._links = np.zeros((count - 1, STATE_SIZE, STATE_SIZE))
        self._cross = np.zeros((count, STATE_SIZE, size))

        # The shared unknowns start from their prior.
        self._prior_weight = repeats(count)
        self._shared = self._prior_weight * self._prior.precision[:size, :size]
        self._shared_pull = -self._prior_weight * (self._prior.precision @ estimate.person.shared)[:size]
        if unknowns is Unknowns.SHAPE:
            self._add_shape_evidence(by_frame)

    @property
    def matrix(self) -> Chain:
        return Chain(own=self._own, links=self._links, cross=self._cross, shared=self._shared)

    def solve(self) -> tuple[Array, Array]:
        """The (F, 60) changes in the states, and the change in the shared unknowns that are solved for."""
        changes, shared_change = self.matrix.solve(self._pulls[..., None], self._shared_pull[:, None])
        return changes[..., 0], shared_change[:, 0]

    def add_motion_prior(self) -> None:
        """Each frame's pose lies near the person's."""
        precision = self._prior.motion_precision
        departures = (self._estimate.states[:, POSE_PART] - self._estimate.person.pose) @ precision
        self._own[:, POSE_PART, POSE_PART] += precision
        self._pulls[:, POSE_PART] -= departures

        if self._shared.size:
            self._cross[:, POSE_PART, OFFSET_PART] = -precision
            self._shared[OFFSET_PART, OFFSET_PART] += len(departures) * precision
            self._shared_pull[OFFSET_PART] += departures.sum(0)

    def add_forearm_prior(self, *, depth: float, depth_uncertainty: float, turn_uncertainty: Sequence[float]) -> None:
        """The forearm lies where it lies for the whole run, so the frames share one guess between them."""
        expected = np.zeros(6)
        expected[DEPTH] = depth
        # Nothing is expected of its place across the beam.
        precisions = np.r_[0, 0, depth_uncertainty**-2, np.radians(turn_uncertainty) ** -2]
        precisions = precisions * self._prior_weight / len(self._own)

        self._own[:, FOREARM_PART, FOREARM_PART] += np.diag(precisions)
        self._pulls[:, FOREARM_PART] -= precisions * (self._estimate.states[:, FOREARM_PART] - expected)

    def add_smoothness(self, anchor: Anchor | None) -> None:
        """Each frame lies near the next, and the first near the anchor."""
        settings = self._settings
        frames = self._estimate.frames
        states = self._estimate.states
        forearm_step = np.r_[settings.forearm_shift_step, np.radians(settings.forearm_turn_step)]
        precision = block_diag(np.diag(forearm_step**-2), self._prior.step_precision)

        self._links = precision / np.diff(frames)[:, None, None] ** settings.step_growth
        tensions = (self._links @ np.diff(states, axis=0)[..., None])[..., 0]
        self._own[:-1] += self._links
        self._own[1:] += self._links
        self._pulls[:-1] += tensions
        self._pulls[1:] -= tensions

        if anchor:
            link = precision / abs(frames[0] - anchor.frame) ** settings.step_growth
            self._own[0] += link
            self._pulls[0] -= link @ (states[0] - anchor.state)

    def add_pins(self, pins: Mapping[int, Array]) -> None:
        """`pins` are states, by frame number."""
        for index, frame in enumerate(self._estimate.frames.tolist()):
            if frame in pins:
                self._own[index] += PIN_PRECISION * np.eye(STATE_SIZE)
                self._pulls[index] += PIN_PRECISION * (pins[frame] - self._estimate.states[index])

    def _add_shape_evidence(self, by_frame: Sequence[Evidence]) -> None:
        for border, evidence in zip(self._cross, by_frame, strict=True):
            border[:, SHAPE_PART] = evidence.precision[:STATE_SIZE, STATE_SIZE:]
            self._shared[SHAPE_PART, SHAPE_PART] += evidence.precision[STATE_SIZE:, STATE_SIZE:]
            self._shared_pull[SHAPE_PART] += evidence.pull[STATE_SIZE:]


def joint_evidence(person: Person, poses: Array, settings: FitSettings, *, shapes: bool) -> Evidence:
    """The prior on joint spaces: no bone inside another, and most joints near their usual width.

    It is in the same parameters as the image term's, for the ten bones alone.
    """
    usual = person.prior.usual_widths
    widths, jacobian = person.prior.joints.widths(person.bones, poses, shapes=shapes)

    # The pull is robust: it fades for a joint that is far from its usual width.
    is_closed = np.arange(len(PAIRS)) < len(CLOSED)
    closing = np.where(is_closed, 1 / (settings.width_scatter**2 + (widths - usual) ** 2 / 4), 0)

    narrowest = np.minimum(usual, settings.touching)
    parting = np.where(widths < narrowest, 1 / settings.overlap_scatter**2, 0)

    pulls = closing * (usual - widths) + parting * (narrowest - widths)
    return Evidence(precision=jacobian.T * (closing + parting) @ jacobian, pull=pulls @ jacobian)
