"""What every reader and writer shares."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from carpalknee_app.errors import Action, InputError

type AnyPath = str | os.PathLike[str]

MOST_TEXT_BYTES = 200_000_000
MOST_FILES = 20_000
CLUTTER = (".", "__MACOSX", "Thumbs.db", "desktop.ini")  # how the names start that operating systems leave
DRAFT_PREFIX = ".carpalknee-draft"
FORMAT_1_DRAFTS = f".{'[0-9a-f]' * 8}.h5"  # These hold whole projects too, and may still lie about.
LONGEST_ENDING = 16  # letters: more than any format's, such as .seg.nrrd
DRAFT_LIFE = 3600  # seconds. No write takes this long, so an older draft is that of a program that was killed.


def as_paths(given: AnyPath | Iterable[AnyPath]) -> list[Path]:
    """One path or several, as a list."""
    if isinstance(given, str | os.PathLike):
        return [Path(given)]
    return [Path(each) for each in given]


def existing_file(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a file.", "Check the path.")
    if not path.is_file():
        raise InputError(f"{path} is not there.", "Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.", "Export or copy it again.")
    return path


def read_text(path: Path) -> str:
    if existing_file(path).stat().st_size > MOST_TEXT_BYTES:
        raise InputError(f"{path} is over {MOST_TEXT_BYTES // 10**6} MB, which no such file is.", "Check the path.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        remedy = "Save it as UTF-8, or from a spreadsheet as `CSV UTF-8`."
        raise InputError(f"{path} is not UTF-8 text.", remedy) from error


def files_under(folder: Path) -> list[Path]:
    """At any depth, in natural order. Links to folders are not followed."""
    files: list[Path] = []
    waiting = [folder]
    while waiting:
        inside = entries(waiting.pop(0))
        files += [path for path in inside if path.is_file()]
        waiting += [path for path in inside if path.is_dir() and not path.is_symlink()]
        if len(files) + len(waiting) > MOST_FILES:
            raise InputError(f"{folder} holds over {MOST_FILES:,} files.", "Choose the folder of one study.")
    return files


def entries(folder: Path) -> list[Path]:
    """A folder's files and folders in natural order, less the hidden ones that operating systems leave."""
    if not folder.exists():
        raise InputError(f"{folder} is not there.", "Check the path.")
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder.", "Check the path.")
    visible = [path for path in folder.iterdir() if not path.name.startswith(CLUTTER)]
    return sorted(visible, key=_natural_order)


def _natural_order(path: Path) -> str:
    """Puts `2` before `10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name.casefold())


def with_ending(path: Path, *endings: str) -> Path:
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} has the wrong ending for what would be written.", f"Use {' or '.join(endings)}.")
    return path


def refuse_overwrite(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path} already exists.", "Choose another name, or replace it.", action=Action.OVERWRITE)


def refuse_leftovers(folder: Path, pattern: str, planned: Iterable[Path]) -> None:
    """Files like the `planned` ones that these would not replace would pass for part of the same export."""
    found = {path for path in folder.glob(pattern) if not path.name.startswith(CLUTTER)}
    if leftovers := found - set(planned):
        raise InputError(
            f"{folder} holds files that would be mixed with this export's, such as {min(leftovers)}.",
            "Choose another folder, or empty that one.",
        )


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """A draft to write, which replaces `path` only once it is whole and, if `durable`, on the disk.

    It has the permissions of the file that it replaces.
    """
    path = path.resolve()
    ending = "".join(path.suffixes[-2:])[-LONGEST_ENDING:]  # Some writers choose their format by it.
    draft = path.with_name(f"{_draft_prefix(path)}-{uuid4().hex[:8]}{ending}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if durable:
            clear_drafts(path.parent, of=path)
        if path.is_file():
            _create_like(draft, path)
        yield draft
        if durable:
            with draft.open("r+b") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path} could not be written: {reason}.", "Choose another place.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def clear_drafts(folder: Path, *, of: Path | None = None) -> None:
    """Delete the drafts that killed programs left: all of those `of` one file, and the old ones of any other."""
    for draft in [*folder.glob(f"{DRAFT_PREFIX}-*"), *folder.glob(FORMAT_1_DRAFTS)]:
        with suppress(OSError):
            is_own = of is not None and draft.name.startswith(_draft_prefix(of))
            if is_own or time.time() - draft.stat().st_mtime > DRAFT_LIFE:
                draft.unlink()


def _draft_prefix(path: Path) -> str:
    """It is short, where the file's own name may already be as long as a name can be."""
    digest = hashlib.sha256(os.fsencode(path.name)).hexdigest()
    return f"{DRAFT_PREFIX}-{digest[:8]}"


def _create_like(draft: Path, original: Path) -> None:
    """The permissions are set before anything is written, so that the draft is never more open than the file."""
    if not os.access(original, os.W_OK):
        raise InputError(f"{original} is read-only.", "Choose another name.")
    status = original.stat()
    draft.touch(mode=status.st_mode & 0o777)
    # Some file systems keep no owners or permissions, and only an administrator may give a file away.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(original, draft)
        os.utime(draft)
