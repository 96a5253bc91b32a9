"""Each measure on a wrist of plain solids, whose answers are known by hand. A left one must give the same."""

import numpy as np
import pytest

from carpalknee_app.geometry.helical import helical_axes
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import compose, mirror_if_left, rotation_matrices, shift, turn
from carpalknee_app.wrist.anatomy.bones import (
    BONES,
    CAPITATE,
    LUNATE,
    SCAPHOID,
    TRIQUETRUM,
    ULNA,
    bone_mesh,
    bone_sphere,
)
from carpalknee_app.wrist.anatomy.measures import MEASURES, bone_rotations, joint_spaces
from tests.support import random_poses, remeasured


def block(*half_sizes):
    points = bone_sphere().points
    return points / np.abs(points).max(1, keepdims=True) * half_sizes


def plain_wrist(scaphoid=0.0, lunate=0.0, capitate=(0.0, 0.0)):
    """Blocks side by side along x. Flexing them about x leaves their gaps as they are."""
    shapes, poses = np.array([block(4, 4, 4)] * 10), shift(np.outer(range(10), [0, 0, -60.0]))
    shapes[0], shapes[ULNA], shapes[LUNATE] = block(12, 8, 15), block(6, 6, 15), block(5, 7, 4)
    shapes[SCAPHOID], shapes[TRIQUETRUM], shapes[CAPITATE] = block(5, 10, 20), block(4, 10, 10), block(4, 4, 10)
    poses[ULNA] = shift([19, 0, -1.5])
    for bone, x, flexion in ((SCAPHOID, -12.5, scaphoid), (LUNATE, 0, lunate), (TRIQUETRUM, 10.25, 0)):
        poses[bone] = compose(rotation_matrices(np.radians([-flexion, 0, 0])), np.array([x, 0, -40]))
    poses[CAPITATE, :3, :3] = rotation_matrices(-np.radians([*capitate, 0]))
    return shapes, poses


@pytest.fixture(params=["left", "right"])
def fit_of(request, wrist_project):
    mirror, camera = mirror_if_left(request.param), random_poses(np.random.default_rng(0), 1)

    def make(*wrists):
        bones = {name: bone_mesh(shape).moved(mirror) for name, shape in zip(BONES, wrists[0][0], strict=True)}
        poses = camera @ mirror @ np.array([poses for _, poses in wrists]) @ mirror
        fitted = np.ones(len(poses), bool)
        return remeasured(wrist_project.wrist_fit, side=request.param, bones=bones, poses=poses, fitted=fitted)

    return make


def test_every_measure_by_hand(fit_of):
    shapes, poses = plain_wrist(scaphoid=55, lunate=-12, capitate=(20, 0))
    found = {key: values[0] for key, values in fit_of((shapes, poses)).measures.items()}
    scaphoid, lunate = (shapes[bone] @ poses[bone, :3, :3].T + poses[bone, :3, 3] for bone in (SCAPHOID, LUNATE))
    wanted = [2.5, 20, 0, 2.5, np.linalg.norm(scaphoid - lunate, axis=1).mean(), 1.25, 67, -12, 32, 1.5]
    assert found == pytest.approx(dict(zip(MEASURES, wanted, strict=True)), abs=0.15)


def test_ulnar_deviation_is_positive_towards_the_ulna(fit_of):
    shapes, poses = plain_wrist(capitate=(0, 25))
    assert (poses[CAPITATE, :3, :3] @ [0, 0, -1])[0] > 0
    fit = fit_of((shapes, poses))
    assert fit.measures["ulnar_deviation_deg"] == pytest.approx([25])
    assert np.degrees(bone_rotations(fit.wrist.poses))[0, CAPITATE] == pytest.approx([0, 25, 0])


def test_the_ulnar_styloid_is_left_out_of_the_variance(fit_of):
    shapes, poses = plain_wrist()
    shapes[ULNA, (shapes[ULNA, :, 0] > 4) & (shapes[ULNA, :, 2] < -14), 2] -= 5
    assert fit_of((shapes, poses)).measures["ulnar_variance_mm"] == pytest.approx([1.5])


def test_a_bones_helical_axis_runs_through_its_centre_of_turning(fit_of):
    axes = fit_of(plain_wrist(), plain_wrist(scaphoid=30, lunate=4, capitate=(10, 0))).helical_axes
    assert np.degrees(axes.angles[1, [SCAPHOID, LUNATE]]) == pytest.approx([30, 4])
    assert [*axes.directions[1, SCAPHOID], *axes.points[1, SCAPHOID]] == pytest.approx([-1, 0, 0, 0, 0, -40], abs=1e-6)
    assert np.isnan(axes.directions[1, LUNATE]).all()


def test_any_motion_is_a_turn_about_its_helical_axis_and_a_slide_along_it():
    motions = random_poses(np.random.default_rng(1), 50)
    axes = helical_axes(motions)
    rebuilt = shift(axes.slides[:, None] * axes.directions) @ turn(axes.angles[:, None] * axes.directions, axes.points)
    assert rebuilt == pytest.approx(motions)


def test_the_joint_space_map_by_hand():
    shapes, poses = plain_wrist()
    lunate = joint_spaces([Surface(bone_mesh(shape)) for shape in shapes], poses, 5.0)[LUNATE]
    across = shapes[LUNATE, :, 0]
    assert lunate[across > 4.99] == pytest.approx(1.25)
    assert lunate[across < -4.99] == pytest.approx(2.5)
    assert np.isnan(lunate[np.abs(across) < 1]).all()
