"""Reviewing a wrist: the run, the fit, and the finding."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs, Latest
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.run_step import RunStep
from carpalknee_app.gui.common.widgets import Fold, SideBox, Step, button, first_need, heading, offer, row, text_label
from carpalknee_app.io.project import Project
from carpalknee_app.views.colours import VERDICT_COLOURS
from carpalknee_app.views.summaries import describe_fit, describe_wrist_model
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.views.wrist.text import HEADLINES, describe_finding, describe_other, describe_test
from carpalknee_app.workflows import findings, wrist
from carpalknee_app.wrist.anatomy.bones import BONES, LUNATE, SCAPHOID
from carpalknee_app.wrist.fitting.result import Method


class WristPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self._shown, self._importer = Project(), importer
        self._announced: object = None
        self.run = RunStep(self, importer)
        self.side, self.fit_button = SideBox(), button("Fit the run", "Fit the ten bones to every frame", self.fit)
        self.bones_button = button(
            "Own bones…", "This wrist's ten bones from CT, which fix its shape and size",
            lambda: importer.own_bones(dialogs.choose_folder(self, "Choose the folder of this wrist's ten bones")),
        )  # fmt: skip
        self.model_button = button("Model…", "A project in which a model was trained", self._load_model)
        self.paper_method = QCheckBox("Use the paper's method")
        self.paper_method.setToolTip("Slower and less accurate, with no intervals")
        self._model_text = text_label()
        expert = Fold("Bones and model", self._model_text, row(self.bones_button, self.model_button), self.paper_method)
        self._fit_step = Step("2  Fit", row(self.fit_button, self.side), expert)

        self.headline, self.reasons, self.test_text = heading("", 1.15), text_label(), text_label()
        self.report_button = button("Report…", "Two pages, as PDF", lambda: exporter.report("wrist"))
        self.key_button = button("Widest", "Show the frame in which the gap is widest", self._show_key_frame)
        self.compare_button = button("Compare…", "Show another project's run beside this one", self._compare)
        self.pair = [QComboBox(), QComboBox()]
        for box, bone in zip(self.pair, (SCAPHOID, LUNATE), strict=True):
            box.addItems(BONES)
            box.setCurrentIndex(bone)
            box.setAccessibleName("Bone to test")
            box.activated.connect(lambda _: self._ask_for_finding())
        self.paper_thresholds = QCheckBox("Use the paper's thresholds")
        self.paper_thresholds.clicked.connect(lambda on: self.edit(replace, paper_thresholds=on))
        self._test = Fold("The test against healthy wrists", row(*self.pair), self.test_text, self.paper_thresholds)
        buttons = row(self.report_button, self.key_button, self.compare_button)
        self._finding_step = Step("3  Finding", self.headline, self.reasons, buttons, self._test)
        self.fill(self.run, self._fit_step, self._finding_step)
        self.finding = Latest(self, self._show_finding)
        self.side.currentIndexChanged.connect(self._show_steps)
        self.refresh()

    def refresh(self) -> None:
        project, before = self.document.project, self._shown
        self._shown = project
        if project.wrist_fit and project.wrist_fit is not before.wrist_fit:
            self.side.choose(project.wrist_fit.side)
        elif not (project.run and before.run and project.run.frames is before.run.frames):
            self.side.choose(project.run.side if project.run else None)
        self.paper_thresholds.setChecked(project.paper_thresholds)
        self._show_steps()
        self._ask_for_finding()

    def _show_steps(self) -> None:
        project = self.document.project
        fit, trained = project.wrist_fit, project.wrist_model or not project.cohort
        need = self.run.need or first_need(
            (self.side.side, "Choose the side."), (trained, "Train on the cohort, under Models.")
        )
        self.run.refresh()
        offer(self.fit_button, need)
        self._fit_step.tell(
            describe_fit(fit) if fit else need or "Ready. The wrist is found by itself.",
            done=bool(fit),
            is_next=not (fit or self.run.need),
        )
        model = describe_wrist_model(project.wrist_model) if project.wrist_model else "The built-in, synthetic model."
        self._model_text.setText(model + " The patient's own bones are loaded." * bool(project.own_bones))
        need = first_need((fit and fit.fitted.any(), "Fit the run first."))
        self._finding_step.tell(need, is_next=not need)
        for control in (self.report_button, self.key_button, self.compare_button):
            offer(control, need)
        for part in (self.headline, self.reasons, self._test):
            part.setVisible(not need)
        self.compare_button.setText("Alone" if project.other_run else "Compare…")

    def _ask_for_finding(self) -> None:
        project, pair = self.document.project, [box.currentText() for box in self.pair]
        # The last finding must not stand beside a fit that it is not from.
        self.headline.setText("Measuring…")
        self.headline.setStyleSheet("padding: 5px")
        self.finding.drop()

        def work() -> tuple[WristReview, str]:
            review = findings.review_wrist(project)
            if pair[0] == pair[1]:
                return review, "Choose two different bones."
            return review, describe_test(findings.compare_bones(project, *pair), review.finding.reference_title)

        if project.wrist_fit and project.wrist_fit.fitted.any():
            self.finding.request(work)

    def _show_finding(self, result: tuple[WristReview, str]) -> None:
        review, verdict = result[0], result[0].finding.verdict
        self.headline.setText(HEADLINES[verdict])
        self.headline.setStyleSheet(
            f"background: {VERDICT_COLOURS[verdict]}; color: white; padding: 5px; border-radius: 4px"
        )
        self.reasons.setText("\n".join([*describe_finding(review.finding)[:-1], *describe_other(review)]))
        self.test_text.setText(result[1])
        if (
            review.fit.measured is not self._announced and not review.fit.pinned.any()
        ):  # A new fit opens where it matters.
            self.document.show_frame(review.finding.key_frame)
        self._announced = review.fit.measured

    def fit(self) -> None:
        side, radius_at, project = self.side.side, self.document.radius_at, self.document.project
        method: Method = "paper" if self.paper_method.isChecked() else "default"
        drops = (
            self._importer.fit_at_stake
            if project.track
            else "pinned corrections" * bool(project.fit and project.fit.pinned.any())
        )
        if self.fit_button.isEnabled():
            self.run_step(
                "Fitting",
                lambda project, progress: wrist.fit_wrist(project, radius_at, side, progress, method=method),
                drops=drops,
            )

    def _load_model(self) -> None:
        if path := dialogs.choose_file(self, "Choose a project with a wrist model", dialogs.PROJECTS):
            self.run_step(
                "Reading the model",
                lambda project, _: wrist.load_wrist_model(project, path),
                drops=self._importer.model_at_stake,
            )

    def _show_key_frame(self) -> None:
        self.document.show_frame(findings.review_wrist(self.document.project).finding.key_frame)

    def _compare(self) -> None:
        if self.document.project.other_run:
            self.edit(findings.compare_with, None)
        elif path := dialogs.choose_file(self, "Choose the project of the other run", dialogs.PROJECTS):
            self.run_step("Reading the other run", lambda project, _: findings.compare_with(project, path))
