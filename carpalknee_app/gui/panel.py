"""What the panels that start jobs have in common."""

from collections.abc import Callable

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.widgets import ScrollingPanel
from carpalknee_app.io.project import Project
from carpalknee_app.progress import Progress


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
        if self.agreed(drops):
            self.jobs.start(title, lambda progress: step(project, progress), self.document.edit)

    def agreed(self, drops: str) -> bool:
        question, go_on = f"This discards the project's {drops}. Go on?", dialogs.Button.Ok
        return not drops or dialogs.ask(self, question, go_on) == go_on

    def _rest(self) -> None:
        if content := self.widget():
            content.setEnabled(not self.jobs.busy)
