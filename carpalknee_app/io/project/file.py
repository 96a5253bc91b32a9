"""Opening and saving a project."""

from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import h5py

from carpalknee_app import __version__
from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.files import AnyPath, existing_file, replacing
from carpalknee_app.io.project import migrations, schema
from carpalknee_app.io.project.consistency import check_whole
from carpalknee_app.io.project.hdf5 import read_tree, write_tree
from carpalknee_app.io.project.summary import summary_text
from carpalknee_app.studies.project import Project

FORMAT = "CarpalKnee project"
# How h5py and the schema fail on a file that is not what it should be.
DAMAGE = (OSError, LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RuntimeError)


@dataclass(frozen=True)
class FileStamp:
    """A file's `size`, `modified_ns` and `inode`. They differ once any program has written it.

    Take `FileStamp.of(path)` before opening a project, and give it to `save_project`.
    """

    size: int
    modified_ns: int
    inode: int

    @classmethod
    def of(cls, path: AnyPath) -> FileStamp | None:
        """None if there is no such file."""
        with suppress(OSError):
            status = Path(path).stat()
            return cls(status.st_size, status.st_mtime_ns, status.st_ino)
        return None


def open_project(path: AnyPath) -> Project:
    """Read a whole project, of this or any earlier format. The file is not held open, and is never changed."""
    path = existing_file(Path(path))
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not a CarpalKnee project.", "Choose a .h5 file that CarpalKnee saved.")
        with h5py.File(path, "r", locking=False) as file:
            version = format_version(file, path)
            tree = read_tree(file)
        project = schema.PROJECT.read(migrations.migrated(tree, version))
        if version == 1:
            project = migrations.with_results(project)
        check_whole(project)
        return project
    except DAMAGE as error:
        raise InputError(f"{path} is damaged and cannot be opened.", "Use a backup, or build it again.") from error


def save_project(project: Project, path: AnyPath, *, unchanged_since: FileStamp | None = None) -> None:
    """Write a project. A file that is already there keeps its permissions, and is replaced only by a whole one.

    `unchanged_since` is the file's stamp from when it was opened or last saved. If another program has written the
    file since then, nothing is saved.
    """
    path = Path(path)
    header = {
        "format": FORMAT,
        "format_version": schema.VERSION,
        "written_by": __version__,
        "summary": summary_text(project),
    }
    # HDF5 does not survive a write that fails, as on a full disk. So it writes to memory.
    image = BytesIO()
    with h5py.File(image, "w", libver=("v110", "v110")) as file:
        write_tree(file, header | schema.PROJECT.write(project))
    with replacing(path) as draft:
        draft.write_bytes(image.getvalue())
        if unchanged_since and FileStamp.of(path) not in (None, unchanged_since):
            raise InputError(
                f"{path} has been changed by another program or window since it was opened here.",
                "Save this project under another name, or replace that file and lose its changes.",
                action=Action.OVERWRITE,
            )


def is_project(path: Path) -> bool:
    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return has_our_format(file)
    return False


def has_our_format(file: h5py.File) -> bool:
    named = file.attrs.get("format")
    return isinstance(named, str) and named == FORMAT


def format_version(file: h5py.File, path: Path) -> int:
    """Refuses another program's file, and one that is too new."""
    if not has_our_format(file):
        raise InputError(f"{path} is another program's HDF5 file.", "Choose one that CarpalKnee saved.")
    version = int(file.attrs["format_version"])
    if version > schema.VERSION:
        raise InputError(f"{path} was saved by a newer CarpalKnee ({file.attrs['written_by']}).", "Update to open it.")
    return version
