"""The project's plots, whose cursor moves with the player and the 3D view."""

import numpy as np

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs, Latest
from carpalknee_app.gui.common.widgets import offer, tool_button
from carpalknee_app.gui.viewers.charts import Charts
from carpalknee_app.views.plot_style import Pages
from carpalknee_app.workflows.views import View, pages_of


class PlotsPanel(Charts):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        self.save_button = tool_button("Save…", "Save this page as a picture", self._save)
        super().__init__("Plots appear here once there is a fit or a model.", self.save_button)
        self._document, self._jobs = document, jobs
        self._shown: tuple[object, ...] = ()
        self._preferred: tuple[str, ...] = ()
        self.lister = Latest(self, self._list_pages)
        self.canvas.picked.connect(self._go_to)
        document.changed.connect(self._refresh)
        document.frame_changed.connect(self._follow_frame)
        document.flexion_changed.connect(self._follow_flexion)
        self._list_pages({})

    def prefer(self, starts: tuple[str, ...]) -> None:
        """Turn to the first page whose title starts with one of these."""
        self._preferred = starts
        if title := self._first(self.pages):
            self.show_page(title)

    def _first(self, pages: Pages) -> str:
        return next((title for start in self._preferred for title in pages if title.startswith(start)), "")

    def _refresh(self) -> None:
        project, plan = self._document.project, self._document.plan
        shown = (
            project.fit,
            project.knee_model,
            project.wrist_model,
            project.footprints,
            project.other_run,
            project.paper_thresholds,
            plan,
        )
        if shown != self._shown:
            self._shown = shown
            self.canvas.frame = self._document.frame
            self.canvas.show_page(None)
            self.lister.request(lambda: pages_of(project, plan))

    def _list_pages(self, pages: Pages) -> None:
        self.set_pages(pages, self._first({title: page for title, page in pages.items() if title not in self.pages}))
        offer(self.save_button, "There is no plot yet." * (not pages))

    def _follow_frame(self, frame: int) -> None:
        self.canvas.frame = frame
        self.canvas.update()

    def _follow_flexion(self, flexion: float) -> None:
        self.canvas.flexion = flexion
        self.canvas.update()

    def _go_to(self, place: float) -> None:
        if self.canvas.drawing and (places := self.canvas.drawing.places) is not None:
            self._document.show_frame(int(np.nanargmin(np.abs(places - place))))
        else:
            self._document.flexion_changed.emit(round(place))

    def _save(self) -> None:
        project, title, plan = self._document.project, self.choice.currentText(), self._document.plan
        if path := dialogs.choose_new_file(self, "Save the plots", "Pictures (*.png *.pdf *.svg)", "png"):
            self._jobs.start(
                "Drawing", lambda _: View(project, title, plan=plan.name if plan else None).export_picture(path)
            )
