import numpy as np
import pytest
import pyvista
from scipy.spatial.transform import Rotation

from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.isosurface import grid_over, isosurface
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.repair import mend
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.geometry.sections import crossings
from carpalknee_app.geometry.sphere import geodesic_sphere
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import MIRROR, apply, best_fit, rotation_matrices, turn_per_change, unit
from carpalknee_app.simulation.knee import knee_bone
from tests.support import ball, box, lump, random_poses


def test_a_box_has_its_known_volume_area_and_centre():
    mesh = box((1, 2, 3), (3, 6, 9))
    assert mesh.volume == pytest.approx(48)
    assert mesh.areas.sum() == pytest.approx(88)
    assert mesh.centroid == pytest.approx([2, 4, 6])


def test_a_mirrored_mesh_is_still_wound_outwards():
    assert lump(0).moved(MIRROR).volume == pytest.approx(lump(0).volume)


def test_the_papers_sphere_has_1002_points():
    sphere = geodesic_sphere(10)
    assert len(sphere.points) == 1002
    assert len(sphere.triangles) == 2000
    assert sphere.volume == pytest.approx(4 / 3 * np.pi, rel=0.01)


def test_distances_to_a_box_are_those_worked_by_hand():
    points = np.random.default_rng(0).uniform(-8, 8, (500, 3))
    past = np.abs(points) - [2, 3, 4]
    wanted = np.linalg.norm(past.clip(0), axis=1) + np.minimum(past.max(1), 0)
    assert Surface(box((-2, -3, -4), (2, 3, 4))).signed_distance(points) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(3))
def test_nearest_points_agree_with_vtk(seed):
    mesh = lump(seed)
    points = np.random.default_rng(seed).normal(0, 10, (300, 3))
    vtk_mesh = pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles)
    _, wanted = vtk_mesh.find_closest_cell(points, return_closest_point=True)
    assert Surface(mesh).nearest(points)[0] == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_mending_undoes_loose_triangles_flips_specks_and_a_hole(seed):
    mesh = lump(seed)
    speck = ball(0.5, (40, 0, 0), 1)
    corners = np.concatenate([mesh.corners[1:], speck.corners])
    flipped = np.random.default_rng(seed).random(len(corners)) >= 0.5
    corners[flipped] = corners[flipped, ::-1]
    loose = Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))

    mended = mend(loose)

    assert mended.volume == pytest.approx(mesh.volume)
    assert mended.centroid == pytest.approx(mesh.centroid)


def test_an_isosurface_of_a_ball_has_its_volume_and_place():
    points, world_from_index = grid_over(np.array([[-4.0, -9, -9], [14, 9, 9]]), 0.5)
    mesh = isosurface(np.linalg.norm(points - [5, 0, 0], axis=-1) - 8, world_from_index)
    assert mesh.volume == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.01)
    assert mesh.centroid == pytest.approx([5, 0, 0], abs=0.01)


@pytest.mark.parametrize(("name", "sign"), [("femur", 1), ("tibia", -1)])
def test_the_cut_end_is_found_however_the_bone_lies(name, sign):
    bone = knee_bone(name, reach=65, spacing=1.5)
    heights = sign * bone.face_centres[:, 2]
    pose = random_poses(np.random.default_rng(1), 1)[0]

    cut = cut_end(bone.moved(pose))

    assert cut[heights > heights.max() - 0.5].all()
    assert not cut[heights < 60].any()


def test_best_fit_recovers_a_similarity():
    rng = np.random.default_rng(0)
    transform = random_poses(rng, 1)[0] @ np.diag([1.3, 1.3, 1.3, 1])
    points = rng.normal(size=(20, 3))
    assert best_fit(points, apply(transform, points), scaling=True) == pytest.approx(transform)


def test_the_turn_per_change_of_a_rodrigues_vector_is_its_finite_difference():
    vector = np.array([0.4, -0.7, 0.3])
    change = 1e-6 * np.array([1.0, 2, -1])
    wanted = Rotation.from_matrix(rotation_matrices(vector).T @ rotation_matrices(vector + change)).as_rotvec()
    assert turn_per_change(vector) @ change == pytest.approx(wanted, rel=1e-4)


def test_best_fit_of_a_stack_matches_scipy_and_never_mirrors():
    rng = np.random.default_rng(1)
    sources = rng.normal(size=(30, 6, 3))
    target = rng.normal(size=(6, 3))
    for source, found in zip(sources, best_fit(sources, target), strict=True):
        wanted = Rotation.align_vectors(target - target.mean(0), source - source.mean(0))[0].as_matrix()
        assert found[:3, :3] == pytest.approx(wanted)
        assert apply(found, source).mean(0) == pytest.approx(target.mean(0))


@pytest.mark.parametrize("seed", range(5))
def test_a_line_crosses_a_ball_where_pythagoras_says(seed):
    rng = np.random.default_rng(seed)
    start = rng.uniform(-4, 4, 3)
    direction = unit(rng.normal(size=3))
    distances, entering = crossings(ball(10, frequency=40), start, direction)
    half_chord = np.sqrt(100 - start @ start + (start @ direction) ** 2)
    assert distances == pytest.approx(-start @ direction + [-half_chord, half_chord], abs=0.01)
    assert entering.tolist() == [True, False]


def test_a_sketch_of_a_fine_mesh_keeps_its_surface_and_a_usual_mesh_is_its_own():
    usual = ball(30)
    assert sketch(usual).mesh is usual

    fine = ball(30, frequency=100)
    coarse, sources = sketch(fine)
    assert len(coarse.triangles) < len(fine.triangles) / 4
    assert np.linalg.norm(coarse.points, axis=1) == pytest.approx(30, abs=0.02)
    assert np.linalg.norm(coarse.points - fine.points[sources], axis=1).max() < 1.5
    assert coarse.volume == pytest.approx(fine.volume, rel=0.003)
