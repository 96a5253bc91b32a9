"""The start page's list of projects."""

import lzma
from pathlib import Path

import h5py
import pytest
from PySide6.QtCore import Qt

from carpalknee_app.gui.common.dialogs import Button
from carpalknee_app.gui.shell.project_list import FILES_AT_ONCE
from carpalknee_app.io.project import save_project
from carpalknee_app.workflows.patients import label_patient
from tests.gui.clinic import open_saved, rows_of

pytestmark = pytest.mark.usefixtures("quick_fits")

OLD_WRIST = Path(__file__).parents[1] / "saved" / "format-1-wrist.h5.xz"


@pytest.fixture
def folder(ann, ben, quick_fits, tmp_path):
    folder = tmp_path / "projects"
    (folder / "2023").mkdir(parents=True)
    save_project(ann.reviewed(identify=True), folder / "first.h5")
    save_project(ben.reviewed(identify=True), folder / "2023" / "second.h5")
    return folder


def listing(user, folder):
    projects = user.window.start_page.projects
    user.click(projects.folder_button, folder)
    return projects


def files_listed(projects):
    return [Path(row[-1]).name for row in rows_of(projects.found)]


def open_row(user, projects, name):
    index = projects.found.index(files_listed(projects).index(name), 1)
    projects.table.setCurrentIndex(index)
    place = projects.table.visualRect(index).center()
    user.qtbot.mouseClick(projects.table.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.qtbot.mouseDClick(projects.table.viewport(), Qt.MouseButton.LeftButton, pos=place)
    user.wait()


def test_a_folders_projects_are_listed_newest_first_and_it_is_remembered(user, folder):
    expected = [
        [
            "Thursday referral: Brisbourne, Sam, ID QZ-908842, born 1988-11-02",
            "Left wrist",
            "2023-09-28",
            "dissociated",
        ],
        ["Monday clinic: Aldercott, Sam, ID HX-550171, born 1961-03-14", "Right wrist", "2021-05-17", "normal"],
    ]
    projects = listing(user, folder)
    assert [row[:4] for row in rows_of(projects.found)] == expected
    assert projects.status.text() == f"2 projects in {folder}"

    projects = user.launch().start_page.projects
    user.wait()
    assert [row[:4] for row in rows_of(projects.found)] == expected


def test_a_search_needs_every_word_in_any_order_and_case(user, folder):
    projects = listing(user, folder)
    searches = {
        "wrist": ["second.h5", "first.h5"],
        "DISSOCIATED left thursday": ["second.h5"],
        "2021-05  hx-55": ["first.h5"],
        "right dissociated": [],
        "(.* [\\": [],
        "": ["second.h5", "first.h5"],
    }
    for words, files in searches.items():
        projects.search.setText(words)
        assert files_listed(projects) == files, words


def test_a_row_opens_its_own_project_though_the_list_is_sorted(user, folder):
    projects = listing(user, folder)
    open_row(user, projects, "second.h5")
    assert (user.window.document.path, user.window.layouts.current) == (folder / "2023" / "second.h5", "Wrist")


@pytest.mark.parametrize("side", ["right", "left"])
def test_a_row_opens_its_own_study_of_several(user, ann, ben, side, tmp_path):
    save_project(ann.reviewed().with_study(ben.reviewed().study), tmp_path / "both.h5")
    projects = listing(user, tmp_path)
    projects.search.setText(side)
    open_row(user, projects, "both.h5")
    document = user.window.document
    assert (document.study.side, user.window.wrist_panel.side.side, document.modified) == (side, side, False)
    assert document.frame == document.study.finding.key_frame


def test_the_list_shows_what_was_saved_since(user, folder):
    window = user.window
    projects = listing(user, folder)
    open_row(user, projects, "first.h5")
    window.document.edit(label_patient(window.document.project, "Relabelled"))
    user.menu("Start")
    user.menu("Save")
    assert rows_of(projects.found)[1][0].startswith("Relabelled")


def test_foreign_damaged_and_old_files_do_not_spoil_the_list(user, folder):
    with h5py.File(folder / "foreign.h5", "w") as file:
        file["weights"] = [1, 2]
    (folder / "damaged.h5").write_bytes((folder / "first.h5").read_bytes()[:3000])
    (folder / "old.h5").write_bytes(lzma.decompress(OLD_WRIST.read_bytes()))
    (folder / "letter.txt").write_text("Dear colleague")
    projects = listing(user, folder)

    outcomes = {Path(row[-1]).name: row[3] for row in rows_of(projects.found)}
    assert outcomes == {
        "first.h5": "normal",
        "second.h5": "dissociated",
        "damaged.h5": "cannot be read",
        "old.h5": "open it to see",
    }
    open_row(user, projects, "damaged.h5")
    assert "damaged.h5" in str(user.errors.pop())
    open_row(user, projects, "old.h5")
    assert user.window.document.wrist.finding


def test_a_folder_that_has_gone_is_said_to_be_missing(user, folder):
    projects = listing(user, folder)
    folder.rename(folder.with_name("unplugged"))
    open_row(user, projects, "first.h5")
    assert "first.h5" in str(user.errors.pop())

    projects = user.launch().start_page.projects
    user.wait()
    assert files_listed(projects) == []
    assert "cannot be found" in projects.status.text()


def test_more_projects_than_one_batch_are_all_listed(user, folder):
    for number in range(2 * FILES_AT_ONCE):
        (folder / f"{number}.h5").hardlink_to(folder / "first.h5")
    projects = listing(user, folder)
    assert len(set(files_listed(projects))) == 2 * FILES_AT_ONCE + 2


def test_recent_files_of_one_name_are_told_apart_by_their_folders(user, ann, ben, tmp_path):
    for person in (ann, ben):
        (tmp_path / person.label).mkdir()
        open_saved(user, person.loaded(), tmp_path / person.label / "wrist.h5")
    user.choose(user.window.start_page.recent_menu, f"wrist.h5, in {tmp_path / ann.label}")
    assert user.window.document.path == tmp_path / ann.label / "wrist.h5"


def test_work_that_a_crash_left_is_discarded_only_after_a_question(user, ann):
    left = user.home / "autosave" / "crashed.h5"
    save_project(ann.loaded(), left)
    page = user.launch().start_page
    for answer in (Button.Cancel, Button.Ok):
        assert left.exists()
        user.answers.append(answer)
        user.click(page.buttons["Discard"])
    assert not left.exists()
    assert "Recover" not in page.buttons
