"""Nothing of one patient reaches another, by any way into the window."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from PySide6.QtCore import QDate
from PySide6.QtWidgets import QFormLayout

from carpalknee_app.gui.common.admission import NEW_PROJECT, SAME_PATIENT
from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.shell.dropping import COHORT, OWN_BONES
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.studies.patient import Identity
from carpalknee_app.studies.study import KneeStudy, ModelStudy, WristStudy
from carpalknee_app.workflows.patients import annotate
from tests.gui.clinic import file_text, found, open_saved, report_text, window_text
from tests.support import ball

pytestmark = pytest.mark.usefixtures("quick_fits")


def by_button(user, person, _path):
    user.menu("Wrist")
    user.click(user.window.wrist_panel.run.load_button, person.dicom)


def by_import(user, person, _path):
    user.menu("Import files…", [person.dicom])


def by_drop(user, person, _path):
    user.drop(person.dicom)


def by_recent(user, person, path):
    settings = user.window.settings
    save_project(person.loaded(identify=settings.keeps_identity), path)
    settings.remember(path)
    user.choose(user.action("Open recent").menu(), path.name)


def by_list(user, person, path):
    projects = user.window.start_page.projects
    save_project(person.loaded(identify=user.window.settings.keeps_identity), path)
    user.menu("Start")
    user.click(projects.folder_button, path.parent)
    projects.search.setText(path.name)
    projects.search.returnPressed.emit()
    user.wait()


def by_recovery(user, person, _path):
    left_by_a_crash = user.home / "autosave" / "crashed.h5"
    save_project(person.loaded(identify=user.window.settings.keeps_identity), left_by_a_crash)
    user.menu("Wrist")
    user.menu("Start")
    user.click(user.window.start_page.buttons["Recover"])


FROM_IMAGES = [by_button, by_import, by_drop]
FROM_FILES = [by_recent, by_list]
ROUTES = [*FROM_IMAGES, *FROM_FILES, by_recovery]


def review(user, person):
    window = user.window
    if window.document.fit is None:
        window.wrist_panel.side.choose(person.side)
        user.click(window.wrist_panel.fit_button)
    window.case_panel.label.selectAll()
    user.qtbot.keyClicks(window.case_panel.label, person.label)
    user.qtbot.keyClicks(window.notes_panel.notes, person.notes)
    user.qtbot.keyClicks(window.notes_panel.conclusion, person.conclusion)


def autosaved_text(user):
    """Of every file that a crash would leave, once the project as it is now is among them."""
    autosave = user.window.autosave
    autosave.save()
    label = user.window.document.project.patient.label
    user.qtbot.waitUntil(lambda: autosave.path.exists() and label in file_text(autosave.path), timeout=60_000)
    return " ".join(file_text(path) for path in autosave.path.parent.glob("[!.]*.h5"))


def assert_only_theirs(text, person, other, identify):
    assert found(other.words, text) == []
    assert found(person.typed, text) == person.typed
    assert found(person.identity, text) == (person.identity if identify else [])


def assert_nothing_is_left(user, person, *, own_steps=0):
    """`own_steps` counts the edits that the new project has had already."""
    window = user.window
    for box in (window.notes_panel.notes, window.notes_panel.conclusion, window.case_panel.label):
        box.undo()
        box.redo()
    assert (len(window.document.past), window.document.future) == (own_steps, [])
    assert all(step.patient == window.document.project.patient for step in window.document.past)
    assert found(person.words, window_text(window)) == []
    assert window.player.view.outlines == {}
    assert window.wrist_panel.side.side is None


@pytest.mark.parametrize("identify", [False, True], ids=["anonymous", "identified"])
@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.__name__)
def test_nothing_of_one_patient_reaches_the_next(user, ann, ben, route, identify, tmp_path):
    window = user.window
    window.settings.keep_identity(identify)
    first, second = tmp_path / "first.h5", tmp_path / "second.h5"

    def work_up(person, other, path):
        review(user, person)
        assert_only_theirs(autosaved_text(user), person, other, identify)
        user.menu("Save", *([] if route in FROM_FILES else [path]))
        assert_only_theirs(window_text(window), person, other, identify)
        assert_only_theirs(report_text(user, path.with_suffix(".pdf")), person, other, identify)
        assert_only_theirs(file_text(path), person, other, identify)
        [study] = open_project(path).studies
        assert np.array_equal(study.run.frames, person.run.frames)
        assert (study.side, study.notes, study.conclusion) == (person.side, person.notes, person.conclusion)

    route(user, ann, first)
    work_up(ann, ben, first)
    as_saved = first.read_bytes()
    user.qtbot.keyClicks(window.notes_panel.notes, ", and an afterthought")
    assert ann.notes in autosaved_text(user)

    user.answers += [NEW_PROJECT, Button.Discard] if route in FROM_IMAGES else [Button.Discard]
    route(user, ben, second)
    assert_nothing_is_left(user, ann)
    work_up(ben, ann, second)
    assert first.read_bytes() == as_saved


@pytest.fixture
def unsaved(user, ann, tmp_path):
    """A check that the first patient is as they were: open from their file, with a note that is not saved."""
    path = tmp_path / "first.h5"
    document = user.window.document
    document.edit(annotate(open_saved(user, ann.reviewed(), path), notes="Not yet saved"))
    project, as_saved = document.project, path.read_bytes()

    def assert_unchanged():
        assert (document.project, document.path, document.modified) == (project, path, True)
        assert len(document.past) == 1
        assert user.window.notes_panel.notes.toPlainText() == "Not yet saved"
        assert path.read_bytes() == as_saved

    return assert_unchanged


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.__name__)
def test_cancel_at_any_question_changes_nothing(user, ben, unsaved, route, tmp_path):
    cancels = [[None], [NEW_PROJECT, Button.Cancel]] if route in FROM_IMAGES else [[Button.Cancel]]
    for answers in cancels:
        user.answers += answers
        route(user, ben, tmp_path / "second.h5")
        assert user.answers == []
        unsaved()
        assert found(ben.words, window_text(user.window)) == []


def test_another_patients_images_can_never_be_added(user, ben, unsaved):
    user.answers.append(None)
    user.drop(ben.dicom)
    assert user.offered == [NEW_PROJECT]
    assert "another patient's ID" in user.questions[0]


def test_the_first_patient_is_saved_on_the_way_to_the_next(user, ann, ben, tmp_path):
    document = user.window.document
    user.drop(ann.dicom)
    review(user, ann)
    project = document.project

    user.answers += [NEW_PROJECT, Button.Save]
    user.paths.append(None)
    user.drop(ben.dicom)
    assert document.project is project

    user.answers += [NEW_PROJECT, Button.Save]
    user.paths.append(tmp_path / "first.h5")
    user.drop(ben.dicom)
    assert_only_theirs(file_text(tmp_path / "first.h5"), ann, ben, identify=False)
    assert document.path is None
    assert np.array_equal(document.run.frames, ben.run.frames)


def test_a_bad_file_changes_nothing(user, ben, unsaved, tmp_path):
    cut_short = tmp_path / "cut.dcm"
    cut_short.write_bytes(ben.dicom.read_bytes()[:5000])
    damaged = tmp_path / "damaged.h5"
    damaged.write_bytes((tmp_path / "first.h5").read_bytes()[:5000])

    user.drop(cut_short)
    user.click(user.window.wrist_panel.run.load_button, cut_short)
    user.answers.append(Button.Discard)
    user.menu("Open…", damaged)

    assert [path.name in str(user.errors.pop(0)) for path in (cut_short, cut_short, damaged)] == [True] * 3
    unsaved()


@pytest.mark.parametrize(("answer", "count"), [(None, 1), (SAME_PATIENT, 2), (NEW_PROJECT, 1)])
def test_images_with_no_id_are_asked_about(user, ann, ben, answer, count, tmp_path):
    document = user.window.document
    before = open_saved(user, ann.reviewed(), tmp_path / "first.h5")
    user.answers.append(answer)
    user.drop(replace(ben, patient_id="", dicom=tmp_path / "no-id.dcm").write_dicom().dicom)

    assert user.offered == [NEW_PROJECT, SAME_PATIENT]
    assert ann.label in user.questions[0]
    assert len(document.project.studies) == count
    stays = answer != NEW_PROJECT
    assert (document.project.patient == before.patient, document.path is not None) == (stays, stays)
    assert document.study.notes == ("" if answer else ann.notes)


@pytest.mark.parametrize("answer", [None, SAME_PATIENT, NEW_PROJECT])
def test_a_knee_joins_a_wrists_project_only_on_the_users_word(user, ann, knee_case, answer, tmp_path):
    window = user.window
    open_saved(user, ann.reviewed(), tmp_path / "first.h5")
    user.answers.append(answer)
    user.drop(next(knee_case.folder.iterdir()))

    kinds = {None: [WristStudy], SAME_PATIENT: [WristStudy, KneeStudy], NEW_PROJECT: [KneeStudy]}[answer]
    assert [type(study) for study in window.document.project.studies] == kinds
    assert window.layouts.current == ("Knee" if answer else "Wrist")
    assert window.notes_panel.notes.toPlainText() == ("" if answer else ann.notes)
    assert (ann.label in window_text(window)) == (answer != NEW_PROJECT)


def write_trial(folder, person):
    (folder / "frames").mkdir(parents=True)
    person.dicom.copy_into(folder / "frames")
    write_mesh(folder / "implant.ply", ball(8))
    (folder / "camera.txt").write_text("JT_INTCALIB\n1000\n0\n0\n0.4\n")
    lines = ["CameraRootDir frames", "mayaCam_csv camera.txt", "VolumeFile implant.tif", "VoxelSize 1 1 1"]
    (folder / "trial.cfg").write_text("\n".join([*lines, "MeshFile implant.ply"]))
    return folder / "trial.cfg"


def test_a_trial_is_checked_and_identified_as_a_run_is(user, ann, ben, tmp_path):
    window = user.window
    open_saved(user, ann.loaded(), tmp_path / "first.h5")
    window.settings.keep_identity(True)
    user.drop(write_trial(tmp_path / "same", ann))
    assert (len(window.document.project.studies), user.questions) == (2, [])
    assert ann.name in window.menus.banner.text()

    user.answers += [NEW_PROJECT, Button.Discard]
    user.drop(write_trial(tmp_path / "other", ben))
    assert user.offered == [NEW_PROJECT]
    assert found(ann.identity + ben.identity, window_text(window)) == ben.identity


def test_a_scan_to_segment_never_joins_a_patient(user, ann, ct_case, unsaved):
    user.answers.append(None)
    user.drop(ct_case.folder / "neutral.nii.gz")
    assert user.offered == [NEW_PROJECT]
    unsaved()

    user.answers += [NEW_PROJECT, Button.Discard]
    user.drop(ct_case.folder / "neutral.nii.gz")
    assert (user.window.document.project.is_research, user.window.document.path) == (True, None)
    assert user.window.layouts.current == "Segment"
    assert_nothing_is_left(user, ann)


def test_bones_are_the_patients_own_only_on_the_users_word(user, wrist_case, unsaved):
    for answers in ([None], [COHORT, None], [OWN_BONES, Button.Cancel]):
        user.answers += answers
        user.drop(wrist_case.folder / "own")
        unsaved()
    assert user.offered[0] == COHORT  # Enter gives the first answer.

    user.answers += [OWN_BONES, Button.Ok]
    user.drop(wrist_case.folder / "own")
    [study] = user.window.document.project.studies
    assert (study.own_bones.name, study.fit) == ("the CT scan", None)


def test_a_cohort_leaves_the_patient_and_the_next_takes_only_its_model(user, ann, ben, wrist_case, unsaved, tmp_path):
    window = user.window
    names = ["Carruthers", "Dunwoody"]
    cohort = tmp_path / "cohort"
    cohort.mkdir()
    for name, subject in zip(names, (wrist_case.folder / "cohort").iterdir(), strict=True):
        subject.copy(cohort / name)

    user.answers += [COHORT, NEW_PROJECT, Button.Discard]
    user.drop(cohort)
    [research] = window.document.project.studies
    assert isinstance(research, ModelStudy)
    assert list(research.model.subject_names) == names
    assert_nothing_is_left(user, ann, own_steps=1)
    user.qtbot.keyClicks(window.notes_panel.notes, "Dunwoody moved")

    user.answers += [NEW_PROJECT, Button.Discard]
    user.drop(ben.dicom)
    assert "fitted with this model" in user.questions[-2]
    review(user, ben)
    user.menu("Save", tmp_path / "second.h5")

    [study] = open_project(tmp_path / "second.h5").studies
    assert np.array_equal(study.model.mean_shapes, research.model.mean_shapes)
    texts = [file_text(tmp_path / "second.h5"), report_text(user, tmp_path / "second.pdf")]
    for index in range(window.viewer.choice.count()):
        window.viewer.choice.setCurrentIndex(index)
        texts.append(window_text(window))
    assert found(names, " ".join(texts)) == []


@pytest.mark.parametrize(("choice", "keeps"), [("Keep no identity", False), ("Keep name, ID and dates", True)])
def test_identity_is_chosen_once_on_the_start_page(user, ann, choice, keeps):
    button = user.window.start_page.buttons[choice]
    assert button.isVisible()
    assert not user.action("Keep patient identity").isChecked()
    user.click(button)
    assert not button.isVisible()

    window = user.launch()
    assert not window.start_page.buttons[choice].isVisible()
    assert user.action("Keep patient identity").isChecked() == keeps
    user.drop(ann.dicom)
    assert found(ann.identity, window_text(window)) == (ann.identity if keeps else [])


def test_the_tools_menu_turns_identity_on_and_off_for_later_images(user, ann, ben):
    window = user.window
    user.menu("Keep patient identity")
    user.drop(ann.dicom)
    assert window.document.project.patient.identity == Identity("Aldercott, Sam", ann.patient_id, date(1961, 3, 14))

    user.menu("Keep patient identity")
    assert ann.name in window.menus.banner.text()
    user.answers += [NEW_PROJECT, Button.Discard]
    user.drop(ben.dicom)
    assert found(ann.identity + ben.identity, window_text(window)) == []
    assert not window.case_panel.identity_action.isEnabled()


def type_identity(user, name, patient_id, born):
    def fill(form, _hint):
        boxes = [form.itemAt(line, QFormLayout.ItemRole.FieldRole).widget() for line in range(3)]
        boxes[0].setText(name)
        boxes[1].setText(patient_id)
        boxes[2].setDate(born or boxes[2].minimumDate())

    user.fill = fill
    user.trigger(user.window.case_panel.identity_action)


def test_an_identity_and_a_date_are_typed_printed_and_cleared(user, ann, ben, tmp_path):
    window = user.window
    open_saved(user, ann.reviewed(), tmp_path / "first.h5")
    user.menu("Keep patient identity")
    type_identity(user, ben.name, ben.patient_id, None)
    assert "not the patient ID of this project's images" in str(user.errors.pop())
    assert not window.document.modified

    type_identity(user, ann.name, ann.patient_id, QDate(1961, 3, 14))
    user.fill = lambda _question, box: box.setDate(QDate(2021, 5, 17))
    user.trigger(window.case_panel.date_action)
    for text in (window_text(window), report_text(user, tmp_path / "typed.pdf")):
        assert found(ann.identity, text) == ann.identity

    type_identity(user, "", "", None)
    user.fill = lambda _question, box: box.setDate(box.minimumDate())
    user.trigger(window.case_panel.date_action)
    user.menu("Save")
    assert found(ann.identity, window_text(window) + file_text(tmp_path / "first.h5")) == []


def test_an_anonymous_copy_names_nobody_and_leaves_the_project_alone(user, ann, tmp_path):
    document = user.window.document
    own, copy = tmp_path / "first.h5", tmp_path / "copy.h5"
    project = open_saved(user, ann.reviewed(identify=True), own)
    as_saved = own.read_bytes()

    user.menu("Save an anonymous copy…", own)
    assert "this project's own file" in str(user.errors.pop())
    user.menu("Save an anonymous copy…", copy)
    assert (document.project, document.path, own.read_bytes()) == (project, own, as_saved)

    user.menu("Open…", copy)
    texts = [file_text(copy), window_text(user.window), report_text(user, tmp_path / "copy.pdf")]
    assert found(ann.words, " ".join(texts)) == []
    assert document.study.finding.widest_gap == project.study.finding.widest_gap
