"""What a correction by hand does to a finding, and to what is exported."""

from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io.interchange.poses import read_poses
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.views.wrist.text import OUTDATED
from carpalknee_app.workflows import corrections, export, findings, runs
from carpalknee_app.wrist.assessment import finding as rules
from tests.support import assert_same, changed, csv_rows, pdf_text, reopened, unpacked


@pytest.fixture
def stricter_rules(monkeypatch):
    """As if a later version asked for more motion than any wrist has."""
    monkeypatch.setattr(rules, "LEAST_MOTION", 500.0)


@pytest.fixture
def tracked(tmp_path):
    """A radius, tracked in both of two frames."""
    return open_project(unpacked("format-1-track", tmp_path))


def test_opening_keeps_a_finding_and_reassessing_renews_it(wrist_project, stricter_rules, tmp_path):
    save_project(wrist_project, tmp_path / "p.h5")
    project = open_project(tmp_path / "p.h5")
    assert_same(findings.review_wrist(project).finding, wrist_project.study.finding)
    assert (project.study.outcome, findings.reassess(project).study.outcome) == ("normal", "undetermined")


def test_a_nudge_outdates_a_finding_and_only_a_refit_or_reassessing_renews_it(wrist_project, stricter_rules, tmp_path):
    before = wrist_project.study.finding
    moved = reopened(corrections.nudge(wrist_project, 6, "pisiform", (1, 0)), tmp_path / "p.h5")
    assert_same(findings.review_wrist(moved).finding, before)
    assert (before.is_outdated(wrist_project.wrist_fit), before.is_outdated(moved.wrist_fit)) == (False, True)
    assert before.is_outdated(corrections.unpin(moved, 6).wrist_fit)

    for renew in (findings.reassess, corrections.refit):
        study = renew(moved).study
        assert (study.finding.verdict, study.finding.is_outdated(study.fit)) == ("undetermined", False)


def test_pinning_a_frame_where_it_lies_outdates_nothing(wrist_project):
    study = corrections.nudge(wrist_project, 6, None).study
    assert (study.fit.pinned[6], study.finding.is_outdated(study.fit)) == (True, False)


def test_the_papers_thresholds_stay_with_the_study(wrist_project):
    project = findings.reassess(findings.reassess(wrist_project, paper_thresholds=True))
    assert project.study.finding.test.threshold == rules.PAPER_DISTANCE


def test_a_new_calibration_drops_the_fit_and_its_finding(wrist_project):
    study = runs.calibrate(wrist_project, runs.Calibration(depth=700)).study
    assert (study.fit, study.finding, study.run.depth) == (None, None, 700)


def test_a_nudged_frame_of_a_wrist_exports_no_measure(wrist_project, tmp_path):
    export.export_table(corrections.unpin(corrections.nudge(wrist_project, 4, None, (3, 0)), 4), tmp_path / "a.csv")
    filled = {key for key, value in csv_rows(tmp_path / "a.csv")[4].items() if value}
    assert filled == {"frame", "time_s", "fitted", "correlation"}


def test_a_wrist_whose_only_fitted_frame_was_nudged_gives_a_message_or_no_numbers(tmp_path):
    project = corrections.nudge(open_project(unpacked("format-1-wrist", tmp_path)), 0, None, (3, 0))
    export.export_table(project, tmp_path / "a.csv")
    assert [row["scapholunate_gap_mm"] for row in csv_rows(tmp_path / "a.csv")] == ["", ""]
    export.export_report(project, tmp_path / "a.pdf")
    assert OUTDATED in pdf_text(tmp_path / "a.pdf")
    with pytest.raises(InputError, match="No frame"):
        findings.reassess(project)
    with pytest.raises(InputError, match="No frame"):
        export.export_motion(project, tmp_path / "a.mot")


@pytest.mark.parametrize(("pixels", "exported"), [((9, 0), [True, False]), ((0, 0), [True, True])])
def test_a_tracks_pose_that_was_nudged_and_unpinned_is_not_exported_as_tracked(tracked, tmp_path, pixels, exported):
    project = corrections.unpin(corrections.nudge(tracked, 1, None, pixels), 1)
    project = reopened(project, tmp_path / "p.h5")
    export.export_poses(project, tmp_path / "poses")
    export.export_table(project, tmp_path / "a.csv")
    export.export_meshes(project, tmp_path / "meshes")

    poses = read_poses(tmp_path / "poses/radius.tra", project.study.run.world)
    assert np.isfinite(poses).all(axis=(1, 2, 3)).tolist() == exported
    assert [bool(row["radius_x_mm"]) for row in csv_rows(tmp_path / "a.csv")] == exported
    assert [(tmp_path / f"meshes/000{frame}/radius.ply").exists() for frame in (0, 1)] == exported


def test_a_nudge_counts_in_a_frame_where_another_mesh_was_lost(tracked):
    track = tracked.study.track
    two_meshes = replace(
        track,
        bones=track.bones | {"lost": track.bones["radius"]},
        poses=track.poses.repeat(2, axis=1),
        matched=np.array([[True, True], [True, False]]),
        fitted=np.array([True, False]),
    )
    project = corrections.unpin(corrections.nudge(changed(tracked, track=two_meshes), 1, "radius", (9, 0)), 1)
    assert project.study.track.trusted.tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize(("ending", "mesh_ending"), [(".tra", ".ply"), (".jts", ".stl"), (".jtak", ".stl")])
def test_poses_come_with_a_mesh_that_their_program_reads(tracked, tmp_path, ending, mesh_ending):
    folder = tmp_path / "poses"
    export.export_poses(tracked, folder, ending)
    track = tracked.study.track
    assert {path.name for path in folder.iterdir()} == {f"radius{ending}", f"radius{mesh_ending}"}
    mesh = read_mesh(folder / f"radius{mesh_ending}", as_saved=True)
    assert mesh.centroid == pytest.approx(track.bones["radius"].centroid, abs=1e-3)
    assert read_poses(folder / f"radius{ending}", tracked.study.run.world) == pytest.approx(track.poses, abs=1e-4)


@pytest.mark.parametrize(("frame", "bone", "message"), [(2, None, "no frame 2"), (-1, None, "no frame"), (0, "x", "x")])
def test_a_nudge_of_nothing_is_refused(tracked, frame, bone, message):
    with pytest.raises(InputError, match=message):
        corrections.nudge(tracked, frame, bone, (1, 0))
