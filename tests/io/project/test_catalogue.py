"""The list of a folder's projects."""

import os
from datetime import datetime

import h5py
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.project.catalogue import project_files, summarise
from carpalknee_app.io.project.file import is_project
from carpalknee_app.io.project.summary import StudySummary
from tests.support import unpacked


def test_projects_are_found_two_folders_down_but_drafts_are_not(tmp_path):
    wanted = {tmp_path / name for name in ("a.h5", "2026/B.HDF5", "2026/case.h5/c.h5")}
    passed_over = {tmp_path / name for name in ("a.pdf", ".draft.h5", ".hidden/d.h5", "2026/case.h5/deeper/e.h5")}
    for path in wanted | passed_over:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert sorted(project_files(tmp_path)) == sorted(wanted)
    assert list(project_files(tmp_path / "gone")) == []


def test_each_study_gets_a_line(tmp_path):
    lines = summarise(unpacked("format-2-patient", tmp_path))
    identity = "Example, Erika, ID EX-0001, born 1970-01-31"
    assert lines[0] == StudySummary("Case SAVED", identity, "Right wrist", "2026-03-02", "undetermined")
    assert [(line.title, line.outcome) for line in lines[2:]] == [
        ("Right knee", "graft planned"),
        ("Right knee", "no model"),
        ("Tracking", "tracked"),
        ("Tracked knee", "not tracked"),
        ("Right wrist", "not fitted"),
    ]


def test_an_empty_project_gets_a_line(tmp_path):
    save_project(Project(), tmp_path / "p.h5")
    assert summarise(tmp_path / "p.h5") == [StudySummary(outcome="empty")]


@pytest.mark.parametrize(
    ("name", "title"), [("wrist", "Right wrist"), ("knee", "Right knee"), ("track", "Tracking"), ("segmentation", "")]
)
def test_an_old_project_is_listed_under_the_day_of_its_saving(tmp_path, name, title):
    path = unpacked(f"format-1-{name}", tmp_path)
    noon = datetime(2025, 6, 7, 12).timestamp()
    os.utime(path, (noon, noon))
    assert summarise(path) == [StudySummary(title=title, day="2025-06-07", outcome="open it to see")]


@pytest.mark.parametrize("attributes", [{}, {"format": "statismo"}, {"format": [1, 2]}])
def test_another_programs_file_is_neither_listed_nor_opened(tmp_path, attributes):
    path = tmp_path / "model.h5"
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes)
    assert (summarise(path), is_project(path)) == ([], False)
    with pytest.raises(InputError, match="another program's"):
        open_project(path)


@pytest.mark.parametrize(
    ("attributes", "outcome"),
    [
        ({"format_version": 3}, "needs a newer CarpalKnee"),
        ({"summary": "{"}, "cannot be read"),
        ({"summary": "[]"}, "cannot be read"),
        ({"summary": 7}, "cannot be read"),
    ],
)
def test_a_newer_or_a_garbled_project_is_listed_as_that(tmp_path, attributes, outcome):
    path = unpacked("format-2-research", tmp_path)
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    assert summarise(path) == [StudySummary(outcome=outcome)]


@pytest.mark.parametrize("length", [0, 5000])
def test_a_project_that_is_cut_short_is_listed_as_unreadable(tmp_path, length):
    path = unpacked("format-2-research", tmp_path)
    path.write_bytes(path.read_bytes()[:length])
    assert summarise(path) == [StudySummary(outcome="cannot be read")]
