"""Figures that grow to fill their page. matplotlib draws each as a PDF of its own, so lines and labels stay sharp."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO

from matplotlib import rc_context
from matplotlib.figure import Figure, FigureBase
from pypdf import PageObject, PdfReader, Transformation
from reportlab.lib.units import inch
from reportlab.platypus import Flowable

MOST_GROWTH = 2.0  # times its least height
RASTER_DPI = 200  # for X-ray frames and shaded bones
SLACK = 1.0  # points left over on a filled page, so that rounding never pushes its last line off
TRUETYPE = 42  # the kind of PDF font whose text can be searched


@dataclass(frozen=True)
class Chart:
    """A figure of the page's width. It takes spare room in proportion to its least height, which is in points."""

    draw: Callable[[FigureBase], object]
    least_height: float


class ChartSpace(Flowable):
    """The room for one chart. It stays empty until the pages are laid out, and the chart's size is known."""

    def __init__(self, chart: Chart, fixed_below: float, share: float) -> None:
        """The chart takes its `share` of the rest of the page, less the `fixed_below` points that text needs."""
        super().__init__()
        self.chart = chart
        self.fixed_below = fixed_below
        self.share = share
        self.page_index = 0
        self.corner = (0.0, 0.0)

    def wrap(self, width: float, height: float) -> tuple[float, float]:
        offered = self.share * (height - self.fixed_below - SLACK)
        least = self.chart.least_height
        self.width = width
        self.height = min(max(offered, least), MOST_GROWTH * least)
        return self.width, self.height

    def draw(self) -> None:
        self.page_index = self.canv.getPageNumber() - 1
        self.corner = self.canv.absolutePosition(0, 0)

    def paste_into(self, pages: Sequence[PageObject]) -> None:
        figure = Figure((self.width / inch, self.height / inch), dpi=RASTER_DPI, layout="constrained")
        self.chart.draw(figure)

        drawn = BytesIO()
        with rc_context({"pdf.fonttype": TRUETYPE}):
            figure.savefig(drawn, format="pdf", facecolor="none")
        shift = Transformation().translate(*self.corner)
        pages[self.page_index].merge_transformed_page(PdfReader(drawn).pages[0], shift)


def filling_a_page(blocks: Sequence[Flowable | Chart], width: float) -> Iterator[Flowable]:
    """The blocks, with their charts sharing whatever room the others leave on the page."""
    for index, block in enumerate(blocks):
        if isinstance(block, Chart):
            rest = blocks[index:]
            fixed = sum(_height(each, width) for each in rest if isinstance(each, Flowable))
            charts = sum(each.least_height for each in rest if isinstance(each, Chart))
            yield ChartSpace(block, fixed_below=fixed, share=block.least_height / charts)
        else:
            yield block


def _height(flowable: Flowable, width: float) -> float:
    _, height = flowable.wrap(width, float("inf"))
    return flowable.getSpaceBefore() + height + flowable.getSpaceAfter()
