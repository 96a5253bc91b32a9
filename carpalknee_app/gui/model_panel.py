"""Building the models, and fitting the wrist's."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox

from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.panel import JobPanel
from carpalknee_app.gui.widgets import SideBox, button, group, row, text_label
from carpalknee_app.io.project import Project
from carpalknee_app.knee.enlargement import LARGEST_STEP, PAPER_STEP
from carpalknee_app.knee.model import FEWEST_SCANS
from carpalknee_app.report.summaries import describe_faults, describe_fit, describe_knee, describe_wrist_model
from carpalknee_app.workflows import knee, wrist
from carpalknee_app.wrist.fit import Method
from carpalknee_app.wrist.model import PAPER_POSE_MODES, PAPER_SHAPE_MODES


class ModelPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._shown = Project()
        self.knee_side, self.wrist_side = SideBox(), SideBox()
        self.step = QDoubleSpinBox(
            minimum=0.1, maximum=LARGEST_STEP, singleStep=0.5, decimals=1, value=PAPER_STEP, suffix=" SD"
        )
        self.step.setToolTip("The enlargement's step, in standard deviations of each parameter. The paper's is 3.")
        self.build_button = button("Build", "Align the scans, enlarge their poses, and build the model", self._build)
        self.train_button = button("Train", "Build shape and pose models from the cohort", self._train)
        self.built_in_button = button("Built-in", "Load the synthetic model, to explore it", self._use_built_in)
        self.paper_modes = QCheckBox("15 and 2 modes")
        self.paper_modes.setToolTip("Keep only the paper's numbers of shape and pose modes")
        self.paper_method = QCheckBox("Paper's method")
        self.paper_method.setToolTip("Fit as the paper does: slower and less accurate, with no intervals")
        self.fit_button = button("Fit the run", "Fit the ten bones to every frame", self._fit)
        self._knee_text, self._wrist_text = text_label(), text_label()
        self.fill(
            group("Knee", row(self.knee_side, self.step, self.build_button), self._knee_text),
            group(
                "Wrist",
                row(self.train_button, self.paper_modes, self.built_in_button),
                row(self.wrist_side, self.paper_method, self.fit_button),
                self._wrist_text,
            ),
        )
        for changed in (self.knee_side.currentIndexChanged, self.wrist_side.currentIndexChanged):
            changed.connect(self._show_next_steps)
        self.refresh()

    def refresh(self) -> None:
        project, before = self.document.project, self._shown
        self._shown = project
        if project.knee_scans is not before.knee_scans or project.knee is not before.knee:
            self.knee_side.choose(project.knee.side if project.knee else None)
            self.step.setValue(project.knee_model.step if project.knee_model else PAPER_STEP)
        if project.wrist_fit and project.wrist_fit is not before.wrist_fit:
            self.wrist_side.choose(project.wrist_fit.side)
        elif project.run is not before.run:
            self.wrist_side.choose(project.run.side if project.run else None)
        self._show_next_steps()

    def _show_next_steps(self) -> None:
        project = self.document.project
        knee_needs = "Load the scans." if not project.knee_scans else "" if self.knee_side.side else "Choose the side."
        self.build_button.setEnabled(not knee_needs)
        too_few = 0 < len(project.knee_scans) < FEWEST_SCANS
        self.build_button.setText("Inspect" if too_few else "Build")
        if too_few:
            knee_needs += f" A flexion model needs {FEWEST_SCANS} or more angles. Inspect finds axes and footprints."
        self._knee_text.setText(
            describe_knee(project.knee_model) if project.knee_model else knee_needs.strip() or "Ready to build."
        )

        untrained = bool(project.cohort) and project.wrist_model is None
        needs = [
            (untrained, "Train on the cohort."),
            (project.run is None, "Load a run."),
            (self.wrist_side.side is None, "Choose the side."),
        ]
        wrist_needs = next((text for needed, text in needs if needed), "")
        self.train_button.setEnabled(bool(project.cohort))
        self.paper_modes.setEnabled(bool(project.cohort))
        self.built_in_button.setEnabled(not (project.cohort or project.wrist_model))
        self.fit_button.setEnabled(not wrist_needs)
        model = (
            describe_wrist_model(project.wrist_model)
            if project.wrist_model
            else ""
            if untrained
            else "The built-in, synthetic model will be used."
        )
        outcome = describe_fit(project.wrist_fit) if project.wrist_fit else wrist_needs or "Ready to fit."
        self._wrist_text.setText(
            "\n".join([outcome, model, *(describe_faults(project.wrist_model) if project.wrist_model else [])]).strip()
        )

    def _build(self) -> None:
        side, step = self.knee_side.side, self.step.value()
        assert side
        before = self.document.project
        drops = "graft plans" if before.plans and before.knee and before.knee.side != side else ""
        if len(before.knee_scans) < FEWEST_SCANS:
            self.run_step("Finding axes", lambda project, progress: knee.align_knee(project, side, progress))
        else:
            self.run_step(
                "Building the knee",
                lambda project, progress: knee.build_knee(project, side, step=step, progress=progress),
                drops=drops,
            )

    def _train(self) -> None:
        shape, pose = (PAPER_SHAPE_MODES, PAPER_POSE_MODES) if self.paper_modes.isChecked() else (None, None)
        drops = "wrist fit" if self.document.project.wrist_fit else ""
        self.run_step("Training", partial(wrist.train_wrist, shape_modes=shape, pose_modes=pose), drops=drops)

    def _use_built_in(self) -> None:
        self.run_step("Sculpting the synthetic wrists", lambda project, _: wrist.use_built_in_model(project))

    def _fit(self) -> None:
        side, radius_at = self.wrist_side.side, self.document.radius_at
        method: Method = "paper" if self.paper_method.isChecked() else "default"
        fit = self.document.project.wrist_fit
        drops = "pinned corrections" if fit and fit.pinned.any() else ""
        self.run_step(
            "Fitting",
            lambda project, progress: wrist.fit_wrist(project, radius_at, side, progress, method=method),
            drops=drops,
        )
