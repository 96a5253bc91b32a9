"""Arrays that take a second to make and never change, kept on disk between launches."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from uuid import uuid4

import numpy as np
from platformdirs import user_cache_path

from carpalknee_app.arrays import Array

# No cached array depends on these packages, so a change to them keeps the cache.
INTERFACE_PACKAGES = ("cli", "gui")
DIGEST_LENGTH = 16  # hexadecimal digits: too many for two versions to share


@cache
def cache_folder() -> Path:
    """Any change to the anatomy, or to code outside the interfaces, gives a new one."""
    digest = source_digest(package=Path(__file__).parent, resources=Path(str(files("carpalknee_app.resources"))))
    return user_cache_path("CarpalKnee", appauthor=False) / digest


def source_digest(package: Path, resources: Path) -> str:
    """A digest of all the files that a cached array may depend on."""
    sources = list(resources.glob("*.toml"))
    for path in package.rglob("*.py"):
        if path.relative_to(package).parts[0] not in INTERFACE_PACKAGES:
            sources.append(path)

    digest = sha256()
    for path in sorted(sources):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:DIGEST_LENGTH]


def disk_cached(make: Callable[[], list[Array]]) -> Callable[[], list[Array]]:
    """Keep a function's arrays in memory, and on disk under the function's name."""

    @cache
    @wraps(make)
    def load() -> list[Array]:
        path = cache_folder() / f"{make.__name__}.npz"
        arrays = _read(path)
        if arrays is None:
            arrays = make()
            _write(path, arrays)
        return arrays

    return load


def _read(path: Path) -> list[Array] | None:
    """None if the file is missing or damaged in any way, since it can be made again."""
    with suppress(Exception), path.open("rb") as file:
        return list(np.load(file).values())
    return None


def _write(path: Path, arrays: list[Array]) -> None:
    """Through a draft, so that no other process reads half a file. A folder that refuses it costs only time."""
    draft = path.with_name(f"{uuid4().hex}.npz")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(draft, *arrays)
        draft.replace(path)
