"""Lines that ReportLab cannot set: right-to-left and joining scripts, and fonts that it cannot embed.

matplotlib's text engine shapes such a line, and its letters are drawn as outlines. The characters themselves lie
unseen over them, to be searched and copied.
"""

import unicodedata
from functools import cache
from itertools import groupby
from typing import Final

import numpy as np
from matplotlib.font_manager import get_font
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from carpalknee_app.report.fonts import BUNDLED, first_choice, font_for

# Indic and South-East Asian scripts, and Mongolian, whose letters change with their neighbours.
JOINING_BLOCKS = (range(0x0900, 0x1200), range(0x1700, 0x1C50))
RIGHT_TO_LEFT = ("R", "AL")  # Unicode's bidirectional classes
LAST_BASIC = 0xFFFF  # ReportLab tells a reader no code point past this.
INVISIBLE: Final = 3  # a PDF's text rendering mode
NON_ZERO_WINDING: Final = 1  # the rule of filling under which joined letters may overlap
UNKNOWN = "\N{REPLACEMENT CHARACTER}"


def needs_outlines(character: str) -> bool:
    """Whether a line with this character is beyond ReportLab, whatever the font."""
    code_point = ord(character)
    return (
        is_attached(character)
        or unicodedata.bidirectional(character) in RIGHT_TO_LEFT
        or any(code_point in block for block in JOINING_BLOCKS)
        or code_point > LAST_BASIC
    )


def is_attached(character: str) -> bool:
    """Whether it is an accent, a joiner or the like, which belongs to the letter before it."""
    return unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf")


def reads_right_to_left(paragraph: str) -> bool:
    """A paragraph's first letter gives its direction."""
    for character in paragraph:
        kind = unicodedata.bidirectional(character)
        if kind == "L" or kind in RIGHT_TO_LEFT:
            return kind != "L"
    return False


def shaped(text: str, size: float, *, bold: bool, right_to_left: bool) -> Path:
    """The outlines of a line's letters, in points from the left end of its baseline."""
    mark = "\N{RIGHT-TO-LEFT MARK}" if right_to_left else "\N{LEFT-TO-RIGHT MARK}"
    drawn = mark + "".join(_drawable(character, bold=bold) for character in text)
    needed = [first_choice(bold=bold), *(font_for(character, bold=bold) for character in drawn)]
    face = get_font([font.location for font in dict.fromkeys(needed) if font])
    face.set_size(text_to_path.FONT_SCALE, text_to_path.DPI)

    placements, glyphs, _ = text_to_path.get_glyphs_with_font(face, drawn)
    letters = []
    for name, x, y, _ in placements:
        vertices, codes = glyphs[name]
        letters.append(Path(vertices + np.array([x, y]), codes))
    return Path.make_compound_path(*letters).transformed(Affine2D().scale(size / text_to_path.FONT_SCALE))


def _drawable(character: str, *, bold: bool) -> str:
    if font_for(character, bold=bold):
        return character
    return "" if is_attached(character) else UNKNOWN


def fill_outlines(canvas: Canvas, outlines: Path) -> None:
    path = canvas.beginPath()
    start = np.zeros(2)
    for points, code in outlines.iter_segments(simplify=False):
        end = points[-2:]
        match code:
            case Path.MOVETO:
                path.moveTo(*end)
            case Path.LINETO:
                path.lineTo(*end)
            case Path.CURVE3:
                # A PDF has only cubic curves. This one is the same as the quadratic.
                control = points[:2]
                path.curveTo(*(start + 2 * control) / 3, *(end + 2 * control) / 3, *end)
            case Path.CURVE4:
                path.curveTo(*points)
        start = end
    canvas.drawPath(path, stroke=0, fill=1, fillMode=NON_ZERO_WINDING)


def write_unseen(canvas: Canvas, text: str, size: float, width: float, *, right_to_left: bool) -> None:
    """Invisible text from the origin, stretched to a width in points."""
    ordered = _from_left_to_right(text, right_to_left=right_to_left)
    basic = "".join(character if ord(character) <= LAST_BASIC else UNKNOWN for character in ordered)
    font = _unseen_font()
    blank = font.face.charToGlyph[ord(" ")]
    for character in basic:
        font.face.charToGlyph[ord(character)] = blank
        font.face.charWidths[ord(character)] = font.face.charWidths[ord(" ")]

    line = canvas.beginText()
    line.setFont(font.fontName, size)
    line.setTextRenderMode(INVISIBLE)
    line.setHorizScale(100 * width / font.stringWidth(basic, size))
    line.textOut(basic)
    # Readers take this span's text in place of the glyphs', which brings back the characters past `LAST_BASIC`.
    canvas.addLiteral(f"/Span <</ActualText <FEFF{ordered.encode('utf-16-be').hex()}>>> BDC")
    canvas.drawText(line)
    canvas.addLiteral("EMC")


def _from_left_to_right(text: str, *, right_to_left: bool) -> str:
    """A PDF holds characters in the order in which they lie on the page. Its reader turns them back."""
    runs = []
    directions = _directions(text, right_to_left=right_to_left)
    for backwards, run in groupby(zip(text, directions, strict=True), key=lambda pair: pair[1]):
        characters = "".join(character for character, _ in run)
        runs.append(characters[::-1] if backwards else characters)
    return "".join(reversed(runs) if right_to_left else runs)


def _directions(text: str, *, right_to_left: bool) -> list[bool]:
    """Whether each character runs backwards. Spaces and signs go as both their neighbours do, or else as the line."""
    runs = [(direction, len(list(run))) for direction, run in groupby(text, key=_own_direction)]
    directions = []
    for index, (direction, length) in enumerate(runs):
        if direction is None:
            is_enclosed = 0 < index < len(runs) - 1 and runs[index - 1][0] == runs[index + 1][0]
            direction = bool(runs[index - 1][0]) if is_enclosed else right_to_left
        directions += [direction] * length
    return directions


def _own_direction(character: str) -> bool | None:
    kind = unicodedata.bidirectional(character)
    if kind in RIGHT_TO_LEFT:
        return True
    return False if kind in ("L", "EN", "AN") else None


@cache
def _unseen_font() -> TTFont:
    """A font of its own, since every character that is written in it is given the glyph of a space."""
    font = TTFont("Unseen", BUNDLED / "DejaVuSansMono.ttf", shapable=False)
    font.face.name = b"Unseen"  # ReportLab takes two fonts whose faces share a name to be one.
    registerFont(font)
    return font
