"""A knee's report and its validation's name no scan."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.report.knee import write_knee_report
from carpalknee_app.report.validation import write_validation
from carpalknee_app.studies.study import TrackStudy
from carpalknee_app.views.knee.text import PLAN_FINDINGS, error_rows
from carpalknee_app.views.summaries import describe_study
from carpalknee_app.workflows.knee_validation import validate_knees
from carpalknee_app.workflows.planning import plan_graft
from carpalknee_app.xray.result import unplaced
from tests.report.reading import pages_of

RECORD = "MRN4471902"


@pytest.fixture(scope="module")
def project(knee_project):
    """A planned knee whose scans' names hold a record number."""
    study = knee_project.study
    names = tuple(f"{RECORD}-{name}" for name in study.knee.scan_names)
    model = replace(study.model, knee=replace(study.knee, scan_names=names))
    return plan_graft(knee_project.with_study(replace(study, model=model)), "<First> & best")


def test_a_plan_is_reported_on_two_pages_with_no_scans_name(project, tmp_path):
    study = replace(project.study, conclusion="Single bundle.", notes="Skiing.")
    write_knee_report(tmp_path / "knee.pdf", project, study, study.plans[0])
    first, second = pages_of(tmp_path / "knee.pdf")

    assert RECORD in describe_study(project, study)[0]
    for page in (first, second):
        assert project.patient.label in page and "Right knee" in page
        assert RECORD not in page
    assert all(part in first for part in ("<First> & best", "Surgeon's conclusion Single bundle.", *PLAN_FINDINGS))
    assert "Notes Skiing." in second


def test_a_knee_with_no_plan_and_no_footprints_has_a_report(project, tmp_path):
    write_knee_report(tmp_path / "knee.pdf", project, replace(project.study, footprints=None), None)
    first, second = pages_of(tmp_path / "knee.pdf")

    assert "No graft has been planned." in first
    assert "Internal rotation" in second


def test_a_tracking_is_printed_with_its_own_conclusion_and_notes(project, tmp_path):
    knee = replace(project.study, conclusion="Single bundle.", notes="Skiing.")
    meshes = MovingKnee(knee.model).meshes
    frames = 3
    every_frame = np.ones(frames, bool)
    track = replace(
        unplaced(meshes, np.tile(np.eye(4), (frames, len(meshes), 1, 1)), every_frame),
        tracked=True,
        fitted=every_frame,
        covariances=np.tile(1e-6 * np.eye(6 * len(meshes)), (frames, 1, 1)),
    )
    tracking = TrackStudy(
        track=track, knee_key=knee.key, taken_on=date(2026, 7, 8), conclusion="Stable.", notes="A lunge."
    )
    write_knee_report(tmp_path / "knee.pdf", project, knee, knee.plans[0], tracking)
    first, second = pages_of(tmp_path / "knee.pdf")

    assert "Single bundle. Surgeon's conclusion on the tracked run Stable." in first
    assert "The tracked run, taken 2026-07-08 Tracked in 3 of 3 frames" in second
    assert "Skiing. Notes on the tracked run A lunge." in second


def test_a_validation_numbers_its_knees_and_scans(project, tmp_path):
    validation = validate_knees({RECORD: project.study})
    write_validation(tmp_path / "validation.pdf", validation)
    pages = pages_of(tmp_path / "validation.pdf")

    assert len(pages) == 4
    assert all(" ".join(row) in pages[0] for row in error_rows(validation, "Leave-one-out"))
    assert "Knee 1 right scan 1 at 0°, scan 2 at 30°" in pages[0]
    assert "Linearity of knee 1" in pages[-1]
    assert RECORD not in " ".join(pages)
