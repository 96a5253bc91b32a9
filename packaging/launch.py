"""Set up and start CarpalKnee on a machine that has only Python and pip.

python packaging/launch.py            open the application on its demo
python packaging/launch.py test ...   run the tests; further words go to pytest
python packaging/launch.py run ...    run any command in the project's environment
"""

# This file runs on the user's own Python, which may be as old as a Mac's 3.9. The project runs on the version in
# .python-version, which uv finds or fetches.

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
# An older uv knows no final release of the project's Python.
OLDEST_UV = (0, 9)

QT_PACKAGES = [
    "libgl1",
    "libegl1",
    "libgl1-mesa-dri",
    "libglib2.0-0",
    "libdbus-1-3",
    "libfontconfig1",
    "fonts-dejavu-core",
    "libxkbcommon-x11-0",
    "libxcb-cursor0",
    "libxcb-icccm4",
    "libxcb-keysyms1",
    "libxcb-shape0",
]
# The tests try the Mac's video decoder too.
QT_VIDEO_PACKAGES = ["libpulse0", "libxrandr2", "libva-drm2", "libva-x11-2", "libgssapi-krb5-2"]
VIRTUAL_SCREEN_PACKAGES = ["xvfb", "xauth"]
ON_VIRTUAL_SCREEN = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1366x768x24"]


def main(words: list[str]) -> int:
    job, *arguments = words or ["open"]
    if job == "open":
        return open_demo()
    if job == "test":
        return run_tests(arguments)
    if job == "run":
        return subprocess.call(in_environment(*arguments))
    sys.exit(__doc__)


def open_demo() -> int:
    if not has_screen():
        print("There is no screen, so the demo is written to files instead.", flush=True)
        return subprocess.call(in_environment("carpalknee", "demo"))

    install_system_packages(QT_PACKAGES)
    return subprocess.call(in_environment("carpalknee", "--demo"))


def run_tests(arguments: list[str]) -> int:
    packages = QT_PACKAGES + QT_VIDEO_PACKAGES
    command = in_environment("pytest", *arguments)
    if not has_screen():
        packages += VIRTUAL_SCREEN_PACKAGES
        command = ON_VIRTUAL_SCREEN + command

    install_system_packages(packages)
    return subprocess.call(command, cwd=ROOT)


def has_screen() -> bool:
    if sys.platform != "linux":
        return True
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def in_environment(*command: str) -> list[str]:
    """A command that first sets up the project's Python and its locked libraries."""
    python = (ROOT / ".python-version").read_text("utf-8").strip()
    return [find_uv(), "run", "--project", str(ROOT), "--python", python, "--frozen", *command]


def find_uv() -> str:
    """The path of uv, which is fetched into the checkout if the machine lacks a recent one."""
    folders = [str(TOOLS / "bin"), str(TOOLS / "Scripts"), os.environ.get("PATH", "")]
    search_path = os.pathsep.join(folders)
    uv = shutil.which("uv", path=search_path)
    if uv and uv_version(uv) >= OLDEST_UV:
        return uv

    pip_install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
    subprocess.check_call([*pip_install, "--target", str(TOOLS), "uv"])
    uv = shutil.which("uv", path=search_path)
    if not uv:
        sys.exit("pip did not install uv. Install it, and try again.")
    return uv


def uv_version(uv: str) -> tuple[int, ...]:
    """It is empty if the program does not run, as when it is a shim for another Python's uv."""
    answer = subprocess.run([uv, "--version"], capture_output=True, text=True, check=False)
    numbers = re.findall(r"\d+", answer.stdout)
    return tuple(int(number) for number in numbers[:2])


def install_system_packages(packages: list[str]) -> None:
    """Only Linux needs any."""
    if sys.platform != "linux":
        return
    if not shutil.which("apt-get"):
        print(f"If Qt cannot start, install this system's equivalents of: {' '.join(packages)}")
        return
    if are_installed(packages):
        return

    print(f"Installing what Qt needs: {' '.join(packages)}", flush=True)
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    if os.geteuid() != 0:
        apt = ["sudo", *apt]
    subprocess.check_call([*apt, "update"])
    subprocess.check_call([*apt, "install", "--yes", "--no-upgrade", "--no-install-recommends", *packages])


def are_installed(packages: list[str]) -> bool:
    """A dry run also understands the packages that newer releases have renamed."""
    command = ["apt-get", "install", "--simulate", "--no-upgrade", *packages]
    plan = subprocess.run(command, capture_output=True, text=True, check=False)
    return plan.returncode == 0 and "\nInst " not in plan.stdout


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
