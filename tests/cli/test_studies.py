"""Commands on a project that is one patient's, with several studies."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app import __version__
from carpalknee_app.cli import projects
from carpalknee_app.cli.main import main
from carpalknee_app.io.interchange.poses import write_poses
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.notes import collected_notes
from carpalknee_app.studies.study import ModelStudy, TrackStudy
from carpalknee_app.workflows import corrections, patients, planning, runs, tracking
from tests.cli.support import ANNAS_WORDS, copy_of, names_anna


@pytest.fixture(scope="module")
def fitted(films, tmp_path_factory):
    """A folder with the project of each film. Only the first keeps its identity."""
    folder = tmp_path_factory.mktemp("fitted")
    words = ["--identify", "--label", "Case-A", "--notes", "Fell in May"]
    assert main(["wrist", "fit", str(films / "a.dcm"), *words, "-o", str(folder / "a.h5")]) == 0
    assert main(["wrist", "fit", str(films / "b.dcm"), "--paper-thresholds", "-o", str(folder / "b.h5")]) == 0
    return folder


@pytest.fixture
def anna(fitted, tmp_path):
    return shutil.copy(fitted / "a.h5", tmp_path / "anna.h5")


@pytest.fixture
def two_knees(knee_project, wrist_project, tmp_path):
    """A wrist, and then two knees."""
    knee = knee_project.study
    save_project(Project.of(wrist_project.study, knee, copy_of(knee)), tmp_path / "two.h5")
    return tmp_path / "two.h5"


@pytest.fixture
def one_scan(knee_case, tmp_path):
    write_bones(tmp_path / "scan", knee_case.scans[0].meshes)
    return tmp_path / "scan"


def test_identity_is_kept_only_when_asked_for(fitted):
    assert open_project(fitted / "a.h5").patient.identity.patient_id == "MRN4471902"
    assert open_project(fitted / "b.h5").patient.identity is None


def test_a_fit_keeps_its_label_its_notes_and_its_thresholds(fitted):
    project = open_project(fitted / "a.h5")
    assert project.patient.label == "Case-A"
    assert project.study.notes == "Fell in May"
    assert not project.study.paper_thresholds
    assert open_project(fitted / "b.h5").study.finding.test.threshold == 2.5


def test_identity_is_described_but_reaches_no_json_table_or_error(run, anna, tmp_path):
    for described in (run("info", anna), run("wrist", "finding", anna)):
        assert all(word in described for word in ANNAS_WORDS)
    run("export", anna, "--csv", tmp_path / "fit.csv")
    assert not names_anna((tmp_path / "fit.csv").read_text("utf-8-sig"))
    assert not names_anna(run("wrist", "finding", anna, "--json"))
    assert not names_anna(run("wrist", "finding", anna, "--study", 2, status=1))


def test_an_anonymous_copy_keeps_the_results_alone(run, anna, fitted, tmp_path):
    shared = tmp_path / "shared.h5"
    run("export", anna, "--anonymous-copy", shared, "--compare", fitted / "b.h5", "--other-patient")
    for word in (*ANNAS_WORDS, "Case-A", "Fell in May"):
        assert word.encode() not in shared.read_bytes()
    assert run("wrist", "finding", shared, "--json") == run("wrist", "finding", anna, "--json")
    assert "--force" in run("export", anna, "--anonymous-copy", shared, status=1)
    assert "the same" in run("export", anna, "--anonymous-copy", anna, "--force", status=1)


def test_a_second_film_joins_its_patients_project(run, anna, films):
    said = run("wrist", "fit", films / "a.dcm", "--add-to", anna, "--notes", "Follow-up")
    assert "2. Right wrist" in said
    assert "1. Right wrist" not in said

    project = open_project(anna)
    assert project.patient.label == "Case-A"
    assert [study.notes for study in project.studies] == ["Fell in May", "Follow-up"]
    facts = json.loads(run("wrist", "finding", anna, "--study", 2, "--compare-study", 1, "--json"))
    assert facts["other_run"]["relation"] == "same patient"


def test_another_patients_film_is_refused(run, anna, films):
    before = anna.read_bytes()
    said = run("wrist", "fit", films / "b.dcm", "--add-to", anna, "--force", status=1)
    assert "another patient" in said
    assert "-o PROJECT.h5" in said
    assert not names_anna(said)
    assert "Vetch" not in said
    assert anna.read_bytes() == before


def test_a_research_project_takes_no_patient(run, films, one_scan, wrist_case, tmp_path):
    research = tmp_path / "research.h5"
    save_project(Project.of(ModelStudy(cohort=(wrist_case.wrist.subject(("neutral",)),))), research)
    before = research.read_bytes()
    for words in (("wrist", "fit", films / "a.dcm"), ("knee", "inspect", one_scan)):
        assert "research project" in run(*words, "--add-to", research, "--force", status=1)
    assert research.read_bytes() == before


def test_a_knee_joins_a_project_and_a_new_label_is_noted(run, anna, one_scan):
    with collected_notes() as notes:
        run("knee", "inspect", one_scan, "--add-to", anna, "--label", "Case Z", "--notes", "Torn ACL")
    assert any("from Case-A to Case Z" in note for note in notes)
    assert any("no patient ID" in note for note in notes)

    project = open_project(anna)
    assert project.patient.label == "Case Z"
    assert [(study.title, study.notes) for study in project.studies] == [
        ("Right wrist", "Fell in May"),
        ("Right knee", "Torn ACL"),
    ]


def test_several_possible_studies_are_listed_and_never_guessed_between(run, two_knees):
    said = run("knee", "plan", two_knees, status=1)
    assert "\n  2: Right knee" in said
    assert "\n  3: Right knee" in said
    assert "--study N" in said
    assert "--joint" not in said

    run("knee", "plan", two_knees, "--study", 3, "--name", "12")
    _, second, third = open_project(two_knees).studies
    assert not second.plans
    assert [plan.name for plan in third.plans] == ["12"]


def test_a_study_that_is_asked_for_is_never_passed_over(run, two_knees, tmp_path):
    assert "not a wrist study" in run("wrist", "finding", two_knees, "--study", 2, status=1)
    assert "no study 0" in run("knee", "pose", two_knees, "--study", 0, "--flexion", 5, status=1)
    words = ["--study", 2, "--joint", "wrist", "--csv", tmp_path / "t.csv"]
    assert "not of a wrist" in run("export", two_knees, *words, status=1)


@pytest.mark.parametrize("choice", [("--study", 2), ("--joint", "knee")])
def test_a_wrists_comparison_or_view_never_stands_in_for_a_knee(run, two_knees, wrist_file, tmp_path, choice):
    words = ["export", two_knees, *choice]
    assert "Only a wrist" in run(*words, "--compare", wrist_file, "--csv", tmp_path / "t.csv", status=1)
    assert "no view named" in run(*words, "--view", "fluoroscopy", "--picture", tmp_path / "p.png", status=1)


def test_the_joint_chooses_between_views_of_one_name(run, two_knees, tmp_path):
    run("export", two_knees, "--joint", "wrist", "--view", "flexion", "--picture", tmp_path / "p.png")


def test_a_missing_study_to_compare_with_is_not_blamed_on_the_study_option(run, wrist_file):
    said = run("wrist", "finding", wrist_file, "--compare-study", 2, status=1)
    assert "no study 2" in said
    assert "--study" not in said


def test_info_numbers_the_studies(run, two_knees):
    assert "3. Right knee" in run("info", two_knees)
    one = run("info", two_knees, "--study", 1)
    assert "1. Right wrist" in one
    assert "knee" not in one


def test_an_export_is_chosen_by_study_or_by_joint(run, two_knees, tmp_path):
    said = run("export", two_knees, "--meshes", tmp_path / "which", status=1)
    assert "--study N, or --joint" in said
    run("export", two_knees, "--joint", "wrist", "--meshes", tmp_path / "wrist")
    run("export", two_knees, "--study", 3, "--meshes", tmp_path / "knee")
    assert (tmp_path / "wrist/0000/lunate.ply").is_file()
    assert (tmp_path / "knee/flexion-45/tibia.ply").is_file()


def test_both_knees_are_validated_unless_one_is_chosen(run, two_knees):
    both = json.loads(run("knee", "validate", two_knees, "--json"))
    assert set(both["knee"]) == {"two.h5, study 2", "two.h5, study 3"}
    assert "no knee as study 1" in run("knee", "validate", two_knees, "--study", 1, status=1)


def test_footprints_are_mirrored_from_the_other_knee_of_the_project(run, knee_file, knee_case, tmp_path):
    assert "no ACL footprints" in run("knee", "footprints", knee_file, "--other-knee", status=1)
    mirror = np.diag([-1.0, 1, 1, 1])
    bones = {name: knee_case.scans[0].meshes[name].moved(mirror) for name in ("femur", "tibia", "patella")}
    write_bones(tmp_path / "left", bones)
    assert "Left knee" in run("knee", "inspect", tmp_path / "left", "--add-to", knee_file)

    run("knee", "footprints", knee_file, "--other-knee", "--study", 2)
    pose = json.loads(run("knee", "pose", knee_file, "--study", 1, "--scan", "flexion-00", "--json"))
    mirrored = json.loads(run("knee", "pose", knee_file, "--study", 2, "--scan", "left", "--json"))
    assert mirrored["acl_femur"] == pytest.approx(np.multiply(pose["acl_femur"], [-1, 1, 1]), abs=1.5)

    other_file = shutil.copy(knee_file, tmp_path / "other.h5")
    with collected_notes() as notes:
        planning.footprints_from_other_knee(open_project(knee_file).choose(2), other_file)
    assert "no patient ID" in " ".join(notes)


def test_another_patients_wrist_is_compared_only_on_purpose_and_says_so(run, anna, fitted, wrist_file):
    words = ["wrist", "finding", anna, "--compare", fitted / "b.h5"]
    assert "--other-patient" in run(*words, status=1)
    assert "Compared with another patient's wrist." in run(*words, "--other-patient")
    assert json.loads(run(*words, "--other-patient", "--json"))["other_run"]["relation"] == "another patient"

    words = ["wrist", "finding", anna, "--compare", wrist_file]
    assert "may be another patient's" in run(*words)
    assert json.loads(run(*words, "--json"))["other_run"]["relation"] == "unknown"


def test_a_stored_finding_changes_only_with_update(run, wrist_project, wrist_file, tmp_path):
    study = wrist_project.study
    signed = replace(study.finding, verdict="dissociated", made_by="0.0.1")
    path = tmp_path / "signed.h5"
    save_project(Project.of(replace(study, finding=signed)), path)
    before = path.read_bytes()

    def finding(*words):
        facts = json.loads(run("wrist", "finding", path, "--json", *words))
        return facts["finding"], facts["made_by"], facts["mahalanobis_threshold"] == 2.5

    assert finding() == ("dissociated", "0.0.1", False)
    assert finding("--paper-thresholds") == (study.finding.verdict, __version__, True)
    assert path.read_bytes() == before

    finding("--update", "--paper-thresholds", "--compare", wrist_file)
    assert finding() == (study.finding.verdict, __version__, True)
    assert open_project(path).study.outside_wrist is None
    assert finding("--no-paper-thresholds") == (study.finding.verdict, __version__, False)


def test_a_finding_is_outdated_once_a_frame_is_moved(run, wrist_project, wrist_file):
    assert json.loads(run("wrist", "finding", wrist_file, "--json"))["outdated"] is False
    save_project(corrections.nudge(wrist_project, 0, "lunate", (3, 0)), wrist_file)
    assert json.loads(run("wrist", "finding", wrist_file, "--json"))["outdated"] is True
    assert "Frames were moved" in run("wrist", "finding", wrist_file)


def test_any_two_bones_are_tested(run, wrist_file):
    words = ["wrist", "finding", wrist_file, "--pair", "lunate", "triquetrum"]
    assert "lunate-triquetrum" in run(*words)
    assert len(json.loads(run(*words, "--json"))["mahalanobis_distance"]) == 13


@pytest.mark.parametrize(
    "line",
    [
        "knee plan PROJECT --study 2",
        "knee footprints PROJECT --grid --study 2",
        "wrist finding PROJECT --update",
        "knee inspect SCAN --add-to PROJECT --force",
    ],
)
def test_another_programs_changes_are_never_overwritten(run, line, two_knees, one_scan, monkeypatch):
    def open_as_another_saves(path):
        project = open_project(path)
        save_project(patients.label_patient(project, "Theirs"), path)
        return project

    monkeypatch.setattr(projects, "open_project", open_as_another_saves)
    paths = {"PROJECT": two_knees, "SCAN": one_scan}
    said = run(*(paths.get(word, word) for word in line.split()), status=1)
    assert "changed by another program" in said
    assert "--force" not in said
    assert open_project(two_knees).patient.label == "Theirs"


@pytest.fixture
def track_knee(run, films, knee_project, tmp_path, monkeypatch):
    """Runs `track --knee` up to the solver, which has tests of its own."""
    monkeypatch.setattr(tracking, "track_meshes", lambda project, *_, **__: project)
    placed = tracking.place_knee(runs.load_run(knee_project, films / "a.dcm")).study
    start = tmp_path / "femur.tra"
    write_poses(start, placed.track.poses[:1, 0], placed.run.world)

    def command(film, knee, *words, status=0):
        return run("track", films / film, "--knee", knee, "--start", start, *words, status=status)

    return command


def test_the_chosen_knee_is_tracked_in_its_own_project(track_knee, two_knees):
    assert "--study N" in track_knee("a.dcm", two_knees, "--add-to", two_knees, status=1)
    track_knee("a.dcm", two_knees, "--add-to", two_knees, "--study", 3, "--identify", "--notes", "Squat")

    project = open_project(two_knees)
    *_, knee, tracked = project.studies
    assert isinstance(tracked, TrackStudy)
    assert project.tracked_knee(tracked) is knee
    assert tracked.notes == "Squat"
    assert project.patient.identity.patient_id == "MRN4471902"

    said = track_knee("b.dcm", two_knees, "--add-to", two_knees, "--study", 3, status=1)
    assert "this patient's own knee" in said


def test_a_knee_is_tracked_in_a_copy_but_never_in_another_project(track_knee, knee_file, anna, tmp_path):
    before = knee_file.read_bytes()
    track_knee("a.dcm", knee_file, "-o", tmp_path / "copy.h5")
    assert [study.title for study in open_project(tmp_path / "copy.h5").studies] == ["Right knee", "Tracked knee"]
    assert knee_file.read_bytes() == before
    assert "its own project" in track_knee("a.dcm", knee_file, "--add-to", anna, status=1)
