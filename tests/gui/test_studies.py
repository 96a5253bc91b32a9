"""One patient's studies in the window: listing, choosing, comparing and removing them, and their stored findings."""

import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from carpalknee_app import __version__
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.shell import dropping
from carpalknee_app.gui.wrist.finding_step import CHOOSE_ANOTHER, COMPARE_ANYWAY
from carpalknee_app.io.interchange.poses import write_poses
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.studies.project import Project
from carpalknee_app.views.wrist.text import HEADLINES, OUTDATED
from carpalknee_app.workflows.patients import annotate
from carpalknee_app.workflows.runs import load_run
from carpalknee_app.workflows.wrist import fit_wrist
from tests.gui.clinic import click_study, file_text, found, open_saved, pdf_pages, report_text, rows_of, window_text

pytestmark = pytest.mark.usefixtures("quick_fits")

SAVED = Path(__file__).parents[1] / "saved"
OLD_LAYOUTS = {
    "knee": "Knee",
    "segmentation": "Segment",
    "track": "Track",
    "two-views": "Wrist",
    "unpinned": "Track",
    "wrist": "Wrist",
}
OTHER_NOTES = "The other wrist aches too"
ANOTHER_PROJECT = "A wrist in another project…"
WARNING = "Compared with another patient's wrist."


@pytest.fixture
def other_wrist(ann, ben, tmp_path):
    return ann.with_images_of(ben, tmp_path / "other-wrist.dcm", examined="2022-02-08")


@pytest.fixture
def both_wrists(ann, other_wrist):
    project = load_run(ann.reviewed(identify=True), other_wrist.dicom, identify=True)
    return annotate(fit_wrist(project), notes=OTHER_NOTES)


def old_project(name, folder):
    path = folder / f"{name}.h5"
    path.write_bytes(lzma.decompress((SAVED / f"format-1-{name}.h5.xz").read_bytes()))
    return path


def test_the_same_patients_images_join_as_a_study_with_its_own_notes(user, ann, other_wrist, tmp_path):
    window = user.window
    path = tmp_path / "both.h5"
    open_saved(user, ann.reviewed(), path)
    user.drop(other_wrist.dicom)
    assert user.questions == []
    for box in (window.notes_panel.notes, window.notes_panel.conclusion):
        box.undo()
        assert box.toPlainText() == ""

    user.qtbot.keyClicks(window.notes_panel.notes, OTHER_NOTES)
    user.menu("Save")
    saved = [(study.side, study.notes, study.conclusion) for study in open_project(path).studies]
    assert saved == [("right", ann.notes, ann.conclusion), ("left", OTHER_NOTES, "")]


def test_runs_that_are_dropped_in_a_row_are_each_fitted_as_their_own_side(user, ann, other_wrist, tmp_path):
    window = user.window
    open_saved(user, ann.reviewed(), tmp_path / "first.h5")
    dropping.take(window, [other_wrist.dicom])
    user.drop(ann.dicom)
    assert [study.fit and study.fit.side for study in window.document.project.studies] == ["right", "left", "right"]


def test_every_dock_and_the_report_follow_the_chosen_study(user, ann, both_wrists, tmp_path):
    window = user.window
    project = open_saved(user, both_wrists, tmp_path / "both.h5")
    assert rows_of(window.case_panel.studies.model()) == [
        ["1. Right wrist", "2021-05-17", "normal"],
        ["2. Left wrist", "2022-02-08", "dissociated"],
    ]

    for number, study in enumerate(project.studies, 1):
        click_study(user, number)
        fit, key_frame = study.fit, study.finding.key_frame
        headline = HEADLINES[study.finding.verdict]
        assert window.wrist_panel.side.side == study.side
        assert window.wrist_panel.finding.headline.text() == headline
        assert window.menus.banner.text().endswith(study.title)
        assert window.notes_panel.notes.toPlainText() == study.notes
        assert window.player.view.run is study.run
        assert window.player.timeline.value() == window.viewer.sliders[0].value == key_frame
        assert window.plots_panel.canvas.drawing.places == pytest.approx(fit.measures[fit.along])
        assert window.viewer.scene.meshes["lunate"].volume == pytest.approx(fit.surfaces["lunate"].volume)

        text = report_text(user, tmp_path / f"{number}.pdf")
        assert found([ann.notes, OTHER_NOTES, *HEADLINES.values()], text) == [study.notes, headline]
    assert (window.document.modified, window.document.past) == (False, [])


def test_a_wrist_and_a_knee_each_bring_their_layout(user, ann, knee_project):
    window = user.window
    window.document.start_over(ann.reviewed().with_study(knee_project.study))
    user.wait()
    for number, layout in ((1, "Wrist"), (2, "Knee")):
        click_study(user, number)
        assert window.layouts.current == layout
        assert window.viewer.choice.currentText().startswith(f"{layout}:")
    user.menu("Wrist")
    assert window.notes_panel.notes.toPlainText() == ann.notes


def test_a_dropped_camera_or_pose_never_changes_a_study_that_is_not_shown(user, ann, tmp_path):
    document = user.window.document
    tracking = open_project(old_project("track", tmp_path)).studies[-1]
    research = open_project(old_project("segmentation", tmp_path)).study
    poses = tmp_path / "start.tra"
    write_poses(poses, tracking.track.poses[:, 0], tracking.run.world)
    camera = tmp_path / "camera.txt"
    camera.write_text("JT_INTCALIB\n1000\n0\n0\n0.4\n")

    for hidden, path in ((ann.reviewed().study, camera), (tracking, poses)):
        project = Project.of(hidden, research)
        document.start_over(project)
        user.drop(path)
        assert "shown" in str(user.errors.pop())
        assert document.project is project


def test_a_study_is_removed_after_a_question_and_undo_brings_it_back(user, ann, both_wrists, tmp_path):
    window, remove = user.window, user.window.case_panel.remove_action
    project = open_saved(user, both_wrists, tmp_path / "both.h5")
    user.answers += [Button.Cancel, Button.Ok]
    user.trigger(remove)
    assert window.document.project is project

    user.trigger(remove)
    assert "Left wrist" in user.questions[-1]
    assert window.document.project.studies == project.studies[:1]
    assert found([ann.notes, OTHER_NOTES, "Left wrist"], window_text(window)) == [ann.notes]
    assert not remove.isEnabled()

    user.menu("Undo")
    assert (window.document.project, window.document.modified) == (project, False)
    assert (window.notes_panel.notes.toPlainText(), window.wrist_panel.side.side) == (OTHER_NOTES, "left")


def test_a_wrist_is_compared_with_the_patients_other_one(user, both_wrists, tmp_path):
    window, finding = user.window, user.window.wrist_panel.finding
    project = open_saved(user, both_wrists, tmp_path / "both.h5")
    user.choose(finding.compare_menu, "1. Right wrist, 2021-05-17")
    assert window.player.beside.run is project.studies[0].run
    assert window.player.beside.caption.startswith("Other run, right")
    for text in (finding.reasons.text(), report_text(user, tmp_path / "both.pdf")):
        assert "The other run, of a right wrist, is normal" in text
        assert "another patient" not in text

    user.choose(finding.compare_menu, "Stop comparing")
    assert not window.player.beside.isVisible()
    user.menu("Undo")
    click_study(user, 1)
    assert not window.player.beside.isVisible()
    user.answers.append(Button.Ok)
    user.trigger(window.case_panel.remove_action)
    assert (window.document.study.side, window.player.beside.isVisible()) == ("left", False)


def test_another_patients_wrist_is_compared_only_after_a_question_and_labelled(user, ann, ben, tmp_path):
    window, finding = user.window, user.window.wrist_panel.finding
    other = tmp_path / "Brisbourne.h5"
    save_project(ben.reviewed(identify=True), other)
    project = open_saved(user, ann.reviewed(), tmp_path / "first.h5")
    user.answers += [CHOOSE_ANOTHER, None]
    user.choose(finding.compare_menu, ANOTHER_PROJECT, other, other)
    assert user.offered == [CHOOSE_ANOTHER, COMPARE_ANYWAY]
    assert window.document.project is project

    user.answers.append(COMPARE_ANYWAY)
    user.choose(finding.compare_menu, ANOTHER_PROJECT, other)
    user.menu("Save")
    user.menu("Open…", tmp_path / "first.h5")
    assert np.array_equal(window.player.beside.run.frames, ben.run.frames)
    assert window.player.beside.caption.startswith("Other patient, left")
    assert WARNING in finding.reasons.text()
    user.menu("Report…", tmp_path / "first.pdf")
    pages = pdf_pages(tmp_path / "first.pdf")
    assert all(WARNING in page for page in pages)
    assert found(ben.words, " ".join([*pages, window_text(window), file_text(tmp_path / "first.h5")])) == []


def test_a_stored_finding_stays_until_a_new_one_is_asked_for(user, ben, tmp_path):
    window, finding = user.window, user.window.wrist_panel.finding
    project = ben.reviewed()
    signed = replace(project.study.finding, verdict="normal", made_by="0.0.1")
    open_saved(user, project.with_study(replace(project.study, finding=signed)), tmp_path / "old.h5")
    assert (finding.headline.text(), window.document.modified) == (HEADLINES["normal"], False)
    assert "made by version 0.0.1" in finding.reasons.text()

    window.player.timeline.setValue(1)
    window.player.corrections.target.setCurrentText("Move the pisiform")
    start = ben.run.camera.centre
    user.drag(window.player.view, start, start + 4)
    user.wait()
    assert finding.headline.text() == HEADLINES["normal"]
    assert OUTDATED in finding.reasons.text()
    assert HEADLINES["normal"] in report_text(user, tmp_path / "old.pdf")

    user.click(finding.renew_button)
    assert finding.headline.text() == HEADLINES["dissociated"]
    assert window.document.study.finding.made_by == __version__
    assert not finding.renew_button.isVisible()
    user.menu("Undo")
    assert finding.headline.text() == HEADLINES["normal"]


def test_the_thresholds_box_is_as_the_finding_was_made_after_a_cancel(user, ann):
    window, box = user.window, user.window.wrist_panel.finding.paper_thresholds
    window.document.start_over(ann.reviewed())
    box.click()
    window.jobs.cancel()
    user.wait()
    assert (box.isChecked(), window.document.study.paper_thresholds) == (False, False)
    box.click()
    user.wait()
    assert (box.isChecked(), window.document.study.paper_thresholds) == (True, True)


def test_a_pose_that_was_nudged_and_unpinned_is_not_exported(user, tmp_path):
    window, corrections = user.window, user.window.player.corrections
    user.menu("Open…", old_project("track", tmp_path))
    track = window.document.fit
    frame = int(np.flatnonzero(track.fitted & ~track.pinned)[-1])
    window.player.timeline.setValue(frame)
    corrections.target.setCurrentText("Move everything")
    start = window.document.run.camera.centre
    user.drag(window.player.view, start, start + 9)
    user.click(corrections.pin_button)
    assert not window.document.fit.pinned[frame]

    user.click(window.track_panel.poses_button, tmp_path / "poses")
    exported = [np.loadtxt(path, delimiter=",") for path in (tmp_path / "poses").glob("*.tra")]
    assert len(exported) == len(track.bones)
    for poses in exported:
        assert np.flatnonzero(np.isnan(poses).any(axis=1) & track.fitted).tolist() == [frame]


@pytest.mark.parametrize("archive", sorted(SAVED.glob("format-1-*.xz")), ids=lambda path: path.name)
def test_a_format_1_project_opens_and_shows(user, archive, tmp_path):
    window = user.window
    name = archive.name.removeprefix("format-1-").removesuffix(".h5.xz")
    path = old_project(name, tmp_path)
    as_saved = path.read_bytes()
    user.drop(path)
    assert window.layouts.current == OLD_LAYOUTS[name]

    for study in window.document.project.studies:
        window.document.choose_study(study)
        user.wait()
        assert window.viewer.viewport.actors
        assert study.notes
        assert window.notes_panel.notes.toPlainText() == study.notes
        assert window.document.fit is None or window.player.view.outlines
    assert (window.document.modified, path.read_bytes()) == (False, as_saved)
