"""The Apple Silicon application: a .dmg where it is built on a Mac, and a .zip elsewhere."""

import os
import plistlib
import sys
import zipfile
from pathlib import Path, PurePosixPath

import macho
from checkout import BUILD, DIST, OLDEST_MACOS, PYTHON_VERSION, VERSION, remove, run
from icon import write_icon
from runtime import Target, assemble

TOOLS = ("uv", "micromamba")
TARGET = Target(
    conda_platform="osx-arm64",
    wheel_platform="aarch64-apple-darwin",
    site_packages=f"lib/python{PYTHON_VERSION}/site-packages",
)
APP = BUILD / "mac/CarpalKnee.app"
# Writing into the application would break its signature, so the kernels are compiled into the user's cache.
LAUNCHER = f"""#!/bin/sh
here=$(dirname "$(readlink -f "$0")")
export NUMBA_CACHE_DIR="$HOME/Library/Caches/CarpalKnee/kernels"
exec "$here/../Resources/runtime/bin/python{PYTHON_VERSION}" -I -B -m carpalknee_app "$@"
"""
INFO = {
    "CFBundleName": "CarpalKnee",
    "CFBundleExecutable": "carpalknee",
    "CFBundleIdentifier": "org.carpalknee.CarpalKnee",
    "CFBundleIconFile": "carpalknee.icns",
    "CFBundlePackageType": "APPL",
    "CFBundleShortVersionString": VERSION,
    "CFBundleVersion": VERSION,
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeExtensions": ["h5"],
            "CFBundleTypeName": "CarpalKnee project",
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Alternate",
        }
    ],
    "LSApplicationCategoryType": "public.app-category.medical",
    "LSArchitecturePriority": ["arm64"],
    "LSMinimumSystemVersion": OLDEST_MACOS,
    "NSHighResolutionCapable": True,
}
# Numba makes machine code as it runs.
ENTITLEMENTS = {
    "com.apple.security.cs.allow-jit": True,
    "com.apple.security.cs.allow-unsigned-executable-memory": True,
}
SYSTEM_FOLDERS = ("/usr/lib/", "/System/")


def build() -> Path:
    stage()
    binaries = _thin_binaries()
    DIST.mkdir(exist_ok=True)
    if sys.platform == "darwin":
        return _pack_disk_image(binaries)
    return _pack_zip()


def stage() -> None:
    remove(APP.parent)
    assemble(TARGET, APP / "Contents/Resources/runtime")
    write_icon(APP / "Contents/Resources/carpalknee.icns")
    (APP / "Contents/Info.plist").write_bytes(plistlib.dumps(INFO))

    launcher = APP / "Contents/MacOS/carpalknee"
    launcher.parent.mkdir()
    launcher.write_text(LAUNCHER, newline="\n")
    launcher.chmod(0o755)

    broken_links = [path for path in APP.rglob("*") if not path.exists()]
    for link in broken_links:
        link.unlink()


def _thin_binaries() -> list[Path]:
    """Keep only each binary's part for Apple Silicon, and check its signature and that its libraries are there."""
    paths = list(APP.rglob("*"))
    bundled_names = {path.name for path in paths}
    binaries = [path for path in paths if _is_binary(path)]

    faults = []
    for path in binaries:
        part = macho.arm64_part(path.read_bytes())
        if part is None or not macho.is_signed(part):
            faults.append(f"{path} is not signed code for Apple Silicon")
            continue
        missing = [library for library in macho.libraries(part) if not _is_available(library, bundled_names)]
        faults += [f"{path} needs {library}" for library in missing]
        path.write_bytes(part)

    if faults:
        raise SystemExit("\n".join(faults))
    print(f"{len(binaries)} binaries are signed code for Apple Silicon, and have their libraries.")
    return binaries


def _is_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) in (macho.THIN, macho.FAT)


def _is_available(library: str, bundled_names: set[str]) -> bool:
    """Any absolute path but the system's is one on the machine that built the binary."""
    if library.startswith("/"):
        return library.startswith(SYSTEM_FOLDERS)
    return PurePosixPath(library).name in bundled_names


def _pack_disk_image(binaries: list[Path]) -> Path:
    identity = os.environ.get("CARPALKNEE_SIGNING_IDENTITY")
    notary_profile = os.environ.get("CARPALKNEE_NOTARY_PROFILE")
    if identity:
        _sign([*binaries, APP], identity)

    image = DIST / f"CarpalKnee-{VERSION}-arm64.dmg"
    (APP.parent / "Applications").symlink_to("/Applications")
    run("hdiutil", "create", "-ov", "-format", "ULFO", "-volname", "CarpalKnee", "-srcfolder", APP.parent, image)

    if identity and notary_profile:
        _notarise(image, identity, notary_profile)
    return image


def _sign(paths: list[Path], identity: str) -> None:
    entitlements = BUILD / "entitlements.plist"
    entitlements.write_bytes(plistlib.dumps(ENTITLEMENTS))
    options = ["--force", "--timestamp", "--options", "runtime", "--entitlements", entitlements]
    for path in paths:
        run("codesign", *options, "--sign", identity, path)


def _notarise(image: Path, identity: str, profile: str) -> None:
    run("codesign", "--timestamp", "--sign", identity, image)
    run("xcrun", "notarytool", "submit", image, "--keychain-profile", profile, "--wait")
    run("xcrun", "stapler", "staple", image)


def _pack_zip() -> Path:
    path = DIST / f"CarpalKnee-{VERSION}-arm64.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for member in sorted(APP.rglob("*")):
            name = member.relative_to(APP.parent).as_posix()
            if member.is_symlink():
                _add_link(archive, member, name)
            else:
                archive.write(member, name)
    return path


def _add_link(archive: zipfile.ZipFile, link: Path, name: str) -> None:
    """A link is stored as its target's path, with its Unix mode in the upper half of its attributes."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = link.lstat().st_mode << 16
    archive.writestr(entry, str(link.readlink()))
