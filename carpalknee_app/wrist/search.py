"""Finding the wrist in a frame: at any rotation, from the back or the palm, with bone dark or bright."""

from itertools import product

import numpy as np
from scipy import fft, ndimage

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices
from carpalknee_app.threads import fan_out
from carpalknee_app.wrist.bones import BONES, RADIUS
from carpalknee_app.wrist.engine import CUT_MARGIN, Engine, Estimate, Person, View
from carpalknee_app.wrist.kinematics import move, to_vectors
from carpalknee_app.wrist.parts import CARRIERS
from carpalknee_app.wrist.prior import with_radius
from carpalknee_app.xray.band import Band, Grid, contrast
from carpalknee_app.xray.camera import Camera

PIXEL = 1.3  # mm: the carpals still show apart
REACH = 72.0  # mm round the click that can hold part of the wrist
CLICK_DOUBT = 18.0  # mm from the click to the middle of the radius's end
ROTATIONS = np.radians(np.arange(0, 360, 10))
DEVIATIONS = np.radians([-15, 5, 25])
# `camera_from_wrist`, with the fingers up: the beam enters the back of the wrist, or the palm.
FACINGS = np.array([[[1.0, 0, 0], [0, 0, 1], [0, -1, 0]], [[-1, 0, 0], [0, 0, 1], [0, 1, 0]]])


def find_wrist(engine: Engine, person: Person, frame: int, click: Array, count: int) -> list[Estimate]:
    """The `count` likeliest places near a click on the radius, by correlating the mean wrist with the frame."""
    run = engine.run
    corners = run.camera.point_at(click, run.depth) + REACH * np.array([[-1, -1, 0], [1, 1, 0]])
    band = Band(engine.frames[frame], corners, PIXEL, 1)
    image = band.grid.shown * band.detail / contrast(band.detail, band.grid.shown)
    middle, size = band.grid.camera.project(corners.mean(0))[::-1], max(band.grid.shape)
    rows, columns = np.indices((size, size)) - size // 2

    poses = move(with_radius(person.pose), DEVIATIONS[:, None] * [0, 1, 0])
    kinds = list(product(FACINGS, poses))
    spectra = fft.rfft2([_template(run.depth, person, facing, pose, size) for facing, pose in kinds]).conj()
    near = np.hypot(rows, columns) * PIXEL < CLICK_DOUBT
    # The wrist's size and its distance are both in doubt, and either changes how large it looks.
    doubt = np.hypot(run.depth_doubt / run.depth, person.prior.size_doubt)
    zooms = np.exp(0.09 * np.arange(-round(1.6 * doubt / 0.09), round(1.6 * doubt / 0.09) + 1))

    def peaks(trial: tuple[float, float]) -> list[tuple[float, Estimate]]:
        angle, zoom = trial
        spin = rotation_matrices(np.array([0, 0, angle]))
        offsets = zoom * np.tensordot(spin[:2, :2], [columns, rows], 1)
        turned = ndimage.map_coordinates(image, offsets[::-1] + middle[:, None, None], order=1)
        scores = fft.irfft2(fft.rfft2(turned) * spectra, turned.shape)[:, near]
        found = []
        for (facing, pose), score in zip(kinds, scores, strict=True):
            best = np.abs(score).argmax()
            place = band.grid.camera.point_at(middle[::-1] + offsets[:, near][:, best], run.depth / zoom)
            view = View(spin @ facing, int(np.sign(score[best])) or 1)
            state = np.r_[place, 0, 0, 0, to_vectors(pose)[6:]]
            found.append((abs(score[best]), Estimate(view, person, np.array([frame]), state[None], np.zeros(1))))
        return found

    ranked = sorted(
        (peak for some in fan_out(peaks, product(ROTATIONS, zooms), engine.progress) for peak in some),
        key=lambda peak: -peak[0],
    )
    return [estimate for _, estimate in ranked[:count]]


def _template(depth: float, person: Person, facing: Array, pose: Array, size: int) -> Array:
    """The wrist's band, of unit norm, rolled so that the radius is at the first pixel."""
    poses = compose(facing, np.array([0, 0, depth])) @ pose
    hidden = (apply(poses[RADIUS], np.array([0, 0, person.shapes[RADIUS, :, 2].max() - CUT_MARGIN])), facing[:, 2])
    grid = Grid(
        Camera(np.full(2, depth / PIXEL), np.zeros(2) + size // 2), PIXEL, np.ones((size, size), np.float32), hidden
    )
    detail, weights = grid.projected(person.bodies, poses[CARRIERS], len(BONES))
    template = weights * detail / contrast(detail, weights)
    return fft.ifftshift(template / np.linalg.norm(template))
