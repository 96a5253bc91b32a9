"""The checkout that an installer is built from: its folders and versions, and how to run a tool in it."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
DIST = ROOT / "dist"

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()
OLDEST_MACOS = "14.0"
OLDEST_WINDOWS = "10"


def run(*words: object, **environment: str) -> str:
    """What the command prints. It raises if the command fails."""
    command = [str(word) for word in words]
    result = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True
    )
    return result.stdout


def remove(path: Path) -> None:
    """A file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
