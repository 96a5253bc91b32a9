"""Shapes with known answers, and checks that several tests share."""

from pathlib import Path

import numpy as np
import pytest
import SimpleITK
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.geometry.sphere import geodesic_sphere
from carpalknee_app.geometry.transforms import apply, compose

SHARED = Path(__file__).resolve().parents[2] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data are not beside the checkout")


def box(low, high):
    points = np.array(np.meshgrid(*zip(low, high, strict=True)), float).reshape(3, -1).T
    return mend(Mesh(points, ConvexHull(points).simplices.astype(np.int64)))


def ball(radius, centre=(0, 0, 0), frequency=12):
    sphere = geodesic_sphere(frequency)
    return Mesh(radius * sphere.points + centre, sphere.triangles)


def lump(seed, frequency=8):
    """A bumpy solid about 20 mm across, with no symmetry."""
    rng = np.random.default_rng(seed)
    sphere = geodesic_sphere(frequency)
    bumps = np.cos(sphere.points @ rng.normal(0, 2, (3, 6)) + rng.uniform(0, 6, 6)).sum(1)
    return Mesh(sphere.points * (10 + 0.8 * bumps)[:, None] * [1.3, 1, 0.8], sphere.triangles)


def random_poses(rng, count, reach=20.0):
    return compose(Rotation.random(count, rng).as_matrix(), rng.uniform(-reach, reach, (count, 3)))


def pose_error(got, wanted, points):
    """The mean distance in mm between where two transforms put some points."""
    return np.linalg.norm(apply(np.asarray(got), points) - apply(np.asarray(wanted), points), axis=-1).mean()


def in_plane_error(fit, true_poses):
    """The mean error in mm, across the beam, of the carpals' centres."""
    centroids = np.array([mesh.centroid for mesh in fit.bones.values()])
    got, wanted = apply(fit.poses, centroids[:, None])[:, 2:, 0], true_poses[:, 2:, :3, 3]
    return np.linalg.norm(got[..., :2] * wanted[..., 2:] / got[..., 2:] - wanted[..., :2], axis=-1).mean()


def write_label_map(path, meshes, *, spacing=(0.7, 0.7, 2.0), named=True, layered=False):
    """The meshes as labels 1, 2 and so on of an oblique volume. Where they overlap, the first wins."""
    axes = Rotation.from_rotvec([0.1, 0.15, -0.2]).as_matrix()
    points = np.vstack([mesh.points for mesh in meshes.values()]) @ axes
    world_from_index = compose(axes * spacing, axes @ (points.min(0) - 3))
    places = apply(
        world_from_index, np.moveaxis(np.indices(((np.ptp(points, axis=0) + 7) / spacing).astype(int)), 0, -1)
    )
    masks = np.array([contains(box_tree(mesh), places).T for mesh in meshes.values()])
    voxels = np.moveaxis(masks, 0, -1) if layered else (masks.argmax(0) + 1) * masks.any(0)
    image = SimpleITK.GetImageFromArray(voxels.astype(np.uint8), isVector=layered)
    image.SetSpacing(spacing)
    image.SetDirection(axes.ravel())
    image.SetOrigin(world_from_index[:3, 3])
    for index, name in enumerate(meshes if named else ()):
        for key, value in {"Name": name, "Layer": index * layered, "LabelValue": 1 if layered else index + 1}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(value))
    SimpleITK.WriteImage(image, str(path), useCompression=True)
    return path
