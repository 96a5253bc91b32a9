import dataclasses
import lzma
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.views.summaries import describe_project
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


KILLED_SAVE = """
import sys
from dataclasses import replace
from pathlib import Path
import os, random, signal, time
from carpalknee_app.io.project import open_project, save_project

path, random_moments = Path(sys.argv[1]), random.Random(0)
project = open_project(path)
started = time.perf_counter()
save_project(project, path)
seconds = time.perf_counter() - started
for attempt in range(50):
    before = open_project(path).notes
    if not (child := os.fork()):
        save_project(replace(project, notes=str(attempt)), path)
        os._exit(0)
    time.sleep(random_moments.uniform(0, 1.6 * seconds))
    os.kill(child, signal.SIGKILL)
    os.wait()
    after = open_project(path)
    assert after.notes in (before, str(attempt)) and (after.run.frames == project.run.frames).all()
    print(after.notes == before)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_save_that_is_killed_at_any_moment_leaves_the_old_or_the_new_project(saved):
    said = subprocess.run([sys.executable, "-c", KILLED_SAVE, saved], capture_output=True, text=True, check=True).stdout
    assert (len(said.split()), "True" in said) == (50, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_a_disk_that_really_fills_leaves_the_old_project(saved):
    script = (
        "import resource, sys; from pathlib import Path; from carpalknee_app.io import project\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))\n"
        "project.save_project(project.open_project(path := Path(sys.argv[1])), path)"
    )
    before = saved.read_bytes()
    done = subprocess.run([sys.executable, "-B", "-c", script, saved], capture_output=True, text=True, check=False)
    assert "could not be written" in done.stderr.splitlines()[-1]
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "saved").glob("*.xz")), ids=lambda path: path.name)
def test_projects_that_were_saved_before_still_open_whole(path, tmp_path):
    """These files of synthetic anatomy are never remade. A new format version adds its own."""
    (old := tmp_path / "old.h5").write_bytes(lzma.decompress(path.read_bytes()))
    project = open_project(old)
    save_project(project, tmp_path / "new.h5")
    with h5py.File(old) as before, h5py.File(tmp_path / "new.h5") as after:
        before.visititems(lambda name, item: assert_kept(item, after[name]))
    assert describe_project(project)[-1] == project.notes
    assert all(make().meshes for make in scenes_of(project, None).values())


def assert_kept(before, after):
    assert dict(before.attrs).items() <= dict(after.attrs).items()
    if isinstance(before, h5py.Dataset):
        np.testing.assert_array_equal(before[()], after[()])
