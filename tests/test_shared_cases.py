"""The scored cases, by the scorer that comes with them. These are extra, and skip without the reference data."""

import json
import subprocess
import sys

import pytest

from carpalknee_app.cli.main import main
from tests.support import SHARED, needs_shared

pytestmark = needs_shared


def score(job, case, *words):
    command = [sys.executable, SHARED / "tools/score.py", job, SHARED / "cases" / case, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_real_knee_bones_align():
    errors = score("knee", "knee/meshes")
    assert max(errors[f"scan_{part}"] for part in ("tibia", "patella", "acl_tibia")) <= 0.2


def test_own_bones_follow_a_simulated_run():
    assert score("wrist", "wrist/healthy", "--own-bones")["in_plane"] <= 0.3


@pytest.mark.parametrize("cohort", [True, False])
def test_a_real_x_ray_is_fitted(tmp_path, cohort):
    if cohort:
        assert main(["wrist", "train", str(SHARED / "cases/wrist/cohort"), "-o", str(tmp_path / "m.h5")]) == 0
    assert score("xray", "wrist/real-xray", *(["--model", tmp_path / "m.h5"] if cohort else []))["worst"] <= 2.5
