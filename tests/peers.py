"""Other libraries' answers to our questions, for tests and benchmarks."""

from functools import lru_cache

import fcl
import numpy as np


@lru_cache(maxsize=8)
def _fcl_model(mesh):
    model = fcl.BVHModel()
    model.beginModel(len(mesh.points), len(mesh.triangles))
    model.addSubModel(mesh.points, mesh.triangles)
    model.endModel()
    return model


def fcl_collide(first, first_poses, second, second_poses):
    """Whether the surfaces cross, for each pair of poses. FCL does not see one solid inside another."""
    one, other = fcl.CollisionObject(_fcl_model(first)), fcl.CollisionObject(_fcl_model(second))
    other_transforms = [fcl.Transform(pose[:3, :3], pose[:3, 3]) for pose in second_poses]
    table, request = np.zeros((len(first_poses), len(second_poses)), bool), fcl.CollisionRequest()
    for row, pose in enumerate(first_poses):
        one.setTransform(fcl.Transform(pose[:3, :3], pose[:3, 3]))
        for column, transform in enumerate(other_transforms):
            other.setTransform(transform)
            table[row, column] = fcl.collide(one, other, request, fcl.CollisionResult())
    return table
