"""Plain text in any script, wrapped into lines that flow from page to page. Nothing in it is read as markup."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

import numpy as np
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Flowable

from carpalknee_app.notes import note
from carpalknee_app.report.fonts import advance, embedded_name, font_for
from carpalknee_app.report.outlines import (
    UNKNOWN,
    fill_outlines,
    is_attached,
    needs_outlines,
    reads_right_to_left,
    shaped,
    write_unseen,
)

LEADING = 1.3  # from one baseline to the next, as a multiple of the size
TAB_WIDTH = 4  # spaces


@dataclass(frozen=True)
class Style:
    """Sizes and spaces are in points."""

    size: float
    bold: bool = False
    colour: str = "black"
    space_before: float = 0.0
    space_after: float = 0.0
    flush: Literal["left", "right"] | None = None  # by default, to the side from which the paragraph reads

    @property
    def leading(self) -> float:
        return LEADING * self.size


@dataclass(frozen=True)
class Line:
    text: str
    right_to_left: bool = False  # as its paragraph reads


class Text(Flowable):
    """Lines that are already wrapped to a width."""

    def __init__(self, lines: Sequence[Line], style: Style, width: float) -> None:
        super().__init__()
        self.lines = lines
        self.look = style  # platypus keeps `style` for its own kind.
        self.width = width
        self.height = len(lines) * style.leading
        self.spaceBefore = style.space_before
        self.spaceAfter = style.space_after

    @classmethod
    def of(cls, text: str, style: Style, width: float) -> Text:
        """The text keeps its own line breaks and indents."""
        paragraphs = [_printable(paragraph) for paragraph in text.splitlines()]
        _note_missing_fonts("".join(paragraphs), style)
        lines = [line for paragraph in paragraphs for line in _wrapped(paragraph, style, width)]
        return cls(lines, style, width)

    def shortened(self, most_lines: int) -> Text:
        if len(self.lines) <= most_lines:
            return self
        *whole, last = self.lines[:most_lines]
        return Text([*whole, replace(last, text=f"{last.text[:-2]}…")], self.look, self.width)

    def split(self, _width: float, height: float) -> list[Flowable]:
        count = int(height // self.look.leading)
        if count < 1:
            return []
        return [Text(part, self.look, self.width) for part in (self.lines[:count], self.lines[count:]) if part]

    def draw(self) -> None:
        self.canv.setFillColor(self.look.colour)
        for index, line in enumerate(self.lines):
            self.canv.saveState()
            self.canv.translate(0, self.height - index * self.look.leading - self.look.size)
            if all(_font_name(character, self.look) for character in line.text):
                self._set_in_type(self.canv, line)
            else:
                self._draw_outlined(self.canv, line)
            self.canv.restoreState()

    def _set_in_type(self, canvas: Canvas, line: Line) -> None:
        width = sum(_width(character, self.look) for character in line.text)
        typed = canvas.beginText(self._indent(line, width), 0)
        for name, run in groupby(line.text, key=lambda character: _font_name(character, self.look)):
            typed.setFont(name, self.look.size)
            typed.textOut("".join(run))
        canvas.drawText(typed)

    def _draw_outlined(self, canvas: Canvas, line: Line) -> None:
        outlines = shaped(line.text, self.look.size, bold=self.look.bold, right_to_left=line.right_to_left)
        if not len(outlines):
            return
        width = float(np.asarray(outlines.vertices)[:, 0].max())
        canvas.translate(self._indent(line, width), 0)
        fill_outlines(canvas, outlines)
        write_unseen(canvas, line.text, self.look.size, width, right_to_left=line.right_to_left)

    def _indent(self, line: Line, width: float) -> float:
        is_flush_right = self.look.flush == "right" if self.look.flush else line.right_to_left
        return self.width - width if is_flush_right else 0.0


def _printable(paragraph: str) -> str:
    """It has no tabs, no control characters, and none of the stand-ins for bytes that could not be decoded."""
    characters = paragraph.expandtabs(TAB_WIDTH)
    return "".join(UNKNOWN if unicodedata.category(each) in ("Cc", "Cs") else each for each in characters)


def _note_missing_fonts(text: str, style: Style) -> None:
    # The characters are not quoted, since they may be of a patient's name.
    if any(font_for(each, bold=style.bold) is None and not is_attached(each) for each in set(text)):
        note(f"No installed font has some of the report's characters, so they are printed as {UNKNOWN}.")


def _font_name(character: str, style: Style) -> str:
    """The font in which ReportLab can set a character, or nothing if it cannot."""
    font = font_for(character, bold=style.bold)
    if font is None or needs_outlines(character):
        return ""
    return embedded_name(font) or ""


def _width(character: str, style: Style) -> float:
    if font := font_for(character, bold=style.bold):
        return style.size * advance(character, font)
    return 0.0 if is_attached(character) else _width(UNKNOWN, style)


def _wrapped(paragraph: str, style: Style, width: float) -> list[Line]:
    right_to_left = reads_right_to_left(paragraph)
    lines = []
    start = 0
    while start < len(paragraph):
        end = _line_end(paragraph, start, style, width)
        lines.append(Line(paragraph[start:end].rstrip(" "), right_to_left))
        start = end
    return lines or [Line("")]


def _line_end(paragraph: str, start: int, style: Style, width: float) -> int:
    """The last place to break before the line is full. A word that is longer than a line is cut."""
    last_break = None
    used = _width(paragraph[start], style)
    for index in range(start + 1, len(paragraph)):
        character = paragraph[index]
        used += _width(character, style)
        if character == " " or is_attached(character):
            continue  # Neither may start a line.
        if _may_break_between(paragraph[index - 1], character):
            last_break = index
        if used > width:
            return last_break or index
    return len(paragraph)


def _may_break_between(before: str, after: str) -> bool:
    if before == " ":
        return True
    # Chinese and Japanese have no spaces. They break anywhere, except before a comma, a stop or a closing bracket.
    is_wide = any(unicodedata.east_asian_width(character) in ("W", "F") for character in (before, after))
    return is_wide and unicodedata.category(after) not in ("Po", "Pe", "Pf")
