"""The two lines under the player, which say what the frame shows."""

from functools import partial

from PySide6.QtCore import Signal

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.widgets import TextLabel
from carpalknee_app.views.summaries import describe_frame

LINES = 2  # Its height is fixed, so that the image keeps its size as the frames play.
HINT = "Should a wrist not be found, click its radius near the joint in frame 0."
MARKED = "The radius is marked. Right-click to clear it."


class FrameReading(TextLabel):
    measured = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._sources: tuple[object, ...] = ()
        self._measurer = Latest(self, lambda _: self.measured.emit())
        self.setFixedHeight(LINES * self.fontMetrics().lineSpacing() + 2)

    def prepare(self) -> None:
        """A tracked knee's first reading after a change works out every frame's, which would hold up the interface."""
        document = self._document
        fit = document.fit
        knee = document.knee
        sources = (fit, knee and knee.model, knee and knee.footprints, document.plan)
        if sources == self._sources:
            return
        self._sources = sources
        self._measurer.drop()
        if document.tracking and fit and fit.fitted.any():
            frame = int(fit.fitted.argmax())
            self._measurer.request(partial(describe_frame, document.project, document.tracking, frame, document.plan))

    def refresh(self, *, is_fitting: bool) -> None:
        if self._document.run is None:
            self.setText("Load a run to see it here.")
            return
        description = "Fitting…" if is_fitting else self._description()
        self.setText(f"Frame {self._document.frame}. {description}")

    def _description(self) -> str:
        document = self._document
        study = document.xray
        if study is None or study.result is None:
            return MARKED if document.radius_at else HINT
        if study.result.fitted[document.frame] and self._measurer.busy:
            return "Measuring…"
        return describe_frame(document.project, study, document.frame, document.plan)
