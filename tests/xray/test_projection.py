from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.geometry.transforms import compose, rotation_matrices, shift
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.rendering.body import Body
from carpalknee_app.xray.rendering.contours import outline
from carpalknee_app.xray.rendering.filters import blur
from carpalknee_app.xray.rendering.projection import path_lengths, splat
from carpalknee_app.xray.solver.chain import Chain
from tests.support import ball, box, lump

CAMERA = Camera(np.array([1600.0, 1500]), np.array([50.0, 44]))
SHAPE = (90, 100)
AT_DEPTH = shift(np.array([0, 0, 500.0]))


def test_a_balls_path_lengths_are_its_chords():
    centre = np.array([3.0, -2, 500])
    rows, columns = np.indices(SHAPE)
    rays = np.dstack([(columns - 50) / 1600, (rows - 44) / 1500, np.ones(SHAPE)])
    off_centre = np.linalg.norm(np.cross(rays, centre), axis=2) / np.linalg.norm(rays, axis=2)
    image = path_lengths([ball(10, frequency=30)], shift(centre)[None], CAMERA, SHAPE)
    away_from_rim = np.abs(off_centre - 10) > 0.3
    assert image[away_from_rim] == pytest.approx(2 * np.sqrt((100 - off_centre**2).clip(0))[away_from_rim], abs=0.03)


def test_rays_through_edges_and_corners_are_counted_once():
    image = path_lengths(
        [box((-50, -50, -5), (50, 50, 5))], AT_DEPTH[None], Camera(np.full(2, 1e3), np.full(2, 20.0)), (41, 41)
    )
    assert image == pytest.approx(np.full((41, 41), 10), abs=0.01)


@pytest.mark.parametrize("parameter", [0, 1, 3, 4, 5, 6, 7])
def test_a_splat_is_the_finite_difference_of_the_projection(parameter):
    mesh, step = lump(1, 20), 0.2 if parameter in (0, 1, 6, 7) else 0.08
    mode = mesh.point_normals * np.cos(mesh.points[:, :1] / 6)
    body, pose = (
        replace(Body.rigid(mesh), modes=mode[None], cortex_modes=1 + mode[None, :, 0]),
        AT_DEPTH @ compose(rotation_matrices(np.array([0.3, 0.5, -0.2])), np.zeros(3)),
    )

    def projection(amount):
        change, image = amount * np.eye(8)[parameter], np.zeros(np.multiply(SHAPE, 3))
        moved = body.changed(change[6:])
        moved.draw(
            image,
            pose @ compose(rotation_matrices(change[3:6]), change[:3]),
            CAMERA.resampled(np.full(2, -1 / 3), 1 / 3),
        )
        return blur(image.reshape(SHAPE[0], 3, SHAPE[1], 3).mean((1, 3)), 3.0)

    patch, row, column = splat(body.sites, body.gains, pose, CAMERA, SHAPE, 100)
    wanted = (projection(step) - projection(-step)) / (2 * step)
    assert (row, column) == (0, 0)
    assert np.linalg.norm(blur(patch[parameter], 3.0) - wanted) < 0.1 * np.linalg.norm(wanted)


@pytest.mark.parametrize("frequency", [20, 100])
def test_a_balls_outline_is_its_circle(frequency):
    (line,) = outline(ball(10, frequency=frequency), AT_DEPTH, Camera(np.full(2, 1500.0), np.array([50.0, 44])))
    assert np.linalg.norm(line - [50, 44], axis=1) == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize(("frames", "shared"), [(1, 0), (5, 0), (6, 3)])
def test_the_chain_solver_agrees_with_a_dense_one(frames, shared):
    rng, size = np.random.default_rng(frames), 4
    links, own = (
        each + each.transpose(0, 2, 1) for each in (rng.normal(size=(n, size, size)) for n in (frames - 1, frames))
    )
    own, cross, corner = own + 30 * np.eye(size), rng.normal(size=(frames, size, shared)), 30 * np.eye(shared)
    inner = np.zeros((frames, size, frames, size))
    index = np.arange(frames)
    inner[index, :, index], inner[index[1:], :, index[:-1]], inner[index[:-1], :, index[1:]] = (own, -links, -links)
    border = cross.reshape(frames * size, shared)
    pull = rng.normal(size=frames * size + shared)
    wanted = np.linalg.solve(np.block([[inner.reshape(frames * size, -1), border], [border.T, corner]]), pull)
    steps, shared_step = Chain(own, links, cross, corner).solve(
        pull[: frames * size].reshape(frames, size, 1), pull[frames * size :, None]
    )
    assert np.r_[steps.ravel(), shared_step.ravel()] == pytest.approx(wanted)
