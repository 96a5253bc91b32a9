"""What an installer leaves out, because the application never uses it or because it is under the GPL."""

import re
from pathlib import Path

from checkout import remove

UNUSED_FILES = (
    # What serves only to build or debug software.
    "**/*.pdb",
    "**/*.lib",
    "**/*.a",
    "**/PySide6/*.pyi",
    "**/vtkmodules/*.pyi",
    "**/__pycache__",
    "**/site-packages/*/**/tests",
    "**/site-packages/bin",
    "Tools",
    "Scripts",
    "libs",
    "etc",
    "include",
    "share",
    "Library/include",
    # Parts of Python, most of which need a package that is left out.
    "**/idlelib",
    "**/ensurepip",
    "**/tkinter",
    "**/_tkinter*",
    "**/_sqlite3*",
    "**/lib-dynload/readline*",
    "**/lib-dynload/_curses*",
    # OpenCV's face detectors, and Numba's pools for threading libraries that do not ship.
    "**/cv2/data/*.xml",
    "**/numba/np/ufunc/omppool*",
    "**/numba/np/ufunc/tbbpool*",
)
# These lie inside libraries whose metadata gives only a freer licence.
GPL_FILES = ("**/reportlab/fonts/DarkGarden*",)

# Qt's tools, and some of its other modules, are under the GPL alone. So only what is named here is kept.
QT_MODULES = re.compile(r"(lib)?Qt6?(Core|Gui|Widgets|Svg|OpenGL|OpenGLWidgets|DBus)\.")
QT_PLUGINS = re.compile(r"(lib)?q(windows|cocoa|svg|svgicon|ico|modernwindowsstyle|macstyle)\.")
QT_SUPPORT = re.compile(r"(lib)?pyside6\.|(msvcp|vcruntime|concrt)|.*\.py$")
# What decodes videos where OpenCV is not installed. All of it is under the LGPL.
QT_VIDEO = re.compile(
    r"Qt(Multimedia|Network)\.|Qt(Concurrent|Quick|Qml|QmlMeta|QmlModels|QmlWorkerScript)\.framework|"
    r"lib(av(codec|format|util)|sw(resample|scale)|ffmpegmediaplugin|qoffscreen)\."
)


def prune_files(runtime: Path) -> None:
    for pattern in (*UNUSED_FILES, *GPL_FILES):
        for path in list(runtime.glob(pattern)):
            remove(path)


def prune_qt(site_packages: Path) -> None:
    libraries = [QT_MODULES, QT_SUPPORT]
    plugins = [QT_PLUGINS]
    if not (site_packages / "cv2").exists():
        libraries.append(QT_VIDEO)
        plugins.append(QT_VIDEO)

    # On Windows, Qt lies directly in PySide6's folder. On a Mac it has folders of its own.
    pyside = site_packages / "PySide6"
    qt_folders = (pyside / "Qt", pyside / "Qt/lib")
    for path in [*pyside.iterdir(), *pyside.glob("Qt/*"), *pyside.glob("Qt/lib/*")]:
        is_needed_folder = path in qt_folders or path.name in ("plugins", "support")
        if not is_needed_folder:
            _remove_unless_named(path, libraries)

    for path in list(pyside.glob("**/plugins/*/*")):
        _remove_unless_named(path, plugins)


def _remove_unless_named(path: Path, patterns: list[re.Pattern[str]]) -> None:
    if not any(pattern.match(path.name) for pattern in patterns):
        remove(path)
