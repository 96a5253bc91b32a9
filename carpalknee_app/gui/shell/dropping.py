"""Starting the right job for whatever is dropped on the window."""

from collections.abc import Callable
from pathlib import Path

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.shell.workspace import Workspace
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.volumes.labels import read_segments
from carpalknee_app.progress import Progress
from carpalknee_app.workflows import segmenting
from carpalknee_app.workflows.info import Kind, job_for

OWN_BONES = "Use as this wrist's own bones"
COHORT = "Train a model on them"


def take(window: Workspace, paths: list[Path]) -> None:
    if paths:
        window.jobs.start("Looking at the files", lambda _: job_for(paths), lambda job: _start(window, *job))


def _start(window: Workspace, kind: Kind, paths: list[Path], camera: Path | None) -> None:
    path = paths[0]
    match kind:
        case "project":
            window.files.open(path)
        case "run" if window.layouts.current in ("Track", "Knee"):
            window.importer.run(path, camera=camera, to_track=True)
        case "run":
            window.importer.run(path, window.wrist_panel.fit, camera)
        case "camera" if window.document.run:
            window.wrist_panel.run.load_camera(path)
        case "camera":
            _refuse(window, f"{path.name} calibrates a run, and none is shown.", "Load or choose its run first.")
        case "knee":
            window.importer.knee_scans(path, window.knee_panel.build)
        case "wrists":
            _take_wrists(window, path)
        case "volume":
            window.importer.scan(path)
        case "segments":
            _show_meshes(window, lambda progress: read_segments(path, progress))
        case "trial":
            window.importer.trial(path)
        case "mesh" if window.document.run and (window.layouts.current == "Track" or not window.document.fit):
            window.layouts.show("Track")
            window.track_panel.load_meshes(paths)
        case "mesh":
            _show_meshes(window, lambda _: {each.stem: read_mesh(each, as_saved=True) for each in paths})
        case "poses" if not (window.document.tracking and window.document.fit):
            _refuse(window, f"{path.name} places meshes to track, and none are shown.", "Load or choose them first.")
        case "poses" if len(paths) == 1:
            window.track_panel.load_starts(paths)
        case _:
            _refuse(
                window, f"{path.name} can serve in several ways.", "Load it by the button of the step that needs it."
            )


def _refuse(window: Workspace, cause: str, remedy: str) -> None:
    """A drop changes only the study that is shown, though a workflow would take any other that suits."""
    window.jobs.failed.emit(InputError(cause, remedy))


def _take_wrists(window: Workspace, path: Path) -> None:
    """Bones name no patient, so only the user can say that they are this one's."""
    use: str | None = COHORT
    if window.document.wrist and window.layouts.current == "Wrist":
        use = dialogs.decide(
            window, "Are these this patient's own bones, from a CT of this wrist?", [COHORT, OWN_BONES]
        )
    if use == OWN_BONES:
        window.importer.own_bones(path)
    elif use == COHORT:
        window.importer.cohort(path, window.model_panel.train, afresh=True)


def _show_meshes(window: Workspace, read: Callable[[Progress], dict[str, Mesh]]) -> None:
    def show(meshes: dict[str, Mesh]) -> None:
        window.admission.add_research(
            lambda project: segmenting.show_meshes(project, meshes), lambda: window.turn_to("Models")
        )

    window.jobs.start("Reading the meshes", read, show)
