"""A folder's bone files as a table that the user can correct, and the scans that it then means."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.io.files import files_under
from carpalknee_app.io.meshes.folders import Scan, scans_in
from carpalknee_app.io.meshes.formats import MESH_ENDINGS
from carpalknee_app.io.names import structure_named
from carpalknee_app.io.volumes.images import bare_name, is_volume

LABEL_MAP, IGNORED = "label map", "left out"
UNITS = {"from its size": None, "mm": 1.0, "cm": 10.0, "m": 1000.0}


@dataclass(frozen=True)
class Entry:
    path: Path
    subject: str
    scan: str
    holds: str  # a bone's name, `LABEL_MAP` or `IGNORED`
    unit: str = next(iter(UNITS))


def list_files(root: Path, names: Collection[str]) -> list[Entry]:
    """What the files' names and folders say."""
    files = [path for path in files_under(root) if path.suffix.lower() in MESH_ENDINGS or is_volume(path)]
    known: dict[Path, Entry] = {}
    for folder in [root, *dict.fromkeys(path.parent.parent for path in files if path.parent != root)]:
        with suppress(InputError):  # The table is where the user settles it.
            for scan in scans_in(folder, names):
                own = {path: name for name, path in scan.files.items()} or {scan.place: LABEL_MAP}
                known |= {path: Entry(path, folder.name, scan.name, holds) for path, holds in own.items()}

    def guess(path: Path) -> Entry:
        name = None if known else structure_named(bare_name(path), names)
        if is_volume(path) and not (known or name):
            return Entry(path, path.parent.name, bare_name(path), LABEL_MAP)
        return Entry(
            path, root.name if path.parent == root else path.parent.parent.name, path.parent.name, name or IGNORED
        )

    return [known.get(path) or guess(path) for path in files]


def listed_scans(entries: Sequence[Entry]) -> dict[str, list[Scan]]:
    """Each subject's."""
    subjects: dict[str, dict[str, Scan]] = {}
    for entry in (entry for entry in entries if entry.holds != IGNORED):
        scans = subjects.setdefault(entry.subject, {})
        before = scans.get(entry.scan)
        if before and (entry.holds in (LABEL_MAP, *before.files) or not before.files):
            raise InputError(
                f"{entry.path.name} repeats a part of the scan {entry.scan}. Leave it out, or rename its scan."
            )
        scan = scans.setdefault(
            entry.scan, Scan(entry.scan, entry.path if entry.holds == LABEL_MAP else entry.path.parent, {})
        )
        if entry.holds != LABEL_MAP:
            scan.files[entry.holds] = entry.path
        if unit := UNITS[entry.unit]:
            scan.units[entry.path] = unit
    if not subjects:
        raise InputError("Every file is left out. Say which bone each one holds.")
    return {subject: list(scans.values()) for subject, scans in subjects.items()}
