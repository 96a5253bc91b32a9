"""The study's plots, whose cursor moves with the player and the 3D view."""

import numpy as np

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import first_need, offer, tool_button
from carpalknee_app.gui.viewers.charts import Charts
from carpalknee_app.views.plot_catalogue import plots_of
from carpalknee_app.views.plot_style import Pages
from carpalknee_app.workflows.views import View


class PlotsPanel(Charts):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        self.save_button = tool_button("Save…", "Save this page as a picture", self._save)
        super().__init__("Plots appear here once there is a fit or a model.", self.save_button)
        self._document = document
        self._jobs = jobs
        self._sources: tuple[object, ...] = ()
        self._preferred: tuple[str, ...] = ()
        self.canvas.picked.connect(self._go_to)
        document.changed.connect(self._refresh)
        document.frame_changed.connect(self._follow_frame)
        document.flexion_changed.connect(self._follow_flexion)
        self._refresh()

    def prefer(self, starts: tuple[str, ...]) -> None:
        """Turn to the first page whose title starts with one of these."""
        self._preferred = starts
        if title := self._first_preferred(self.pages):
            self.show_page(title)

    def _first_preferred(self, pages: Pages) -> str:
        return next((title for start in self._preferred for title in pages if title.startswith(start)), "")

    def _refresh(self) -> None:
        document = self._document
        sources = _sources(document)
        if sources == self._sources:  # Typing a note changes the study, but no plot.
            return
        self._sources = sources
        self.canvas.frame = document.frame
        pages = plots_of(document.project, document.study, document.plan) if document.study else {}
        new_pages = {title: page for title, page in pages.items() if title not in self.pages}
        self.set_pages(pages, self._first_preferred(new_pages))
        offer(self.save_button, first_need((pages, "There is no plot yet.")))

    def _follow_frame(self, frame: int) -> None:
        self.canvas.frame = frame
        self.canvas.update()

    def _follow_flexion(self, flexion: float) -> None:
        self.canvas.flexion = flexion
        self.canvas.update()

    def _go_to(self, place: float) -> None:
        places = self.canvas.drawing.places if self.canvas.drawing else None
        if places is None:
            self._document.flexion_changed.emit(round(place))
        elif np.isfinite(places).any():
            self._document.show_frame(int(np.nanargmin(np.abs(places - place))))

    def _save(self) -> None:
        project = self._document.project
        title = self.choice.currentText()
        plan = self._document.plan.name if self._document.plan else None
        if path := dialogs.choose_new_file(self, "Save the plots", "Pictures (*.png *.pdf *.svg)", "png"):
            self._jobs.start("Drawing", lambda _: View(project, title, plan=plan).export_picture(path))


def _sources(document: Document) -> tuple[object, ...]:
    """Everything that the plots are drawn from."""
    sources: list[object] = [document.fit, document.plan]
    if review := document.review:
        sources += [review.finding, review.other.fit if review.other else None, review.relation]
    if knee := document.knee:
        sources += [knee.model, knee.footprints]
    if holder := document.wrist or document.research:
        sources.append(holder.model)
    return tuple(sources)
