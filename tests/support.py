"""Shapes with known answers, and checks that several tests share."""

import copy
import csv
import lzma
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK
from pydicom.uid import generate_uid
from pypdf import PdfReader
from scipy import ndimage
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from carpalknee_app.geometry.box_tree import box_tree
from carpalknee_app.geometry.collision import contains
from carpalknee_app.geometry.isosurface import grid_over
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.geometry.sphere import geodesic_sphere
from carpalknee_app.geometry.transforms import apply, compose
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.io.volumes.images import write_labels
from carpalknee_app.simulation.population import PAPER_POSES
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows.findings import reassess
from carpalknee_app.wrist.anatomy.bones import LUNATE, SCAPHOID, Wrist, bone_mesh
from carpalknee_app.wrist.anatomy.measures import joint_gaps
from carpalknee_app.wrist.fitting.result import measure_frames

SAVED = Path(__file__).parent / "saved"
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


def simulated_ct(wrist, pose_name, seed):
    """An image of 0.7 mm voxels with cortex, marrow, flesh and noise; and its true labels."""
    rng = np.random.default_rng(seed)
    scanner = compose(Rotation.from_rotvec(rng.normal(0, 0.15, 3)).as_matrix(), rng.normal(0, 20, 3))
    poses = scanner @ wrist.poses(np.radians([PAPER_POSES[pose_name]]))[0]
    meshes = Wrist(wrist.neutral.shapes, poses).meshes.values()
    corners = np.vstack([mesh.points for mesh in meshes])
    places, world_from_index = grid_over(np.array([corners.min(0) - 5, corners.max(0) + 5]), 0.7)
    labels = sum((label * contains(box_tree(mesh), places) for label, mesh in enumerate(meshes, 1)), np.uint8(0))
    greys = np.where(ndimage.binary_erosion(labels > 0), 300.0, np.where(labels > 0, 900.0, 30.0))
    greys = ndimage.gaussian_filter(greys, 0.5) + rng.normal(0, 25, labels.shape)
    return Volume(greys.astype(np.int16), world_from_index), labels.astype(np.uint8)


def strokes_from(labels, every=(None, 9, 9), margin=2.5):
    """What a user would paint in every few slices, well clear of each edge. The margin is in voxels."""
    strokes, chosen = np.zeros_like(labels), np.zeros(labels.shape, bool)
    for label in np.unique(labels):
        strokes[ndimage.distance_transform_edt(labels == label) > margin] = label or 11
    for axis, step in enumerate(every):
        np.moveaxis(chosen, axis, 0)[::step] |= step is not None
    return strokes * chosen


def dice(labels, truth):
    return np.array(
        [
            2 * ((labels == k) & (truth == k)).sum() / ((labels == k).sum() + (truth == k).sum())
            for k in np.unique(truth)[1:]
        ]
    )


def write_volume(path, voxels, world_from_index):
    write_labels(path, Volume(voxels, world_from_index), ())
    return path


def save_frames(tags, frames, folder, **changes):
    folder.mkdir(parents=True)
    series = generate_uid()
    for index, name in enumerate(np.random.default_rng(0).permutation(len(frames))):
        one = copy.deepcopy(tags)
        one.set_pixel_data(frames[index], "MONOCHROME2", 8 * frames.itemsize)
        one.pop("FrameTime", None)
        one.update({"SeriesInstanceUID": series, "InstanceNumber": index + 1, "ContentTime": f"1010{index / 15:09.6f}"})
        one.update({key: value(index) if callable(value) else value for key, value in changes.items()})
        one.save_as(folder / f"IM{name}")


def remeasured(fit, **changes):
    """A wrist fit with some fields changed, and the measures of its new bones and poses."""
    fit = replace(fit, **changes)
    return replace(fit, measured=measure_frames(fit.bones, fit.poses, fit.fitted, fit.side))


def changed(project, **changes):
    """The project with some fields of its chosen study changed."""
    return project.with_study(replace(project.study, **changes))


def with_fit(project, fit):
    """The project with another fit of its wrist, and that fit's own finding."""
    return reassess(changed(project, fit=fit))


def pdf_text(path):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(path).pages).split())


def csv_rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def assert_same(got, wanted):
    """In type and in value, all the way down."""
    assert type(got) is type(wanted)
    if is_dataclass(wanted):
        for field in fields(wanted):
            assert_same(getattr(got, field.name), getattr(wanted, field.name))
    elif isinstance(wanted, dict):
        assert_same(tuple(got.items()), tuple(wanted.items()))
    elif isinstance(wanted, tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


def unpacked(name, folder):
    """A copy of one of the projects in tests/saved. They are of synthetic anatomy, and are never remade."""
    path = folder / f"{name}.h5"
    path.write_bytes(lzma.decompress((SAVED / f"{name}.h5.xz").read_bytes()))
    return path


def reopened(project, path):
    save_project(project, path)
    return open_project(path)


def true_gaps(wrist, poses):
    scaphoid, lunate = (bone_mesh(wrist.neutral.shapes[bone]) for bone in (SCAPHOID, LUNATE))
    return joint_gaps(scaphoid, poses[:, SCAPHOID], lunate, poses[:, LUNATE])
