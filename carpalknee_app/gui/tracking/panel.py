"""Tracking any meshes, or one of the project's knees."""

from pathlib import Path

from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.exporting import Exporter
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.run_step import RunStep
from carpalknee_app.gui.common.widgets import Step, button, first_need, offer, row
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.summaries import describe_track
from carpalknee_app.workflows import tracking
from carpalknee_app.xray.result import Track

MESHES = "Meshes (*.stl *.ply *.obj *.vtk *.vtp *.iv)"
POSES = "Pose files (*.tra *.jts *.jtak)"
DRAG = "Drag each outline onto its shadow in the player. Comma and full stop turn it, and Shift with an arrow tilts it."


class TrackPanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs, importer: Importer, exporter: Exporter) -> None:
        super().__init__(document, jobs)
        self.run = RunStep(self, importer, to_track=True)

        self.meshes_button = button("Load meshes…", "Bones or implants, in mm", self._choose_meshes)
        self.knee_button = button("This knee", "Its flexion model then needs only the femur placed", self._place_knee)
        self._subject_step = Step("2  What to track", row(self.meshes_button, self.knee_button))

        self.track_button = button("Track", "Follow the meshes through the run", self._follow)
        self.starts_button = button(
            "Load starts…", "A pose file for each mesh, in place of dragging", self.choose_starts
        )
        self._track_step = Step("3  Track", row(self.track_button, self.starts_button))

        self.table_button = button("Table…", "Each frame's measures, as CSV", exporter.table)
        self.poses_button = button("Poses…", "For Autoscoper or JointTrack", exporter.poses)
        self._export_step = Step("4  Export", row(self.table_button, self.poses_button))
        self.fill(self.run, self._subject_step, self._track_step, self._export_step)
        self.refresh()

    def refresh(self) -> None:
        track = self._track
        tracked = bool(track and track.tracked)
        self.run.refresh()

        need = self.run.need
        offer(self.meshes_button, need)
        offer(self.knee_button, need or first_need((self._knees(), "Build a knee's model first, under Knee.")))
        self._subject_step.tell(
            ", ".join(track.bones) if track else need, done=bool(track), is_next=not (need or track)
        )

        need = need or first_need((track, "Choose what to track first."))
        offer(
            self.track_button, need or first_need((not tracked, "To correct it, pin a frame in the player and refit."))
        )
        offer(self.starts_button, need)
        text = describe_track(track) if track and tracked else need or DRAG
        self._track_step.tell(text, done=tracked, is_next=not (need or tracked))

        need = first_need((tracked, "Track the run first."))
        for control in (self.table_button, self.poses_button):
            offer(control, need)
        self._export_step.tell(need, is_next=tracked)

    def load_meshes(self, paths: list[Path]) -> None:
        self.run_step(
            "Reading the meshes", lambda project, _: tracking.load_meshes(project, paths), drops=self._at_stake
        )

    def load_starts(self, paths: list[Path]) -> None:
        self.run_step(
            "Reading the starts", lambda project, _: tracking.load_starts(project, paths), drops=self._at_stake
        )

    def choose_starts(self) -> None:
        track = self._track
        if track is None:
            return
        paths = []
        for name in ["femur"] if track.of_knee else track.bones:
            path = dialogs.choose_file(self, f"Choose the start of {name}", POSES)
            if path is None:
                return
            paths.append(path)
        self.load_starts(paths)

    @property
    def _track(self) -> Track | None:
        return self.document.tracking.track if self.document.tracking else None

    @property
    def _at_stake(self) -> str:
        return "tracking" if self._track and self._track.tracked else ""

    def _knees(self) -> dict[int, str]:
        """Those that have a model, by the numbers of their studies."""
        return {
            number: study.dated_title
            for number, study in enumerate(self.document.project.studies, 1)
            if isinstance(study, KneeStudy) and study.model
        }

    def _choose_meshes(self) -> None:
        if paths := dialogs.choose_files(self, "Choose the meshes", MESHES):
            self.load_meshes(paths)

    def _place_knee(self) -> None:
        knees = self._knees()
        number = next(iter(knees)) if len(knees) == 1 else dialogs.choose_number(self, "Which knee?", knees)
        if number:
            self.run_step(
                "Placing the knee", lambda project, _: tracking.place_knee(project, knee=number), drops=self._at_stake
            )

    def _follow(self) -> None:
        self.run_step("Tracking", tracking.track_meshes)
