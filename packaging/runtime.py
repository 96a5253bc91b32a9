"""What both installers hold: a Python, the locked libraries, the application, and everyone's licences."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from checkout import BUILD, OLDEST_MACOS, OLDEST_WINDOWS, PYTHON_VERSION, remove, run
from licences import library_licences, refuse_gpl, write_notices
from pruning import prune_files, prune_qt

CONDA_ROOT = BUILD / "conda"
CONDA_CACHE = CONDA_ROOT / "pkgs"
# Python's own companions that the application never uses. readline is under the GPL.
UNUSED_PACKAGES = (
    "pip",
    "setuptools",
    "wheel",
    "packaging",
    "tk",
    "readline",
    "ncurses",
    "ca-certificates",
    "tzdata",
    "icu",
    "libsqlite",
)


@dataclass(frozen=True)
class Target:
    conda_platform: str
    wheel_platform: str
    site_packages: str  # within the runtime's folder


@dataclass(frozen=True)
class CondaPackage:
    name: str
    version: str
    licence: str
    folder: Path  # where it lies unpacked


def assemble(target: Target, runtime: Path) -> None:
    remove(runtime)
    site_packages = runtime / target.site_packages
    python_licences = _add_python(target, runtime)
    _add_libraries(target, site_packages)

    prune_files(runtime)
    prune_qt(site_packages)

    licences = python_licences | library_licences(site_packages)
    refuse_gpl(licences)
    write_notices(runtime / "licences", licences)

    _compile_bytecode(runtime)


def _add_python(target: Target, runtime: Path) -> dict[str, str]:
    """Returns each package's licence.

    The packages are copied as they come. Installing them would write a path into signed binaries.
    """
    licences = {}
    for package in _fetch_python(target.conda_platform):
        if package.name in UNUSED_PACKAGES:
            continue
        without_info = shutil.ignore_patterns("info")
        shutil.copytree(package.folder, runtime, symlinks=True, dirs_exist_ok=True, ignore=without_info)

        licence_texts = package.folder / "info/licenses"
        if licence_texts.is_dir():
            shutil.copytree(licence_texts, runtime / "licences" / package.name)
        licences[f"{package.name} {package.version}"] = package.licence
    return licences


def _fetch_python(platform: str) -> list[CondaPackage]:
    """conda-forge's Python, and the packages that it needs."""
    create = ["micromamba", "create", "--yes", "--no-rc", "--root-prefix", CONDA_ROOT, "--name", platform]
    create += ["--platform", platform, "--channel", "conda-forge", f"python={PYTHON_VERSION}"]
    environment = {
        "CONDA_OVERRIDE_OSX": OLDEST_MACOS,
        "CONDA_OVERRIDE_WIN": OLDEST_WINDOWS,
        "CONDA_PKGS_DIRS": str(CONDA_CACHE),
    }
    plan = json.loads(run(*create, "--dry-run", "--json", **environment))
    run(*create, "--download-only", "--quiet", **environment)

    return [
        CondaPackage(record["name"], record["version"], record["license"], folder=_unpacked(record["fn"]))
        for record in plan["actions"]["LINK"]
    ]


def _unpacked(archive_name: str) -> Path:
    name = re.sub(r"\.(conda|tar\.bz2)$", "", archive_name)
    return next(path for path in CONDA_CACHE.rglob(name) if path.is_dir())


def _add_libraries(target: Target, site_packages: Path) -> None:
    requirements = BUILD / "requirements.txt"
    locked = run("uv", "export", "--frozen", "--no-dev", "--no-emit-project", "--quiet")
    requirements.write_text(locked, "utf-8")

    install = ["uv", "pip", "install", "--quiet", "--no-config", "--no-deps", "--only-binary", ":all:"]
    install += ["--python-version", PYTHON_VERSION, "--python-platform", target.wheel_platform]
    install += ["--target", site_packages, "--link-mode", "copy"]
    run(*install, "--require-hashes", "--requirements", requirements, MACOSX_DEPLOYMENT_TARGET=OLDEST_MACOS)
    run(*install, _build_wheel())

    # These name the builder's folder.
    for path in site_packages.glob("*.dist-info/direct_url.json"):
        remove(path)


def _build_wheel() -> Path:
    folder = BUILD / "wheel"
    remove(folder)
    # setuptools would pack whatever an earlier build left here.
    remove(BUILD / "lib")

    run("uv", "build", "--quiet", "--wheel", "--out-dir", folder)
    (wheel,) = folder.glob("*.whl")
    return wheel


def _compile_bytecode(runtime: Path) -> None:
    python = ["uv", "run", "--no-project", "--python", PYTHON_VERSION, "python"]
    # With no check of the sources' dates, which an installer changes, and without the builder's folder.
    options = ["-qq", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(runtime)]
    # A file that does not compile is not one that the application imports.
    subprocess.run([*python, "-m", "compileall", *options, str(runtime)], check=False)
