"""Training a wrist model, and choosing its healthy reference."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Fold, Step, button, first_need, offer, row
from carpalknee_app.views.summaries import counted, describe_faults, describe_wrist_model
from carpalknee_app.workflows import findings, wrist
from carpalknee_app.wrist.training.model import PAPER_POSE_MODES, PAPER_SHAPE_MODES


class ModelPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer) -> None:
        super().__init__(document, jobs)
        self.cohort_button = button(
            "Load cohort…", "A folder laid out as subject/pose/bone.ply",
            lambda: importer.cohort(dialogs.choose_folder(self, "Choose a subject, or a folder of subjects")),
        )  # fmt: skip
        self.segment_button = button(
            "Segment a scan", "Make the bones from a CT or MRI scan", lambda: document.layout_requested.emit("Segment")
        )
        self.train_button = button("Train", "Build shape and pose models from the cohort", self.train)
        self.built_in_button = button("Built-in model", "Load the synthetic model, to explore it", self._use_built_in)
        self.paper_modes = QCheckBox("Keep the paper's 15 and 2 modes")
        self.healthy_button = button(
            "Mark the healthy…", "The subjects that a run is compared with", self._mark_healthy
        )
        self._steps = [
            Step("1  Cohort", row(self.cohort_button, self.segment_button)),
            Step("2  Model", row(self.train_button, self.built_in_button), Fold("Settings", self.paper_modes)),
            Step("3  Healthy reference", self.healthy_button),
        ]
        self.fill(*self._steps)
        self.refresh()

    def refresh(self) -> None:
        cohort, model = self.document.project.cohort, self.document.project.wrist_model
        loaded = f"{counted(len(cohort), 'wrist')} in {counted(sum(len(each.scans) for each in cohort), 'scan')}."
        self._steps[0].tell(
            loaded if cohort else "Load the bones of some wrists, each in one or more poses.",
            done=bool(cohort),
            is_next=not (cohort or model),
        )
        need = first_need((cohort, "Load a cohort first."))
        offer(self.train_button, need)
        offer(self.built_in_button, "This project has a cohort or a model already." * bool(cohort or model))
        text = "\n".join([describe_wrist_model(model), *describe_faults(model)]) if model else need or "Ready."
        self._steps[1].tell(text, done=bool(model), is_next=bool(cohort and not model))
        need = first_need((model and not model.synthetic, "Train a model first."))
        offer(self.healthy_button, need)
        marked = model.healthy if model else ()
        self._steps[2].tell(
            need
            or (
                f"{counted(len(marked), 'wrist')} marked."
                if marked
                else "Until some are marked, synthetic wrists serve."
            ),
            done=bool(marked),
        )

    def train(self) -> None:
        shape, pose = (PAPER_SHAPE_MODES, PAPER_POSE_MODES) if self.paper_modes.isChecked() else (None, None)
        drops = "wrist fit" * bool(self.document.project.wrist_fit)
        self.run_step("Training", partial(wrist.train_wrist, shape_modes=shape, pose_modes=pose), drops=drops)

    def _use_built_in(self) -> None:
        self.run_step("Sculpting the synthetic wrists", lambda project, _: wrist.use_built_in_model(project))

    def _mark_healthy(self) -> None:
        model = self.document.project.wrist_model
        assert model
        names = dialogs.choose_some(self, "Which subjects are healthy?", model.subject_names, model.healthy)
        if names is not None:
            self.edit(findings.mark_healthy, names)
