"""Reviewing a wrist: the run, the fit, and the finding."""

from PySide6.QtWidgets import QCheckBox

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer, fit_at_stake
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.run_step import RunStep
from carpalknee_app.gui.common.widgets import Fold, SideBox, Step, button, first_need, offer, row, text_label
from carpalknee_app.gui.wrist.finding_step import FindingStep
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.views.summaries import describe_fit, describe_wrist_model
from carpalknee_app.workflows import runs, wrist
from carpalknee_app.wrist.fitting.result import Method, WristFit


class WristPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self._importer = importer
        self._fit_shown: WristFit | None = None
        self._waits_for_click = False

        self.run = RunStep(self, importer)
        self.side = SideBox()
        self.fit_button = button("Fit the run", "Fit the ten bones to every frame", self.fit)
        self.bones_button = button(
            "Own bones…", "This wrist's ten bones from CT, which fix its shape and size", self._load_own_bones
        )
        self.model_button = button("Model…", "A project in which a model was trained", self._load_model)
        self.paper_method = QCheckBox("Use the paper's method")
        self.paper_method.setToolTip("Slower and less accurate, with no intervals")
        self._model_text = text_label()
        expert = Fold("Bones and model", self._model_text, row(self.bones_button, self.model_button), self.paper_method)
        self._fit_step = Step("2  Fit", row(self.fit_button, self.side), expert)
        self.finding = FindingStep(self, exporter)
        self.fill(self.run, self._fit_step, self.finding)

        self.side.currentIndexChanged.connect(self._show_fit_step)
        document.study_changed.connect(self._start_study)
        document.radius_picked.connect(self._fit_from_click)
        self.refresh()

    def refresh(self) -> None:
        fit = self.document.wrist.fit if self.document.wrist else None
        if fit and fit is not self._fit_shown:
            self.side.choose(fit.side)
        self._fit_shown = fit
        self.run.refresh()
        self._show_fit_step()
        self.finding.refresh()

    def fit(self) -> None:
        if self._need:
            return
        side = self.side.side
        radius_at = self.document.radius_at
        method: Method = "paper" if self.paper_method.isChecked() else "default"
        has_pins = self._fit_shown is not None and self._fit_shown.pinned.any()
        self._waits_for_click = False
        self.run_step(
            "Fitting",
            lambda project, progress: wrist.fit_wrist(project, radius_at, side, progress, method=method),
            drops="pinned corrections" if has_pins else "",
        )

    def ask_for_click(self) -> None:
        """Show the first frame, and fit again as soon as the radius is clicked in it."""
        if self.document.tracking:  # In a tracking, a click marks nothing.
            side = self.side.side
            self.edit(lambda project: project.with_study(runs.study_for(project, WristStudy)))
            self.side.choose(side)
        self.document.pick_radius(None)
        self.document.show_frame(0)
        self._waits_for_click = True
        self._show_fit_step()

    @property
    def _need(self) -> str:
        return self.run.need or first_need((self.side.side, "Choose the side."))

    def _start_study(self) -> None:
        """The side that was chosen for one study is never taken for the next."""
        self._waits_for_click = False
        self.side.choose(self.document.xray.side if self.document.xray else None)
        self._show_fit_step()

    def _fit_from_click(self) -> None:
        if self._waits_for_click and self.document.radius_at:
            self.fit()

    def _show_fit_step(self) -> None:
        fit = self._fit_shown
        if self._waits_for_click:
            text = "Click the radius in the image, within 2 cm of the joint."
        else:
            text = describe_fit(fit) if fit else self._need or "Ready. The wrist is found automatically."
        self._fit_step.tell(text, done=bool(fit), is_next=self._waits_for_click or not (fit or self.run.need))
        offer(self.fit_button, self._need)

        study = self.document.wrist
        for control in (self.bones_button, self.model_button):
            offer(control, first_need((study, "Load a wrist's run first.")))
        sentences = [describe_wrist_model(study.model) if study and study.model else "The built-in, synthetic model."]
        if study and study.own_bones:
            sentences.append("The patient's own bones are loaded.")
        self._model_text.setText(" ".join(sentences))

    def _load_own_bones(self) -> None:
        if path := dialogs.choose_folder(self, "Choose the folder of this wrist's ten bones"):
            self._importer.own_bones(path)

    def _load_model(self) -> None:
        if path := dialogs.choose_file(self, "Choose a project with a wrist model", dialogs.PROJECTS):
            self.run_step(
                "Reading the model",
                lambda project, _: wrist.load_wrist_model(project, path),
                drops=fit_at_stake(self.document),
            )
