"""Gauss-Newton steps for any rigid bodies, all at once, in one view or two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert, shift, to_twists, unit, with_twists
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.xray.rendering.body import Body, all_changed, rigid_parameters, sparse_points
from carpalknee_app.xray.rendering.pyramid import PyramidLevel
from carpalknee_app.xray.solver.chain import Chain
from carpalknee_app.xray.solver.image_term import Comparison, Evidence, of_all_views, repeats
from carpalknee_app.xray.solver.part import Part
from carpalknee_app.xray.solver.settings import RigidSettings
from carpalknee_app.xray.solver.view import View

FINITE_DIFFERENCE = 1e-4  # mm and radians, for a joint prior's derivatives

# From (..., B, 4, 4) poses of the meshes, residuals in standard deviations.
type JointPrior = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class FrameFit:
    """Poses, with the comparisons and the precision from just before the last step to them."""

    poses: Array
    comparisons: list[Comparison]  # one for each view
    precision: Array

    @property
    def correlation(self) -> float:
        return float(np.mean([comparison.correlation for comparison in self.comparisons]))

    def by_body(self) -> Array:
        """Each body's own correlation."""
        return np.mean([comparison.by_body() for comparison in self.comparisons], axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class RigidSolver:
    """Some parts, how they look in each view, and the steps that fit them. Poses here are `camera_from_body`."""

    views: list[View]
    polarities: list[int]  # for each view, whether bone is bright (1) or dark (-1)
    parts: list[Part]
    metal: list[bool]  # for each part
    prior: JointPrior | None
    settings: RigidSettings
    progress: Progress
    # The bodies' coefficients of swelling and of cortex, if they have been fitted.
    appearance: Array = field(default_factory=lambda: np.zeros(0))

    @cached_property
    def bodies(self) -> list[Body]:
        bodies = [part.metal if metal else part.bone for part, metal in zip(self.parts, self.metal, strict=True)]
        return all_changed(bodies, self.appearance)

    @cached_property
    def centres(self) -> Array:
        """(B, 4, 4) `mesh_from_body`."""
        return shift(np.array([part.mesh.centroid for part in self.parts]))

    def levels(self, frame: int, poses: Array, pixel: float, *, reach: float = 0.0) -> list[PyramidLevel]:
        """One for each view. `reach` adds mm all round."""
        points = sparse_points(self.bodies, poses)
        points = np.vstack([points - reach, points + reach])

        ends = []
        for part, pose, metal in zip(self.parts, poses, self.metal, strict=True):
            if not metal and part.end:
                ends.append(part.end.moved(pose))

        return [
            view.level(frame, points, ends, pixel=pixel, polarity=polarity)
            for view, polarity in zip(self.views, self.polarities, strict=True)
        ]

    def refine(
        self, frame: int, poses: Array, *, pixels: Sequence[float], steps: int, expected: Array | None = None
    ) -> FrameFit:
        """Take `steps` steps in each level. The poses are drawn weakly to those `expected`, or else to their start."""
        if expected is None:
            expected = poses
        for pixel in pixels:
            self.progress.check()
            levels = self.levels(frame, poses, pixel)
            for _ in range(steps):
                comparisons = self._comparisons(levels, poses)
                evidence = self._evidence(comparisons, poses, expected, appearance=False)
                twists = np.linalg.solve(evidence.precision, evidence.pull)
                poses = self._stepped(poses, twists, pixel)
        return FrameFit(poses, comparisons, evidence.precision)

    def with_appearance(self, frames: Array, poses: Array, *, pixels: Sequence[float]) -> RigidSolver:
        """Fit the bones' cortices and swelling, which all frames share, together with (F, B, 4, 4) poses."""
        mode_count = sum(body.mode_count for body in self.bodies)
        solver = replace(self, appearance=np.zeros(mode_count))
        if mode_count == 0:
            return solver

        expected = poses
        for pixel in pixels:
            levels = self._levels_of_frames(frames, poses, pixel)
            for _ in range(self.settings.appearance_steps):
                solver, poses = solver._appearance_step(levels, poses, expected, pixel)
        return solver

    def _levels_of_frames(self, frames: Array, poses: Array, pixel: float) -> list[list[PyramidLevel]]:
        def levels_of(index: int) -> list[PyramidLevel]:
            return self.levels(frames[index], poses[index], pixel)

        return fan_out(levels_of, range(len(frames)), self.progress)

    def _appearance_step(
        self, levels: Sequence[list[PyramidLevel]], poses: Array, expected: Array, pixel: float
    ) -> tuple[RigidSolver, Array]:
        def evidence_of(index: int) -> Evidence:
            comparisons = self._comparisons(levels[index], poses[index])
            return self._evidence(comparisons, poses[index], expected[index], appearance=True)

        twists, change = self._solve_with_appearance(fan_out(evidence_of, range(len(poses)), self.progress))
        stepped = [self._stepped(own, twist, pixel) for own, twist in zip(poses, twists, strict=True)]
        limit = self.settings.longest_appearance_step
        return replace(self, appearance=self.appearance + change.clip(-limit, limit)), np.array(stepped)

    def _solve_with_appearance(self, by_frame: Sequence[Evidence]) -> tuple[Array, Array]:
        """Each frame's twists, and the change in the appearance, whose prior is a unit Gaussian."""
        rigid = rigid_parameters(self.bodies, shapes=True)
        precisions = np.array([evidence.precision for evidence in by_frame])
        pulls = np.array([evidence.pull for evidence in by_frame])
        prior_weight = repeats(len(by_frame))

        chain = Chain(
            own=precisions[:, rigid][..., rigid],
            links=np.zeros((len(by_frame) - 1, rigid.sum(), rigid.sum())),
            cross=precisions[:, rigid][..., ~rigid],
            shared=precisions.sum(0)[np.ix_(~rigid, ~rigid)] + prior_weight * np.eye(len(self.appearance)),
        )
        shared_pull = pulls[:, ~rigid].sum(0) - prior_weight * self.appearance
        twists, change = chain.solve(pulls[:, rigid, None], shared_pull[:, None])
        return twists[..., 0], change[:, 0]

    def _comparisons(self, levels: Sequence[PyramidLevel], poses: Array) -> list[Comparison]:
        return [
            Comparison(level, self.bodies, view.camera_from_first @ poses, wanted=range(len(poses)))
            for level, view in zip(levels, self.views, strict=True)
        ]

    def _evidence(
        self, comparisons: Sequence[Comparison], poses: Array, expected: Array, *, appearance: bool
    ) -> Evidence:
        """One frame's normal equations: its images', with the priors on its poses added."""
        evidence = of_all_views([comparison.evidence(shapes=appearance) for comparison in comparisons])

        jacobian, residuals = self._from_expected(poses, expected)
        if self.prior:
            joint_jacobian, joint_residuals = self._linearised(self.prior, poses)
            jacobian = np.vstack([jacobian, joint_jacobian])
            residuals = np.r_[residuals, joint_residuals]

        rigid = rigid_parameters(self.bodies, shapes=appearance)
        evidence.precision[np.ix_(rigid, rigid)] += jacobian.T @ jacobian
        evidence.pull[rigid] -= residuals @ jacobian
        return evidence

    def _from_expected(self, poses: Array, expected: Array) -> tuple[Array, Array]:
        """The Jacobian and the residuals, in standard deviations, of the poses' departures from those expected."""
        deviations = np.r_[self.settings.expected_shift, np.radians(self.settings.expected_turn)]
        in_camera_axes = [np.kron(np.eye(2), pose[:3, :3]) / deviations[:, None] for pose in poses]
        jacobian = block_diag(*in_camera_axes)
        departures = -to_twists(invert(poses) @ expected).ravel()
        return jacobian, jacobian @ departures

    def _linearised(self, prior: JointPrior, poses: Array) -> tuple[Array, Array]:
        """The joint prior's Jacobian, by finite differences, and its residuals."""
        size = 6 * len(poses)
        nudges = np.vstack([np.zeros(size), FINITE_DIFFERENCE * np.eye(size)]).reshape(-1, len(poses), 6)
        values = prior(with_twists(poses, nudges) @ invert(self.centres))
        residuals = values[0]
        return (values[1:] - residuals).T / FINITE_DIFFERENCE, residuals

    def _stepped(self, poses: Array, twists: Array, pixel: float) -> Array:
        """Apply the twists, all shortened alike if any body would move too far across the beam."""
        twists = twists.reshape(-1, 6)
        shifts = (poses[:, :3, :3] @ twists[:, :3, None])[..., 0]
        across_beam = np.linalg.norm(np.cross(shifts, unit(poses[:, :3, 3])), axis=1)
        turns = np.linalg.norm(twists[:, 3:], axis=1)
        radii = np.array([part.radius for part in self.parts])

        farthest = (across_beam + turns * radii / 2).max()
        share = min(self.settings.longest_step * pixel / (farthest + 1e-9), 1)
        return with_twists(poses, twists * share)
