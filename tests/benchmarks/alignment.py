"""Alignment against VTK's ICP, and segmentation against scikit-image, on simulated scans.

python -m tests.benchmarks.alignment
"""

import numpy as np
import pyvista
from scipy import ndimage
from skimage.segmentation import random_walker, watershed
from vtkmodules.vtkCommonDataModel import vtkIterativeClosestPointTransform

from carpalknee_app.geometry.alignment import POLISH, Target, align
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import turn
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.simulation.knee import knee_bone
from carpalknee_app.simulation.population import SyntheticWrist
from tests.benchmarks.enlargement import best_time
from tests.support import dice, pose_error, simulated_ct, strokes_from


def vtk_icp(source, target):
    """With enough points and steps to settle. Its defaults stop over a millimetre short."""
    icp = vtkIterativeClosestPointTransform(maximum_number_of_landmarks=1000, maximum_number_of_iterations=100)
    icp.SetSource(pyvista.PolyData.from_regular_faces(source.points, source.triangles))
    icp.SetTarget(pyvista.PolyData.from_regular_faces(target.points, target.triangles))
    icp.GetLandmarkTransform().SetModeToRigidBody()
    icp.Update()
    return pyvista.array_from_vtkmatrix(icp.GetMatrix())


def compare(title, ways, score):
    times = {name: best_time(work, 1 if "walker" in name else 3) for name, work in ways.items()}
    for name, work in ways.items():
        print(f"{title}, {name}: {times[name]:.3f} s ({times[name] / times['CarpalKnee']:.1f} times), {score(work())}")


def time_alignment():
    wanted = turn(np.radians([6, -5, 8]), np.array([20.0, 10, 0]))
    source = knee_bone("femur", reach=70, spacing=1.2)
    target = knee_bone("femur", reach=70, spacing=1.45).moved(wanted)

    def ours():
        fresh = (Target(Mesh(mesh.points, mesh.triangles)) for mesh in (source, target))
        return align(*fresh, np.eye(4)[None], rounds=((200, 10, 1), POLISH)).target_from_source

    ways = {"CarpalKnee": ours, "VTK's ICP": lambda: vtk_icp(source, target)}
    compare("Alignment", ways, lambda got: f"{pose_error(got, wanted, source.points):.3f} mm")


def time_segmentation():
    image, truth = simulated_ct(SyntheticWrist(161), "neutral", 161)
    strokes = strokes_from(truth)
    greys = image.voxels.astype(float)
    ways = {
        "CarpalKnee": lambda: grow_cut(image, strokes, 11),
        "scikit-image's watershed": lambda: watershed(ndimage.gaussian_gradient_magnitude(greys, 0.7), strokes) % 11,
        "scikit-image's random walker": lambda: random_walker(greys / 1000, strokes.astype(int), beta=30) % 11,
    }
    compare("Segmentation", ways, lambda labels: f"Dice {dice(labels, truth).mean():.3f}")


if __name__ == "__main__":
    time_alignment()
    time_segmentation()
