"""Finding the wrist in a frame: anywhere, at any rotation, from any of four sides, with bone dark or bright."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import fft, ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import CARPUS, RADIUS
from carpalknee_app.wrist.anatomy.kinematics import move, to_vectors
from carpalknee_app.wrist.fitting.estimate import Estimate, Person, View
from carpalknee_app.wrist.fitting.parts import CARRIERS
from carpalknee_app.wrist.fitting.prior import with_radius
from carpalknee_app.wrist.fitting.solver import Engine
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.pyramid import Band, Grid, contrast
from carpalknee_app.xray.solver.view import CUT_MARGIN

PIXEL = 1.3  # mm: the carpals still show apart
REACH = 72.0  # mm round the radius's end that can hold part of the wrist
WIDEST_FIELD = 260.0  # mm from the middle of the image: past the corner of the largest detector
CLICK_DOUBT = 18.0  # mm from the click to the middle of the radius's end
ZOOM_STEP = 0.09
ZOOM_COST = 0.05  # the share of its score that a place loses at one standard deviation of apparent size
STARTS_PER_PLACE = 3
ROTATIONS = np.radians(np.arange(0, 360, 10))
# `camera_from_wrist` with the fingers up, as the beam enters the back of the wrist, the palm, or either side.
FROM_BACK, FROM_PALM, FROM_THUMB, FROM_ULNA = (
    np.array([[np.cos(angle), np.sin(angle), 0], [0, 0, 1], [np.sin(angle), -np.cos(angle), 0]]).round()
    for angle in np.radians([0, 180, 90, 270])
)
DEVIATIONS = np.radians([[0, -15, 0], [0, 5, 0], [0, 25, 0]])
FLEXIONS = np.radians([[-35, 0, 0], [0, 0, 0], [35, 0, 0]])


@dataclass(frozen=True, eq=False)
class Trials:
    """Each facing is tried with each of the wrist's angles, at each rotation in the image."""

    facings: list[Array]
    angles: Array
    rotations: Array
    kept: int


FRONTAL = Trials([FROM_BACK, FROM_PALM], DEVIATIONS, ROTATIONS, 12)
LATERAL = Trials([FROM_THUMB, FROM_ULNA], FLEXIONS, ROTATIONS, 6)


def near_view(view: View) -> Trials:
    """For a wrist that was lost, and will have come back lying much as it was."""
    return Trials([view.rotation], np.vstack([DEVIATIONS, FLEXIONS[::2]]), np.radians([-10, 0, 10]), 2)


def find_wrist(engine: Engine, person: Person, frame: int, click: Array | None, trials: Trials) -> list[Estimate]:
    """The likeliest places, by correlating the person's wrist with the frame. A click keeps them near it."""
    run = engine.run
    extent = np.array(run.frames.shape[:0:-1]) - 1
    whole = min(0.55 * (extent * run.depth / run.camera.focal).max(), WIDEST_FIELD)
    reach, centre = (REACH, click) if click is not None else (max(whole, REACH), extent / 2)
    corners = run.camera.point_at(centre, run.depth) + reach * np.array([[-1, -1, 0], [1, 1, 0]])
    band = Band(engine.frames[frame], corners, PIXEL, 1)
    grid = band.grid
    image = grid.shown * band.detail / contrast(band.detail, grid.shown)
    middle, size = grid.camera.project(corners.mean(0)), fft.next_fast_len(max(grid.shape), real=True)
    offsets = (np.indices((size, size)) - size // 2)[::-1]
    near = np.flatnonzero(np.hypot(*offsets) * PIXEL < (CLICK_DOUBT if click is not None else np.inf))

    kinds = list(product(trials.facings, move(with_radius(person.pose), trials.angles)))
    spectra = fft.rfft2(np.array([_template(run.depth, person, facing, pose, size) for facing, pose in kinds])).conj()
    # The wrist's size and its distance are both in doubt, and either changes how large it looks.
    doubt = np.hypot(run.depth_uncertainty / run.depth, person.prior.size_doubt)
    steps = round(1.6 * doubt / ZOOM_STEP)

    def peaks(trial: tuple[float, float]) -> list[tuple[float, Estimate]]:
        angle, zoom = trial
        spin = rotation_matrices(np.array([0, 0, angle]))
        pixels = zoom * spin[:2, :2] @ offsets.reshape(2, -1) + middle[:, None]
        turned = ndimage.map_coordinates(image, pixels[::-1], order=1).reshape(size, size)
        scores = fft.irfft2(fft.rfft2(turned) * spectra, turned.shape).reshape(len(kinds), -1)
        found = []
        for (facing, pose), score in zip(kinds, scores, strict=True):
            best = near[np.abs(score[near]).argmax()]
            state = np.r_[grid.camera.point_at(pixels[:, best], run.depth / zoom), 0, 0, 0, to_vectors(pose)[6:]]
            view = View(spin @ facing, int(np.sign(score[best])) or 1)
            found.append(
                (
                    abs(score[best]) * np.exp(-ZOOM_COST * (np.log(zoom) / doubt) ** 2),
                    Estimate(view, person, np.array([frame]), state[None], np.zeros(1)),
                )
            )
        return found

    found = fan_out(peaks, product(trials.rotations, np.exp(ZOOM_STEP * np.arange(-steps, steps + 1))), engine.progress)
    ranked = sorted((peak for some in found for peak in some), key=lambda peak: -peak[0])
    kept: list[Estimate] = []
    for _, estimate in ranked:
        pixel = run.camera.project(estimate.states[0, :3])
        apart = [
            np.abs(run.camera.project(each.states[0, :3]) - pixel).max() * run.depth / run.camera.focal[0]
            for each in kept
        ]
        # With no click, one strong false place must not take every start.
        if click is not None or np.sum(np.less(apart, CLICK_DOUBT)) < STARTS_PER_PLACE:
            kept.append(estimate)
        if len(kept) == trials.kept:
            break
    return kept


def _template(depth: float, person: Person, facing: Array, pose: Array, size: int) -> Array:
    """The wrist's band, of unit norm, rolled so that the radius is at the first pixel."""
    poses, side = compose(facing, np.array([0, 0, depth])) @ pose, 2 * int(REACH / PIXEL)
    hidden = (apply(poses[RADIUS], np.array([0, 0, person.shapes[RADIUS, :, 2].max() - CUT_MARGIN])), facing[:, 2])
    grid = Grid(
        Camera(np.full(2, depth / PIXEL), np.full(2, side / 2)), PIXEL, np.ones((side, side), np.float32), [hidden]
    )
    detail, weights, _ = grid.projected(person.bodies, poses[CARRIERS], CARPUS)
    template = weights * detail / contrast(detail, weights)
    return np.roll(np.pad(template / np.linalg.norm(template), (0, size - side)), -side // 2, (0, 1))
