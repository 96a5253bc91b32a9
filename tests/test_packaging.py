import ast
import hashlib
import importlib
import importlib.util
import os
import re
import shutil
import struct
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
import reportlab

from carpalknee_app import __version__

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PYTHON_VERSION = (ROOT / ".python-version").read_text("utf-8").strip()

# Imports the whole window and its widget library, with only the Qt modules that an installer keeps.
IMPORT_WITH_PRUNED_QT = """
import importlib, pkgutil, sys
import PySide6, pruning

for name in PySide6.__all__:
    if not pruning.QT_MODULES.match(f"{name}."):
        sys.modules[f"PySide6.{name}"] = None

import superqt, carpalknee_app.gui

for module in pkgutil.walk_packages(carpalknee_app.gui.__path__, "carpalknee_app.gui."):
    importlib.import_module(module.name)
"""


@pytest.fixture
def script(monkeypatch):
    """Imports one of the packaging's scripts, which import each other by their bare names."""
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return importlib.import_module


def signed_binary(macho):
    header = struct.pack("<4s7I", macho.THIN, macho.ARM64, 0, 0, 1, 16, 0, 0)
    signature_command = struct.pack("<4I", 0x1D, 16, 5000, 0)
    code = (header + signature_command).ljust(5000, b"x")

    hashes = b"".join(hashlib.sha256(page).digest() for page in (code[:4096], code[4096:]))
    directory = struct.pack(">9I4B", 0xFADE0C02, 0, 0, 0, 40, 0, 0, 2, 5000, 32, 2, 0, 12) + hashes
    return code + struct.pack(">5I", 0xFADE0CC0, 0, 1, 0, 20) + directory


def test_one_changed_byte_breaks_a_signature(script):
    macho = script("macho")
    binary = signed_binary(macho)
    universal = struct.pack(">4s6I", macho.FAT, 1, macho.ARM64, 0, 28, len(binary), 0) + binary
    assert macho.is_signed(macho.arm64_part(universal))
    assert not macho.is_signed(binary[:4500] + b"y" + binary[4501:])
    assert macho.arm64_part(binary[:4] + b"\x07\0\0\x01" + binary[8:]) is None


@pytest.mark.parametrize(
    ("licence", "refused"),
    [("GPL-3.0-only", True), ("MIT AND AGPL-3.0", True), ("LGPL-3.0-only OR GPL-2.0-only", False), ("BSD", False)],
)
def test_what_may_not_ship(script, licence, refused):
    assert script("licences").is_gpl_only(licence) == refused


def test_every_library_that_all_platforms_need_may_ship(script):
    licences = script("licences")
    names = [requirement.split(">=")[0] for requirement in PROJECT["dependencies"] if ";" not in requirement]
    found = {name: licences.licence_of(distribution(name)) for name in names}
    assert found["reportlab"].startswith("BSD")
    assert [name for name, licence in found.items() if licences.is_gpl_only(licence)] == []


def test_reportlabs_gpl_font_is_pruned(script, tmp_path):
    fonts = tmp_path / "Lib/site-packages/reportlab/fonts"
    shutil.copytree(Path(reportlab.__file__).with_name("fonts"), fonts)
    script("pruning").prune_files(tmp_path)
    assert [path.name for path in fonts.iterdir() if b"General Public License" in path.read_bytes()] == []
    assert not list(fonts.glob("DarkGarden*"))
    assert (fonts / "Vera.ttf").exists()


def test_the_window_imports_no_qt_module_that_is_pruned():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "packaging")])}
    command = [sys.executable, "-c", IMPORT_WITH_PRUNED_QT]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_the_installers_start_modules_that_exist():
    text = "".join((ROOT / "packaging" / name).read_text("utf-8") for name in ("installer.nsi", "mac.py"))
    modules = set(re.findall(r"-m (carpalknee_app[\w.]*)", text))
    assert len(modules) > 1
    assert [module for module in modules if not importlib.util.find_spec(module)] == []


def test_the_wheel_has_the_applications_version():
    assert PROJECT["version"] == __version__


def test_the_wheel_the_installers_and_the_manual_give_one_python(script):
    manual = (ROOT / "docs/installing.md").read_text("utf-8")
    assert PROJECT["requires-python"] == f">={PYTHON_VERSION}"
    assert script("checkout").PYTHON_VERSION == PYTHON_VERSION
    assert set(re.findall(r"--python (3\S+)", manual)) == {PYTHON_VERSION}


def test_the_launcher_parses_on_an_old_python_and_asks_for_the_projects(script, monkeypatch):
    ast.parse((ROOT / "packaging/launch.py").read_text("utf-8"), feature_version=(3, 9))
    launch = script("launch")
    monkeypatch.setattr(launch, "find_uv", lambda: "uv")
    assert f"--python {PYTHON_VERSION} " in " ".join(launch.in_environment("pytest"))
