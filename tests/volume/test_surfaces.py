import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from carpalknee_app.geometry.transforms import apply, compose
from carpalknee_app.volume.surfaces import surface_of


@pytest.mark.parametrize("spacing", [(0.46, 0.46, 3.0), (3.0, 0.5, -0.5), (1.0, 1.0, 1.0)])
def test_a_ball_in_an_oblique_volume_neither_shrinks_nor_shows_terraces(spacing):
    rotation = Rotation.from_rotvec([0.3, -0.5, 0.2]).as_matrix()
    world_from_index = compose(rotation * spacing, np.array([7.0, -3, 11]))
    shape = (40 / np.abs(spacing)).astype(int)
    centre = apply(world_from_index, shape / 2 + 0.13)
    places = apply(world_from_index, np.moveaxis(np.indices(shape), 0, -1))
    mask = np.linalg.norm(places - centre, axis=-1) < 15

    mesh = surface_of(mask, world_from_index)

    radii = np.linalg.norm(mesh.points - centre, axis=1)
    assert mesh.volume == pytest.approx(4 / 3 * np.pi * 15**3, rel=0.01)
    assert np.abs(radii - 15).mean() < 0.1
