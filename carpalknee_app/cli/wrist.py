"""What `carpalknee wrist` does."""

import json
from argparse import Namespace

from carpalknee_app.cli.bar import progress_bar
from carpalknee_app.cli.output import check_outputs, save_and_describe
from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.volumes import check_label_ending
from carpalknee_app.report.tables import fit_columns
from carpalknee_app.report.wrist_tables import table_one, table_two
from carpalknee_app.workflows import segmenting, simulating, wrist, wrist_validation


def train(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    with progress_bar() as progress:
        project = wrist.load_cohort(Project(), arguments.folders, arguments.labels, progress)
        project = wrist.train_wrist(
            project, progress, shape_modes=arguments.shape_modes, pose_modes=arguments.pose_modes
        )
    save_and_describe(project, arguments.output)


def fit(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    project = wrist.load_run(Project(), arguments.run, arguments.camera)
    if arguments.model:
        project = wrist.load_wrist_model(project, arguments.model)
    if arguments.bones:
        project = wrist.load_own_bones(project, arguments.bones, arguments.labels)
    with progress_bar() as progress:
        project = wrist.fit_wrist(project, arguments.radius_at, arguments.side, progress, method=arguments.method)
    if not arguments.json:
        save_and_describe(project, arguments.output)
        return
    save_project(project, arguments.output)
    assert project.wrist_fit and project.run
    print(json.dumps({"side": project.wrist_fit.side, **fit_columns(project.wrist_fit, project.run)}))


def segment(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    check_label_ending(arguments.output)
    with progress_bar() as progress:
        if arguments.like:
            project = segmenting.load_labels(segmenting.load_image(Project(), arguments.like[0]), arguments.like[1])
            project = segmenting.segment_like(project, arguments.image, progress)
        else:
            project = segmenting.load_strokes(segmenting.load_image(Project(), arguments.image), arguments.strokes)
            project = segmenting.grow_strokes(project, progress)
    segmenting.save_labels(project, arguments.output)


def simulate(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    with progress_bar() as progress:
        column, row = simulating.simulate(
            arguments.output,
            subject=arguments.subject,
            seed=arguments.seed,
            dissociation=arguments.dissociation,
            dose=arguments.dose,
            progress=progress,
        )
    print(f"Saved a simulated run. Its radius is at {column:.0f},{row:.0f}.")


def population(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.output)
    with progress_bar() as progress:
        simulating.write_population(arguments.output, arguments.count, abs(arguments.seed), progress)


def validate(arguments: Namespace) -> None:
    check_outputs(arguments, arguments.plot)
    if not arguments.real:
        study = wrist_validation.Study(
            arguments.subjects, arguments.paper_subjects, arguments.shape_modes, arguments.frames, arguments.lateral
        )
        if arguments.plot:
            raise InputError("--plot draws the pose scores of real runs. Give those with --real FIT.h5 SUBJECT.")
        with progress_bar() as progress:
            lines = table_one(wrist_validation.leave_one_out(arguments.cohort, study, progress))
    else:
        with progress_bar() as progress:
            found = {
                str(fit): wrist_validation.against_ct(open_project(fit), subject, progress)
                for fit, subject in arguments.real
            }
        lines = table_two({name: each.errors for name, each in found.items()})
        if arguments.plot:
            wrist_validation.export_pose_scores(found, arguments.plot)
    print(*lines, sep="\n")
