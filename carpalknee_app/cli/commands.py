"""What each command does. Results go to standard output, and progress to standard error."""

import json
from argparse import Namespace
from itertools import count
from pathlib import Path

import numpy as np

from carpalknee_app.cli.bar import progress_bar
from carpalknee_app.errors import InputError
from carpalknee_app.io.files import refuse_overwrite
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.report.summaries import describe_project
from carpalknee_app.report.tables import fit_columns
from carpalknee_app.workflows import knee, wrist
from carpalknee_app.workflows.demo import write_demo
from carpalknee_app.workflows.export import export_meshes, export_table
from carpalknee_app.workflows.info import describe_file


def window(arguments: Namespace) -> int:
    from carpalknee_app.gui.application import run_window

    return run_window(arguments.project, demo=arguments.demo)


def demo(arguments: Namespace) -> None:
    names = (Path("carpalknee-demo" + (f"-{number}" if number > 1 else "")) for number in count(1))
    folder = _output(arguments, arguments.output or next(name for name in names if not name.exists()))
    with progress_bar() as progress:
        written = write_demo(folder, progress)
    for path in written:
        print(path)


def knee_build(arguments: Namespace) -> None:
    output = _output(arguments, arguments.output)
    with progress_bar() as progress:
        project = knee.load_knee_scans(Project(), arguments.scans, progress)
        project = knee.build_knee(project, arguments.side, step=arguments.step, progress=progress)
    save_project(project, output)
    print(*describe_project(project), sep="\n")


def knee_pose(arguments: Namespace) -> None:
    model = knee.knee_model_of(open_project(arguments.project))
    if arguments.scan is not None:
        pose = knee.pose_of_scan(model, arguments.scan)
    elif arguments.flexion is not None:
        pose = knee.pose_at_flexion(model, arguments.flexion)
    else:
        pose = knee.pose_from_points(model, arguments.points)
    if arguments.json:
        facts = {"flexion_deg": pose.flexion_deg, "within_scans": pose.within_scans, "expected_error_mm": pose.doubts}
        print(json.dumps({name: matrix.tolist() for name, matrix in pose.matrices.items()} | facts))
        return
    print(f"Flexion: {pose.flexion_deg:.1f} degrees{'' if pose.within_scans else ', outside the scanned range'}.")
    for name, matrix in pose.matrices.items():
        print(f"{name.capitalize()}, to about {pose.doubts[name]:.1f} mm:")
        print(np.array2string(matrix, precision=4, suppress_small=True))


def wrist_train(arguments: Namespace) -> None:
    output = _output(arguments, arguments.output)
    with progress_bar() as progress:
        project = wrist.train_wrist(wrist.load_cohort(Project(), arguments.folders, progress), progress)
    save_project(project, output)
    print(*describe_project(project), sep="\n")


def wrist_fit(arguments: Namespace) -> None:
    output = _output(arguments, arguments.output)
    project = wrist.load_run(Project(), arguments.run, arguments.camera)
    if arguments.model:
        project = wrist.load_wrist_model(project, arguments.model)
    if arguments.bones:
        project = wrist.load_own_bones(project, arguments.bones)
    with progress_bar() as progress:
        project = wrist.fit_wrist(project, arguments.radius_at, arguments.side, progress)
    save_project(project, output)
    assert project.wrist_fit and project.run
    if arguments.json:
        print(json.dumps({"side": project.wrist_fit.side} | fit_columns(project.wrist_fit, project.run)))
    else:
        print(*describe_project(project), sep="\n")


def export(arguments: Namespace) -> None:
    targets = [_output(arguments, path) for path in (arguments.meshes, arguments.csv) if path]
    if not targets:
        raise InputError("Say what to export: --meshes DIR, --csv FILE, or both.")
    project = open_project(arguments.project)
    if arguments.csv:
        export_table(project, arguments.csv)
    if arguments.meshes:
        with progress_bar() as progress:
            export_meshes(project, arguments.meshes, progress)


def info(arguments: Namespace) -> None:
    print(*describe_file(arguments.file, arguments.camera), sep="\n")


def _output(arguments: Namespace, path: Path) -> Path:
    """Checked before the job, so that nobody waits for a refusal."""
    if not arguments.force:
        refuse_overwrite(path)
    return path
