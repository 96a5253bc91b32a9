"""What the application remembers of its user: the theme, the layouts and the recent projects."""

import json
from pathlib import Path

from PySide6.QtCore import QSettings

RECENT = 6


class Settings(QSettings):
    """`home` also holds the log and the autosaved projects."""

    def __init__(self, home: Path) -> None:
        super().__init__(str(home / "settings.ini"), QSettings.Format.IniFormat)
        self.home = home

    @property
    def recent(self) -> list[Path]:
        return [Path(path) for path in json.loads(str(self.value("recent", "[]")))]

    def remember(self, path: Path) -> None:
        paths = list(dict.fromkeys([path.absolute(), *self.recent]))[:RECENT]
        self.setValue("recent", json.dumps(list(map(str, paths))))
