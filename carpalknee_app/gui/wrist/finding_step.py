"""The last step of a wrist's review: its finding, its report, and the wrist that it is compared with."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox

from carpalknee_app import __version__
from carpalknee_app.errors import Action, InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import (
    Fold,
    Step,
    add_action,
    button,
    heading,
    menu_button,
    offer,
    row,
    text_label,
)
from carpalknee_app.views.colours import VERDICT_COLOURS
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.views.wrist.text import HEADLINES, describe_finding, describe_other, describe_test
from carpalknee_app.workflows import findings
from carpalknee_app.wrist.anatomy.bones import BONES, LUNATE, SCAPHOID
from carpalknee_app.wrist.assessment.finding import Finding

CHOOSE_ANOTHER = "Choose another…"
COMPARE_ANYWAY = "Compare with another patient"


class FindingStep(Step):
    def __init__(self, panel: JobPanel, exporter: Exporter) -> None:
        self._panel = panel
        self._document = panel.document
        self._announced: Finding | None = None
        self.headline = heading("", 1.15)
        self.reasons = text_label()
        self.report_button = button("Report…", "The finding and its measures, as PDF", exporter.report)
        self.key_button = button("Widest", "Show the frame in which the gap is widest", self._show_key_frame)
        self.compare_button, self.compare_menu = menu_button("Compare", "Show another wrist beside this one")
        self.renew_button = button(
            "Make a new finding", "From the fit as it is now, by this version's rules", self._reassess
        )

        self.pair = [self._bone_box(SCAPHOID), self._bone_box(LUNATE)]
        self.test_text = text_label()
        self.paper_thresholds = QCheckBox("Use the paper's thresholds")
        self.paper_thresholds.setToolTip("This makes a new finding")
        self._test = Fold("The test against healthy wrists", row(*self.pair), self.test_text, self.paper_thresholds)

        buttons = row(self.report_button, self.key_button, self.compare_button)
        super().__init__("3  Finding", self.headline, self.reasons, buttons, self.renew_button, self._test)
        self._tester = Latest(self, self.test_text.setText)
        self.paper_thresholds.clicked.connect(self._reassess)
        panel.jobs.ended.connect(self._show_thresholds)  # The new finding may have failed, or been cancelled.
        self.compare_menu.aboutToShow.connect(self._list_comparisons)

    def refresh(self) -> None:
        review = self._document.review
        need = "" if review else "Fit the run first."
        self.tell(need, is_next=not need)
        for control in (self.report_button, self.key_button, self.compare_button):
            offer(control, need)
        for part in (self.headline, self.reasons, self._test):
            part.setVisible(not need)
        self.renew_button.setVisible(review is not None and _can_be_renewed(review))
        self._show_thresholds()
        self._show_test()
        if review:
            self._show_finding(review)
        else:
            self.headline.clear()
            self.reasons.clear()
            self._announced = None

    def _bone_box(self, bone: int) -> QComboBox:
        box = QComboBox()
        box.addItems(BONES)
        box.setCurrentIndex(bone)
        box.setAccessibleName("Bone to test")
        box.activated.connect(lambda _: self._show_test())
        return box

    def _show_thresholds(self) -> None:
        study = self._document.wrist
        self.paper_thresholds.setChecked(study is not None and study.paper_thresholds)

    def _show_finding(self, review: WristReview) -> None:
        finding = review.finding
        self.headline.setText(HEADLINES[finding.verdict])
        colour = VERDICT_COLOURS[finding.verdict]
        self.headline.setStyleSheet(f"background: {colour}; color: white; padding: 5px; border-radius: 4px")
        # The last sentence is the test against healthy wrists, which has a place of its own here.
        lines = [*describe_finding(finding, review.fit)[:-1], *describe_other(review)]
        if finding.made_by != __version__:
            lines.append(f"This finding was made by version {finding.made_by}.")
        self.reasons.setText("\n".join(lines))

        if finding is not self._announced and not review.fit.pinned.any():  # A new fit opens where it matters.
            QTimer.singleShot(0, self, self._show_key_frame)  # The player has yet to be told of the run.
        self._announced = finding

    def _show_test(self) -> None:
        self._tester.drop()
        self.test_text.clear()
        review = self._document.review
        if review is None:
            return
        project = self._document.project
        first, second = (box.currentText() for box in self.pair)
        reference = review.finding.reference_title
        if first == second:
            self.test_text.setText("Choose two different bones.")
        elif findings.pair_named(first, second) == review.finding.test.pair:
            self.test_text.setText(describe_test(review.finding.test, reference))
        elif review.fit.fitted.any():
            self._tester.request(lambda: describe_test(findings.compare_bones(project, first, second), reference))

    def _show_key_frame(self) -> None:
        if review := self._document.review:
            self._document.show_frame(review.finding.key_frame)

    def _reassess(self) -> None:
        paper_thresholds = self.paper_thresholds.isChecked()
        self._panel.run_step(
            "Making the finding", lambda project, _: findings.reassess(project, paper_thresholds=paper_thresholds)
        )

    def _list_comparisons(self) -> None:
        project = self._document.project
        study = self._document.wrist
        assert study
        menu = self.compare_menu
        menu.clear()
        for other in findings.comparable_studies(project, study):
            number = project.studies.index(other) + 1
            text = f"{number}. {other.dated_title}"
            action = add_action(menu, text, partial(self._panel.edit, findings.compare_with, number))
            action.setCheckable(True)
            action.setChecked(other.key == study.compared_key)
        add_action(menu, "A wrist in another project…", self._choose_project)
        if study.compared_key or study.outside_wrist:
            add_action(menu, "Stop comparing", partial(self._panel.edit, findings.compare_with, None))

    def _choose_project(self) -> None:
        if path := dialogs.choose_file(self, "Choose the project of the other wrist", dialogs.PROJECTS):
            self._compare_with_project(path)

    def _compare_with_project(self, path: Path, *, other_patient: bool = False) -> None:
        def ask(error: InputError) -> None:
            answer = dialogs.decide(self, str(error), [CHOOSE_ANOTHER, COMPARE_ANYWAY])
            if answer == CHOOSE_ANOTHER:
                self._choose_project()
            elif answer == COMPARE_ANYWAY:
                self._compare_with_project(path, other_patient=True)

        self._panel.run_step(
            "Reading the other wrist",
            lambda project, _: findings.compare_with(project, path, other_patient=other_patient),
            questions={Action.COMPARE_OTHER_PATIENT: ask},
        )


def _can_be_renewed(review: WristReview) -> bool:
    finding = review.finding
    return bool(review.fit.fitted.any()) and (finding.is_outdated(review.fit) or finding.made_by != __version__)
