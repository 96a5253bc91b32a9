"""Measures of a posed wrist."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, invert

NEAREST_POINTS = 20


def joint_gaps(first: Mesh, first_poses: Array, second: Mesh, second_poses: Array) -> Array:
    """The paper's nearest-points distance (section V-A) between two corresponded bones, at (F, 4, 4) poses.

    It is the mean of the 20 shortest distances from the second bone's 1002 points to the first's surface.
    It is not the gap measured on a radiograph, which is taken across the middle of the joint.
    """
    distances = Surface(first).signed_distance(apply(invert(first_poses) @ second_poses, second.points))
    return np.sort(distances.clip(0), axis=1)[:, :NEAREST_POINTS].mean(1)
