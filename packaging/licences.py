"""The licences of what an installer holds, and the check that none is the GPL alone."""

import re
import shutil
from importlib.metadata import Distribution, distributions
from pathlib import Path
from urllib.request import urlretrieve

from checkout import ROOT

# The GPL and the AGPL, but not the LGPL.
GPL = re.compile(r"(?<!L)GPL|(?<!Lesser )General Public License")
SYSTEM_LICENCES = Path("/usr/share/common-licenses")


def library_licences(site_packages: Path) -> dict[str, str]:
    """Each library's, by its name and version."""
    libraries = distributions(path=[str(site_packages)])
    return {f"{library.name} {library.version}": licence_of(library) for library in libraries}


def licence_of(library: Distribution) -> str:
    """From the most exact field of its metadata that gives one."""
    metadata = library.metadata
    if expression := metadata.get("License-Expression"):
        return expression

    classifiers = [line for line in metadata.get_all("Classifier", []) if line.startswith("License")]
    if classifiers:
        return " OR ".join(line.split(" :: ")[-1] for line in classifiers)

    text = metadata.get("License") or "see its files"
    return text.splitlines()[0]


def is_gpl_only(licence: str) -> bool:
    """Whether some part of it leaves no choice but the GPL or the AGPL."""
    for part in licence.split(" AND "):
        choices = part.split(" OR ")
        if all(GPL.search(choice) and "exception" not in choice for choice in choices):
            return True
    return False


def refuse_gpl(licences: dict[str, str]) -> None:
    refused = [f"{name} ({licence})" for name, licence in licences.items() if is_gpl_only(licence)]
    if refused:
        raise SystemExit(f"These may not ship: {', '.join(refused)}.")


def write_notices(folder: Path, licences: dict[str, str]) -> None:
    preface = (ROOT / "packaging/NOTICE.txt").read_text("utf-8")
    lines = [f"{name}: {licences[name]}\n" for name in sorted(licences, key=str.lower)]
    (folder / "NOTICE.txt").write_text(preface + "".join(lines), "utf-8")

    # Qt's wheels lack its licence, whose text is in these two parts.
    for name in ("LGPL-3", "GPL-3"):
        _copy_gnu_licence(name, folder / f"Qt-{name}.txt")


def _copy_gnu_licence(name: str, destination: Path) -> None:
    if (SYSTEM_LICENCES / name).exists():
        shutil.copyfile(SYSTEM_LICENCES / name, destination)
    else:
        urlretrieve(f"https://www.gnu.org/licenses/{name.lower()}.0.txt", destination)
