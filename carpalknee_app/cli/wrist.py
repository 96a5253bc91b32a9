"""What `carpalknee wrist` does."""

import json
from argparse import Namespace
from dataclasses import replace

import numpy as np

from carpalknee_app.cli.output import check_outputs, check_picture, save_and_describe
from carpalknee_app.cli.track import with_runs
from carpalknee_app.errors import InputError
from carpalknee_app.io.files import replacing
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.volumes.images import check_label_ending
from carpalknee_app.progress import Progress
from carpalknee_app.views.summaries import describe_project
from carpalknee_app.views.tables import fit_columns, pair_facts
from carpalknee_app.views.wrist import text as wrist_text
from carpalknee_app.views.wrist.paper_tables import detection_table, table_one, table_two
from carpalknee_app.workflows import detection, findings, segmenting, simulating, wrist, wrist_validation


def train(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    project = wrist.load_cohort(Project(), arguments.folders, arguments.labels, progress)
    project = wrist.train_wrist(project, progress, shape_modes=arguments.shape_modes, pose_modes=arguments.pose_modes)
    if arguments.healthy is not None:
        project = findings.mark_healthy(project, arguments.healthy or [each.name for each in project.cohort])
    save_and_describe(project, arguments.output)


def fit(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    project = with_runs(Project(paper_thresholds=arguments.paper_thresholds), arguments)
    if arguments.model:
        project = wrist.load_wrist_model(project, arguments.model)
    if arguments.bones:
        project = wrist.load_own_bones(project, arguments.bones, arguments.labels, progress)
    project = wrist.fit_wrist(project, arguments.radius_at, arguments.side, progress, method=arguments.method)
    save_project(project, arguments.output)
    _print_finding(project, arguments.json)


def finding(arguments: Namespace, progress: Progress) -> None:
    project = open_project(arguments.project)
    project = replace(project, paper_thresholds=project.paper_thresholds or arguments.paper_thresholds)
    if arguments.compare:
        project = findings.compare_with(project, arguments.compare)
    if not arguments.pair:
        _print_finding(project, arguments.json)
        return
    test = findings.compare_bones(project, *arguments.pair)
    if arguments.json:
        print(json.dumps(pair_facts(test)))
    else:
        print(wrist_text.describe_test(test, findings.reference_of(project.wrist_model).title))
        print(f"Their gap runs from {np.nanmin(test.gaps):.1f} to {np.nanmax(test.gaps):.1f} mm.")


def _print_finding(project: Project, as_json: bool) -> None:
    review = findings.review_wrist(project)
    fit, found = review.fit, review.finding
    if as_json:
        facts = {"side": fit.side, **wrist_text.finding_facts(found), "may_hold_text": review.run.may_hold_text}
        other = {"other_run": wrist_text.finding_facts(review.other.finding)} if review.other else {}
        print(json.dumps({**facts, **other, **fit_columns(fit, review.run, found.test.distances)}))
        return
    print(*describe_project(project), "", f"{wrist_text.HEADLINES[found.verdict]}.", sep="\n")
    print(*wrist_text.describe_finding(found), "", sep="\n")
    for title, *cells in wrist_text.measure_table(review, found.key_frame):
        print(f"{title:38}{''.join(f'{cell:20}' for cell in cells)}".rstrip())
    print(wrist_text.POORLY_SEEN)


def roc(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.plot)
    check_picture(arguments.plot)
    paper, pair = arguments.paper_thresholds, arguments.pair or detection.SCAPHOLUNATE
    if arguments.healthy or arguments.injured or arguments.pair:
        study = detection.study_fits(arguments.healthy, arguments.injured, pair, progress, paper_thresholds=paper)
    else:
        study = detection.study_synthetic(arguments.count, abs(arguments.seed), progress, paper_thresholds=paper)
        print("Simulated runs of synthetic wrists.")
    print(*detection_table(study.detectors, [(each.group, each.verdict) for each in study.outcomes]), sep="\n")
    if arguments.plot:
        from carpalknee_app.views.wrist.model_plots import roc_picture  # matplotlib is slow to import.

        with replacing(arguments.plot) as draft:
            roc_picture(study.detectors).savefig(draft)


def segment(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    check_label_ending(arguments.output)
    if arguments.like:
        project = segmenting.load_labels(segmenting.load_image(Project(), arguments.like[0]), arguments.like[1])
        project = segmenting.segment_like(project, arguments.image, progress, series=arguments.series)
    else:
        project = segmenting.load_strokes(
            segmenting.load_image(Project(), arguments.image, arguments.series), arguments.strokes
        )
        project = segmenting.grow_strokes(project, progress)
    segmenting.save_labels(project, arguments.output)


def simulate(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    column, row = simulating.simulate(
        arguments.output,
        subject=arguments.subject,
        seed=arguments.seed,
        dissociation=arguments.dissociation,
        dose=arguments.dose,
        progress=progress,
    )
    print(f"Saved a simulated run. Its radius is at {column:.0f},{row:.0f}.")


def population(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    simulating.write_population(arguments.output, arguments.count, abs(arguments.seed), progress)


def validate(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.plot)
    check_picture(arguments.plot)
    if not arguments.real:
        study = wrist_validation.Study(
            arguments.subjects, arguments.paper_subjects, arguments.shape_modes, arguments.frames, arguments.lateral
        )
        if arguments.plot:
            raise InputError("--plot draws the pose scores of real runs. Give those with --real FIT.h5 SUBJECT.")
        lines = table_one(wrist_validation.leave_one_out(arguments.cohort, study, progress))
    else:
        found = {
            str(fit): wrist_validation.against_ct(open_project(fit), subject, progress)
            for fit, subject in arguments.real
        }
        lines = table_two({name: each.errors for name, each in found.items()})
        if arguments.plot:
            from carpalknee_app.views.wrist.model_plots import pose_scores_picture  # matplotlib is slow to import.

            with replacing(arguments.plot) as draft:
                pose_scores_picture({name: each.pose_scores for name, each in found.items()}).savefig(draft)
    print(*lines, sep="\n")
