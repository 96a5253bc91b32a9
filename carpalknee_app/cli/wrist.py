"""What `carpalknee wrist` does."""

import json
from argparse import Namespace

from carpalknee_app.cli.bar import progress_bar
from carpalknee_app.cli.output import check_outputs, save_and_describe
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.report.tables import fit_columns
from carpalknee_app.workflows import wrist


def train(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    with progress_bar() as progress:
        project = wrist.train_wrist(wrist.load_cohort(Project(), arguments.folders, progress), progress)
    save_and_describe(project, arguments.output)


def fit(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    project = wrist.load_run(Project(), arguments.run, arguments.camera)
    if arguments.model:
        project = wrist.load_wrist_model(project, arguments.model)
    if arguments.bones:
        project = wrist.load_own_bones(project, arguments.bones)
    with progress_bar() as progress:
        project = wrist.fit_wrist(project, arguments.radius_at, arguments.side, progress)
    if not arguments.json:
        save_and_describe(project, arguments.output)
        return
    save_project(project, arguments.output)
    assert project.wrist_fit and project.run
    print(json.dumps({"side": project.wrist_fit.side, **fit_columns(project.wrist_fit, project.run)}))
