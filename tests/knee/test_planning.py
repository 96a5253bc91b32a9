"""Each measure on a knee of blocks, whose answers can be worked by hand, and which is a left or a right one."""

import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.isosurface import grid_over, isosurface
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, mirror_if_left, shift, turn
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.grids import notch_roof
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.paper.enlargement import Enlargement
from carpalknee_app.knee.planning import graft
from carpalknee_app.knee.planning.measures import measure
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows import planning
from carpalknee_app.workflows.knee import pose_of_scan
from tests.support import ball, box

ORIGIN = np.zeros(3)


def flexed(degrees, bones=2):
    return np.array([turn(np.radians([degrees, 0, 0]), ORIGIN)] * bones)


@pytest.fixture(scope="module")
def femur():
    """A block 80 wide, from y = -20 to 20 and z = -20 to 60. Its notch is 20 wide, under the roof z = y."""
    points, world_from_index = grid_over(np.array([[-42.3, -22.3, -22.3], [42, 22, 62]]), 0.6)
    x, y, z = np.moveaxis(points, -1, 0)
    block = np.maximum.reduce([np.abs(x) - 40, np.abs(y) - 20, np.abs(z - 20) - 40])
    return isosurface(np.maximum(block, -np.maximum(np.abs(x) - 10, (z - y) / np.sqrt(2))), world_from_index)


@pytest.fixture(params=["left", "right"])
def side(request):
    return request.param


@pytest.fixture
def project(femur, side):
    """The knee is a hinge about x, and its tibia is a block whose top is at z = -30."""
    bones = {"femur": femur, "patella": ball(5, (-3, -30, 0)), "tibia": box((-35, -25, -90), (35, 25, -30))}
    poses = np.array([flexed(angle) for angle in (0, 45, 90)])
    roof = np.array([[0, 15.0, 15], [0, -15, -15]])
    knee = Knee(
        side,
        ("0", "45", "90"),
        np.array([mirror_if_left(side)] * 3),
        bones,
        np.array([np.eye(3)] * 2),
        poses,
        np.zeros((3, 3)),
        roof,
    )
    model = KneeModel(knee, 3.0, Enlargement(np.zeros((3, 12)), np.zeros(12), np.zeros((3, 1, 1))), ())
    return Project.of(KneeStudy(model=model))


def reviewed(project, femoral_site, tibial_site, **settings):
    """The sites are given for a right knee, and mirrored for a left one as its user would give them."""
    femoral_site, tibial_site = apply(
        mirror_if_left(project.study.knee.side), np.array([femoral_site, tibial_site], float)
    )
    project = planning.plan_graft(project, "a", femoral_site=femoral_site, tibial_site=tibial_site, **settings)
    return planning.review_plan(project, "a")


def test_graft_length_and_its_change(project):
    lengths = reviewed(project, (-10, 10, 0), (0, 0, -30)).curves.values["graft_length_mm"]
    assert lengths[[0, -1]] == pytest.approx([np.sqrt(100 + 100 + 900), np.sqrt(100 + 400)], abs=0.02)


def test_isometry_is_nil_on_the_hinge_and_known_off_it(project):
    changes = graft.isometry(np.array([[-10.0, 0, 0], [0, 10, 0]]), np.array([0, 0, -30.0]), project.study.knee.poses)
    assert changes == pytest.approx([0, np.sqrt(1000) - 20])


def test_clearances_from_the_wall_and_from_the_roof(project):
    # From the roof straight down, 6 from the wall. The first 1.5 diameters are its insertion.
    values = reviewed(project, (-4, 5, 5), (-4, 5, -30), diameter=8).curves.values
    assert values["notch_clearance_mm"][0] == pytest.approx(6 - 4, abs=0.05)
    assert values["roof_clearance_mm"][0] == pytest.approx(12 / np.sqrt(2) - 4, abs=0.05)


def test_a_graft_that_the_roof_presses_on_has_a_negative_clearance(project):
    # It leaves the roof at a slope of 55 in 40, so 12 along it is 12 sin(54 - 45 degrees) below.
    values = reviewed(project, (0, 15, 15), (0, -25, -30), diameter=8).curves.values
    assert values["roof_clearance_mm"][0] == pytest.approx(12 * np.sin(np.arctan2(45, 40) - np.pi / 4) - 4, abs=0.05)


def test_tunnel_lengths_walls_and_bending_angles(project):
    review = reviewed(
        project, (-10, 10, -6), (-10, 10, -30), diameter=8, femoral_aim_deg=(90, 0), tibial_aim_deg=(0, 45)
    )
    assert (review.femoral_tunnel.length, review.femoral_tunnel.wall) == pytest.approx((30, 8 - 4), abs=0.05)
    assert (review.tibial_tunnel.length, review.tibial_tunnel.wall) == pytest.approx(
        (35 * np.sqrt(2), 8 / np.sqrt(2) - 4), abs=0.05
    )
    assert [review.curves.values[key][0] for key in ("femoral_bend_deg", "tibial_bend_deg")] == pytest.approx(
        [90, 45], abs=0.1
    )


def test_a_tunnel_that_breaks_out_misses_or_leaves_the_scan():
    block = Surface(box((-20, -20, -40), (20, 20, 0)))
    cut, down = block.mesh.face_centres[:, 2] == -40, np.array([0, 0, -1.0])
    near_edge = graft.drill(block, cut, np.array([17.0, 1, 0]), down, 8)
    assert (near_edge.length, near_edge.wall, near_edge.leaves_scan) == (pytest.approx(40), pytest.approx(-1), True)
    assert graft.drill(block, cut, np.array([3.0, 1, 0]), -down, 8).length == 0


def test_sites_on_both_grids(project):
    # Along the roof the condyle is 40 root 2 deep, and its far corner lies 20 root 2 below the roof.
    review = reviewed(project, (-10, 15, 5), (7, -10, -30))
    assert review.femoral_shares == pytest.approx([0.25, 0.25], abs=0.01)
    assert review.tibial_shares == pytest.approx([0.3, 0.4])
    plan = planning.plan_graft(project, "b", femoral_site=(25, 25), tibial_site=(30, 40)).plans[0]
    assert [*plan.femoral_site, *plan.tibial_site] == pytest.approx([-10, 15, 5, 7, -10, -30], abs=0.3)


def test_the_roof_is_found_and_can_be_corrected(project, femur):
    back, front = notch_roof(femur)
    assert [back[2] - back[1], front[2] - front[1]] == pytest.approx([0, 0], abs=0.1)
    assert planning.move_roof_end(project, (0, 14, 11)).study.knee.roof[:, 1:].tolist() == [[14, 11], [-15, -15]]
    with pytest.raises(InputError, match="not on the roof"):
        planning.move_roof_end(project, (0, -5, 50))


@pytest.mark.parametrize(
    ("motion", "key", "value"),
    [
        (turn(np.radians([25, 0, 0]), ORIGIN), "flexion_deg", 25),  # the foot goes back
        (turn(np.radians([0, -4, 0]), ORIGIN), "adduction_deg", 4),  # the foot goes towards the other
        (turn(np.radians([0, 0, 9]), ORIGIN), "internal_rotation_deg", 9),  # the toes turn in
        (shift(np.array([-2.0, 0, 0])), "lateral_shift_mm", 2),
        (shift(np.array([0, -5.0, 0])), "anterior_drawer_mm", 5),
        (flexed(90)[0] @ shift(np.array([0, -5.0, 0])), "anterior_drawer_mm", 5),
        (flexed(60)[0] @ shift(np.array([0, 0, -3.0])), "distraction_mm", 3),
        (turn(np.radians([0, 0, -12]), np.array([-3.0, -30, 0])), "patellar_tilt_deg", 12),  # its outer edge sinks
        (shift(np.array([-4.0, 0, 0])), "patellar_shift_mm", 7),
    ],
)
def test_clinical_measures_and_their_signs(project, motion, key, value):
    assert measure(project.study.knee, np.array([motion, motion]))[key] == pytest.approx(value, abs=0.01)


def test_acl_length_between_imported_footprints(project, side, tmp_path):
    x = 10 if side == "left" else -10
    (tmp_path / "f.csv").write_text(f"bone,x,y,z\nfemur,{x},10,-2\nfemur,{x},10,2\ntibia,0,0,-29\n")
    pose = pose_of_scan(planning.footprints_from_file(project, tmp_path / "f.csv"), "90")
    assert pose.measures["acl_length_mm"] == pytest.approx(np.sqrt(500), abs=0.02)
    assert [*pose.footprints["acl_femur"], *pose.footprints["acl_tibia"]] == pytest.approx(
        [x, 10, 0, 0, 30, 0], abs=0.02
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"diameter": 80}, "No graft is"),
        ({"femoral_site": (0, 0, 200)}, "lies 140 mm from it"),
        ({"tibial_site": (150, 50)}, "no bone at"),
        ({"tibial_aim_deg": (0, np.nan)}, "two angles"),
    ],
)
def test_an_impossible_plan_is_refused(project, settings, message):
    with pytest.raises(InputError, match=message):
        planning.plan_graft(project, "a", **settings)
