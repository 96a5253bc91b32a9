"""The ACL's footprints, and graft plans."""

from itertools import count

import numpy as np
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, invert, mirror_if_left
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs, Latest
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Step, button, offer, row, text_label
from carpalknee_app.gui.knee.panel import POINTS
from carpalknee_app.views.knee import scenes as knee_scenes
from carpalknee_app.views.knee.text import PLAN_FINDINGS, describe_footprints, describe_plan
from carpalknee_app.workflows import planning

GRAFT, FOOTPRINT, ROOF = "the graft's site", "the ACL's footprint", "the nearer end of the roof's line"
CUT_FACE = 1.0  # mm inside the bone


class PlanPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.scans_button = button("Scans", "The bone within 1 mm of the ACL in every scan", self._find_footprints)
        self.grid_button = button(
            "Grid", "The published grid positions", lambda: self.edit(planning.footprints_from_grids)
        )
        self.import_button = button(
            "Import…", "Points on the femur and the tibia, as CSV or from 3D Slicer", self._import_footprints
        )
        self.mirror_button = button("Other knee…", "The other knee's footprints, mirrored", self._mirror_footprints)
        self._footprints_group = Step(
            "ACL footprints", row(self.scans_button, self.grid_button, self.import_button, self.mirror_button)
        )
        self.footprints_text = self._footprints_group.text

        self.click_moves = QComboBox()
        self.click_moves.addItems([GRAFT, FOOTPRINT, ROOF])
        self.femur_button, self.tibia_button, self.bend_button = (
            button(text, tip, lambda title=title: document.scene_requested.emit(title))  # type: ignore[misc]
            for text, tip, title in (
                ("Femoral site", "Show the wall of the notch, to click on", knee_scenes.FEMORAL_SITE),
                ("Tibial site", "Show the plateau, to click on", knee_scenes.TIBIAL_SITE),
                ("Bend the knee", "Show the graft as the knee bends", knee_scenes.FLEXION),
            )
        )
        self._sites_group = Step(
            "Sites",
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
        self._plan_group = Step("Graft", row(self.plans, self.new_button, self.delete_button), form)
        self.fill(self._plan_group, self._sites_group, self._footprints_group)
        self.reviewer = Latest(self, self._show_findings)

        self.plans.textActivated.connect(document.choose_plan)
        document.bone_clicked.connect(self._move_site)
        self.refresh()

    def _spin_box(self, prefix: str, suffix: str, low: float, high: float, step: float) -> QDoubleSpinBox:
        box = QDoubleSpinBox(
            prefix=prefix, suffix=suffix, decimals=int(step < 1), minimum=low, maximum=high, singleStep=step
        )
        box.setKeyboardTracking(False)
        box.setToolTip(f"Degrees {prefix}from the shaft" if prefix else "The graft's diameter, in mm")
        box.valueChanged.connect(self._apply_settings)
        return box

    def refresh(self) -> None:
        project, plan = self.document.project, self.document.plan
        no_knee, no_model = (
            "Build a knee first." * (not project.knee),
            "Build the model first." * (not project.knee_model),
        )
        no_plan = no_model or "Start a plan first." * (not plan)
        for control in (
            self.scans_button,
            self.grid_button,
            self.import_button,
            self.mirror_button,
            self.femur_button,
            self.tibia_button,
            self.click_moves,
        ):
            offer(control, no_knee)
        for control in (self.bend_button, self.new_button):
            offer(control, no_model)
        self._footprints_group.tell(describe_footprints(project.knee, project.footprints) if project.knee else no_knee)
        self._sites_group.tell("")
        self._plan_group.tell(no_plan, is_next=bool(project.knee_model and not plan))
        self.plans.clear()
        self.plans.addItems([each.name for each in project.plans])
        self.plans.setCurrentIndex(self.plans.findText(plan.name) if plan else -1)
        offer(self.delete_button, no_plan)
        settings = (
            [plan.diameter, *np.degrees([*plan.femoral_aim, *plan.tibial_aim])]
            if plan
            else [planning.USUAL_DIAMETER, 0, 0, 0, 0]
        )
        for box, value in zip([self.diameter, *self.aims], settings, strict=True):
            box.blockSignals(True)
            box.setValue(value)
            box.blockSignals(False)
            offer(box, no_plan)
        self.reviewer.drop()
        if plan:
            for label in self.findings.values():
                label.setEnabled(False)  # until it is of this plan
            self.reviewer.request(lambda: describe_plan(planning.review_plan(project, plan.name)))
        else:
            self._show_findings({})

    def _show_findings(self, found: dict[str, str]) -> None:
        for title, label in self.findings.items():
            label.setText(found.get(title, ""))
            label.setEnabled(True)

    def _find_footprints(self) -> None:
        self.run_step("Finding the footprints", lambda project, _: planning.footprints_from_scans(project))

    def _import_footprints(self) -> None:
        if path := dialogs.choose_file(self, "Choose the footprints' points", POINTS):
            self.edit(planning.footprints_from_file, path)

    def _mirror_footprints(self) -> None:
        if path := dialogs.choose_file(self, "Choose the project of the other knee", dialogs.PROJECTS):
            self.run_step(
                "Mirroring the footprints", lambda project, _: planning.footprints_from_other_knee(project, path)
            )

    def _new_plan(self) -> None:
        taken = {plan.name for plan in self.document.project.plans}
        self.document.plan_name = next(name for number in count(1) if (name := f"Plan {number}") not in taken)
        self.edit(planning.plan_graft, self.document.plan_name)

    def _delete_plan(self) -> None:
        self.edit(planning.delete_plan, self.plans.currentText())

    def _apply_settings(self) -> None:
        aims = [box.value() for box in self.aims]
        self.edit(
            planning.plan_graft,
            self.plans.currentText(),
            diameter=self.diameter.value(),
            femoral_aim_deg=aims[:2],
            tibial_aim_deg=aims[2:],
        )

    def _move_site(self, bone: str, shown: Array) -> None:
        project, moves = self.document.project, self.click_moves.currentText()
        assert project.knee
        on_knee = apply(mirror_if_left(project.knee.side), shown)
        point = apply(invert(project.knee.femur_from_scans[0]), on_knee).tolist()
        if moves != ROOF and project.knee.surfaces[bone].signed_distance(on_knee) < -CUT_FACE:
            dialogs.tell(self, "That is where the bone is cut away for the view. Click on the wall of the notch.")
        elif moves == FOOTPRINT:
            self.edit(planning.pick_footprint, bone, point)
        elif moves == ROOF and bone == "femur":
            self.edit(planning.move_roof_end, point)
        elif moves == GRAFT:
            self.edit(
                planning.plan_graft,
                self.plans.currentText() or "Plan 1",
                **{"femoral_site" if bone == "femur" else "tibial_site": point},
            )
