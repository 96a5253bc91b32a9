"""Training a wrist model, and choosing its healthy reference."""

from functools import partial

from PySide6.QtWidgets import QCheckBox

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.admission import Admission
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Fold, Step, button, first_need, offer, row
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.views.summaries import describe_faults, describe_wrist_model
from carpalknee_app.views.units import counted
from carpalknee_app.workflows import findings, wrist
from carpalknee_app.wrist.training.model import PAPER_POSE_MODES, PAPER_SHAPE_MODES


class ModelPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, admission: Admission) -> None:
        super().__init__(document, jobs)
        self._importer = importer
        self.cohort_button = button("Load cohort…", "A folder laid out as subject/pose/bone.ply", self._load_cohort)
        self.segment_button = button(
            "Segment a scan", "Make the bones from a CT or MRI scan", lambda: document.layout_requested.emit("Segment")
        )
        self._cohort_step = Step("1  Cohort", row(self.cohort_button, self.segment_button))

        self.train_button = button("Train", "Build shape and pose models from the cohort", self.train)
        self.built_in_button = button(
            "Built-in model",
            "Load the synthetic model, to explore it",
            partial(admission.add_research, wrist.use_built_in_model),
        )
        self.paper_modes = QCheckBox("Keep the paper's 15 and 2 modes")
        settings = Fold("Settings", self.paper_modes)
        self._model_step = Step("2  Model", row(self.train_button, self.built_in_button), settings)

        self.healthy_button = button(
            "Mark the healthy…", "The subjects that a run is compared with", self._mark_healthy
        )
        self._reference_step = Step("3  Healthy reference", self.healthy_button)
        self.fill(self._cohort_step, self._model_step, self._reference_step)
        self.refresh()

    def refresh(self) -> None:
        study = self.document.research or ModelStudy()
        self._show_cohort(study)
        self._show_model(study)
        self._show_reference(study)

    def train(self) -> None:
        step = wrist.train_wrist
        if self.paper_modes.isChecked():
            step = partial(step, shape_modes=PAPER_SHAPE_MODES, pose_modes=PAPER_POSE_MODES)
        self.run_step("Training", step)

    def _show_cohort(self, study: ModelStudy) -> None:
        text = "Load the bones of some wrists, each in one or more poses."
        if study.cohort:
            scan_count = sum(len(subject.scans) for subject in study.cohort)
            text = f"{counted(len(study.cohort), 'wrist')} in {counted(scan_count, 'scan')}."
        self._cohort_step.tell(text, done=bool(study.cohort), is_next=not (study.cohort or study.model))

    def _show_model(self, study: ModelStudy) -> None:
        need = first_need((study.cohort, "Load a cohort first."))
        offer(self.train_button, need)
        is_empty = not (study.cohort or study.model)
        offer(self.built_in_button, first_need((is_empty, "This project has a cohort or a model already.")))
        text = need or "Ready."
        if study.model:
            text = "\n".join([describe_wrist_model(study.model), *describe_faults(study.model)])
        self._model_step.tell(text, done=bool(study.model), is_next=bool(study.cohort and not study.model))

    def _show_reference(self, study: ModelStudy) -> None:
        model = study.model
        need = first_need((model and not model.synthetic, "Train a model first."))
        offer(self.healthy_button, need)
        marked = model.healthy if model else ()
        text = (
            f"{counted(len(marked), 'wrist')} marked." if marked else "Until some are marked, synthetic wrists serve."
        )
        self._reference_step.tell(need or text, done=bool(marked))

    def _load_cohort(self) -> None:
        if path := dialogs.choose_folder(self, "Choose a subject, or a folder of subjects"):
            self._importer.cohort(path)

    def _mark_healthy(self) -> None:
        study = self.document.research
        assert study and study.model
        names = dialogs.choose_some(self, "Which subjects are healthy?", study.model.subject_names, study.model.healthy)
        if names is not None:
            self.edit(findings.mark_healthy, names)
