"""Starting the right job for whatever is dropped on the window."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.volumes.labels import read_segments
from carpalknee_app.workflows import runs, tracking
from carpalknee_app.workflows.info import Kind, job_for

if TYPE_CHECKING:
    from carpalknee_app.gui.shell.main_window import MainWindow


def take(window: MainWindow, paths: list[Path]) -> None:
    look = partial(
        window.jobs.start, "Looking at the files", lambda _: job_for(paths), lambda job: _start(window, *job)
    )
    if paths:
        window.jobs.once_idle(look)


def _start(window: MainWindow, kind: Kind, paths: list[Path], camera: Path | None) -> None:
    project, importer, show, step = (
        window.document.project,
        window.importer,
        window.layouts.show,
        window.track_panel.run_step,
    )
    tracks, path, at_stake = window.layouts.current in ("Track", "Knee"), paths[0], importer.fit_at_stake

    def afresh(layout: str, start: Callable[[], object]) -> None:
        """Another patient's files must never join this project unasked."""

        def begin() -> None:
            show(layout)
            start()

        window.files.new(begin)

    if kind == "project":
        window.files.open(path)
    elif kind == "run" and tracks and not project.run:
        show("Track")
        importer.run(path, camera=camera)
    elif kind == "run":
        afresh(
            "Track" if tracks else "Wrist",
            lambda: importer.run(path, (lambda: None) if tracks else window.wrist_panel.fit, camera),
        )
    elif kind == "camera":
        if dialogs.agreed(window, at_stake):
            window.track_panel.edit(runs.load_camera, path)
    elif kind == "knee":
        afresh("Knee", lambda: importer.knee_scans(path, window.knee_panel.build))
    elif kind == "wrists" and project.run and window.layouts.current == "Wrist":
        importer.own_bones(path)
    elif kind == "wrists":
        afresh("Models", lambda: importer.cohort(path, window.model_panel.train))
    elif kind == "volume":
        show("Segment")
        importer.scan(path)
    elif kind == "segments":
        show("Models")
        step(
            "Reading the segments",
            lambda project, progress: replace(project, loose_meshes=read_segments(path, progress)),
        )
    elif kind == "trial":
        afresh("Track", lambda: step("Reading the trial", lambda project, _: tracking.load_trial(project, path)))
    elif kind == "mesh" and project.run:
        show("Track")
        step("Reading the meshes", lambda project, _: tracking.load_meshes(project, paths), drops=at_stake)
    elif kind == "mesh":
        show("Models")
        step(
            "Reading the meshes",
            lambda project, _: replace(
                project, loose_meshes={path.stem: read_mesh(path, as_saved=True) for path in paths}
            ),
        )
    elif kind == "poses" and len(paths) == 1:
        step("Reading the starts", lambda project, _: tracking.load_starts(project, paths), drops=at_stake)
    else:
        dialogs.show_error(
            window,
            InputError(f"{path.name} can serve in several ways. Load it by the button of the step that needs it."),
        )
