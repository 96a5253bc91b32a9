"""Loading a case."""

from pathlib import Path

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.panel import JobPanel
from carpalknee_app.gui.widgets import button, group, row, text_label
from carpalknee_app.io.labels import UnnamedLabels
from carpalknee_app.io.project import Project
from carpalknee_app.io.runs import needs_camera
from carpalknee_app.knee.scans import STRUCTURES
from carpalknee_app.progress import Progress
from carpalknee_app.report.summaries import counted, describe_run
from carpalknee_app.workflows import knee, wrist


class CasePanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.scans_button = button(
            "Load scans…",
            "A folder with a label map, or a folder of meshes, for each angle",
            lambda: self._load_scans(dialogs.choose_folder(self, "Choose the folder of one knee's scans")),
        )
        self.label_map_button = button(
            "One label map…",
            "A single scan, to see its axes and footprints",
            lambda: self._load_scans(dialogs.choose_file(self, "Choose a label map")),
        )
        self.run_button = button("Load run…", "A DICOM run, or an image with its camera file", self._load_run)
        self.bones_button = button("Own bones…", "Optional: this wrist's ten bones, from CT", self._load_bones)
        self.cohort_button = button("Load cohort…", "A folder laid out as subject/pose/bone.ply", self._load_cohort)
        self.model_button = button("Load model…", "A project in which a model was trained", self._load_model)
        self._knee_text, self._wrist_text = text_label(), text_label()
        self.fill(
            group("Knee", row(self.scans_button, self.label_map_button), self._knee_text),
            group(
                "Wrist",
                row(self.run_button, self.bones_button),
                row(self.cohort_button, self.model_button),
                self._wrist_text,
            ),
        )
        self.refresh()

    def refresh(self) -> None:
        project = self.document.project
        names = ", ".join(scan.name for scan in project.knee_scans)
        self._knee_text.setText(
            f"{counted(len(project.knee_scans), 'scan')}: {names}." if names else "No scans are loaded."
        )
        lines = [describe_run(project.run) if project.run else "No run is loaded."]
        if project.own_bones:
            lines.append(f"Own bones: {project.own_bones.name}.")
        if project.cohort:
            scans = sum(len(subject.scans) for subject in project.cohort)
            lines.append(f"Cohort: {counted(len(project.cohort), 'wrist')} in {counted(scans, 'scan')}.")
        self._wrist_text.setText("\n".join(lines))

    def _load_scans(self, path: Path | None) -> None:
        if path and self.agreed(self._knee()):
            self._read_scans(path, None)

    def _read_scans(self, path: Path, labels: dict[str, int] | None) -> None:
        project = self.document.project

        def work(progress: Progress) -> Project | UnnamedLabels:
            try:
                return knee.load_knee_scans(project, path, labels, progress)
            except UnnamedLabels as question:
                return question

        def done(result: Project | UnnamedLabels) -> None:
            if isinstance(result, Project):
                self.document.edit(result)
            elif answer := dialogs.name_labels(self, result.volumes, STRUCTURES):
                self._read_scans(path, answer)

        self.jobs.start("Reading the scans", work, done)

    def _knee(self) -> str:
        project = self.document.project
        return "knee and its graft plans" if project.plans else "knee" if project.knee else ""

    def _load_run(self) -> None:
        path = dialogs.choose_file(self, "Choose a DICOM run or an image")
        if path is None:
            return
        camera = dialogs.choose_file(self, f"Choose the camera file of {path.name}") if needs_camera(path) else None
        if camera or not needs_camera(path):
            self.run_step(
                "Reading the run", lambda project, _: wrist.load_run(project, path, camera), drops=self._fit()
            )

    def _load_bones(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose the folder of this wrist's ten bones"):
            self.run_step(
                "Reading the bones", lambda project, _: wrist.load_own_bones(project, folder), drops=self._fit()
            )

    def _load_cohort(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose a subject, or a folder of subjects"):
            self.run_step(
                "Reading the cohort",
                lambda project, progress: wrist.load_cohort(project, [folder], progress=progress),
                drops=self._model(),
            )

    def _load_model(self) -> None:
        if path := dialogs.choose_file(self, "Choose a project with a wrist model", dialogs.PROJECTS):
            self.run_step(
                "Reading the model", lambda project, _: wrist.load_wrist_model(project, path), drops=self._model()
            )

    def _fit(self) -> str:
        return "wrist fit" if self.document.project.wrist_fit else ""

    def _model(self) -> str:
        trained = "cohort and its model" if self.document.project.cohort and self.document.project.wrist_model else ""
        return ", and its ".join(filter(None, [trained, self._fit()]))
