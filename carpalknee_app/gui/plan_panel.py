"""The ACL's footprints, and graft plans."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert, mirror_if_left
from carpalknee_app.gui import dialogs, knee_exhibits
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.panel import JobPanel
from carpalknee_app.gui.widgets import button, group, row, text_label
from carpalknee_app.io.project import Project
from carpalknee_app.report.knee_text import PLAN_FINDINGS, describe_footprints, describe_plan
from carpalknee_app.workflows import planning

GRAFT, FOOTPRINT, ROOF = "the graft's site", "the ACL's footprint", "the nearer end of the roof's line"


class PlanPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.scans_button = button(
            "Scans", "The bone within 1 mm of the ACL in every scan", lambda: self._edit(planning.footprints_from_scans)
        )
        self.grid_button = button(
            "Grid", "The published grid positions", lambda: self._edit(planning.footprints_from_grids)
        )
        self.import_button = button(
            "Import…", "Points on the femur and the tibia, in a CSV file", self._import_footprints
        )
        self.mirror_button = button("Other knee…", "The other knee's footprints, mirrored", self._mirror_footprints)
        self.footprints_text = text_label()
        self._footprints_group = group(
            "ACL footprints",
            row(self.scans_button, self.grid_button, self.import_button, self.mirror_button),
            self.footprints_text,
        )

        self.click_moves = QComboBox()
        self.click_moves.addItems([GRAFT, FOOTPRINT, ROOF])
        self.femur_button, self.tibia_button, self.bend_button = (
            button(text, tip, lambda title=title: document.exhibit_requested.emit(title))  # type: ignore[misc]
            for text, tip, title in (
                ("Femoral site", "Show the wall of the notch, to click on", knee_exhibits.FEMORAL_SITE),
                ("Tibial site", "Show the plateau, to click on", knee_exhibits.TIBIAL_SITE),
                ("Bend the knee", "Show the graft as the knee bends", knee_exhibits.FLEXION),
            )
        )
        self._sites_group = group(
            "3D view",
            row(self.femur_button, self.tibia_button, self.bend_button),
            row(text_label("A click on the bone moves"), self.click_moves),
        )

        self.plans = QComboBox(placeholderText="No plan yet")
        self.new_button = button("New plan", "Start a plan at the footprints", self._new_plan)
        self.delete_button = button("Delete", "Delete this plan", self._delete_plan)
        self.diameter = self._spin_box("", " mm", *planning.DIAMETER_LIMITS, 0.5)
        self.aims = [self._spin_box(f"{way} ", "°", -90, 90, 5) for way in ("lateral", "forward", "medial", "forward")]
        self.findings = {title: text_label() for title in PLAN_FINDINGS}
        form = QFormLayout(verticalSpacing=4)
        form.addRow("Diameter", self.diameter)
        form.addRow("Femoral aim", row(*self.aims[:2]))
        form.addRow("Tibial aim", row(*self.aims[2:]))
        for title, label in self.findings.items():
            form.addRow(title, label)
        self._plan_group = group("Graft", row(self.plans, self.new_button, self.delete_button), form)
        self.fill(self._footprints_group, self._sites_group, self._plan_group)

        self.plans.textActivated.connect(document.choose_plan)
        document.bone_clicked.connect(self._move_site)
        self.refresh()

    def _spin_box(self, prefix: str, suffix: str, low: float, high: float, step: float) -> QDoubleSpinBox:
        box = QDoubleSpinBox(
            prefix=prefix, suffix=suffix, decimals=int(step < 1), minimum=low, maximum=high, singleStep=step
        )
        box.setKeyboardTracking(False)
        box.valueChanged.connect(self._apply_settings)
        return box

    def refresh(self) -> None:
        project, plan = self.document.project, self.document.plan
        self._footprints_group.setEnabled(project.knee is not None)
        self._sites_group.setEnabled(project.knee is not None)
        self._plan_group.setEnabled(project.knee_model is not None)
        self.bend_button.setEnabled(project.knee_model is not None)
        self.footprints_text.setText(
            describe_footprints(project.knee, project.footprints) if project.knee else "Build a knee first."
        )
        self.plans.clear()
        self.plans.addItems([each.name for each in project.plans])
        self.plans.setCurrentIndex(self.plans.findText(plan.name) if plan else -1)
        self.delete_button.setEnabled(plan is not None)
        settings = (
            [plan.diameter, *np.degrees([*plan.femoral_aim, *plan.tibial_aim])]
            if plan
            else [planning.USUAL_DIAMETER, 0, 0, 0, 0]
        )
        for box, value in zip([self.diameter, *self.aims], settings, strict=True):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
            box.setEnabled(plan is not None)
        found = describe_plan(planning.review_plan(project, plan.name)) if plan else {}
        for title, label in self.findings.items():
            label.setText(found.get(title, ""))

    def _edit(self, step: Callable[..., Project], *arguments: Any, **settings: Any) -> None:
        """These steps take milliseconds, so they need no thread."""
        if self.jobs.busy:
            return
        try:
            self.document.edit(step(self.document.project, *arguments, **settings))
        except InputError as error:
            dialogs.show_error(self, error)

    def _import_footprints(self) -> None:
        if path := dialogs.choose_file(self, "Choose the footprints' points", "Tables (*.csv *.txt)"):
            self._edit(planning.footprints_from_file, path)

    def _mirror_footprints(self) -> None:
        if path := dialogs.choose_file(self, "Choose the project of the other knee", dialogs.PROJECTS):
            self.run_step(
                "Mirroring the footprints", lambda project, _: planning.footprints_from_other_knee(project, path)
            )

    def _new_plan(self) -> None:
        taken = {plan.name for plan in self.document.project.plans}
        self.document.plan_name = next(name for number in count(1) if (name := f"Plan {number}") not in taken)
        self._edit(planning.plan_graft, self.document.plan_name)

    def _delete_plan(self) -> None:
        name = self.plans.currentText()
        if dialogs.ask(self, f"Delete {name}?", dialogs.Button.Ok) == dialogs.Button.Ok:
            self._edit(planning.delete_plan, name)

    def _apply_settings(self) -> None:
        aims = [box.value() for box in self.aims]
        self._edit(
            planning.plan_graft,
            self.plans.currentText(),
            diameter=self.diameter.value(),
            femoral_aim_deg=aims[:2],
            tibial_aim_deg=aims[2:],
        )

    def _move_site(self, bone: str, shown: Array) -> None:
        project, moves = self.document.project, self.click_moves.currentText()
        assert project.knee
        point = apply(invert(project.knee.femur_from_scans[0]) @ mirror_if_left(project.knee.side), shown).tolist()
        if moves == FOOTPRINT:
            self._edit(planning.pick_footprint, bone, point)
        elif moves == ROOF and bone == "femur":
            self._edit(planning.move_roof_end, point)
        elif moves == GRAFT:
            self._edit(
                planning.plan_graft,
                self.plans.currentText() or "Plan 1",
                **{"femoral_site" if bone == "femur" else "tibial_site": point},
            )
