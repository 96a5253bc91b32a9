"""The order of work in tracking rigid meshes: settle the start, follow it, learn the looks, and refine."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert, rotation_vectors, shift, turn, unit
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.threads import fan_out, single_threaded_blas
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.rendering.pyramid import contrast
from carpalknee_app.xray.result import FrameDone, Track
from carpalknee_app.xray.solver.rigid import JointPrior, Part, Scene, Step
from carpalknee_app.xray.solver.view import LOST, sights_of, spread, stretches

PIXELS = np.array([2.6, 1.6, 1.0, 0.6])  # mm in the bands, for a knee
KNEE_RADIUS = 35.0  # mm
REACH = 9.0  # of the coarsest pixels: how far from its start a mesh is looked for
KEY_FRAMES = 6
CONVINCING = 0.7  # correlation
LEAST_CORRELATION = 0.45  # a mesh laid on the wrong bone stays under this
SHADOW_DOUBT = 0.008  # of the distance that one view gives, since the size of a shadow is all that tells it
LINKED_SHARE = 0.98  # of that variance, which bodies that a prior links have in common
INFLATION = 2.0  # of the posterior's standard deviations, which leave out the faults of the model


def track(
    runs: Sequence[Run],
    start: Track,
    *,
    prior: JointPrior | None = None,
    trials: Sequence[Array] = (),
    metal: Collection[str] | None = None,
    progress: Progress = SILENT,
) -> Track:
    """Follow the meshes from the pinned frames. Once a run has been tracked, those stay as they are.

    Which meshes are `metal` is found from the image unless it is given. `trials` are (B, 4, 4) changes in the meshes'
    own frames, each of which is tried on a start.
    """
    progress.report("Finding the bones")
    with single_threaded_blas():
        parts, origins = [Part(mesh) for mesh in start.bones.values()], np.flatnonzero(start.pinned).tolist()
        scene = Scene(sights_of(runs, progress), [1] * len(runs), parts, [False] * len(parts), prior, progress)
        poses, held = start.poses @ scene.centres, start.pinned & start.tracked
        size = np.clip(np.median([part.radius for part in parts]) / KNEE_RADIUS, 0.6, 1.3)
        pixels = np.maximum(size * PIXELS, poses[origins[0], :, 2, 3].mean() / runs[0].camera.focal.max())
        known = start.metal if start.tracked else metal
        options = [[name in known] if known is not None else [False, True] for name in start.bones]
        scene = _with_materials(scene, origins[0], poses[origins[0]], options, pixels[1])
        changes = [invert(scene.centres) @ trial @ scene.centres for trial in trials]

        def settle(scene: Scene, frame: int) -> Step:
            if held[frame]:
                return replace(scene.refine(frame, poses[frame], poses[frame], pixels[1:2], 1), poses=poses[frame])
            return _settled(scene, frame, poses[frame], changes, pixels)

        scene, first = _best_scene(scene, partial(settle, frame=origins[0]), origins[0], pixels, known is None)
        steps = [first, *fan_out(partial(settle, scene), origins[1:], progress)]
        poses, scores = _followed(scene, start, dict(zip(origins, steps, strict=True)), pixels)
        found = np.flatnonzero(scores >= min(LOST * scores.max(), scores.max()))
        progress.report("Fitting the cortex")
        keys = spread(found, KEY_FRAMES // len(runs))
        scene = scene.with_looks(keys, poses[keys], pixels[2:], 2)[0]

        def finish(frame: int) -> tuple[Array, Array, Array]:
            moves = frame in found and not held[frame]
            step = scene.refine(
                frame,
                poses[frame],
                poses[frame],
                pixels[3:] if not moves else pixels[[2, 3, 3]],
                1 + moves * (len(poses) <= KEY_FRAMES),
            )
            return step.poses if moves else poses[frame], step.by_body(), np.linalg.inv(step.precision)

        finished = fan_out(finish, range(len(poses)), progress, "Refining every frame")
    return _result(scene, start, *(np.array(each) for each in zip(*finished, strict=True)))


def _result(scene: Scene, start: Track, poses: Array, correlations: Array, covariances: Array) -> Track:
    matched = correlations >= np.maximum(LEAST_CORRELATION, LOST * np.percentile(correlations, 90, axis=0))
    covariances = INFLATION**2 * covariances
    if len(scene.sights) == 1:
        outwards = np.pad(np.einsum("fbij,fbi->fbj", poses[..., :3, :3], poses[..., :3, 3]), ((0, 0), (0, 0), (0, 3)))
        flat = SHADOW_DOUBT * outwards.reshape(len(poses), -1)
        shared = LINKED_SHARE * bool(scene.prior)
        linked = np.kron(shared + (1 - shared) * np.eye(len(scene.parts)), np.ones((6, 6)))
        covariances = covariances + linked * flat[:, :, None] * flat[:, None]
    variances = covariances.diagonal(axis1=1, axis2=2).reshape(len(poses), -1, 2, 3).sum(-1)
    errors = variances[..., 0] + variances[..., 1] * [2 / 3 * part.radius**2 for part in scene.parts]
    return replace(
        start,
        poses=poses @ invert(scene.centres),
        correlations=correlations,
        fitted=matched.all(1),
        pinned=start.pinned & start.tracked,
        reliability=np.sqrt(errors.mean(1)),
        tracked=True,
        matched=matched,
        covariances=covariances,
        metal=tuple(name for name, metal in zip(start.bones, scene.metal, strict=True) if metal),
    )


def _matches(scene: Scene, frame: int, poses: Array, chosen: list[int], pixel: float) -> list[tuple[Array, Array]]:
    """For each view, the correlation of some bodies with the frame at each shift, and one pixel's shift in mm."""
    from scipy import signal  # Slow to import, and the window should open at once.

    found = []
    for sight, band in zip(scene.sights, scene.bands(frame, poses, pixel, REACH * pixel), strict=True):
        grid, bodies = band.grid, [scene.bodies[index] for index in chosen]
        detail, weights, _ = grid.projected(bodies, sight.camera_from_first @ poses[chosen], range(len(bodies)))
        template, image = weights * detail / contrast(detail, weights), band.detail / contrast(band.detail, grid.shown)
        scores = signal.correlate(np.pad(grid.shown * image, int(REACH)), template, "valid", "fft")
        scores /= np.sqrt((template**2).sum() * weights.sum()) + 1e-9
        found.append((scores, pixel * sight.camera_from_first[:2, :3]))
    return found


def _with_materials(scene: Scene, frame: int, poses: Array, options: list[list[bool]], pixel: float) -> Scene:
    """Bone may be dark or bright in each view, and each mesh bone or metal: whichever matches best nearby."""
    peaks = {}
    for index, metal in ((index, metal) for index, own in enumerate(options) for metal in own):
        alone = replace(scene, parts=scene.parts[index : index + 1], metal=[metal])
        found = [scores for scores, _ in _matches(alone, frame, poses[[index]], [0], pixel)]
        peaks[index, metal] = np.array([[scores.max(), -scores.min()] for scores in found])
    best = np.sum([np.max([peaks[index, metal] for metal in own], 0) for index, own in enumerate(options)], 0).argmax(1)
    totals = {key: own[range(len(best)), best].sum() for key, own in peaks.items()}
    metals = [max(own, key=lambda metal, index=index: totals[index, metal]) for index, own in enumerate(options)]  # type: ignore[misc]
    return replace(scene, polarities=(1 - 2 * best).tolist(), metal=metals)


def _best_scene(
    scene: Scene, settle: Callable[[Scene], Step], frame: int, pixels: Array, any_material: bool
) -> tuple[Scene, Step]:
    """A rough start can make dark look bright, and metal like bone. Near the answer they are easily told apart."""
    tried = [(scene, settle(scene))]
    if tried[0][1].correlation < CONVINCING:
        for signs in list(product([1, -1], repeat=len(scene.sights)))[:0:-1]:
            flipped = replace(scene, polarities=np.multiply(scene.polarities, signs).tolist())
            tried.append((flipped, settle(flipped)))
            if tried[-1][1].correlation >= CONVINCING:
                break
    scene, step = max(tried, key=lambda each: each[1].correlation)
    if any_material:
        swapped = replace(scene, metal=[not metal for metal in scene.metal])
        before, after = (
            each.refine(frame, step.poses, step.poses, pixels[2:3], 3).by_body() for each in (scene, swapped)
        )
        if (after > before).any():
            scene = replace(scene, metal=(np.array(scene.metal) ^ (after > before)).tolist())
            step = settle(scene)
    return scene, step


def _shifted(scene: Scene, frame: int, poses: Array, chosen: list[int], pixel: float) -> tuple[float, Array]:
    """The best correlation of some bodies nearby, and the shift to it."""
    rows, wanted, total = [], [], 0.0
    for scores, axes in _matches(scene, frame, poses, chosen, pixel):
        rows.append(axes / pixel**2)
        wanted += [place - int(REACH) for place in np.unravel_index(scores.argmax(), scores.shape)][::-1]
        total += scores.max()
    return total, shift(np.linalg.lstsq(np.vstack(rows), np.array(wanted, float), rcond=0.1)[0])


def _settled(scene: Scene, frame: int, poses: Array, changes: Sequence[Array], pixels: Array) -> Step:
    """From a rough start. Linked bodies are searched for together, in each trial pose; free ones each alone."""
    starts = [poses]
    if changes:
        everything, centre = list(range(len(poses))), poses[0, :3, 3]
        spins = turn(np.outer(np.radians([0, -12, 12]), unit(centre)), centre)
        tried = [spin @ poses @ change for spin, change in product(spins, changes)]
        found = fan_out(lambda trial: _shifted(scene, frame, trial, everything, pixels[0]), tried, scene.progress)
        starts = [found[index][1] @ tried[index] for index in np.argsort([-score for score, _ in found])[:4]]
    else:
        starts.append(
            np.array([_shifted(scene, frame, poses, [body], pixels[1])[1] for body in range(len(poses))]) @ poses
        )
    steps = fan_out(lambda each: scene.refine(frame, each, each, pixels[:2], 4), starts, scene.progress)
    best = max(steps, key=lambda step: step.correlation).poses
    return scene.refine(frame, best, best, pixels[1:2], 4)


def _carried_on(before: Array, last: Array) -> Array:
    """The motion in the image's plane goes on. That out of it is too little known, and would run away."""
    rays, centres = unit(last[:, :3, 3]), last[:, :3, 3]
    step, spin = centres - before[:, :3, 3], rotation_vectors((last @ invert(before))[:, :3, :3])
    step, spin = step - rays * (rays * step).sum(1, keepdims=True), rays * (rays * spin).sum(1, keepdims=True)
    return shift(step) @ turn(spin, centres) @ last


def _followed(scene: Scene, start: Track, steps: dict[int, Step], pixels: Array) -> tuple[Array, Array]:
    """Every frame's poses and correlation, from those of the origins."""
    count, usual = len(start.poses), max(step.correlation for step in steps.values())
    done = {frame: (step.poses, step.correlation) for frame, step in steps.items()}

    def follow(frames: range) -> None:
        last = before = done[frames.start - frames.step][0]
        for frame in frames:
            step = scene.refine(frame, _carried_on(before, last), last, pixels[1:2], 4 - len(scene.sights))
            if step.correlation < 0.9 * usual:
                step = max(step, _settled(scene, frame, last, (), pixels), key=lambda each: each.correlation)
            lost = step.correlation < LOST * usual
            before, last = last, last if lost else step.poses
            done[frame] = last, step.correlation
            preview = None if lost else FrameDone(frame, start.bones, last @ invert(scene.centres))
            scene.progress.report("Following the bones", len(done) / count, preview=preview)

    fan_out(follow, stretches(list(steps), count), scene.progress)
    return np.array([done[frame][0] for frame in range(count)]), np.array([done[frame][1] for frame in range(count)])
