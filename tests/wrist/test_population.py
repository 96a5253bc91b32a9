from itertools import combinations

import numpy as np
import pytest

from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import MIRROR
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project
from carpalknee_app.simulation.limb import scanned_limb
from carpalknee_app.simulation.population import PAPER_POSES, SyntheticWrist
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.runs import load_run
from carpalknee_app.workflows.simulating import simulate
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.anatomy.bones import Wrist
from carpalknee_app.wrist.training.registration import register_subject
from tests.support import true_gaps


@pytest.mark.parametrize(("seed", "pose"), list(enumerate(PAPER_POSES, 20)))
def test_no_bones_overlap_and_each_has_a_neighbour(seed, pose):
    wrist = SyntheticWrist(seed, dissociation=3.0 * (seed % 2))
    meshes = list(Wrist(wrist.neutral.shapes, wrist.poses(np.radians([PAPER_POSES[pose]]))[0]).meshes.values())
    gaps = np.full((10, 10), np.inf)
    for one, other in combinations(range(10), 2):
        gaps[one, other] = gaps[other, one] = Surface(meshes[one]).signed_distance(meshes[other].points).min()
    assert 0.4 < gaps.min(1).min() <= gaps.min(1).max() < 2.5


@pytest.mark.parametrize("dissociation", [0.0, 2.0, 4.5])
def test_the_gap_opens_by_the_chosen_amount(dissociation):
    wrist = SyntheticWrist(3, dissociation)
    assert true_gaps(wrist, wrist.limb.cycle(np.array([1.0]))) == pytest.approx(1.5 + dissociation, abs=0.5)


def test_a_subjects_cycle_passes_through_their_own_scans():
    subject = register_subject(SyntheticWrist(3).subject(), wrist_template())
    order = [list(PAPER_POSES).index(name) for name in ("neutral", "radial", "neutral", "ulnar")]
    assert scanned_limb(subject).cycle(np.array([0, 0.25, 0.5, 1])) == pytest.approx(subject.poses[order], abs=1e-6)


def test_one_left_scan_becomes_a_run_that_can_be_fitted(tmp_path):
    (scan,) = SyntheticWrist(9).subject(("neutral",)).scans
    write_bones(tmp_path / "subject", {name: mesh.moved(MIRROR) for name, mesh in scan.meshes.items()})
    radius_at = simulate(tmp_path / "run.dcm", subject=tmp_path / "subject")
    fit = fit_wrist(load_run(Project(), tmp_path / "run.dcm"), radius_at).wrist_fit
    assert (fit.side, fit.fitted.sum()) == ("left", 39)
    assert np.ptp(fit.measures["ulnar_deviation_deg"]) == pytest.approx(43, abs=4)
