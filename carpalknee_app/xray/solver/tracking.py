"""The order of work in tracking rigid meshes: settle the start, follow it, learn the appearance, and refine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert, rotation_vectors, shift, turn, unit
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out, single_threaded_blas
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import FrameDone, Track
from carpalknee_app.xray.solver.part import Part
from carpalknee_app.xray.solver.rigid import FrameFit, JointPrior, RigidSolver
from carpalknee_app.xray.solver.schedule import origin_of, spread, stretches
from carpalknee_app.xray.solver.search import (
    Pixels,
    better_materials,
    settled,
    with_best_polarities,
    with_likely_materials,
)
from carpalknee_app.xray.solver.settings import DEFAULT_SETTINGS, RigidSettings
from carpalknee_app.xray.solver.view import views_of


@dataclass(frozen=True, eq=False, kw_only=True)
class _Starts:
    """The frames from which a run is followed."""

    frames: list[int]
    poses: Array  # (F, B, 4, 4) `camera_from_body`, of which only those frames' count
    held: Array  # (F,): the frames whose poses must stay as they are
    trials: list[Array]  # (B, 4, 4) changes to try on the others

    def settle(self, solver: RigidSolver, frame: int, pixels: Pixels) -> FrameFit:
        poses = self.poses[frame]
        if self.held[frame]:
            # The one step is taken only for its correlation.
            return replace(solver.refine(frame, poses, pixels=[pixels.medium], steps=1), poses=poses)
        return settled(solver, frame, poses, pixels, self.trials)


def track(
    runs: Sequence[Run],
    start: Track,
    *,
    prior: JointPrior | None = None,
    trials: Sequence[Array] = (),
    metal: Collection[str] | None = None,
    settings: RigidSettings = DEFAULT_SETTINGS,
    progress: Progress = SILENT,
) -> Track:
    """Follow the meshes from the pinned frames. Once a run has been tracked, those stay as they are.

    Which meshes are `metal` is found from the image unless it is given. `trials` are (B, 4, 4) changes in the meshes'
    own frames, each of which is tried on a start.
    """
    progress.report("Finding the bones")
    if start.tracked:
        metal = start.metal
    is_metal = None if metal is None else [name in metal for name in start.bones]

    with single_threaded_blas():
        solver = RigidSolver(
            views=views_of(runs, progress),
            polarities=[1] * len(runs),
            parts=[Part(mesh) for mesh in start.bones.values()],
            metal=[False] * len(start.bones),
            prior=prior,
            settings=settings,
            progress=progress,
        )
        starts = _Starts(
            frames=np.flatnonzero(start.pinned).tolist(),
            poses=start.poses @ solver.centres,
            held=start.pinned & start.tracked,
            trials=[invert(solver.centres) @ trial @ solver.centres for trial in trials],
        )
        pixels = _pyramid_pixels(solver, runs[0], starts.poses[starts.frames[0]])

        solver, fits = _settle_starts(solver, starts, pixels, is_metal)
        poses, correlations = _follow(solver, start, fits, pixels)
        found = correlations >= min(settings.lost * correlations.max(), correlations.max())

        progress.report("Fitting the cortex")
        keys = spread(np.flatnonzero(found), settings.key_frames // len(runs))
        solver = solver.with_appearance(keys, poses[keys], pixels=[pixels.fine, pixels.finest])
        poses, correlations, covariances = _refine_frames(solver, poses, found & ~starts.held, pixels)
    return _to_track(solver, start, poses, correlations, covariances)


def _pyramid_pixels(solver: RigidSolver, run: Run, poses: Array) -> Pixels:
    """In proportion to the meshes' size, but no finer than the image."""
    settings = solver.settings
    radius = np.median([part.radius for part in solver.parts])
    scale = np.clip(radius / settings.knee_radius, *settings.pixel_scale_limits)
    image_pixel = poses[:, 2, 3].mean() / run.camera.focal.max()
    return Pixels(*np.maximum(scale * np.array(settings.pixels), image_pixel))


def _settle_starts(
    solver: RigidSolver, starts: _Starts, pixels: Pixels, is_metal: list[bool] | None
) -> tuple[RigidSolver, dict[int, FrameFit]]:
    """Each start's fit. The first start decides the polarities and, unless they are known, the materials."""
    first, *others = starts.frames
    options = [[False, True]] * len(solver.parts) if is_metal is None else [[metal] for metal in is_metal]
    solver = with_likely_materials(solver, first, starts.poses[first], options, pixels.medium)
    solver, fit = with_best_polarities(solver, partial(starts.settle, frame=first, pixels=pixels))

    if is_metal is None:
        better = better_materials(solver, first, fit.poses, pixels.fine)
        if better != solver.metal:
            solver = replace(solver, metal=better)
            fit = starts.settle(solver, first, pixels)

    fits = [fit, *fan_out(partial(starts.settle, solver, pixels=pixels), others, solver.progress)]
    return solver, dict(zip(starts.frames, fits, strict=True))


def _follow(solver: RigidSolver, start: Track, fits: dict[int, FrameFit], pixels: Pixels) -> tuple[Array, Array]:
    """Every frame's poses and correlation, from those of some frames. A lost frame keeps the last poses."""
    count = len(start.poses)
    usual = max(fit.correlation for fit in fits.values())
    poses = {frame: fit.poses for frame, fit in fits.items()}
    correlations = {frame: fit.correlation for frame, fit in fits.items()}

    def follow(stretch: range) -> None:
        before = last = poses[origin_of(stretch)]
        for frame in stretch:
            fit = _next_frame(solver, frame, before, last, usual, pixels)
            before = last
            preview = None
            if fit.correlation >= solver.settings.lost * usual:
                last = fit.poses
                preview = FrameDone(frame, start.bones, last @ invert(solver.centres))

            poses[frame] = last
            correlations[frame] = fit.correlation
            solver.progress.report("Following the bones", len(poses) / count, preview=preview)

    fan_out(follow, stretches(list(fits), count), solver.progress)
    frames = range(count)
    return np.array([poses[frame] for frame in frames]), np.array([correlations[frame] for frame in frames])


def _next_frame(solver: RigidSolver, frame: int, before: Array, last: Array, usual: float, pixels: Pixels) -> FrameFit:
    """From the poses in the two frames before it."""
    steps = solver.settings.following_steps - (len(solver.views) - 1)
    fit = solver.refine(frame, _extrapolated(before, last), expected=last, pixels=[pixels.medium], steps=steps)
    if fit.correlation < solver.settings.search_below * usual:
        searched = settled(solver, frame, last, pixels)
        if searched.correlation > fit.correlation:
            return searched
    return fit


def _extrapolated(before: Array, last: Array) -> Array:
    """The motion in the image's plane goes on. That out of it is too little known, and would run away."""
    centres = last[:, :3, 3]
    rays = unit(centres)

    def along_rays(vectors: Array) -> Array:
        return rays * (rays * vectors).sum(1, keepdims=True)

    shifts = centres - before[:, :3, 3]
    turns = rotation_vectors((last @ invert(before))[:, :3, :3])
    return shift(shifts - along_rays(shifts)) @ turn(along_rays(turns), centres) @ last


def _refine_frames(solver: RigidSolver, poses: Array, free: Array, pixels: Pixels) -> tuple[Array, Array, Array]:
    """Every frame's poses, each body's correlation, and the posterior covariance. Only `free` frames move."""
    steps = 2 if len(poses) <= solver.settings.key_frames else 1

    def refine(frame: int) -> tuple[Array, Array, Array]:
        if free[frame]:
            fit = solver.refine(frame, poses[frame], pixels=[pixels.fine, pixels.finest, pixels.finest], steps=steps)
        else:
            fit = replace(solver.refine(frame, poses[frame], pixels=[pixels.finest], steps=1), poses=poses[frame])
        return fit.poses, fit.by_body(), np.linalg.inv(fit.precision)

    by_frame = fan_out(refine, range(len(poses)), solver.progress, "Refining every frame")
    refined, correlations, covariances = zip(*by_frame, strict=True)
    return np.array(refined), np.array(correlations), np.array(covariances)


def _to_track(solver: RigidSolver, start: Track, poses: Array, correlations: Array, covariances: Array) -> Track:
    settings = solver.settings
    usual = np.percentile(correlations, settings.usual_percentile, axis=0)
    matched = correlations >= np.maximum(settings.least_correlation, settings.lost * usual)

    covariances = settings.inflation**2 * covariances
    if len(solver.views) == 1:
        covariances = covariances + _depth_covariances(solver, poses)

    return replace(
        start,
        poses=poses @ invert(solver.centres),
        correlations=correlations,
        fitted=matched.all(1),
        pinned=start.pinned & start.tracked,
        reliability=_surface_errors(solver.parts, covariances),
        tracked=True,
        matched=matched,
        covariances=covariances,
        metal=tuple(name for name, metal in zip(start.bones, solver.metal, strict=True) if metal),
    )


def _depth_covariances(solver: RigidSolver, poses: Array) -> Array:
    """(F, 6 B, 6 B): what one view leaves open of each body's place along its ray."""
    rays_in_bodies = np.einsum("fbij,fbi->fbj", poses[..., :3, :3], poses[..., :3, 3])
    twists = np.concatenate([rays_in_bodies, np.zeros_like(rays_in_bodies)], axis=-1)
    deviations = solver.settings.depth_uncertainty * twists.reshape(len(poses), -1)

    shared = solver.settings.linked_share if solver.prior else 0.0
    between_bodies = shared + (1 - shared) * np.eye(len(solver.parts))
    return np.kron(between_bodies, np.ones((6, 6))) * deviations[:, :, None] * deviations[:, None]


def _surface_errors(parts: Sequence[Part], covariances: Array) -> Array:
    """(F,): the root mean square error in mm to expect over the surfaces."""
    variances = covariances.diagonal(axis1=1, axis2=2).reshape(len(covariances), -1, 2, 3).sum(-1)
    of_shifts = variances[..., 0]
    of_turns = variances[..., 1]
    # On a sphere, the mean square distance from any axis is two thirds of the radius squared.
    levers = np.array([2 / 3 * part.radius**2 for part in parts])
    return np.sqrt((of_shifts + of_turns * levers).mean(1))
