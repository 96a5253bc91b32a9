import dataclasses

import h5py
import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io import project as project_file
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.workflows.planning import plan_graft


def assert_same(got, wanted):
    assert type(got) is type(wanted)
    if dataclasses.is_dataclass(wanted):
        for field in dataclasses.fields(wanted):
            assert_same(getattr(got, field.name), getattr(wanted, field.name))
    elif isinstance(wanted, dict):
        assert_same(tuple(got.items()), tuple(wanted.items()))
    elif isinstance(wanted, tuple):
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.fixture
def saved(tmp_path, wrist_case):
    path = tmp_path / "Handgelenk é 手.h5"
    save_project(Project(run=wrist_case.run), path)
    return path


def test_a_whole_project_comes_back_as_it_was(tmp_path, knee_project, wrist_project, wrist_case):
    project = dataclasses.replace(
        wrist_project, knee_scans=knee_project.knee_scans, knee_model=knee_project.knee_model,
        footprints=knee_project.footprints, plans=plan_graft(knee_project, "a").plans,
        cohort=(wrist_case.wrist.subject(("neutral",)),),
        own_bones=dataclasses.replace(wrist_case.own_bones, name="a/b 手"),
    )  # fmt: skip
    save_project(project, tmp_path / "p.h5")
    assert_same(open_project(tmp_path / "p.h5"), project)


def test_plain_h5py_reads_it(saved, wrist_case):
    with h5py.File(saved) as file:
        assert file.attrs["format_version"] == 1
        assert (file["run/frames"][()] == wrist_case.run.frames).all()


def test_a_newer_format_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="newer CarpalKnee"):
        open_project(saved)


def test_a_link_to_another_file_is_not_followed(saved, tmp_path):
    other = tmp_path / "other.h5"
    other.write_bytes(saved.read_bytes())
    with h5py.File(saved, "r+") as file:
        del file["run"]
        file["run"] = h5py.ExternalLink(str(other), "run")
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


@pytest.mark.parametrize(
    "harm", [lambda data: data[: len(data) // 2], lambda data: data[:90_000] + bytes(50) + data[90_050:]]
)
def test_a_damaged_file_is_refused(saved, harm):
    saved.write_bytes(harm(saved.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


def test_a_failed_save_leaves_the_old_file_whole(saved, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "full")

    before = saved.read_bytes()
    monkeypatch.setattr(project_file, "write_fields", full_disk)
    with pytest.raises(InputError, match="could not be written"):
        save_project(Project(), saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
