"""A knee, from its scans to its report."""

from PySide6.QtWidgets import QDoubleSpinBox, QLabel

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Fold, SideBox, Step, button, first_need, offer, row
from carpalknee_app.knee.model import FEWEST_SCANS
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP, PAPER_STEP
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.summaries import describe_knee
from carpalknee_app.views.units import counted, quantity
from carpalknee_app.workflows import knee

NO_KNEE = KneeStudy()


class KneePanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self._importer = importer
        self._study = NO_KNEE

        self.scans_button = button("Load scans…", "A folder with a label map, or meshes, for each angle", self._load)
        self.label_map_button = button(
            "One label map…", "A single scan, to see its axes and footprints", self._load_label_map
        )
        self._scans_step = Step("1  Scans", row(self.scans_button, self.label_map_button))

        self.side = SideBox("Side: from the bones")
        self.build_button = button("Build", "Align the scans, enlarge their poses, and build the model", self.build)
        self.step = QDoubleSpinBox(
            minimum=0.1, maximum=LARGEST_STEP, singleStep=0.5, decimals=1, value=PAPER_STEP, suffix=" SD"
        )
        self.step.setToolTip("In standard deviations of each parameter. The paper's is 3.")
        settings = Fold("Settings", row(QLabel("Enlargement's step"), self.step))
        self._model_step = Step("2  Model", row(self.build_button, self.side), settings)

        self.report_button = button("Report…", "The graft plan and the knee's motion, as PDF", exporter.report)
        self.probe_button = button("Probed points…", "Find the pose from points on the bones, in mm", self._probe)
        self.run_button = button(
            "Fluoroscopy", "Track this knee in a run", lambda: document.layout_requested.emit("Track")
        )
        self._plan_step = Step("3  Plan and report", self.report_button, row(self.probe_button, self.run_button))
        self.fill(self._scans_step, self._model_step, self._plan_step)
        self.refresh()

    def refresh(self) -> None:
        before = self._study
        self._study = study = self.document.knee or NO_KNEE
        if study.scans is not before.scans or study.knee is not before.knee:
            self.side.choose(study.side)
            self.step.setValue(study.model.step if study.model else PAPER_STEP)
        self._show_scans(study)
        self._show_model(study)
        self._show_plan(study)

    def build(self) -> None:
        study = self._study
        side = self.side.side
        step = self.step.value()
        if len(study.scans) < FEWEST_SCANS:
            self.run_step("Finding axes", lambda project, progress: knee.align_knee(project, side, progress))
            return
        has_work = study.plans or self.document.project.trackings_of(study)
        self.run_step(
            "Building the knee",
            lambda project, progress: knee.build_knee(project, side, step=step, progress=progress),
            drops="graft plans and trackings" if has_work and side not in (None, study.side) else "",
        )

    def _show_scans(self, study: KneeStudy) -> None:
        text = "Load scans at three or more angles, or drop their folder on the window."
        if study.scans:
            text = f"{counted(len(study.scans), 'scan')}: {', '.join(scan.name for scan in study.scans)}."
        self._scans_step.tell(text, done=bool(study.scans), is_next=not study.scans)

    def _show_model(self, study: KneeStudy) -> None:
        need = first_need((study.scans, "Load the scans first."))
        too_few = 0 < len(study.scans) < FEWEST_SCANS
        offer(self.build_button, need)
        self.build_button.setText("Inspect" if too_few else "Build")
        if study.model:
            text = describe_knee(study.model)
        elif too_few:
            text = f"A model needs {FEWEST_SCANS} or more angles. Inspect finds axes and footprints."
        else:
            text = need or "Ready."
        self._model_step.tell(text, done=bool(study.model), is_next=bool(study.scans and not study.model))

    def _show_plan(self, study: KneeStudy) -> None:
        need = first_need((study.model, "Build the model first."))
        for control in (self.report_button, self.probe_button, self.run_button):
            offer(control, need)
        text = need or first_need((study.plans, "Start a graft plan, in the panel on the right."))
        self._plan_step.tell(text, is_next=bool(study.plans))

    def _load(self) -> None:
        if path := dialogs.choose_folder(self, "Choose the folder of one knee's scans"):
            self._importer.knee_scans(path)

    def _load_label_map(self) -> None:
        if path := dialogs.choose_file(self, "Choose a label map"):
            self._importer.knee_scans(path)

    def _probe(self) -> None:
        project = self.document.project
        if path := dialogs.choose_file(self, "Choose the probed points", dialogs.POINTS):
            self.jobs.start("Fitting the points", lambda _: knee.pose_from_points(project, path), self._show_pose)

    def _show_pose(self, pose: knee.KneePose) -> None:
        lines = [f"{TITLES[key]}: {quantity(key, value)}" for key, value in pose.measures.items()]
        lines.append(f"The tibia is placed to about {pose.expected_error_mm['tibia']:.1f} mm.")
        if not pose.within_scans:
            lines.append("This is outside the scanned range.")
        dialogs.tell(self, "\n".join(lines))
