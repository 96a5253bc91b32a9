"""A folder's bone files as a table that the user can correct, and the scans that it then means."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import files_under
from carpalknee_app.io.meshes.scans import Scan, may_hold_bones, scans_in
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.volumes.images import bare_name, is_volume

LABEL_MAP = "label map"
IGNORED = "left out"
GUESSED_UNIT = "from its size"
UNITS = {GUESSED_UNIT: None, "mm": 1.0, "cm": 10.0, "m": 1000.0}  # in mm


@dataclass(frozen=True)
class Entry:
    path: Path
    subject: str
    scan: str
    holds: str  # a bone's name, `LABEL_MAP` or `IGNORED`
    unit: str = GUESSED_UNIT


def list_files(root: Path, names: Collection[str]) -> list[Entry]:
    """What the files' names and folders say."""
    files = [path for path in files_under(root) if may_hold_bones(path)]
    subject_folders = dict.fromkeys(path.parent.parent for path in files if path.parent != root)

    recognised: dict[Path, Entry] = {}
    for folder in (root, *subject_folders):
        # The table is where the user settles it.
        with suppress(InputError):
            recognised |= {entry.path: entry for entry in _entries_of_subject(folder, names)}

    if not recognised:
        return [_guess_entry(root, path, names) for path in files]
    # Beside a layout that is understood, any other file is a stray.
    return [recognised.get(path) or _entry_by_folders(root, path, IGNORED) for path in files]


def _entries_of_subject(folder: Path, names: Collection[str]) -> list[Entry]:
    found = []
    for scan in scans_in(folder, names):
        files = scan.files or {LABEL_MAP: scan.place}
        found += [Entry(path, subject=folder.name, scan=scan.name, holds=holds) for holds, path in files.items()]
    return found


def _guess_entry(root: Path, path: Path, names: Collection[str]) -> Entry:
    bone = structure_named(bare_name(path), names)
    if is_volume(path) and not bone:
        return Entry(path, subject=path.parent.name, scan=bare_name(path), holds=LABEL_MAP)
    return _entry_by_folders(root, path, bone or IGNORED)


def _entry_by_folders(root: Path, path: Path, holds: str) -> Entry:
    subject_folder = root if path.parent == root else path.parent.parent
    return Entry(path, subject=subject_folder.name, scan=path.parent.name, holds=holds)


def listed_scans(entries: Sequence[Entry]) -> dict[str, list[Scan]]:
    """Each subject's."""
    subjects: dict[str, dict[str, Scan]] = defaultdict(dict)
    for entry in entries:
        if entry.holds != IGNORED:
            _add_entry(subjects[entry.subject], entry)
    if not subjects:
        raise InputError("Every file is left out.", "Say which bone each one holds.")
    return {subject: list(scans.values()) for subject, scans in subjects.items()}


def _add_entry(scans: dict[str, Scan], entry: Entry) -> None:
    is_label_map = entry.holds == LABEL_MAP
    if entry.scan not in scans:
        place = entry.path if is_label_map else entry.path.parent
        scans[entry.scan] = Scan(entry.scan, place)
    elif _repeats(scans[entry.scan], entry):
        raise InputError(
            f"{entry.path.name} repeats a part of the scan {entry.scan}.", "Leave it out, or rename its scan."
        )

    scan = scans[entry.scan]
    if not is_label_map:
        scan.files[entry.holds] = entry.path
    if unit := UNITS[entry.unit]:
        scan.units[entry.path] = unit


def _repeats(scan: Scan, entry: Entry) -> bool:
    """A label map is a whole scan, so nothing can join one."""
    either_is_label_map = entry.holds == LABEL_MAP or not scan.files
    return either_is_label_map or entry.holds in scan.files
