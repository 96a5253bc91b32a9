"""The report of a knee validation. Knees and scans are numbered, since their names may hold record numbers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import FigureBase
from reportlab.lib.pagesizes import A4, landscape
from reportlab.lib.units import mm

from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.report.blocks import TITLE, heading, paragraph, table
from carpalknee_app.report.figures import Chart
from carpalknee_app.report.page import Header, Section, write_report
from carpalknee_app.views.knee.plots import draw_errors, draw_linearity, draw_parameter_errors
from carpalknee_app.views.knee.text import (
    ERROR_HEADINGS,
    VALIDATION_LEGEND,
    counted_test,
    describe_normality,
    error_rows,
)

ERROR_COLUMNS = (2.2, 1.6, 0.8, 0.8, 1.6, 0.8, 0.8)  # in proportion: the method, and `ERROR_HEADINGS` twice
KNEE_COLUMNS = (1, 1, 7)


def write_validation(path: Path, validation: Validation) -> None:
    sections = [_summary(validation)]
    for test in validation.tests:
        sections.append([_whole_page(partial(draw_errors, validation=validation, test=test))])
        sections.append([_whole_page(partial(draw_parameter_errors, validation=validation, test=test))])
    for number, knee in enumerate(validation.knees.values(), 1):
        sections.append([*heading(f"Linearity of knee {number}"), _whole_page(partial(draw_linearity, knee=knee))])
    write_report(path, Header("Knee validation"), sections, landscape(A4))


def _whole_page(draw: Callable[[FigureBase], object]) -> Chart:
    return Chart(draw, least_height=120 * mm)


def _summary(validation: Validation) -> Section:
    blocks: Section = [paragraph("Validation of the knee model", TITLE), paragraph("\n".join(VALIDATION_LEGEND))]
    for test in validation.tests:
        headings = [
            [counted_test(validation, test), "Representation", "", "", "Prediction", "", ""],
            ["", *ERROR_HEADINGS, *ERROR_HEADINGS],
        ]
        blocks.append(table([*headings, *error_rows(validation, test)], ERROR_COLUMNS, heading_rows=len(headings)))
    if validation.normality:
        blocks.append(paragraph("\n".join(describe_normality(validation))))
    blocks += heading("The knees, in the order in which they were given")
    blocks.append(table([["Knee", "Side", "Flexion of each scan"], *_knee_rows(validation)], KNEE_COLUMNS))
    return blocks


def _knee_rows(validation: Validation) -> list[list[str]]:
    rows = []
    for number, knee in enumerate(validation.knees.values(), 1):
        scans = [f"scan {scan} at {flexion:z.0f}°" for scan, flexion in enumerate(np.degrees(knee.flexions), 1)]
        rows.append([f"Knee {number}", knee.side, ", ".join(scans)])
    return rows
