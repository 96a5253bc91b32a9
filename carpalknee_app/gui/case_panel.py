"""Loading a case."""

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.panel import JobPanel
from carpalknee_app.gui.widgets import button, group, row, text_label
from carpalknee_app.io.runs import needs_camera
from carpalknee_app.report.summaries import counted, describe_run
from carpalknee_app.workflows import knee, wrist


class CasePanel(JobPanel):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__(document, jobs)
        self.scans_button = button("Load scans…", "A folder with one folder of meshes for each angle", self._load_scans)
        self.run_button = button("Load run…", "A DICOM run, or an image with its camera file", self._load_run)
        self.bones_button = button("Own bones…", "Optional: this wrist's ten bones, from CT", self._load_bones)
        self.cohort_button = button("Load cohort…", "A folder laid out as subject/pose/bone.ply", self._load_cohort)
        self.model_button = button("Load model…", "A project in which a model was trained", self._load_model)
        self._knee_text, self._wrist_text = text_label(), text_label()
        self.fill(
            group("Knee", self.scans_button, self._knee_text),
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

    def _load_scans(self) -> None:
        if folder := dialogs.choose_folder(self, "Choose the folder of one knee's scans"):
            drops = "knee model" if self.document.project.knee_model else ""
            self.run_step(
                "Reading the scans",
                lambda project, progress: knee.load_knee_scans(project, folder, progress),
                drops=drops,
            )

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
                lambda project, progress: wrist.load_cohort(project, [folder], progress),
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
