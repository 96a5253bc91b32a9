"""The first step of a wrist's review and of tracking: the run, and its geometry."""

from pathlib import Path

from carpalknee_app.gui.common import dialogs, import_dialogs
from carpalknee_app.gui.common.importing import Importer, fit_at_stake
from carpalknee_app.gui.common.panel import JobPanel
from carpalknee_app.gui.common.widgets import Step, add_action, button, first_need, menu_button, offer, row, set_flag
from carpalknee_app.views.summaries import describe_run
from carpalknee_app.workflows import runs

CAMERAS = "MayaCam 2 or JointTrack files (*.txt *.csv);;All files (*)"


class RunStep(Step):
    def __init__(self, panel: JobPanel, importer: Importer, *, to_track: bool = False) -> None:
        self._panel = panel
        self._document = panel.document
        self._importer = importer
        self._to_track = to_track
        self.load_button = button("Load run…", "A DICOM file, a TIFF stack, an image or a video", self._load_file)
        self.folder_button = button("Folder…", "Single frames, or a hospital's CD", self._load_folder)
        self.geometry_button, menu = menu_button("Calibrate", "The pixel size and the distances, in mm")
        self.by_hand = add_action(menu, "By hand…", self.calibrate)
        self.by_file = add_action(menu, "From a camera file…", self._load_camera)
        self.second_view = add_action(menu, "Add a second view…", self._load_second_view)
        super().__init__("1  Run", row(self.load_button, self.folder_button, self.geometry_button))

    @property
    def need(self) -> str:
        run = self._document.run
        return first_need((run, "Load a run first."), (run and run.calibrated, "Calibrate the run first."))

    def refresh(self) -> None:
        run = self._document.run
        self.tell(self._description(), done=not self.need, is_next=bool(self.need))
        set_flag(self.load_button, "primary", run is None)
        set_flag(self.geometry_button, "primary", bool(run and self.need))
        offer(self.geometry_button, "" if run else self.need)

    def calibrate(self) -> None:
        run = self._document.run
        given = import_dialogs.review_geometry(self, run) if run else None
        if given and given != runs.Calibration() and dialogs.agreed(self, fit_at_stake(self._document)):
            self._panel.edit(runs.calibrate, given)

    def load_camera(self, path: Path) -> None:
        if dialogs.agreed(self, fit_at_stake(self._document)):
            self._panel.edit(runs.load_camera, path)

    def _description(self) -> str:
        study = self._document.xray
        if study is None or study.run is None:
            return "Load a fluoroscopy run, or drop it on the window."
        sentences = [describe_run(study.run)]
        if study.second_run:
            sentences.append("There is a second view.")
        return " ".join([*sentences, self.need]).strip()

    def _load_file(self) -> None:
        if path := dialogs.choose_file(self, "Choose a run or a radiograph"):
            self._importer.run(path, to_track=self._to_track)

    def _load_folder(self) -> None:
        if path := dialogs.choose_folder(self, "Choose the folder of a run"):
            self._importer.run(path, to_track=self._to_track)

    def _load_camera(self) -> None:
        if path := dialogs.choose_file(self, "Choose the run's camera file", CAMERAS):
            self.load_camera(path)

    def _load_second_view(self) -> None:
        way = dialogs.choose_one(self, "The second view is", ["one file", "a folder of frames"])
        if way is None:
            return
        title = "Choose the second view"
        path = dialogs.choose_folder(self, title) if way else dialogs.choose_file(self, title)
        camera = dialogs.choose_file(self, "Choose the second view's camera file", CAMERAS) if path else None
        if path and camera:
            self._panel.run_step(
                "Reading the run",
                lambda project, _: runs.load_second_run(project, path, camera),
                drops=fit_at_stake(self._document),
            )
