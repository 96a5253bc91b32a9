"""What the panels that start jobs have in common."""

from collections.abc import Callable
from typing import Any

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import ScrollingPanel
from carpalknee_app.io.project import Project
from carpalknee_app.progress import Progress
from carpalknee_app.workflows.views import prepared


class JobPanel(ScrollingPanel):
    """Its controls rest while a job runs, and `refresh` is called whenever the project changes."""

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self.document, self.jobs = document, jobs
        document.changed.connect(self.refresh)
        jobs.started.connect(self._rest)
        jobs.ended.connect(self._rest)

    def refresh(self) -> None:
        raise NotImplementedError

    def run_step(self, title: str, step: Callable[[Project, Progress], Project], *, drops: str = "") -> None:
        """Change the project by a workflow's step. `drops` names a result that the step would discard."""
        project = self.document.project
        if dialogs.agreed(self, drops):
            self.jobs.start(title, lambda progress: prepared(step(project, progress)), self.document.edit)

    def edit(self, step: Callable[..., Project], *arguments: Any, **settings: Any) -> None:
        """For a step that takes milliseconds, and so needs no thread."""
        if self.jobs.busy:
            return
        try:
            self.document.edit(step(self.document.project, *arguments, **settings))
        except InputError as error:
            dialogs.show_error(self, error)
            self.refresh()

    def _rest(self) -> None:
        if content := self.widget():
            content.setEnabled(not self.jobs.busy)
            content.setToolTip("Wait for the job to end, or cancel it" * self.jobs.busy)
