"""The scored cases, by the scorer that comes with them. These are extra, and skip without the reference data."""

import json
import subprocess
import sys

import numpy as np
import pytest

from carpalknee_app.cli.main import main
from carpalknee_app.io.project import Project
from carpalknee_app.knee.parameters import euler_angles
from carpalknee_app.workflows.knee import align_knee, load_knee_scans
from tests.support import SHARED, needs_shared

pytestmark = needs_shared


def score(job, case, *words):
    command = [sys.executable, SHARED / "tools/score.py", job, SHARED / "cases" / case, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", ["meshes", "labels-3mm", "measured"])
def test_real_knee_bones_meet_their_targets(case):
    errors = score("knee", f"knee/{case}")
    targets = {
        "scan": 0.2,
        "probe_acl": 0.6 if "labels" in case else 0.3,
        "probe_patella": 0.4,
        "footprint": 2.5,
        "angle": 2,
    }
    for start, target in targets.items():
        assert max(error for key, error in errors.items() if key.startswith(start)) <= target, start


def test_flexion_is_the_true_grood_suntay_flexion():
    case = SHARED / "cases/knee/meshes"
    knee = align_knee(load_knee_scans(Project(), case / "scans"), "right").knee
    for blind in json.loads((case / "truth.json").read_text())["blind"]:
        pose = knee.femur_from_scans[0] @ [blind["tibia"]] @ np.linalg.inv(knee.femur_from_scans[0])
        assert np.degrees(knee.flexion_of(pose)) == pytest.approx(blind["flexion_deg"], abs=1)


@pytest.mark.parametrize(
    ("path", "labels", "side", "has_acl"),
    [
        ("spl-knee-atlas", None, "left", True),
        ("openknee-oks003", None, "left", True),
        (
            "pymskt/SAG_3D_DESS_RIGHT_bones_cart_men_fib-label.nrrd",
            {"femur": 5, "tibia": 6, "patella": 7},
            "right",
            False,
        ),
        ("patellar-instability-skm/segmentation.nrrd", {"femur": 1, "patella": 2, "tibia": 3}, "left", False),
    ],
)
def test_real_single_scans_get_sensible_axes(path, labels, side, has_acl):
    project = align_knee(load_knee_scans(Project(), SHARED / "data/knee" / path, labels), None)
    assert (project.knee.side, project.footprints is not None) == (side, has_acl)
    assert (np.abs(np.degrees(euler_angles(project.knee.bone_axes[-1]))) < [30, 6, 15]).all()


def test_own_bones_follow_a_simulated_run():
    assert score("wrist", "wrist/healthy", "--own-bones")["in_plane"] <= 0.3


@pytest.mark.parametrize("cohort", [True, False])
def test_a_real_x_ray_is_fitted(tmp_path, cohort):
    if cohort:
        assert main(["wrist", "train", str(SHARED / "cases/wrist/cohort"), "-o", str(tmp_path / "m.h5")]) == 0
    assert score("xray", "wrist/real-xray", *(["--model", tmp_path / "m.h5"] if cohort else []))["worst"] <= 2.5
