"""The first step of a wrist's review and of tracking: the run, and its geometry."""

from carpalknee_app.gui.common import dialogs, import_dialogs
from carpalknee_app.gui.common.importing import Importer
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Step, add_action, button, first_need, menu_button, offer, row, set_flag
from carpalknee_app.views.summaries import describe_run
from carpalknee_app.workflows import runs

CAMERAS = "MayaCam 2 or JointTrack files (*.txt *.csv);;All files (*)"
UNCALIBRATED = "Calibrate the run first."


class RunStep(Step):
    def __init__(self, panel: JobPanel, importer: Importer) -> None:
        self._panel, self._importer = panel, importer
        self.load_button = button(
            "Load run…", "A DICOM file, a TIFF stack, an image or a video",
            lambda: importer.run(dialogs.choose_file(panel, "Choose a run or a radiograph")),
        )  # fmt: skip
        self.folder_button = button(
            "Folder…", "Single frames, or a hospital's CD",
            lambda: importer.run(dialogs.choose_folder(panel, "Choose the folder of a run")),
        )  # fmt: skip
        self.geometry_button, menu = menu_button("Calibrate", "The pixel size and the distances, in mm")
        self.by_hand = add_action(menu, "By hand…", self._calibrate)
        self.by_file = add_action(menu, "From a camera file…", self._load_camera)
        self.second_view = add_action(menu, "Add a second view…", self._load_second)
        super().__init__("1  Run", row(self.load_button, self.folder_button, self.geometry_button))

    @property
    def need(self) -> str:
        run = self._panel.document.project.run
        return first_need((run, "Load a run first."), (run and run.calibrated, UNCALIBRATED))

    def refresh(self) -> None:
        project = self._panel.document.project
        run = project.run
        text = describe_run(run) if run else "Load a fluoroscopy run, or drop it on the window."
        text += " There is a second view." * bool(project.second_run) + f" {self.need}" * bool(run)
        self.tell(text.strip(), done=not self.need, is_next=bool(self.need))
        set_flag(self.load_button, "primary", run is None)
        set_flag(self.geometry_button, "primary", bool(run and self.need))
        offer(self.geometry_button, "" if run else self.need)

    def _calibrate(self) -> None:
        run = runs.run_of(self._panel.document.project, calibrated=False)
        given = import_dialogs.review_geometry(self, run)
        if given and given != runs.Calibration() and dialogs.agreed(self, self._importer.fit_at_stake):
            self._panel.edit(runs.calibrate, given)

    def _load_camera(self) -> None:
        path = dialogs.choose_file(self, "Choose the run's camera file", CAMERAS)
        if path and dialogs.agreed(self, self._importer.fit_at_stake):
            self._panel.edit(runs.load_camera, path)

    def _load_second(self) -> None:
        way = dialogs.choose_one(self, "The second view is", ["one file", "a folder of frames"])
        path = (
            None if way is None else (dialogs.choose_file, dialogs.choose_folder)[way](self, "Choose the second view")
        )
        if path and (camera := dialogs.choose_file(self, "Choose the second view's camera file", CAMERAS)):
            step = self._panel.run_step
            step(
                "Reading the run",
                lambda project, _: runs.load_second_run(project, path, camera),
                drops=self._importer.fit_at_stake,
            )
