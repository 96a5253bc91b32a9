"""The application's icon, in each system's format."""

from pathlib import Path

from checkout import ROOT
from PIL import Image
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

SIZE = 1024  # pixels: the largest that macOS asks for


def write_icon(path: Path) -> None:
    """As .ico or .icns, by its ending."""
    image = QImage(SIZE, SIZE, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(ROOT / "resources/icon.svg")).render(painter)
    Image.frombytes("RGBA", (SIZE, SIZE), bytes(image.constBits())).save(path)
