"""What the application remembers of its user: the theme, the layouts, their projects, and whether to keep identity."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings, Signal

MOST_RECENT = 6


class Settings(QSettings):
    """`home` also holds the log and the autosaved projects."""

    identity_changed = Signal()

    def __init__(self, home: Path) -> None:
        super().__init__(str(home / "settings.ini"), QSettings.Format.IniFormat)
        self.home = home

    @property
    def recent(self) -> list[Path]:
        return [Path(path) for path in json.loads(str(self.value("recent", "[]")))]

    def remember(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.absolute(), *self.recent]))
        self.setValue("recent", json.dumps([str(path) for path in paths[:MOST_RECENT]]))

    @property
    def projects_folder(self) -> Path | None:
        """The folder that the start page lists, and where a new project is first offered to be saved."""
        folder = self.value("projects_folder")
        return Path(str(folder)) if folder else None

    def set_projects_folder(self, folder: Path) -> None:
        self.setValue("projects_folder", str(folder.absolute()))

    @property
    def identity_is_decided(self) -> bool:
        return self.contains("keep_identity")

    @property
    def keeps_identity(self) -> bool:
        """Whether the patient's name, ID and dates are kept from the DICOM files that are loaded."""
        return bool(self.value("keep_identity", False, type=bool))

    def keep_identity(self, keep: bool) -> None:
        self.setValue("keep_identity", keep)
        self.identity_changed.emit()
