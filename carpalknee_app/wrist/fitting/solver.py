"""The Gauss-Newton solver: one step moves every bone in every frame, and their shared shape, at once.

It takes the place of the paper's search along one parameter at a time (section IV-C).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import CARPUS, FOREARM, RADIUS
from carpalknee_app.wrist.fitting.equations import Anchor, Equations, joint_evidence
from carpalknee_app.wrist.fitting.estimate import (
    DEPTH,
    POSE_PART,
    STATE_SIZE,
    Estimate,
    Person,
    twists_of,
    without_own_depths,
)
from carpalknee_app.wrist.fitting.parts import CARRIERS
from carpalknee_app.wrist.fitting.pose_prior import POSE_SIZE
from carpalknee_app.wrist.fitting.prior import Prior
from carpalknee_app.wrist.fitting.settings import FitSettings, Stage, Unknowns
from carpalknee_app.wrist.training.model import POSE_WEIGHTS
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.body import rigid_parameters
from carpalknee_app.xray.rendering.pyramid import PyramidLevel
from carpalknee_app.xray.solver.image_term import Comparison, Evidence, of_all_views, repeats
from carpalknee_app.xray.solver.view import CutEnd, View

POINT_STRIDE = 10  # A tenth of the bones' points is enough to say which part of a frame they cover.


@dataclass(frozen=True, eq=False, kw_only=True)
class Solver:
    """Fits a right wrist to a run."""

    run: Run  # of the first view
    views: list[View]
    prior: Prior
    settings: FitSettings
    progress: Progress
    pins: Mapping[int, Array] = field(default_factory=dict)  # the states of frames that must not move

    @property
    def frame_count(self) -> int:
        return len(self.run.frames)

    def refine(self, estimate: Estimate, stage: Stage, *, anchor: Anchor | None = None) -> Estimate:
        """Take a stage's steps. The estimate's first frame is to stay near the `anchor`."""
        for pixel in stage.pixels:
            levels = self._levels_by_frame(estimate, pixel)
            for _ in range(stage.steps):
                by_frame, correlations = self._evidence_by_frame(estimate, levels, stage.unknowns)
                equations = self._equations(estimate, by_frame, stage.unknowns, anchor)
                equations.add_pins(self.pins)
                estimate = replace(self._stepped(estimate, *equations.solve()), correlations=correlations)
        return estimate

    def correlations(self, estimate: Estimate, pixel: float) -> list[float]:
        """Of the estimate's first frame, in each view where it has been found."""
        comparisons = self._comparisons(estimate.person, estimate.poses(0), self._levels(estimate, pixel, 0))
        return [comparison.correlation for comparison in comparisons]

    def variances(self, estimate: Estimate, pixel: float, *, by_state: Array, by_shared: Array) -> Array:
        """(F, M) posterior variances of M measures in each frame.

        Their (F, M, 60) derivatives by that frame's state are given, and those by the shared unknowns.
        """
        levels = self._levels_by_frame(estimate, pixel)
        by_frame, _ = self._evidence_by_frame(estimate, levels, Unknowns.SHAPE)
        # The pins are left out: a pin is the user's guess, and no measurement.
        matrix = self._equations(estimate, by_frame, Unknowns.SHAPE, anchor=None).matrix

        # Each measure in each frame is one right-hand side.
        count = len(estimate.frames)
        own_sides = np.einsum("fms,fg->fsgm", by_state, np.eye(count)).reshape(count, STATE_SIZE, -1)
        shared_sides = by_shared.reshape(-1, by_shared.shape[-1]).T
        own, shared = matrix.solve(own_sides, shared_sides)

        variances = (own * own_sides).sum((0, 1)) + (shared * shared_sides).sum(0)
        return repeats(count) * variances.reshape(count, -1)

    def _levels_by_frame(self, estimate: Estimate, pixel: float) -> list[list[PyramidLevel]]:
        return fan_out(partial(self._levels, estimate, pixel), range(len(estimate.frames)), self.progress)

    def _levels(self, estimate: Estimate, pixel: float, index: int) -> list[PyramidLevel]:
        """Of one of the estimate's frames, in each view where it has been found."""
        poses = estimate.poses(index)
        shapes = estimate.person.shapes
        points = apply(poses, shapes[:, ::POINT_STRIDE]).reshape(-1, 3)

        # The model's shafts end where the real ones go on.
        end_points = apply(poses[FOREARM], shapes[FOREARM])[self.prior.shaft_caps]
        if pixel <= self.settings.whole_shaft_pixel:
            known_end = apply(poses[RADIUS], np.array([0, 0, self.prior.shaft_end]))
            end_points = np.vstack([end_points, known_end])
        end = CutEnd(end_points, onwards=poses[RADIUS, :3, 2])

        return [
            view.level(estimate.frames[index], points, [end], pixel=pixel, polarity=polarity)
            for view, polarity in zip(self.views, estimate.orientation.polarities, strict=False)
        ]

    def _comparisons(self, person: Person, poses: Array, levels: Sequence[PyramidLevel]) -> list[Comparison]:
        return [
            Comparison(level, person.bodies, view.camera_from_first @ poses[CARRIERS], wanted=CARPUS)
            for level, view in zip(levels, self.views, strict=False)
        ]

    def _evidence_by_frame(
        self, estimate: Estimate, levels: Sequence[list[PyramidLevel]], unknowns: Unknowns
    ) -> tuple[list[Evidence], Array]:
        """Each frame's evidence, and its correlation in the first view."""

        def of_frame(index: int) -> tuple[Evidence, float]:
            return self._evidence(estimate, index, levels[index], shapes=unknowns is Unknowns.SHAPE)

        by_frame, correlations = zip(*fan_out(of_frame, range(len(levels)), self.progress), strict=True)
        return list(by_frame), np.array(correlations)

    def _evidence(
        self, estimate: Estimate, index: int, levels: Sequence[PyramidLevel], *, shapes: bool
    ) -> tuple[Evidence, float]:
        """What one frame's images and joints say of its state, and then of the shape coefficients."""
        person = estimate.person
        poses = estimate.poses(index)
        twists = twists_of(estimate.states[index], poses)
        rigid = rigid_parameters(person.bodies, shapes=shapes)

        comparisons = self._comparisons(person, poses, levels)
        by_view = []
        for comparison, view in zip(comparisons, self.views, strict=False):
            seen_twists = without_own_depths(twists, view.camera_from_first @ poses)
            by_view.append(_in_state(comparison.evidence(shapes=shapes), seen_twists[CARRIERS], rigid))
        evidence = of_all_views(by_view)

        # The joints involve only the bones, which come before the metacarpals.
        of_joints = joint_evidence(person, poses, self.settings, shapes=shapes)
        of_joints = _in_state(of_joints, twists, rigid[: len(of_joints.pull)])
        size = len(of_joints.pull)
        evidence.precision[:size, :size] += of_joints.precision
        evidence.pull[:size] += of_joints.pull
        return evidence, comparisons[0].correlation

    def _equations(
        self, estimate: Estimate, by_frame: Sequence[Evidence], unknowns: Unknowns, anchor: Anchor | None
    ) -> Equations:
        """With every prior, but no pin."""
        depth, depth_uncertainty = self._expected_depth(estimate, unknowns)
        is_searching = len(estimate.frames) == 1 and self.frame_count > 1 and anchor is None
        turn_uncertainty = self.settings.search_turn if is_searching else self.settings.forearm_turn

        equations = Equations(estimate, by_frame, unknowns, self.settings)
        equations.add_motion_prior()
        equations.add_forearm_prior(depth=depth, depth_uncertainty=depth_uncertainty, turn_uncertainty=turn_uncertainty)
        equations.add_smoothness(anchor)
        return equations

    def _expected_depth(self, estimate: Estimate, unknowns: Unknowns) -> tuple[float, float]:
        """The radius's distance, and its standard deviation.

        One view cannot tell size from distance. So while the person may change, the distance is held still, or the
        model's faults would pose as evidence. Known bones first find theirs from their shadows.
        """
        has_one_view = len(estimate.orientation.polarities) == 1
        is_finding_depth = self.prior.knows_size and not estimate.depth_is_settled
        if has_one_view and unknowns is not Unknowns.POSES and not is_finding_depth:
            return estimate.states[:, DEPTH].mean(), self.settings.held_depth
        return self.run.depth, self.run.depth_uncertainty

    def _stepped(self, estimate: Estimate, changes: Array, shared_change: Array) -> Estimate:
        """Apply the changes, all shortened alike if any bone's pose or shape would move too far."""
        bone_modes = sum(bone.mode_count for bone in self.prior.bones)
        by_pose = np.abs(changes[:, POSE_PART] * POSE_WEIGHTS[POSE_PART]).max()
        by_shape = np.abs(shared_change[POSE_SIZE : POSE_SIZE + bone_modes]).max(initial=0)
        share = min(self.settings.longest_step / (max(by_pose, by_shape) + 1e-9), 1)

        person = estimate.person
        if len(shared_change):
            shared = person.shared.copy()
            shared[: len(shared_change)] += share * shared_change
            person = Person(self.prior, shared)
        return replace(estimate, person=person, states=estimate.states + share * changes)


def _in_state(evidence: Evidence, twists: Array, rigid: Array) -> Evidence:
    """From the bodies' own parameters, of which `rigid` marks the twists, to the state and then their modes."""
    state_from_twists = twists.reshape(-1, STATE_SIZE).T

    def converted(rows: Array) -> Array:
        return np.concatenate([state_from_twists @ rows[rigid], rows[~rigid]])

    return Evidence(precision=converted(converted(evidence.precision).T), pull=converted(evidence.pull))
