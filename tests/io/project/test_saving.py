"""A save leaves a whole project, and harms nothing else."""

import os
import stat
import subprocess
import sys
import time

import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.files import DRAFT_LIFE, replacing
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.project.file import FileStamp
from carpalknee_app.workflows.patients import annotate
from carpalknee_app.workflows.runs import add_run

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions or links")


@pytest.fixture
def project(wrist_case):
    return add_run(Project(), wrist_case.run)


@pytest.fixture
def saved(tmp_path, project):
    path = tmp_path / "Handgelenk é 手.h5"
    save_project(project, path)
    return path


def notes_in(path):
    return open_project(path).study.notes


def abandoned_draft(path):
    """What a program leaves that is killed while it writes `path`."""
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        raise KeyboardInterrupt
    draft.write_text("half a project")
    return draft


def aged(path):
    path.touch()
    long_ago = time.time() - 2 * DRAFT_LIFE
    os.utime(path, (long_ago, long_ago))
    return path


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_file_and_its_draft_keep_its_permissions(project, saved, mode):
    saved.chmod(mode)
    save_project(project, saved)
    assert stat.S_IMODE(saved.stat().st_mode) == mode
    with replacing(saved) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == mode


@posix_only
def test_a_save_through_a_link_writes_the_file_and_keeps_the_link(project, saved, tmp_path):
    link = tmp_path / "link.h5"
    link.symlink_to(saved)
    save_project(annotate(project, notes="new"), link)
    assert (link.is_symlink(), notes_in(saved)) == (True, "new")


def test_a_file_that_another_window_has_saved_is_not_replaced(project, saved):
    stamp = FileStamp.of(saved)
    save_project(annotate(project, notes="theirs"), saved, unchanged_since=stamp)

    with pytest.raises(InputError, match="changed by another program") as refusal:
        save_project(annotate(project, notes="mine"), saved, unchanged_since=stamp)
    assert refusal.value.action is Action.OVERWRITE
    assert (notes_in(saved), list(saved.parent.iterdir())) == ("theirs", [saved])

    save_project(annotate(project, notes="mine"), saved)
    assert notes_in(saved) == "mine"


def test_a_file_that_was_deleted_meanwhile_is_written_again(project, saved):
    stamp = FileStamp.of(saved)
    saved.unlink()
    assert FileStamp.of(saved) is None
    save_project(annotate(project, notes="mine"), saved, unchanged_since=stamp)
    assert notes_in(saved) == "mine"


def test_opening_leaves_the_file_as_it_is(saved):
    before = (FileStamp.of(saved), saved.read_bytes())
    open_project(saved)
    assert (FileStamp.of(saved), saved.read_bytes()) == before


def test_a_save_clears_dead_drafts_and_nothing_else(project, saved, tmp_path):
    being_written = abandoned_draft(tmp_path / "busy.h5")
    others = [aged(tmp_path / name) for name in (".hidden.h5", "0123abcd.h5", ".0123abcd.txt", "draft.h5")]
    of_another_file = abandoned_draft(tmp_path / "other.h5")
    own = abandoned_draft(saved)
    dead = [own, aged(of_another_file), aged(tmp_path / ".0123abcd.h5")]
    assert all(path.exists() for path in dead)

    save_project(project, saved)
    assert set(tmp_path.iterdir()) == {saved, being_written, *others}


def test_a_name_that_is_as_long_as_names_can_be_is_saved(project, tmp_path):
    path = tmp_path / f"a.{'b' * 245}.h5"
    save_project(annotate(project, notes="long"), path)
    assert notes_in(path) == "long"


def test_a_folder_is_not_saved_over(project, tmp_path):
    (tmp_path / "a.h5").mkdir()
    with pytest.raises(InputError, match="could not be written"):
        save_project(project, tmp_path / "a.h5")
    assert list(tmp_path.iterdir()) == [tmp_path / "a.h5"]


KILLED_SAVE = """
import sys
from pathlib import Path
import os, random, signal, time
from carpalknee_app.io.project import open_project, save_project
from carpalknee_app.workflows.patients import annotate

path, random_moments = Path(sys.argv[1]), random.Random(0)
project = open_project(path)
started = time.perf_counter()
save_project(project, path)
seconds = time.perf_counter() - started
for attempt in range(50):
    before = open_project(path).study.notes
    if not (child := os.fork()):
        save_project(annotate(project, notes=str(attempt)), path)
        os._exit(0)
    time.sleep(random_moments.uniform(0, 1.6 * seconds))
    os.kill(child, signal.SIGKILL)
    os.wait()
    after = open_project(path).study
    assert after.notes in (before, str(attempt)) and (after.run.frames == project.study.run.frames).all()
    print(after.notes == before)
save_project(project, path)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_a_save_that_is_killed_at_any_moment_leaves_the_old_or_the_new_project(saved):
    said = subprocess.run([sys.executable, "-c", KILLED_SAVE, saved], capture_output=True, text=True, check=True).stdout
    assert (len(said.split()), "True" in said) == (50, True)
    assert list(saved.parent.iterdir()) == [saved], "the last save clears the drafts of the killed ones"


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
