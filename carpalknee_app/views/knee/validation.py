"""The pages of a knee validation, as the window shows them."""

from functools import partial

from matplotlib.figure import FigureBase

from carpalknee_app.knee.paper.validation import Validation
from carpalknee_app.views.knee.plots import draw_errors, draw_linearity, draw_parameter_errors
from carpalknee_app.views.knee.text import describe_validation
from carpalknee_app.views.plot_style import Pages


def validation_pages(validation: Validation) -> Pages:
    """Each page's title, and how to draw it."""
    pages: Pages = {"Summary": partial(_draw_summary, validation=validation)}
    for test in validation.tests:
        pages[f"{test}: errors"] = partial(draw_errors, validation=validation, test=test)
        pages[f"{test}: by parameter"] = partial(draw_parameter_errors, validation=validation, test=test)
    for name, knee in validation.knees.items():
        pages[f"Linearity of {name}"] = partial(draw_linearity, knee=knee)
    return pages


def _draw_summary(figure: FigureBase, validation: Validation) -> None:
    text = "\n".join(describe_validation(validation))
    figure.text(0.03, 0.97, text, family="monospace", fontsize=9, va="top", parse_math=False)
