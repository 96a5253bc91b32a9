"""The commands that run the papers' tests."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from carpalknee_app.cli.options import (
    PAPER_FRAMES,
    PAPER_STEP,
    AsJson,
    File,
    Force,
    Labels,
    OptionalWhole,
    Pair,
    PaperThresholds,
    ProgressBar,
    Step,
    StudyNumber,
    Whole,
    exactly_one,
    several,
)
from carpalknee_app.errors import InputError
from carpalknee_app.progress import Progress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KNEES = Parameter(group=exactly_one("Knees"))

Fits = Annotated[list[Path] | None, several("FIT.h5")]
Plot = Annotated[Path | None, Parameter(metavar="FILE.png")]


def validate_knee(
    knees: Annotated[Path | None, KNEES] = None,
    /,
    *,
    phantom: Annotated[bool, KNEES] = False,
    study: StudyNumber = None,
    labels: Labels = None,
    step: Step = PAPER_STEP,
    blind: Annotated[list[str] | None, several("SCAN")] = None,
    modes: OptionalWhole = None,
    clamp: Annotated[float | None, Parameter(metavar="SD")] = None,
    csv: File = None,
    report: Annotated[Path | None, Parameter(metavar="FILE.pdf")] = None,
    force: Force = False,
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Run the paper's tests, for representation and for prediction.

    Parameters
    ----------
    knees
        A project, a folder of scans, or a folder of either.
    phantom
        The synthetic phantom, with its twisted and blind scans.
    blind
        Scans to keep out of all training.
    modes
        Keep only this many of the enlarged model's modes.
    clamp
        Hold its coefficients within this.
    csv
        Write every trial, with each parameter's error.
    report
        Write the tables and the box plots.
    """
    from carpalknee_app.cli.projects import check_outputs
    from carpalknee_app.views.knee.text import describe_linearity, describe_validation
    from carpalknee_app.views.tables import trial_columns
    from carpalknee_app.workflows import knee_validation

    check_outputs(csv, report, force=force)
    if phantom:
        studies, phantom_blind = knee_validation.synthetic_phantom(progress)
        blind = blind or phantom_blind
    else:
        assert knees
        studies = knee_validation.read_knees(knees, labels, progress, study=study)
    settings = knee_validation.Settings(step=step, modes=modes, clamp=clamp)
    validation = knee_validation.validate_knees(studies, blind or (), settings, progress)

    if csv:
        knee_validation.export_trials(validation, csv)
    if report:
        knee_validation.export_report(validation, report)
    if as_json:
        print(json.dumps(trial_columns(validation)))
        return
    print(*describe_validation(validation), "", sep="\n")
    for name, knee in validation.knees.items():
        print(f"{name}: {describe_linearity(knee)}")


def validate_wrist(
    cohort: list[Path] | None = None,
    /,
    *,
    subjects: OptionalWhole = None,
    paper_subjects: Whole = 3,
    shape_modes: Annotated[list[int] | None, several("N")] = None,
    frames: Whole = PAPER_FRAMES,
    lateral: bool = False,
    real: Annotated[list[tuple[Path, Path]] | None, Parameter(metavar="FIT.h5 SUBJECT")] = None,
    study: StudyNumber = None,
    plot: Plot = None,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Run the paper's tests of accuracy.

    Parameters
    ----------
    cohort
        The subjects to leave out in turn. By default 25 synthetic wrists.
    subjects
        Test only the first N.
    paper_subjects
        How many the paper's slower method fits.
    shape_modes
        Also fit with each of these numbers of modes.
    frames
        In each simulated run.
    lateral
        Flexion, seen from the side.
    real
        Instead, compare a fitted run with its subject's CT. It may be repeated.
    plot
        Draw those runs' pose scores.
    """
    from carpalknee_app.cli.projects import check_picture
    from carpalknee_app.views.wrist.paper_tables import table_one
    from carpalknee_app.workflows import wrist_validation

    check_picture(plot, force=force)
    if real:
        _compare_with_ct(real, study, plot, progress)
        return
    if plot:
        raise InputError("--plot draws the pose scores of real runs.", "Give those with --real FIT.h5 SUBJECT.")
    design = wrist_validation.Study(
        tested=subjects, by_paper=paper_subjects, shape_modes=shape_modes or (), frames=frames, lateral=lateral
    )
    print(*table_one(wrist_validation.leave_one_out(cohort or (), design, progress)), sep="\n")


def roc(
    *,
    healthy: Fits = None,
    injured: Fits = None,
    study: StudyNumber = None,
    pair: Pair = None,
    count: Whole = 100,
    seed: Whole = 0,
    paper_thresholds: PaperThresholds = False,
    plot: Plot = None,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Measure how well an injury is detected.

    Parameters
    ----------
    healthy
        Fitted runs of wrists that are known to be healthy.
    injured
        Fitted runs of wrists that are known to be injured.
    count
        With no fits, this many synthetic wrists.
    seed
        That of the first of them.
    plot
        Draw the ROC curves.
    """
    from carpalknee_app.cli.projects import check_picture
    from carpalknee_app.views.wrist.paper_tables import detection_table
    from carpalknee_app.workflows.detection import SCAPHOLUNATE, study_fits, study_synthetic

    check_picture(plot, force=force)
    if healthy or injured or pair:
        result = study_fits(
            healthy or (), injured or (), pair or SCAPHOLUNATE, progress, paper_thresholds=paper_thresholds, study=study
        )
    else:
        result = study_synthetic(count, abs(seed), progress, paper_thresholds=paper_thresholds)
        print("Simulated runs of synthetic wrists.")

    if plot:
        from carpalknee_app.views.wrist.model_plots import roc_picture  # matplotlib is slow to import.

        _save_figure(roc_picture(result.detectors), plot)
    verdicts = [(outcome.group, outcome.verdict) for outcome in result.outcomes]
    print(*detection_table(result.detectors, verdicts), sep="\n")


def _compare_with_ct(
    cases: Sequence[tuple[Path, Path]], study: int | None, plot: Path | None, progress: Progress
) -> None:
    from carpalknee_app.cli.projects import open_wrist
    from carpalknee_app.views.wrist.paper_tables import table_two
    from carpalknee_app.workflows.wrist_validation import against_ct

    results = {str(fit): against_ct(open_wrist(fit, study).project, subject, progress) for fit, subject in cases}
    if plot:
        from carpalknee_app.views.wrist.model_plots import pose_scores_picture  # matplotlib is slow to import.

        _save_figure(pose_scores_picture({name: result.pose_scores for name, result in results.items()}), plot)
    print(*table_two({name: result.errors for name, result in results.items()}), sep="\n")


def _save_figure(figure: Figure, path: Path) -> None:
    from carpalknee_app.io.files import replacing

    with replacing(path) as draft:
        figure.savefig(draft)
