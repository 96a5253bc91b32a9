"""The projects in a folder, read from their summaries alone."""

import os
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import h5py

from carpalknee_app.errors import InputError
from carpalknee_app.io.project.file import DAMAGE, format_version, has_our_format
from carpalknee_app.io.project.summary import StudySummary, summaries_in

PROJECT_ENDINGS = (".h5", ".hdf5")
DEEPEST_FOLDER = 2  # below the chosen one: enough for a folder a year, with a folder a patient


def project_files(folder: Path, depth: int = DEEPEST_FOLDER) -> Iterator[Path]:
    """Every file that may be a project. Hidden files, and folders that cannot be read, are passed over."""
    try:
        with os.scandir(folder) as listing:
            inside = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError:
        return
    for entry in inside:
        if entry.name.lower().endswith(PROJECT_ENDINGS) and Path(entry).is_file():
            yield Path(entry)
    if depth > 0:
        for entry in inside:
            if entry.is_dir(follow_symlinks=False):
                yield from project_files(Path(entry), depth - 1)


def summarise(path: Path) -> list[StudySummary]:
    """A line for each study. Another program's file has none."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            if not has_our_format(file):
                return []
            if format_version(file, path) == 1:
                return _format_1_summaries(file, date.fromtimestamp(path.stat().st_mtime))
            return summaries_in(file.attrs["summary"])
    except InputError:
        return [StudySummary(outcome="needs a newer CarpalKnee")]
    except DAMAGE:
        return [StudySummary(outcome="cannot be read")]


def _format_1_summaries(file: h5py.File, saved_on: date) -> list[StudySummary]:
    """Format 1 kept no label, date or finding. The day on which it was saved stands in for the date."""
    subjects = {"wrist_fit": "wrist", "knee_model/knee": "knee", "aligned_knee": "knee", "track": "tracking"}
    titles = [
        f"{file[group].attrs.get('side', '')} {subject}".strip().capitalize()
        for group, subject in subjects.items()
        if group in file
    ]
    return [StudySummary(title=title, day=str(saved_on), outcome="open it to see") for title in titles or [""]]
