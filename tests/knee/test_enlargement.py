from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.paper.enlargement import Verdict, enlarge
from carpalknee_app.progress import Cancelled, Progress
from tests.peers import fcl_verdicts

PAIRS = {
    Verdict.FEMUR_TIBIA: ("femur", "tibia"),
    Verdict.FEMUR_PATELLA: ("femur", "patella"),
    Verdict.PATELLA_TIBIA: ("patella", "tibia"),
}


def test_every_pose_is_covered_and_gives_twelve_modes(knee_project):
    model = knee_project.study.model
    tested, *outcomes = model.enlargement.counts.values()
    assert tested == sum(outcomes) == 4 * 3**12 == 2_125_764
    assert min(outcomes) > 0
    assert (len(model.plain.variances), len(model.enlarged.variances)) == (3, 12)


def test_the_scanned_poses_themselves_are_kept(knee_project):
    assert (knee_project.study.model.enlargement.verdicts[:, 364, 364] == Verdict.KEPT).all()


def test_the_factored_verdicts_are_those_of_whole_poses(knee_project):
    model = knee_project.study.model
    for index in np.random.default_rng(0).integers(0, (4, 729, 729), (200, 3)):
        verdict = model.enlargement.verdicts[*index]
        hits = model.knee.collisions(to_poses(model.enlargement.pose_parameters(*index)))
        assert PAIRS[verdict] in hits if verdict else not hits


def test_the_kept_poses_are_fcls_but_for_bones_wholly_inside_others(knee_project):
    knee, enlargement = knee_project.study.knee, knee_project.study.model.enlargement
    kept, kept_by_fcl = (
        verdicts == Verdict.KEPT for verdicts in (enlargement.verdicts, fcl_verdicts(knee, enlargement))
    )
    assert not (kept & ~kept_by_fcl).any()
    extra = np.argwhere(kept_by_fcl & ~kept)
    for index in np.random.default_rng(0).permutation(extra)[:100]:
        patella, tibia = to_poses(enlargement.pose_parameters(*index))
        outer, pose = (
            ("femur", patella)
            if enlargement.verdicts[*index] == Verdict.FEMUR_PATELLA
            else ("tibia", invert(tibia) @ patella)
        )
        assert knee.surfaces[outer].signed_distance(apply(pose, knee.bones["patella"].points[::10])).max() < 0


def test_the_model_is_the_pca_of_the_listed_poses(knee_project):
    enlargement = knee_project.study.model.enlargement
    steps = 3 * enlargement.parameters.std(0, ddof=1)
    scans, *digits = np.nonzero(enlargement.verdicts.reshape(4, *[3] * 12) == Verdict.KEPT)
    listed = enlargement.parameters[scans] + (np.transpose(digits) - 1) * steps
    assert enlargement.model().mean == pytest.approx(listed.mean(0))
    assert enlargement.model().covariance == pytest.approx(np.cov(listed.T), abs=1e-7)


def test_a_knee_with_no_patella_has_six_parameters(knee_project):
    model = knee_project.study.model
    bones = {name: mesh for name, mesh in model.knee.bones.items() if name != "patella"}
    enlargement = enlarge(replace(model.knee, bones=bones), model.enlargement.parameters[:, 6:])
    assert enlargement.counts["tested"] == 4 * 3**6
    assert 729 * enlargement.counts["femur-tibia"] == model.enlargement.counts["femur-tibia"]
    assert len(enlargement.model().variances) == 6


def test_cancelling_stops_the_enlargement(knee_project):
    model, updates = knee_project.study.model, []
    progress = Progress(lambda update: (updates.append(update), progress.cancel()))
    with pytest.raises(Cancelled):
        enlarge(model.knee, model.enlargement.parameters, progress=progress)
    assert len(updates) == 1
