"""Tracking any meshes, or the project's knee."""

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.run_step import RunStep
from carpalknee_app.gui.common.widgets import Step, button, first_need, offer, row
from carpalknee_app.views.summaries import describe_track
from carpalknee_app.workflows import tracking

MESHES = "Meshes (*.stl *.ply *.obj *.vtk *.vtp *.iv)"
POSES = "Pose files (*.tra *.jts *.jtak)"
DRAG = "Drag each outline onto its shadow in the player. Comma and full stop turn it, and Shift with an arrow tilts it."


class TrackPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self._importer, self.run = importer, RunStep(self, importer)
        self.meshes_button = button("Load meshes…", "Bones or implants, in mm", self._load_meshes)
        self.knee_button = button("This knee", "Its flexion model then needs only the femur placed", self._place_knee)
        self.track_button = button("Track", "Follow the meshes through the run", self._track)
        self.starts_button = button(
            "Load starts…", "A pose file for each mesh, in place of dragging", self._load_starts
        )
        self.table_button = button("Table…", "Each frame's measures, as CSV", exporter.table)
        self.poses_button = button("Poses…", "For Autoscoper or JointTrack", exporter.poses)
        self._steps = [
            Step("2  What to track", row(self.meshes_button, self.knee_button)),
            Step("3  Track", row(self.track_button, self.starts_button)),
            Step("4  Export", row(self.table_button, self.poses_button)),
        ]
        self.fill(self.run, *self._steps)
        self.refresh()

    def refresh(self) -> None:
        project = self.document.project
        track, need = project.track, self.run.need
        self.run.refresh()
        offer(self.meshes_button, need)
        offer(self.knee_button, need or first_need((project.knee_model, "Build a knee's model first, under Knee.")))
        self._steps[0].tell(", ".join(track.bones) if track else need, done=bool(track), is_next=not (need or track))
        need, tracked = need or first_need((track, "Choose what to track first.")), bool(track and track.tracked)
        offer(self.track_button, need or "To correct it, pin a frame in the player and refit." * tracked)
        offer(self.starts_button, need)
        self._steps[1].tell(
            describe_track(track) if track and tracked else need or DRAG, done=tracked, is_next=not (need or tracked)
        )
        need = first_need((tracked, "Track the run first."))
        for control in (self.table_button, self.poses_button):
            offer(control, need)
        self._steps[2].tell(need, is_next=tracked)

    def _load_meshes(self) -> None:
        if paths := dialogs.choose_files(self, "Choose the meshes", MESHES):
            self.run_step(
                "Reading the meshes",
                lambda project, _: tracking.load_meshes(project, paths),
                drops=self._importer.fit_at_stake,
            )

    def _place_knee(self) -> None:
        self.run_step(
            "Placing the knee", lambda project, _: tracking.place_knee(project), drops=self._importer.fit_at_stake
        )

    def _load_starts(self) -> None:
        track, paths = tracking.track_of(self.document.project), []
        for name in list(track.bones)[: 1 if track.of_knee else None]:
            if not (path := dialogs.choose_file(self, f"Choose the start of {name}", POSES)):
                return
            paths.append(path)
        self.run_step(
            "Reading the starts",
            lambda project, _: tracking.load_starts(project, paths),
            drops=self._importer.fit_at_stake,
        )

    def _track(self) -> None:
        self.run_step("Tracking", tracking.track_meshes)
