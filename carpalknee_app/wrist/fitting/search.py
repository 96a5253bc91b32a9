"""Finding the wrist in a frame: anywhere, at any rotation, from any of four sides, with bone dark or bright."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.anatomy.bones import CARPUS, RADIUS
from carpalknee_app.wrist.anatomy.kinematics import move, to_vectors
from carpalknee_app.wrist.fitting.estimate import PLACE, Estimate, Orientation, Person
from carpalknee_app.wrist.fitting.parts import CARRIERS
from carpalknee_app.wrist.fitting.pose_prior import with_radius
from carpalknee_app.wrist.fitting.solver import Solver
from carpalknee_app.xray.acquisition.camera import Camera, last_pixel
from carpalknee_app.xray.rendering.filters import normalised
from carpalknee_app.xray.rendering.pyramid import Grid, HalfSpace, PyramidLevel
from carpalknee_app.xray.solver.view import CUT_MARGIN


def _facing(degrees: float) -> Array:
    """`camera_from_wrist` with the fingers up, at a multiple of 90 degrees about the forearm."""
    cosine = np.cos(np.radians(degrees))
    sine = np.sin(np.radians(degrees))
    return np.array([[cosine, sine, 0], [0, 0, 1], [sine, -cosine, 0]]).round()


# By where the beam enters the wrist.
FROM_BACK = _facing(0)
FROM_THUMB = _facing(90)
FROM_PALM = _facing(180)
FROM_ULNA = _facing(270)

# The wrist's angles that each view shows, over their usual range.
DEVIATIONS = np.radians([[0, -15, 0], [0, 5, 0], [0, 25, 0]])
FLEXIONS = np.radians([[-35, 0, 0], [0, 0, 0], [35, 0, 0]])
ALL_ROTATIONS = np.radians(np.arange(0, 360, 10))
SMALL_ROTATIONS = np.radians([-10, 0, 10])


@dataclass(frozen=True, eq=False, kw_only=True)
class Trials:
    """Each facing is tried with each of the wrist's angles, at each rotation in the image."""

    facings: list[Array]
    angles: Array
    rotations: Array
    kept: int  # the number of starts that they give


FRONTAL = Trials(facings=[FROM_BACK, FROM_PALM], angles=DEVIATIONS, rotations=ALL_ROTATIONS, kept=12)
LATERAL = Trials(facings=[FROM_THUMB, FROM_ULNA], angles=FLEXIONS, rotations=ALL_ROTATIONS, kept=6)


def trials_near(orientation: Orientation) -> Trials:
    """For a wrist that was lost, and will have come back lying much as it was."""
    angles = np.vstack([DEVIATIONS, FLEXIONS[0], FLEXIONS[-1]])
    return Trials(facings=[orientation.facing], angles=angles, rotations=SMALL_ROTATIONS, kept=2)


class _Templates(NamedTuple):
    """The person's wrist, for each facing and each of its angles."""

    facings: list[Array]
    poses: list[Array]
    spectra: Array  # the conjugates of their images' Fourier transforms


class _Field(NamedTuple):
    """The square part of a frame that is searched."""

    detail: Array  # over its local contrast
    camera: Camera  # of that detail
    middle: Array  # its column and row
    size: int  # pixels along a side
    offsets: Array  # (2, size^2): each pixel's column and row, from the middle
    allowed: Array  # the numbers of the pixels at which the radius may lie


class _Peak(NamedTuple):
    score: float
    start: Estimate


def find_wrist(solver: Solver, person: Person, frame: int, trials: Trials, *, click: Array | None) -> list[Estimate]:
    """The likeliest places, by correlating the person's wrist with the frame. A click keeps them near it."""
    field = _field_to_search(solver, frame, click)
    templates = _draw_templates(solver, person, trials, field.size)

    def correlate(trial: tuple[float, float]) -> list[_Peak]:
        rotation, zoom = trial
        return _correlate(solver, person, frame, field, templates, rotation=rotation, zoom=zoom)

    by_trial = fan_out(correlate, product(trials.rotations, _zooms(solver)), solver.progress)
    peaks = sorted((peak for some in by_trial for peak in some), key=lambda peak: -peak.score)
    ranked = [peak.start for peak in peaks]
    if click is not None:
        return ranked[: trials.kept]
    return _thinned(solver, ranked, trials.kept)


def _field_to_search(solver: Solver, frame: int, click: Array | None) -> _Field:
    run = solver.run
    settings = solver.settings
    if click is None:
        extent = last_pixel(run.frames)
        longer_side = (extent * run.depth / run.camera.focal).max()
        reach = max(min(settings.field_share * longer_side, settings.widest_field), settings.wrist_reach)
        centre = run.middle
        radius_reach = np.inf
    else:
        reach = settings.wrist_reach
        centre = run.camera.point_at(click, run.depth)
        radius_reach = settings.click_uncertainty

    corners = centre + reach * np.array([[-1, -1, 0], [1, 1, 0]])
    level = PyramidLevel(solver.views[0].frames[frame], corners, pixel=settings.search_pixel)
    size = fft.next_fast_len(max(level.grid.shape), real=True)
    offsets = (np.indices((size, size)) - size // 2)[::-1].reshape(2, -1)
    return _Field(
        detail=normalised(level.detail, level.grid.shown),
        camera=level.grid.camera,
        middle=level.grid.camera.project(corners.mean(0)),
        size=size,
        offsets=offsets,
        allowed=np.flatnonzero(np.hypot(*offsets) * settings.search_pixel < radius_reach),
    )


def _draw_templates(solver: Solver, person: Person, trials: Trials, size: int) -> _Templates:
    facings = []
    poses = []
    images = []
    for facing, pose in product(trials.facings, move(with_radius(person.pose), trials.angles)):
        facings.append(facing)
        poses.append(pose)
        images.append(_draw_template(solver, person, facing, pose, size))
    return _Templates(facings, poses, spectra=fft.rfft2(np.array(images)).conj())


def _draw_template(solver: Solver, person: Person, facing: Array, pose: Array, size: int) -> Array:
    """The wrist's detail, of unit norm, rolled so that the radius is at the first pixel."""
    depth = solver.run.depth
    pixel = solver.settings.search_pixel
    side = 2 * int(solver.settings.wrist_reach / pixel)
    poses = compose(facing, np.array([0, 0, depth])) @ pose

    shaft_end = np.array([0, 0, person.shapes[RADIUS, :, 2].max() - CUT_MARGIN])
    past_shaft = HalfSpace(apply(poses[RADIUS], shaft_end), facing[:, 2])
    camera = Camera(focal=np.full(2, depth / pixel), centre=np.full(2, side / 2))
    grid = Grid(camera, pixel, np.ones((side, side), np.float32), hidden=[past_shaft])

    projection = grid.projected(person.bodies, poses[CARRIERS], CARPUS)
    template = normalised(projection.detail, projection.weights)
    padded = np.pad(template / np.linalg.norm(template), (0, size - side))
    return np.roll(padded, -side // 2, axis=(0, 1))


def _zoom_uncertainty(solver: Solver) -> float:
    """The wrist's size and its distance are both uncertain, and either changes how large it looks."""
    return np.hypot(solver.run.depth_uncertainty / solver.run.depth, solver.prior.size_uncertainty)


def _zooms(solver: Solver) -> Array:
    settings = solver.settings
    steps = round(settings.zoom_reach * _zoom_uncertainty(solver) / settings.zoom_step)
    return np.exp(settings.zoom_step * np.arange(-steps, steps + 1))


def _correlate(
    solver: Solver, person: Person, frame: int, field: _Field, templates: _Templates, *, rotation: float, zoom: float
) -> list[_Peak]:
    """Each template's best place in the frame, with that turned and zoomed."""
    spin = rotation_matrices(np.array([0, 0, rotation]))
    pixels = zoom * spin[:2, :2] @ field.offsets + field.middle[:, None]
    turned = ndimage.map_coordinates(field.detail, pixels[::-1], order=1).reshape(field.size, field.size)
    scores = fft.irfft2(fft.rfft2(turned) * templates.spectra, turned.shape).reshape(len(templates.poses), -1)
    plausibility = np.exp(-solver.settings.zoom_cost * (np.log(zoom) / _zoom_uncertainty(solver)) ** 2)

    peaks = []
    for facing, pose, score in zip(templates.facings, templates.poses, scores, strict=True):
        best = field.allowed[np.abs(score[field.allowed]).argmax()]
        state = to_vectors(pose)
        state[PLACE] = field.camera.point_at(pixels[:, best], solver.run.depth / zoom)
        orientation = Orientation(spin @ facing, polarities=(polarity_of(score[best]),))
        start = Estimate.untried(orientation, person, frame=frame, state=state)
        peaks.append(_Peak(abs(score[best]) * plausibility, start))
    return peaks


def polarity_of(correlation: float) -> int:
    """Bones that correlate negatively with their projection are dark."""
    return -1 if correlation < 0 else 1


def _thinned(solver: Solver, ranked: list[Estimate], count: int) -> list[Estimate]:
    """The first `count` starts, passing over those at a place that has enough already."""
    run = solver.run
    kept = []
    kept_pixels: list[Array] = []
    for start in ranked:
        pixel = run.camera.project(start.states[0, PLACE])
        distances = [np.abs(other - pixel).max() * run.depth / run.camera.focal[0] for other in kept_pixels]
        neighbours = sum(distance < solver.settings.click_uncertainty for distance in distances)
        if neighbours < solver.settings.starts_per_place:
            kept.append(start)
            kept_pixels.append(pixel)
        if len(kept) == count:
            break
    return kept
