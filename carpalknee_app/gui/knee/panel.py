"""A knee, from its scans to its report."""

from PySide6.QtWidgets import QDoubleSpinBox, QLabel

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Fold, SideBox, Step, button, first_need, offer, row
from carpalknee_app.io.project import Project
from carpalknee_app.knee.model import FEWEST_SCANS
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP, PAPER_STEP
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.views.summaries import counted, describe_knee
from carpalknee_app.views.units import quantity
from carpalknee_app.workflows import knee

POINTS = "Points (*.csv *.txt *.json *.fcsv)"


class KneePanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self._shown = Project()
        self.scans_button = button(
            "Load scans…", "A folder with a label map, or meshes, for each angle",
            lambda: importer.knee_scans(dialogs.choose_folder(self, "Choose the folder of one knee's scans")),
        )  # fmt: skip
        self.label_map_button = button(
            "One label map…", "A single scan, to see its axes and footprints",
            lambda: importer.knee_scans(dialogs.choose_file(self, "Choose a label map")),
        )  # fmt: skip
        self.side = SideBox("Side: from the bones")
        self.build_button = button("Build", "Align the scans, enlarge their poses, and build the model", self.build)
        self.step = QDoubleSpinBox(
            minimum=0.1, maximum=LARGEST_STEP, singleStep=0.5, decimals=1, value=PAPER_STEP, suffix=" SD"
        )
        self.step.setToolTip("In standard deviations of each parameter. The paper's is 3.")
        self.report_button = button(
            "Report…", "The graft plan and the knee's motion, as PDF", lambda: exporter.report("knee")
        )
        self.probe_button = button("Probed points…", "Find the pose from points on the bones, in mm", self._probe)
        self.run_button = button(
            "Fluoroscopy", "Track this knee in a run", lambda: document.layout_requested.emit("Track")
        )
        self._steps = [
            Step("1  Scans", row(self.scans_button, self.label_map_button)),
            Step(
                "2  Model",
                row(self.build_button, self.side),
                Fold("Settings", row(QLabel("Enlargement's step"), self.step)),
            ),
            Step("3  Plan and report", self.report_button, row(self.probe_button, self.run_button)),
        ]
        self.fill(*self._steps)
        self.refresh()

    def refresh(self) -> None:
        project, before = self.document.project, self._shown
        self._shown, scans, model = project, project.knee_scans, project.knee_model
        if scans is not before.knee_scans or project.knee is not before.knee:
            self.side.choose(project.knee.side if project.knee else None)
            self.step.setValue(model.step if model else PAPER_STEP)
        listed = f"{counted(len(scans), 'scan')}: {', '.join(scan.name for scan in scans)}."
        self._steps[0].tell(
            listed if scans else "Load scans at three or more angles, or drop their folder on the window.",
            done=bool(scans),
            is_next=not scans,
        )
        need, too_few = first_need((scans, "Load the scans first.")), 0 < len(scans) < FEWEST_SCANS
        offer(self.build_button, need)
        self.build_button.setText("Inspect" if too_few else "Build")
        ready = (
            f"A model needs {FEWEST_SCANS} or more angles. Inspect finds axes and footprints." if too_few else "Ready."
        )
        self._steps[1].tell(
            describe_knee(model) if model else need or ready, done=bool(model), is_next=bool(scans and not model)
        )
        need = first_need((model, "Build the model first."))
        for control in (self.report_button, self.probe_button, self.run_button):
            offer(control, need)
        self._steps[2].tell(
            need or first_need((project.plans, "Start a graft plan, in the panel on the right.")),
            is_next=bool(project.plans),
        )

    def build(self) -> None:
        side, step, before = self.side.side, self.step.value(), self.document.project
        drops = "graft plans" if before.plans and before.knee and before.knee.side != side else ""
        if len(before.knee_scans) < FEWEST_SCANS:
            self.run_step("Finding axes", lambda project, progress: knee.align_knee(project, side, progress))
        else:
            self.run_step(
                "Building the knee",
                lambda project, progress: knee.build_knee(project, side, step=step, progress=progress),
                drops=drops,
            )

    def _probe(self) -> None:
        def show(pose: knee.KneePose) -> None:
            lines = [f"{TITLES[key]}: {quantity(key, value)}" for key, value in pose.measures.items()]
            lines.append(f"The tibia is placed to about {pose.doubts['tibia']:.1f} mm.")
            dialogs.tell(self, "\n".join(lines + ["This is outside the scanned range."] * (not pose.within_scans)))

        if path := dialogs.choose_file(self, "Choose the probed points", POINTS):
            project = self.document.project
            self.jobs.start("Fitting the points", lambda _: knee.pose_from_points(project, path), show)
