"""What `carpalknee export` and `carpalknee batch` do."""

from argparse import Namespace

from carpalknee_app.cli.export_words import OUTPUTS
from carpalknee_app.cli.output import check_outputs
from carpalknee_app.errors import InputError
from carpalknee_app.io.project import open_project
from carpalknee_app.progress import Progress
from carpalknee_app.workflows import export as exports
from carpalknee_app.workflows.batch import SUMMARY, Settings, run_batch
from carpalknee_app.workflows.findings import compare_with


def export(arguments: Namespace, progress: Progress) -> None:
    paths = [path for word in OUTPUTS if (path := getattr(arguments, word))]
    if not paths:
        raise InputError(f"Say what to export: {', '.join(f'--{word}' for word in OUTPUTS)}.")
    if len({path.resolve() for path in [*paths, arguments.project]}) <= len(paths):
        raise InputError("Two of these files are the same. Give each export, and the project, a name of its own.")
    check_outputs(arguments, *paths)
    project = open_project(arguments.project)
    if arguments.compare:
        project = compare_with(project, arguments.compare)
    progress.report("Exporting")
    for path, write in ((arguments.report, exports.export_report), (arguments.csv, exports.export_table)):
        if path:
            write(project, path, arguments.joint, arguments.plan)
    if arguments.poses:
        exports.export_poses(project, arguments.poses, f".{arguments.pose_format}")
    if arguments.mot:
        exports.export_motion(project, arguments.mot, arguments.joint)
    if arguments.statismo:
        exports.export_shape_model(project, arguments.statismo)
    if arguments.meshes and arguments.view is None and not arguments.at:
        exports.export_meshes(project, arguments.meshes, progress)
        arguments.meshes = None
    if arguments.meshes or arguments.picture or arguments.animation:
        from carpalknee_app.workflows.views import View  # matplotlib is slow to import.

        title = arguments.view or (f"{arguments.joint or ''}:" if arguments.meshes or arguments.joint else "")
        view = View(project, title, arguments.at, arguments.plan)
        for path, save in ((arguments.meshes, view.export_meshes), (arguments.picture, view.export_picture)):
            if path:
                save(path)
        if arguments.animation:
            view.export_animation(arguments.animation, progress)


def batch(arguments: Namespace, progress: Progress) -> int:
    settings = Settings(arguments.side, arguments.model, arguments.camera, arguments.reports)
    rows = run_batch(arguments.folder, arguments.output, settings, progress, force=arguments.force)
    for row in rows:
        print(f"{row['case']}: {row.get('finding') or row['status']}. {row.get('reasons') or ''}".strip())
    print(arguments.output / SUMMARY)
    return int(any(row["status"] == "failed" for row in rows))
