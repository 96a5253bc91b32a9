"""The ACL's footprints, and graft plans."""

from functools import partial
from itertools import count

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QFormLayout, QPushButton

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, invert, mirror_if_left
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Step, button, first_need, offer, row, text_label
from carpalknee_app.gui.knee.panel import NO_KNEE
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.knee import scenes
from carpalknee_app.views.knee.text import PLAN_FINDINGS, describe_footprints, describe_plan
from carpalknee_app.workflows import planning

# What a click on the bone can move.
GRAFT = "the graft's site"
FOOTPRINT = "the ACL's footprint"
ROOF = "the nearer end of the roof's line"
CUT_FACE = 1.0  # mm inside the bone, beyond which a click is on the face that the view cut


class PlanPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self._plan_group = self._make_plan_group()
        self._sites_group = self._make_sites_group()
        self._footprints_group = self._make_footprints_group()
        self.footprints_text = self._footprints_group.text
        self.fill(self._plan_group, self._sites_group, self._footprints_group)
        self.reviewer = Latest(self, self._show_findings)
        self.plans.textActivated.connect(document.choose_plan)
        document.bone_clicked.connect(self._move_site)
        document.study_changed.connect(lambda: self._show_findings({}))
        self.refresh()

    def refresh(self) -> None:
        study = self.document.knee or NO_KNEE
        plan = self.document.plan
        no_knee = first_need((study.knee, "Build a knee first."))
        no_model = first_need((study.model, "Build the model first."))
        no_plan = no_model or first_need((plan, "Start a plan first."))
        for source in (self.scans_button, self.grid_button, self.import_button, self.mirror_button):
            offer(source, no_knee)
        for control in (self.femur_button, self.tibia_button, self.click_moves):
            offer(control, no_knee)
        for control in (self.bend_button, self.new_button):
            offer(control, no_model)
        for setting in (self.delete_button, self.diameter, *self.aims):
            offer(setting, no_plan)

        self._footprints_group.tell(describe_footprints(study.knee, study.footprints) if study.knee else no_knee)
        self._sites_group.tell("")
        self._plan_group.tell(no_plan, is_next=bool(study.model and not plan))
        self.plans.clear()
        self.plans.addItems([each.name for each in study.plans])
        self.plans.setCurrentIndex(self.plans.findText(plan.name) if plan else -1)
        self._show_settings(plan)
        self._review(plan)

    def _make_plan_group(self) -> Step:
        self.plans = QComboBox(placeholderText="No plan yet")
        self.new_button = button("New plan", "Start a plan at the footprints", self._new_plan)
        self.delete_button = button("Delete", "Delete this plan", self._delete_plan)
        least, most = planning.DIAMETER_LIMITS
        self.diameter = QDoubleSpinBox(suffix=" mm", decimals=1, minimum=least, maximum=most, singleStep=0.5)
        self.diameter.setToolTip("The graft's diameter, in mm")
        self.aims = [_aim_box(way) for way in ("lateral", "forward", "medial", "forward")]
        for box in (self.diameter, *self.aims):
            box.setKeyboardTracking(False)
            box.valueChanged.connect(self._apply_settings)
        self.findings = {title: text_label() for title in PLAN_FINDINGS}

        form = QFormLayout(verticalSpacing=4)
        form.addRow("Diameter", self.diameter)
        form.addRow("Femoral aim", row(*self.aims[:2]))
        form.addRow("Tibial aim", row(*self.aims[2:]))
        for title, label in self.findings.items():
            form.addRow(title, label)
        return Step("Graft", row(self.plans, self.new_button, self.delete_button), form)

    def _make_sites_group(self) -> Step:
        def scene_button(text: str, tip: str, title: str) -> QPushButton:
            return button(text, tip, partial(self.document.scene_requested.emit, title))

        self.femur_button = scene_button("Femoral site", "Show the wall of the notch, to click on", scenes.FEMORAL_SITE)
        self.tibia_button = scene_button("Tibial site", "Show the plateau, to click on", scenes.TIBIAL_SITE)
        self.bend_button = scene_button("Bend the knee", "Show the graft as the knee bends", scenes.FLEXION)
        self.click_moves = QComboBox()
        self.click_moves.addItems([GRAFT, FOOTPRINT, ROOF])
        return Step(
            "Sites",
            row(self.femur_button, self.tibia_button, self.bend_button),
            row(text_label("A click on the bone moves"), self.click_moves),
        )

    def _make_footprints_group(self) -> Step:
        self.scans_button = button("Scans", "The bone within 1 mm of the ACL in every scan", self._find_footprints)
        self.grid_button = button(
            "Grid", "The published grid positions", partial(self.edit, planning.footprints_from_grids)
        )
        self.import_button = button(
            "Import…", "Points on the femur and the tibia, as CSV or from 3D Slicer", self._import_footprints
        )
        self.mirror_button = button("Other knee…", "The other knee's footprints, mirrored", self._mirror_footprints)
        return Step("ACL footprints", row(self.scans_button, self.grid_button, self.import_button, self.mirror_button))

    def _show_settings(self, plan: GraftPlan | None) -> None:
        diameter = plan.diameter if plan else planning.USUAL_DIAMETER
        aims = np.degrees([*plan.femoral_aim, *plan.tibial_aim]) if plan else np.zeros(4)
        for box, value in zip([self.diameter, *self.aims], [diameter, *aims], strict=True):
            with QSignalBlocker(box):
                box.setValue(value)

    def _review(self, plan: GraftPlan | None) -> None:
        self.reviewer.drop()
        if plan is None:
            self._show_findings({})
            return
        for label in self.findings.values():
            label.setEnabled(False)  # until it is of this plan
        project = self.document.project
        self.reviewer.request(lambda: describe_plan(planning.review_plan(project, plan.name)))

    def _show_findings(self, found: dict[str, str]) -> None:
        for title, label in self.findings.items():
            label.setText(found.get(title, ""))
            label.setEnabled(True)

    def _find_footprints(self) -> None:
        self.run_step("Finding the footprints", lambda project, _: planning.footprints_from_scans(project))

    def _import_footprints(self) -> None:
        if path := dialogs.choose_file(self, "Choose the footprints' points", dialogs.POINTS):
            self.edit(planning.footprints_from_file, path)

    def _mirror_footprints(self) -> None:
        """From this project if it has the other knee, and otherwise from another."""
        side = (self.document.knee or NO_KNEE).side
        path = None
        if not any(other.footprints and other.side != side for other in self.document.project.all_of(KneeStudy)):
            path = dialogs.choose_file(self, "Choose the project of this patient's other knee", dialogs.PROJECTS)
            if path is None:
                return
        self.run_step("Mirroring the footprints", lambda project, _: planning.footprints_from_other_knee(project, path))

    def _new_plan(self) -> None:
        taken = {plan.name for plan in (self.document.knee or NO_KNEE).plans}
        names = (f"Plan {number}" for number in count(1))
        self.document.plan_name = next(name for name in names if name not in taken)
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
        knee = (self.document.knee or NO_KNEE).knee
        assert knee
        moves = self.click_moves.currentText()
        in_femur = apply(mirror_if_left(knee.side), shown)
        in_scan = apply(invert(knee.femur_from_scans[0]), in_femur).tolist()
        if moves != ROOF and knee.surfaces[bone].signed_distance(in_femur) < -CUT_FACE:
            dialogs.tell(self, "That is where the bone is cut away for the view. Click on the wall of the notch.")
        elif moves == FOOTPRINT:
            self.edit(planning.pick_footprint, bone, in_scan)
        elif moves == ROOF and bone == "femur":
            self.edit(planning.move_roof_end, in_scan)
        elif moves == GRAFT:
            site = "femoral_site" if bone == "femur" else "tibial_site"
            self.edit(planning.plan_graft, self.plans.currentText() or "Plan 1", **{site: in_scan})


def _aim_box(way: str) -> QDoubleSpinBox:
    box = QDoubleSpinBox(prefix=f"{way} ", suffix="°", decimals=0, minimum=-90, maximum=90, singleStep=5)
    box.setToolTip(f"Degrees {way} from the shaft")
    return box
