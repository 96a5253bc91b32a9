"""The Windows installer."""

import re
import shutil
from pathlib import Path

from checkout import BUILD, DIST, ROOT, VERSION, remove, run
from icon import write_icon
from runtime import Target, assemble

TOOLS = ("uv", "micromamba", "makensis")
TARGET = Target(conda_platform="win-64", wheel_platform="x86_64-pc-windows-msvc", site_packages="Lib/site-packages")
STAGE = BUILD / "windows"
UTF8_SETTING = b'<activeCodePage xmlns="http://schemas.microsoft.com/SMI/2019/WindowsSettings">UTF-8</activeCodePage>'


def build() -> Path:
    stage()
    return pack()


def stage() -> None:
    runtime = STAGE / "runtime"
    assemble(TARGET, runtime)

    # Windows looks beside the program for these, and conda would put their folder on the path.
    for library in (runtime / "Library/bin").glob("*.dll"):
        shutil.copy(library, runtime)
    remove(runtime / "Library")

    for program in runtime.glob("python*.exe"):
        _use_utf8(program)
    write_icon(runtime / "carpalknee.ico")


def _use_utf8(program: Path) -> None:
    """So that every library can open any path. The manifest keeps its length, by losing its indents."""
    data = program.read_bytes()
    (manifest,) = re.findall(rb"<assembly .*</assembly>", data, re.DOTALL)

    unindented = re.sub(rb">\s+<", b"><", manifest)
    changed = unindented.replace(b"</windowsSettings>", UTF8_SETTING + b"</windowsSettings>")
    if UTF8_SETTING not in changed or len(changed) > len(manifest):
        raise SystemExit(f"The manifest of {program} has no room for its code page.")
    program.write_bytes(data.replace(manifest, changed.ljust(len(manifest))))


def pack() -> Path:
    DIST.mkdir(exist_ok=True)
    setup = DIST / f"CarpalKnee-{VERSION}-setup.exe"
    installed_bytes = sum(path.stat().st_size for path in STAGE.rglob("*"))

    values = {"VERSION": VERSION, "STAGE": STAGE, "OUTPUT": setup, "KILOBYTES": installed_bytes // 1024}
    definitions = [f"-D{name}={value}" for name, value in values.items()]
    run("makensis", "-V2", *definitions, ROOT / "packaging/installer.nsi")
    return setup
