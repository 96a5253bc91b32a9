"""Other libraries' answers to our questions, for tests and benchmarks."""

from functools import lru_cache

import fcl
import numpy as np

from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.paper.enlargement import SIGNS, Verdict


@lru_cache(maxsize=8)
def _fcl_model(mesh):
    model = fcl.BVHModel()
    model.beginModel(len(mesh.points), len(mesh.triangles))
    model.addSubModel(mesh.points, mesh.triangles)
    model.endModel()
    return model


def fcl_verdicts(knee, enlargement):
    """The enlargement's table by the same factoring, set-up included."""
    _fcl_model.cache_clear()
    femur, patella, tibia = knee.bones.values()
    verdicts, still = np.zeros_like(enlargement.verdicts), np.eye(4)[None]
    for table, parameters in zip(verdicts, enlargement.parameters, strict=True):
        patellas, tibias = to_poses(parameters + np.tile(SIGNS, 2) * enlargement.steps).transpose(1, 0, 2, 3)
        patella_hits, tibia_hits = (
            fcl_collide(femur, still, *bone)[0] for bone in ((patella, patellas), (tibia, tibias))
        )
        both = fcl_collide(patella, patellas[~patella_hits], tibia, tibias[~tibia_hits])
        table[np.ix_(~patella_hits, ~tibia_hits)] = both * Verdict.PATELLA_TIBIA
        table[patella_hits] = Verdict.FEMUR_PATELLA
        table[:, tibia_hits] = Verdict.FEMUR_TIBIA
    return verdicts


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
