"""Projects of format 1 lose nothing. The figures here are those that the last version to write that format gave."""

from dataclasses import replace

import h5py
import numpy as np
import pytest

from carpalknee_app.io.project import open_project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, TrackStudy, WristStudy
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.workflows import corrections, export, findings, runs
from carpalknee_app.workflows.planning import measure_plan
from carpalknee_app.workflows.wrist import fit_wrist
from tests.support import SAVED, assert_same, in_plane_error, reopened, unpacked

OLD_FILES = sorted(path.name.removesuffix(".h5.xz") for path in SAVED.glob("format-1-*"))

# Where each group of format 1 is now: in the study of which kind, and under which attribute.
HOMES = {
    "knee_scans": (KneeStudy, "scans"),
    "knee_model": (KneeStudy, "model"),
    "footprints": (KneeStudy, "footprints"),
    "plans": (KneeStudy, "plans"),
    "segmentation": (ModelStudy, "segmentation"),
    "cohort": (ModelStudy, "cohort"),
    "wrist_model": (ModelStudy | WristStudy, "model"),
    "run": (WristStudy | TrackStudy, "run"),
    "second_run": (WristStudy, "second_run"),
    "wrist_fit": (WristStudy, "fit"),
    "other_run": (WristStudy, "outside_wrist"),
    "track": (TrackStudy, "track"),
}
RENAMED = {"depth_doubt": "depth_uncertainty", "scale_doubt": "scale_uncertainty"}


def part_of(value, name):
    if isinstance(value, tuple):
        return value[int(name)]
    if isinstance(value, dict):
        return value[name]
    return getattr(value, RENAMED.get(name, name))


def assert_holds(value, group):
    """Everything that plain h5py reads in an old group."""
    stored = {**group.attrs, **group}
    if isinstance(value, tuple | dict):
        assert len(value) == len(stored)
    if "shared" in stored:
        stored = after_checking_the_solvers_parts(value, stored)
    for name, item in stored.items():
        if isinstance(item, h5py.Group):
            assert_holds(part_of(value, name), item)
        else:
            wanted = item[()] if isinstance(item, h5py.Dataset) else item
            np.testing.assert_array_equal(part_of(value, name), wanted, err_msg=f"{group.name}/{name}")


def after_checking_the_solvers_parts(fit, stored):
    view = stored["view"]
    np.testing.assert_array_equal(fit.facing, view["rotation"])
    assert fit.polarities == tuple(filter(None, [view.attrs["polarity"], view.attrs["second_polarity"]]))
    np.testing.assert_array_equal(np.column_stack(list(fit.deviations.values())), stored["deviations"])
    return {name: item for name, item in stored.items() if name not in ("shared", "view", "deviations")}


@pytest.fixture(scope="module")
def old_wrist(tmp_path_factory):
    return open_project(unpacked("format-1-wrist", tmp_path_factory.mktemp("old")))


@pytest.mark.parametrize("name", [name for name in OLD_FILES if name != "format-1-unpinned"])
def test_everything_in_an_old_file_is_in_its_studies(name, tmp_path):
    project = open_project(unpacked(name, tmp_path))
    with h5py.File(tmp_path / f"{name}.h5") as file:
        assert {study.notes for study in project.studies} == {file.attrs["notes"]}
        for key, group in file.items():
            if len(group):
                kind, attribute = HOMES[key]
                assert_holds(getattr(project.all_of(kind)[0], attribute), group)


@pytest.mark.parametrize("name", OLD_FILES)
def test_an_old_project_is_shown_and_saved_whole(name, tmp_path):
    path = unpacked(name, tmp_path)
    before = path.read_bytes()
    project = open_project(path)
    assert path.read_bytes() == before
    assert_same(reopened(project, path), project)
    for study in project.studies:
        assert all(make().meshes for make in scenes_of(project, study, None).values())


def test_an_old_wrist_has_the_finding_and_the_measures_that_it_had(old_wrist):
    review = findings.review_wrist(old_wrist)
    finding = review.finding
    assert (finding.verdict, finding.key_frame, finding.reference_title) == ("undetermined", 0, "16 synthetic wrists")
    assert finding.reasons == (
        "Only 1 of 2 frames fitted.",
        "The wrist deviates through only 0°, and a dynamic injury can take 20° to show.",
    )
    figures = [finding.widest_gap, finding.interval, finding.test.weighted_distance, finding.test.threshold]
    assert figures == pytest.approx([1.461558, 0.784732, 1.296036, 2.415613], abs=1e-5)

    measures_and_intervals = {
        "scapholunate_gap_mm": (1.461558, 0.784732),
        "flexion_deg": (-7.304642, 9.238531),
        "ulnar_deviation_deg": (3.043951, 7.695760),
        "scapholunate_mid_joint_mm": (1.465132, 0.964595),
        "scapholunate_point_distance_mm": (14.495605, 0.875584),
        "lunotriquetral_gap_mm": (1.326123, 0.579886),
        "scapholunate_angle_deg": (46.607445, 11.433009),
        "radiolunate_angle_deg": (0.009124, 10.691279),
        "capitolunate_angle_deg": (-37.535076, 18.227678),
        "ulnar_variance_mm": (-1.572374, 1.142044),
    }
    for key, (value, interval) in measures_and_intervals.items():
        assert review.fit.measures[key] == pytest.approx([value, np.nan], abs=1e-5, nan_ok=True)
        assert review.fit.interval(key) == pytest.approx([interval, np.nan], abs=1e-5, nan_ok=True)


def test_two_views_a_comparison_and_the_papers_thresholds_stay(tmp_path):
    project = open_project(unpacked("format-1-two-views", tmp_path))
    review = findings.review_wrist(project)
    assert (project.study.paper_thresholds, review.fit.views, review.relation) == (True, 2, "unknown")
    for finding, wanted in (
        (review.finding, [0.799479, 0.526409, 0.972542, 2.5]),
        (review.other.finding, [1.456922, 0.784732, 1.295299, 2.5]),
    ):
        figures = [finding.widest_gap, finding.interval, finding.test.weighted_distance, finding.test.threshold]
        assert figures == pytest.approx(wanted, abs=1e-5)


def test_an_old_model_still_fits_a_run(old_wrist, wrist_case):
    run = replace(wrist_case.run, frames=wrist_case.run.frames[:3])
    study = fit_wrist(runs.add_run(old_wrist, run), wrist_case.radius_at).study
    assert study.model.shape is old_wrist.all_of(WristStudy)[0].model.shape
    assert study.fit.fitted.all()
    assert in_plane_error(study.fit, wrist_case.poses[:3]) < 0.4


def test_an_old_fit_can_be_nudged_and_refitted(old_wrist):
    moved = corrections.nudge(old_wrist, 0, "pisiform", (1, 0))
    refitted = corrections.refit(moved)
    fit = refitted.wrist_fit
    assert (fit.fitted[0], refitted.study.finding.is_outdated(fit)) == (True, False)
    assert fit.poses[0, :, :3, :3] == pytest.approx(moved.wrist_fit.poses[0, :, :3, :3], abs=1e-4)
    assert fit.gaps[0] == pytest.approx(old_wrist.wrist_fit.gaps[0], abs=0.3)


def test_an_old_plan_can_be_measured(tmp_path):
    plan = measure_plan(open_project(unpacked("format-1-knee", tmp_path)), "Plan 1")
    assert plan.diameter_mm == 8
    assert [*plan.femoral.aim_deg, *plan.tibial.aim_deg] == pytest.approx([45, 25, 25, 30])


def test_an_old_pose_that_was_nudged_and_unpinned_is_kept_but_not_exported(tmp_path):
    path = unpacked("format-1-unpinned", tmp_path)
    project = open_project(path)
    with h5py.File(path) as file:
        assert file["track/matched"][()].all()
        assert (project.study.track.poses == file["track/poses"]).all()
    export.export_meshes(project, tmp_path / "meshes")
    assert [folder.name for folder in (tmp_path / "meshes").iterdir()] == ["0000"]


def test_a_knee_and_a_wrist_in_one_old_file_become_a_study_each(tmp_path):
    path = unpacked("format-1-wrist", tmp_path)
    with h5py.File(path, "r+") as file, h5py.File(unpacked("format-1-knee", tmp_path)) as knee:
        for name in ("knee_scans", "knee_model", "footprints", "plans"):
            file.pop(name, None)
            knee.copy(name, file)
    project = open_project(path)
    assert [study.title for study in project.studies] == ["Wrist model", "Right knee", "Right wrist"]
    assert (project.plans[0].name, project.wrist_fit.side) == ("Plan 1", "right")


def test_notes_alone_are_kept(tmp_path):
    path = unpacked("format-1-track", tmp_path)
    with h5py.File(path, "r+") as file:
        del file["run"], file["track"]
    assert open_project(path).study.notes == "Tracked in 2 of 2 frames: radius."


def test_an_old_cohorts_names_stay_in_its_own_study(old_wrist, tmp_path):
    research, wrist = old_wrist.studies
    assert (research.model.subject_names, wrist.model.subject_names) == (("synthetic-6",), ("subject 1",))
    reopened(old_wrist.without_study(research), tmp_path / "p.h5")
    assert b"synthetic-6" not in (tmp_path / "p.h5").read_bytes()
