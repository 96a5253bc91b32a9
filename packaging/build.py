"""Build an installer from the lock file, into dist/. Either builds on Linux too.

    uv run python packaging/build.py windows    needs uv, micromamba and makensis (NSIS 3)
    uv run python packaging/build.py mac        needs uv and micromamba

On a Mac, CARPALKNEE_SIGNING_IDENTITY (a Developer ID) signs the application, and CARPALKNEE_NOTARY_PROFILE (made by
`xcrun notarytool store-credentials`) notarises it.
"""

import shutil
import sys

import mac
import windows

TARGETS = {"windows": windows, "mac": mac}


def main(words: list[str]) -> None:
    if len(words) != 1 or words[0] not in TARGETS:
        sys.exit(__doc__)
    target = TARGETS[words[0]]

    if missing := [tool for tool in target.TOOLS if not shutil.which(tool)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    installer = target.build()
    print(f"{installer}: {installer.stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1:])
