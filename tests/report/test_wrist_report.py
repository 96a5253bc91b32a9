"""A wrist's report says whose it is, and prints what is stored."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from pypdf import PdfReader

from carpalknee_app.report.wrist import write_wrist_report
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.studies.patient import Identity, Patient
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import OutsideWrist
from carpalknee_app.views.tables import fit_columns
from carpalknee_app.views.wrist.review import review_of
from carpalknee_app.views.wrist.text import HEADLINES, OUTDATED, describe_other, measure_table
from tests.report.reading import pages_of

LABEL = "Case QX7RT"
IDENTITY = Identity("Ada Example", "MRN4471902", date(1970, 2, 3))
ANOTHER_PATIENT = "Compared with another patient's wrist."
SIDE_ON = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])  # The wrist's x axis lies along the beam.


def report(folder, study, identity=None):
    path = folder / "wrist.pdf"
    write_wrist_report(path, Project(Patient(LABEL, identity=identity), (study,)), study)
    return path


def compared(study, relation):
    return replace(study, outside_wrist=OutsideWrist(study.run, study.fit, study.finding, relation))


def test_a_usual_report_has_two_labelled_pages(wrist_project, tmp_path):
    finding = replace(wrist_project.study.finding, made_by="0.0.7")
    study = replace(
        wrist_project.study, finding=finding, added_on=date(2026, 5, 6), conclusion="Splint it.", notes="Fell on ice."
    )
    first, second = pages_of(report(tmp_path, study))

    for page in (first, second):
        assert all(part in page for part in (LABEL, "Right wrist", "Added 2026-05-06"))
        assert "Compared with" not in page and "born" not in page
    assert HEADLINES[finding.verdict] in first
    assert "Surgeon's conclusion Splint it." in first
    assert OUTDATED not in first
    assert "Notes Fell on ice." in second
    assert "The finding was made by version 0.0.7." in second
    assert "Mahalanobis distance" in second  # A figure's text is text too.


def test_every_page_names_the_patient_and_a_comparison_with_another(wrist_project, tmp_path):
    lines = [f"Visit {number}: <no> change & no pain." for number in range(100)]
    study = replace(wrist_project.study, notes="\n".join(lines), taken_on=date(2026, 3, 4))
    path = report(tmp_path, compared(study, "another patient"), IDENTITY)
    pages = pages_of(path)

    assert len(pages) > 2
    for page in pages:
        assert all(part in page for part in (LABEL, str(IDENTITY), "Taken 2026-03-04", ANOTHER_PATIENT))
    assert all("Other patient" in page for page in pages[:2])
    assert all(line in " ".join(pages) for line in lines)

    reader = PdfReader(path)
    assert set(reader.metadata) == {"/Title", "/Creator"}
    assert reader.metadata.title == "Right wrist"
    assert reader.xmp_metadata is None


@pytest.mark.parametrize(
    ("relation", "label", "name"),
    [
        ("same patient", "", "Other run"),
        ("another patient", ANOTHER_PATIENT, "Other patient"),
        ("unknown", "Compared with a wrist from another project, which may be another patient's.", "Other project"),
    ],
)
def test_a_comparison_says_whose_the_other_wrist_is(wrist_project, relation, label, name):
    review = review_of(wrist_project, compared(wrist_project.study, relation))

    assert review.comparison_label == label
    assert describe_other(review)[0].startswith(f"{label} The other run".strip())
    assert measure_table(review, 0)[0][-1] == name


def test_a_study_is_compared_only_while_the_other_has_a_finding_from_its_direction(wrist_project):
    other = replace(wrist_project.study, key="other")
    study = replace(wrist_project.study, compared_key=other.key)

    def other_review(other):
        return review_of(Project.of(study, other), study).other

    assert other_review(other).fit is other.fit
    assert other_review(replace(other, finding=None)) is None
    assert other_review(replace(other, fit=replace(other.fit, facing=SIDE_ON))) is None


@pytest.mark.parametrize("every_frame", [False, True])
def test_a_finding_whose_frames_were_moved_says_so(wrist_project, tmp_path, every_frame):
    study = wrist_project.study
    moved = np.full(len(study.fit.fitted), every_frame)
    moved[study.finding.key_frame] = True
    study = replace(study, fit=replace(study.fit, fitted=study.fit.fitted & ~moved, pinned=moved))
    if every_frame:
        study = compared(study, "same patient")

    first, _ = pages_of(report(tmp_path, study))
    assert f"{HEADLINES[study.finding.verdict]} {OUTDATED}" in first
    assert "no longer fitted" in first

    columns = fit_columns(study.fit, study.run, study.finding.test.distances, bones=True)
    assert columns["scaphoid_axis_turn_deg"][study.finding.key_frame] is None


def test_no_subject_of_the_model_is_named(wrist_project, tmp_path):
    model = built_in_model()
    named = replace(
        model,
        subject_names=tuple(f"MRN{number}" for number in range(len(model.subject_names))),
        faults=("its lunate is out of place",) * len(model.scan_names),
    )
    text = " ".join(pages_of(report(tmp_path, replace(wrist_project.study, model=named))))
    assert "Model of" in text and "MRN" not in text
