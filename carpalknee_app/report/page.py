"""The page that every report shares: its margins, its header and its footer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from pypdf import PdfWriter
from reportlab.lib.pagesizes import A4
from reportlab.lib.units import mm
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, CondPageBreak, Flowable, Frame, PageTemplate

from carpalknee_app import __version__
from carpalknee_app.report import DISCLAIMER
from carpalknee_app.report.figures import Chart, ChartSpace, filling_a_page
from carpalknee_app.report.fonts import embedded_name, first_choice
from carpalknee_app.report.text import Style, Text
from carpalknee_app.views.colours import VERDICT_COLOURS

type Section = list[Flowable | Chart]

MARGIN = 15 * mm  # at the sides
EDGE = 10 * mm  # above the header and below the footer, where some printers cannot print
GAP = 2 * mm  # between a rule and what it parts
TEXT_WIDTH = A4[0] - 2 * MARGIN
PATIENT_SHARE = 0.7  # of the header's width. The study has the rest.
MOST_HEADER_LINES = 3  # for each entry, so that no label can fill the page
FRESH_PAGE = 0.8  # A section starts a new page, unless the one before left this share of a page empty.

GREY = "#555555"
RULE_COLOUR = "#B8B8B8"
HEADER_NAME = Style(9.5, bold=True, flush="left")
HEADER_DETAIL = Style(8.5, flush="left")
HEADER_WARNING = Style(8.5, bold=True, colour=VERDICT_COLOURS["dissociated"])
HEADER_STUDY = Style(9.5, bold=True, flush="right")
HEADER_DATE = Style(8.5, flush="right")
FOOTER = Style(7.5, colour=GREY)
PAGE_NUMBER = Style(7.5, colour=GREY, flush="right")


@dataclass(frozen=True)
class Header:
    """What the top of every page says. Of these, only the title goes into the file's metadata."""

    title: str
    date: str = ""
    label: str = ""
    identity: str = ""
    warning: str = ""


def write_report(path: Path, header: Header, sections: Sequence[Section], size: tuple[float, float] = A4) -> None:
    """Each section fills a page, and flows on to more if it must. `size` is the page's, in points."""
    width = size[0] - 2 * MARGIN
    body = _body_frame(header, size)
    story: list[Flowable] = []
    for section in sections:
        story.append(CondPageBreak(FRESH_PAGE * body.height))
        story += filling_a_page(section, width)
    spaces = [flowable for flowable in story if isinstance(flowable, ChartSpace)]

    document = PdfWriter(clone_from=_laid_out(story, header, body, size))
    for space in spaces:
        space.paste_into(document.pages)
    for page in document.pages:
        page.compress_content_streams()
    document.compress_identical_objects()
    document.metadata = {"/Title": header.title, "/Creator": f"CarpalKnee {__version__}"}

    # It is finished in memory, so that a full disk fails one plain write and leaves no library half way.
    finished = BytesIO()
    document.write(finished)
    path.write_bytes(finished.getvalue())


def _laid_out(story: list[Flowable], header: Header, body: Frame, size: tuple[float, float]) -> BytesIO:
    """The pages, with empty spaces for their charts."""
    pages = BytesIO()
    template = PageTemplate(frames=[body], onPage=partial(_start_page, header))
    font = embedded_name(first_choice(bold=False))
    document = BaseDocTemplate(pages, pagesize=size, pageTemplates=[template], initialFontName=font)
    document.build(story, canvasmaker=partial(_NumberingCanvas, width=size[0]))
    return pages


def _body_frame(header: Header, size: tuple[float, float]) -> Frame:
    width, height = size
    top = height - EDGE - _header_height(header, width) - 2 * GAP
    bottom = EDGE + FOOTER.leading + 2 * GAP
    return Frame(
        MARGIN, bottom, width - 2 * MARGIN, top - bottom, leftPadding=0, bottomPadding=0, rightPadding=0, topPadding=0
    )


def _header_columns(header: Header, page_width: float) -> tuple[list[Text], list[Text]]:
    """The patient on the left, and the study on the right."""
    width = page_width - 2 * MARGIN
    left = [(header.label, HEADER_NAME), (header.identity, HEADER_DETAIL)]
    right = [(header.title, HEADER_STUDY), (header.date, HEADER_DATE)]
    patient = [Text.of(text, style, PATIENT_SHARE * width).shortened(MOST_HEADER_LINES) for text, style in left]
    study = [Text.of(text, style, width) for text, style in right]
    return [*patient, Text.of(header.warning, HEADER_WARNING, width)], study


def _header_height(header: Header, page_width: float) -> float:
    return max(sum(text.height for text in column) for column in _header_columns(header, page_width))


def _start_page(header: Header, canvas: Canvas, document: BaseDocTemplate) -> None:
    width, height = document.pagesize
    for column in _header_columns(header, width):
        y = height - EDGE
        for text in column:
            y -= text.height
            text.drawOn(canvas, MARGIN, y)
    _rule(canvas, width, height - EDGE - _header_height(header, width) - GAP / 2)

    _rule(canvas, width, EDGE + FOOTER.leading + GAP / 2)
    footer = Text.of(f"Made by version {__version__}. {DISCLAIMER}", FOOTER, width - 2 * MARGIN)
    footer.drawOn(canvas, MARGIN, EDGE)
    canvas.doForm(f"number{canvas.getPageNumber()}")


def _rule(canvas: Canvas, page_width: float, y: float) -> None:
    canvas.saveState()
    canvas.setStrokeColor(RULE_COLOUR)
    canvas.setLineWidth(0.5)
    canvas.line(MARGIN, y, page_width - MARGIN, y)
    canvas.restoreState()


class _NumberingCanvas(Canvas):
    """Each page refers to a form that holds its number. The forms are filled last, once the pages are counted."""

    def __init__(self, *arguments: Any, width: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.text_width = width - 2 * MARGIN

    def save(self) -> None:
        count = self.getPageNumber() - 1
        for number in range(1, count + 1):
            self.beginForm(f"number{number}")
            Text.of(f"Page {number} of {count}", PAGE_NUMBER, self.text_width).drawOn(self, MARGIN, EDGE)
            self.endForm()
        super().save()
