import numpy as np
import pytest

from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import collide, solid
from carpalknee_app.geometry.transforms import shift
from tests.peers import fcl_collide
from tests.support import ball, box, lump, random_poses

STILL = np.eye(4)[None]


def prepared(mesh):
    return solid(box_tree(mesh))


def test_boxes_collide_exactly_when_they_overlap():
    cube = prepared(box((0, 0, 0), (2, 2, 2)))
    small = prepared(box((0, 0.3, 0.4), (1, 1.3, 1.4)))
    poses = shift(np.array([[2.001, 0, 0], [1.999, 0, 0], [-0.999, 0, 0], [-1.001, 0, 0]]))
    assert collide(cube, STILL, small, poses).tolist() == [[False, True, True, False]]


def test_a_solid_wholly_inside_another_collides_whichever_comes_first():
    large = prepared(ball(10))
    small = prepared(ball(1))
    places = shift(np.array([[3.0, 1, 0], [8, 8, 8]]))  # The second is within the large ball's box only.
    assert collide(large, STILL, small, places).ravel().tolist() == [True, False]
    assert collide(small, places, large, STILL).ravel().tolist() == [True, False]


@pytest.mark.parametrize("seed", range(3))
def test_collisions_agree_with_fcl(seed):
    rng = np.random.default_rng(seed)
    first = lump(seed)
    second = lump(seed + 10)
    poses = random_poses(rng, 30, reach=17)
    other_poses = random_poses(rng, 30, reach=17)

    table = collide(prepared(first), poses, prepared(second), other_poses)

    assert 0.2 < table.mean() < 0.8
    assert (table == fcl_collide(first, poses, second, other_poses)).all()
