"""What `carpalknee track` does."""

import json
from argparse import Namespace

from carpalknee_app.cli.output import check_outputs, save_and_describe
from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.progress import Progress
from carpalknee_app.views.tables import track_columns
from carpalknee_app.workflows import runs, tracking
from carpalknee_app.workflows.planning import plan_of


def with_runs(project: Project, arguments: Namespace) -> Project:
    paths, cameras = arguments.runs, arguments.camera or []
    if len(paths) > 2 or len(cameras) not in (len(paths), 2 * (len(paths) - 1)):
        raise InputError("Give one run, or two runs with a --camera file for each.")
    calibration = runs.Calibration(arguments.pixel, arguments.distance, arguments.depth, arguments.ruler)
    project = runs.load_run(project, paths[0], *cameras[:1], series=arguments.series, calibration=calibration)
    return runs.load_second_run(project, paths[1], cameras[1]) if len(paths) > 1 else project


def track(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    is_trial = arguments.runs[0].suffix.lower() == ".cfg"
    if sum(map(bool, (is_trial, arguments.mesh, arguments.knee))) != 1:
        raise InputError("Say what to track: an Autoscoper .cfg file, or runs with either --mesh or --knee.")
    if not (arguments.start or is_trial) or (arguments.knee and len(arguments.start) > 1):
        raise InputError(
            "Give a --start pose file for each mesh, or for a knee's femur. In the window you can drag them."
        )
    if is_trial:
        project = tracking.load_trial(Project(), arguments.runs[0], arguments.start)
    elif arguments.knee:
        project = tracking.place_knee(with_runs(open_project(arguments.knee), arguments), arguments.start[0])
    else:
        project = tracking.load_meshes(with_runs(Project(), arguments), arguments.mesh, arguments.start)
    project = tracking.track_meshes(project, progress, metal=arguments.metal)
    if not arguments.json:
        save_and_describe(project, arguments.output)
        return
    save_project(project, arguments.output)
    print(json.dumps(track_columns(project, plan_of(project, None))))
