"""What every reader and writer shares."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from carpalknee_app.errors import InputError


def existing_file(path: Path) -> Path:
    if not path.is_file():
        raise InputError(f"{path} is {'a folder, not a file' if path.is_dir() else 'not there'}. Check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty. Export or copy it again.")
    return path


def entries(folder: Path) -> list[Path]:
    """A folder's files and folders in natural order, less the hidden ones that operating systems leave."""
    if not folder.is_dir():
        raise InputError(f"{folder} is {'a file, not a folder' if folder.exists() else 'not there'}. Check the path.")
    visible = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(visible, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name.casefold()))


def refuse_overwrite(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path} already exists. Choose another name, or add --force to replace it.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a new file to write, which takes the place of `path` only once it is whole and on the disk."""
    path = path.resolve()
    draft = path.with_name(f".{uuid4().hex[:8]}{''.join(path.suffixes[-2:])}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path} could not be written: {reason}. Choose another place.") from error
    finally:
        if draft.exists():
            draft.unlink()
