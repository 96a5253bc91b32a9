"""A project is one patient's."""

from dataclasses import replace
from datetime import date

import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.notes import collected_notes
from carpalknee_app.studies import patient
from carpalknee_app.studies.patient import IdCheck, Identity, Patient
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.workflows import export, findings, patients, planning
from carpalknee_app.workflows.knee import load_knee_scans
from carpalknee_app.workflows.runs import load_run
from tests.support import pdf_text, reopened


def test_the_same_patients_film_joins_as_a_study_with_its_own_notes(fitted, film_of, tmp_path):
    first = patients.annotate(fitted(PatientID="A-17"), notes="Fell on ice.", conclusion="Splint.")
    with collected_notes() as notes:
        project = load_run(reopened(first, tmp_path / "p.h5"), film_of(PatientID="a-17 "))
    assert (project.study.notes, project.study.conclusion, project.study.fit, notes) == ("", "", None, [])

    project = reopened(patients.annotate(project, notes="Six weeks on."), tmp_path / "p.h5")
    assert [study.notes for study in project.studies] == ["Fell on ice.", "Six weeks on."]
    assert project.patient == first.patient


def test_a_report_prints_its_own_studys_notes_alone(fitted, tmp_path):
    project = patients.annotate(fitted(PatientID="A-17"), notes="Fell on ice.", conclusion="Splint.")
    project = patients.annotate(fitted(project, PatientID="A-17"), notes="Six weeks on.", conclusion="Healed.")
    export.export_report(project, tmp_path / "r.pdf")
    text = pdf_text(tmp_path / "r.pdf")
    printed = [words for words in ("Fell on ice.", "Splint.", "Six weeks on.", "Healed.") if words in text]
    assert printed == ["Six weeks on.", "Healed."]


@pytest.mark.parametrize(("first", "second"), [("A-17", "A-18"), ("Anonymized_1", "Anonymized_2"), ("10", "100")])
def test_another_patients_film_is_refused(fitted, film_of, tmp_path, first, second):
    project = reopened(fitted(PatientID=first), tmp_path / "p.h5")
    path = film_of(PatientID=second)
    with pytest.raises(InputError, match="another patient") as refusal:
        load_run(project, path)
    assert (refusal.value.action, path.name in refusal.value.cause) == (Action.START_PROJECT, True)


@pytest.mark.parametrize(("first", "second"), [("A-17", ""), ("", "A-17"), ("", ""), ("Anonymous", "Anonymous")])
def test_a_film_that_cannot_be_checked_joins_with_a_note(film_of, first, second):
    with collected_notes() as notes:
        project = load_run(Project(), film_of(PatientID=first))
    assert notes == []
    with collected_notes() as notes:
        project = load_run(project, film_of(PatientID=second))
    assert (len(project.studies), len(notes), "no patient ID" in notes[0]) == (2, 1, True)


def test_a_knee_joins_a_wrist_with_a_note(fitted, knee_case):
    with collected_notes() as notes:
        project = load_knee_scans(fitted(PatientID="A-17"), knee_case.folder)
    assert [study.title for study in project.studies] == ["Right wrist", "Knee"]
    assert any("no patient ID" in each for each in notes)


@pytest.mark.parametrize("given", ["", " ", "0", "000000", "ANON", "Anonymized", "unknown", "N/A", "xxx", "Patient ID"])
def test_a_placeholder_makes_no_two_people_one(given):
    identity = Identity("Someone", given)
    one = Patient(identity=identity).checked_by(identity)
    assert (one.check, one.relation_to(identity), one.relation_to_patient(one)) == (None, "unknown", "unknown")


def test_projects_from_two_computers_are_related_only_through_a_kept_identity():
    anna, ben = Identity(patient_id="A-17"), Identity(patient_id="B-4")
    here = Patient(check=IdCheck.of(anna, b"this computer"))
    there = Patient(check=IdCheck.of(anna, b"that computer"))
    assert here.relation_to_patient(there) == "unknown"
    assert here.relation_to_patient(replace(there, identity=anna)) == "same patient"
    assert replace(there, identity=anna).relation_to_patient(here) == "same patient"
    assert here.relation_to_patient(Patient(check=IdCheck.of(ben, b"that computer"), identity=ben)) == "another patient"


def test_the_salt_is_made_once_and_a_folder_that_cannot_be_written_does_no_harm(tmp_path, monkeypatch):
    salt_at_start = patient._local_salt.__wrapped__
    monkeypatch.setattr(patient, "user_data_path", lambda name, **_: tmp_path / "data" / name)
    assert salt_at_start() == salt_at_start() == (tmp_path / "data/CarpalKnee/salt").read_bytes()

    (tmp_path / "file").touch()
    monkeypatch.setattr(patient, "user_data_path", lambda name, **_: tmp_path / "file" / name)
    assert len(salt_at_start()) == patient.SALT_BYTES


def test_a_typed_identity_must_be_that_of_the_images(fitted):
    project = fitted(PatientID="A-17")
    with pytest.raises(InputError, match="not the patient ID"):
        patients.set_identity(project, Identity("Ben", "B-4"))
    named = patients.set_identity(project, Identity("Anna", "A-17"))
    assert named.patient.identity.name == "Anna"
    assert patients.set_identity(named, None).patient == project.patient


def test_a_label_is_a_random_code_until_one_is_typed(fitted):
    project = fitted()
    assert project.patient.label.startswith("Case ")
    assert patients.label_patient(project, " Trial\n 7 ").patient.label == "Trial 7"
    assert patients.label_patient(project, " ").patient.label.startswith("Case ")
    with pytest.raises(InputError, match="81 letters"):
        patients.label_patient(project, "x" * 81)


def test_a_run_fills_the_study_that_waits_for_it(wrist_case, knee_project, film_of, tmp_path):
    waiting = WristStudy(own_bones=wrist_case.own_bones, taken_on=date(2026, 1, 2))
    project = reopened(knee_project.with_study(waiting), tmp_path / "p.h5")
    study = load_run(project, film_of()).study
    assert (study.key, study.taken_on, len(study.views)) == (waiting.key, date(2026, 1, 2), 1)


def test_two_of_a_patients_studies_are_compared_with_no_warning(fitted, tmp_path):
    project = findings.compare_with(fitted(fitted(PatientID="A-17"), PatientID="A-17"), 1)
    project = reopened(project, tmp_path / "p.h5").choose(2)
    review = findings.review_wrist(project)
    assert (review.other.fit, review.comparison_label) == (project.studies[0].fit, "")
    assert findings.review_wrist(findings.compare_with(project, None)).other is None
    for number, message in ((2, "cannot be compared"), (3, "no study 3")):
        with pytest.raises(InputError, match=message):
            findings.compare_with(project, number)


@pytest.mark.parametrize(
    ("other_id", "relation", "label"),
    [
        ("A-17", "same patient", ""),
        ("B-4", "another patient", "Compared with another patient's wrist."),
        ("", "unknown", "Compared with a wrist from another project, which may be another patient's."),
    ],
)
def test_a_comparison_with_another_project_says_whose_it_is(fitted, tmp_path, other_id, relation, label):
    save_project(fitted(PatientID=other_id), tmp_path / "other.h5")
    project = findings.compare_with(fitted(PatientID="A-17"), tmp_path / "other.h5", other_patient=other_id == "B-4")
    review = findings.review_wrist(reopened(project, tmp_path / "p.h5"))
    assert (review.relation, review.comparison_label) == (relation, label)


def test_another_patients_project_is_not_used_unasked(fitted, knee_project, tmp_path):
    save_project(fitted(PatientID="B-4").with_study(knee_project.study), tmp_path / "other.h5")
    project = fitted(PatientID="A-17").with_study(knee_project.study)
    with pytest.raises(InputError, match="another patient's") as refusal:
        findings.compare_with(project, tmp_path / "other.h5")
    assert refusal.value.action is Action.COMPARE_OTHER_PATIENT
    with pytest.raises(InputError, match="another patient's"):
        planning.footprints_from_other_knee(project, tmp_path / "other.h5")
