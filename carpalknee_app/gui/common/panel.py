"""What the panels that change the project have in common."""

from collections.abc import Callable
from typing import Any

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs, Questions
from carpalknee_app.gui.common.widgets import ScrollingPanel
from carpalknee_app.progress import Progress
from carpalknee_app.studies.project import Project
from carpalknee_app.workflows.preparing import prepared

WAIT = "Wait for the job to end, or cancel it."


class JobPanel(ScrollingPanel):
    """Its controls rest while a job runs, and `refresh` is called whenever the project changes."""

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self.document = document
        self.jobs = jobs
        document.changed.connect(self.refresh)
        jobs.started.connect(self._rest)
        jobs.ended.connect(self._rest)

    def refresh(self) -> None:
        raise NotImplementedError

    def run_step(
        self,
        title: str,
        step: Callable[[Project, Progress], Project],
        *,
        drops: str = "",
        questions: Questions | None = None,
    ) -> None:
        """Change the project by a workflow's step. `drops` names a result that the step would discard."""

        def start() -> None:
            project = self.document.project
            self.jobs.start(
                title, lambda progress: prepared(step(project, progress)), self.document.edit, questions=questions
            )

        if dialogs.agreed(self, drops):
            self.jobs.once_idle(start)

    def edit(self, step: Callable[..., Project], *arguments: Any, **settings: Any) -> None:
        """For a step that takes milliseconds, and so needs no thread."""
        if self.jobs.busy:  # The job's result would undo it.
            return
        try:
            self.document.edit(step(self.document.project, *arguments, **settings))
        except InputError as error:
            self.jobs.failed.emit(error)
            self.refresh()

    def _rest(self) -> None:
        if content := self.widget():
            content.setEnabled(not self.jobs.busy)
            content.setToolTip(WAIT if self.jobs.busy else "")
