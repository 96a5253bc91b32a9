"""The report that a surgeon reads of a wrist: the finding on one page, and the other measures on a second."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from matplotlib.figure import FigureBase
from reportlab.lib.units import mm

from carpalknee_app.report.blocks import FOOTNOTE, SMALL, SUBTITLE, TITLE, header_of, paragraph, passage, table
from carpalknee_app.report.figures import Chart
from carpalknee_app.report.page import Section, write_report
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.views.colours import VERDICT_COLOURS
from carpalknee_app.views.drawing import draw_frame, draw_scene
from carpalknee_app.views.summaries import describe_fit, describe_run, describe_wrist_model, geometry_rows
from carpalknee_app.views.wrist.plots import ALIGNMENT_KEYS, JOINT_KEYS, draw_measures
from carpalknee_app.views.wrist.review import WristReview, matching_frame, review_of
from carpalknee_app.views.wrist.scenes import JOINT_SPACES, fit_scenes
from carpalknee_app.views.wrist.text import HEADLINES, POORLY_SEEN, describe_finding, describe_other, measure_table
from carpalknee_app.wrist.anatomy.measures import GAP

OTHER_KEYS = [key for key in JOINT_KEYS + ALIGNMENT_KEYS if key != GAP]
MEASURE_COLUMNS = (0.4, 0.22, 0.2, 0.18)  # shares of the width. The last is for another run.
TWO_COLUMN_HEIGHT = 138 * mm  # Any lower, and the plots would take three columns, too narrow for their titles.


def write_wrist_report(path: Path, project: Project, study: WristStudy) -> None:
    """The study must have a finding, which is printed as it was stored."""
    review = review_of(project, study)
    header = header_of(project, study, warning=review.comparison_label)
    write_report(path, header, [_finding_page(study, review), _measures_page(study, review)])


def _finding_page(study: WristStudy, review: WristReview) -> Section:
    finding = review.finding
    reasoning = [*describe_finding(finding, review.fit), *describe_other(review)]
    rows = measure_table(review, finding.key_frame)
    return [
        paragraph(f"{study.title}: carpal motion", TITLE),
        paragraph(HEADLINES[finding.verdict], replace(SUBTITLE, colour=VERDICT_COLOURS[finding.verdict])),
        paragraph("\n".join(reasoning)),
        *passage("Surgeon's conclusion", study.conclusion),
        Chart(partial(_draw_key_frame, review=review), least_height=56 * mm),
        Chart(partial(draw_measures, review=review, keys=[GAP]), least_height=36 * mm),
        table(rows, MEASURE_COLUMNS[: len(rows[0])]),
        paragraph(POORLY_SEEN, FOOTNOTE),
    ]


def _measures_page(study: WristStudy, review: WristReview) -> Section:
    return [
        Chart(partial(draw_measures, review=review, keys=OTHER_KEYS), least_height=TWO_COLUMN_HEIGHT),
        *passage("Notes", study.notes),
        *passage("Inputs and settings", "\n".join(_inputs(study, review)), SMALL),
    ]


def _draw_key_frame(figure: FigureBase, review: WristReview) -> None:
    """The frame of the widest gap, beside the other run or else its own joint spaces."""
    left, right = figure.subplots(1, 2)
    frame = review.finding.key_frame
    draw_frame(left, review.fit, review.run, frame)
    is_fitted = review.fit.fitted[frame]
    detail = "where the gap is widest" if is_fitted else "which is no longer fitted"
    left.set_title(f"Frame {frame}, {detail}", fontsize=9)

    if other := review.other:
        draw_frame(right, other.fit, other.run, matching_frame(review.fit, other.fit, frame))
        right.set_title(f"{review.other_name}, at the same angle" if is_fitted else review.other_name, fontsize=9)
    else:
        draw_scene(right, fit_scenes(review.fit)[JOINT_SPACES](), [frame])
        right.set_title("Its joint spaces, from the back" if is_fitted else "Its bones, from the back", fontsize=9)


def _inputs(study: WristStudy, review: WristReview) -> list[str]:
    run = describe_run(review.run)
    if review.fit.views > 1:
        run += " A second view was fitted too."
    geometry = [f"{key}: {value}, from {source}." for key, value, source in geometry_rows(review.run) if value]
    model = describe_wrist_model(study.model) if study.model else "The built-in model, of synthetic wrists."
    lines = [
        run,
        " ".join(geometry),
        model,
        describe_fit(review.fit),
        _settings(review),
        f"The finding was made by version {review.finding.made_by}.",
    ]
    return [line for line in lines if line]


def _settings(review: WristReview) -> str:
    fit = review.fit
    if fit.radius_at is None:
        found = "by itself"
    else:
        column, row = fit.radius_at
        found = f"from a click at {column:.0f},{row:.0f}"
    return (
        f"The wrist was found {found}. Frames pinned by hand: {fit.pinned.sum()}. "
        f"Lengths are known to {fit.scale_uncertainty:.0%} of themselves. "
        f"Healthy ranges are two standard deviations of {review.finding.reference_title}."
    )
