import numpy as np
import pytest

from carpalknee_app.geometry.alignment import Target, align, axis_starts
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.simulation.knee import knee_bone
from tests.support import lump, pose_error, random_poses


@pytest.mark.parametrize("seed", range(4))
def test_two_meshes_of_one_solid_align_from_any_pose(seed):
    pose = random_poses(np.random.default_rng(seed), 1, reach=200)[0]
    source = lump(seed, 14)
    target = lump(seed, 17).moved(pose)

    found = align(Target(source), Target(target), axis_starts(source, target))

    assert pose_error(found.target_from_source, pose, source.points) < 0.03


def test_shafts_of_different_lengths_align_at_the_joint():
    pose = random_poses(np.random.default_rng(0), 1)[0]
    source = knee_bone("tibia", reach=75, spacing=1.4)
    target = knee_bone("tibia", reach=60, spacing=1.1).moved(pose)

    found = align(Target(source, cut_end(source)), Target(target, cut_end(target)), axis_starts(source, target))

    assert pose_error(found.target_from_source, pose, source.points) < 0.03
