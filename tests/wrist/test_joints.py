import numpy as np
import pytest

from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.detection import wrist_with_gap
from carpalknee_app.wrist.anatomy.bones import Wrist, bone_mesh
from carpalknee_app.wrist.anatomy.joints import PAIRS, Joints
from carpalknee_app.wrist.anatomy.kinematics import move
from carpalknee_app.wrist.anatomy.measures import GAP, measure
from carpalknee_app.xray.rendering.body import Body


@pytest.mark.parametrize("seed", range(4))
def test_widths_agree_with_exact_distances_on_other_shapes_than_the_grids(seed):
    """A false overlap at the radius's rim would push the carpus along the beam, where the image cannot object."""
    joints, wrist = Joints(wrist_template().shapes), SyntheticWrist(seed).neutral
    meshes = [bone_mesh(shape) for shape in wrist.shapes]
    surfaces, bodies = [Surface(mesh) for mesh in meshes], [Body.rigid(mesh) for mesh in meshes]
    for poses in move(wrist.poses, np.radians(np.random.default_rng(seed).normal(0, [20, 15, 0], (4, 3)))):
        points = apply(invert(poses[PAIRS[:, 1]]) @ poses[PAIRS[:, 0]], wrist.shapes[PAIRS[:, 0]])
        exact = np.array(
            [surfaces[other].signed_distance(own).min() for own, (_, other) in zip(points, PAIRS, strict=True)]
        )
        assert joints.widths(bodies, poses)[0][exact < 3] == pytest.approx(exact[exact < 3], abs=0.7)


@pytest.mark.parametrize(("seed", "widest", "dynamic"), [(5020, 1.9, 0), (5048, 1.8, 0), (5095, 3.0, 0.7), (3, 6, 1)])
def test_a_synthetic_wrist_has_the_gap_that_it_was_asked_for(seed, widest, dynamic):
    person = wrist_with_gap(seed, widest, dynamic)
    poses = person.limb.cycle(np.linspace(0, 1, 39))
    assert measure(Wrist(person.neutral.shapes, poses))[GAP].max() == pytest.approx(widest, abs=0.05)
