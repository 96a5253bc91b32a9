"""The headings, tables and passages of which reports are made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reportlab.platypus import CondPageBreak, Flowable, Table

from carpalknee_app.report.page import GREY, RULE_COLOUR, TEXT_WIDTH, Header
from carpalknee_app.report.text import Style, Text
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import Study

TITLE = Style(16, bold=True, space_after=2)
SUBTITLE = Style(13, bold=True, space_after=3)
HEADING = Style(10, bold=True, space_before=6, space_after=2)
BODY = Style(9, space_after=3)
SMALL = Style(8, space_after=2)
FOOTNOTE = Style(7.5, colour=GREY, space_before=2, space_after=2)
CELL = Style(8.5)

STRIPE_COLOUR = "#F3F4F6"
CELL_PADDING = 3.0  # points, at each side
ROW_PADDING = 1.2  # points, above and below
LINES_UNDER_HEADING = 2  # A heading with less room than this under it moves to the next page.


def paragraph(text: str, style: Style = BODY) -> Text:
    return Text.of(text, style, TEXT_WIDTH)


def heading(title: str) -> list[Flowable]:
    room = HEADING.space_before + HEADING.leading + HEADING.space_after + LINES_UNDER_HEADING * BODY.leading
    return [CondPageBreak(room), paragraph(title, HEADING)]


def passage(title: str, text: str, style: Style = BODY) -> list[Flowable]:
    """Text under a heading, or nothing if there is no text."""
    if not text.strip():
        return []
    return [*heading(title), paragraph(text.strip("\r\n").rstrip(), style)]


def table(rows: Sequence[Sequence[str]], shares: Sequence[float], *, heading_rows: int = 1) -> Table:
    """`shares` are the columns' widths, in proportion to each other."""
    widths = [TEXT_WIDTH * share / sum(shares) for share in shares]
    cells = []
    for index, row in enumerate(rows):
        style = replace(CELL, bold=index < heading_rows)
        cells.append([Text.of(cell, style, width - 2 * CELL_PADDING) for cell, width in zip(row, widths, strict=True)])

    first = (0, 0)  # the top left cell
    last = (-1, -1)
    last_heading = heading_rows - 1
    commands: list[Any] = [
        ("VALIGN", first, last, "TOP"),
        ("LEFTPADDING", first, last, CELL_PADDING),
        ("RIGHTPADDING", first, last, CELL_PADDING),
        ("TOPPADDING", first, last, ROW_PADDING),
        ("BOTTOMPADDING", first, last, ROW_PADDING),
        ("LINEBELOW", (0, last_heading), (-1, last_heading), 0.5, RULE_COLOUR),
        ("ROWBACKGROUNDS", (0, heading_rows), last, [None, STRIPE_COLOUR]),
    ]
    return Table(cells, widths, style=commands, repeatRows=heading_rows, hAlign="LEFT", spaceBefore=3, spaceAfter=3)


def header_of(project: Project, study: Study, warning: str = "") -> Header:
    return Header(
        title=study.title,
        date=dated(study).capitalize(),
        label=project.patient.label,
        identity=str(project.patient.identity or ""),
        warning=warning,
    )


def dated(study: Study) -> str:
    """It says which date it is, since the day of adding may be long after the examination."""
    if study.taken_on:
        return f"taken {study.taken_on}"
    return f"added {study.added_on}" if study.added_on else "no date"
