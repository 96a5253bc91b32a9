"""`carpalknee wrist`: a patient's run, and its finding."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from carpalknee_app.cli.destination import Destination
from carpalknee_app.cli.inputs import Comparison, RunOptions, Runs
from carpalknee_app.cli.options import (
    AsJson,
    Labels,
    Model,
    Pair,
    PaperThresholds,
    ProgressBar,
    Side,
    StudyNumber,
    numbers,
)


def fit(
    runs: Runs,
    /,
    *,
    side: Side | None = None,
    radius_at: Annotated[tuple[float, ...] | None, numbers("COL,ROW", example="230,310", counts=[2])] = None,
    model: Model = None,
    bones: Annotated[Path | None, Parameter(metavar="DIR")] = None,
    labels: Labels = None,
    method: Literal["default", "paper"] = "default",
    paper_thresholds: PaperThresholds = False,
    run_options: RunOptions = RunOptions(),
    destination: Destination = Destination(),
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Fit the ten bones to every frame of a run.

    Parameters
    ----------
    side
        By default what the DICOM file says.
    radius_at
        Should the wrist not be found: a point on the radius, near the joint, in the first frame.
    bones
        The patient's own ten bones from CT, as meshes or a label map.
    method
        The paper's is slower.
    """
    from carpalknee_app.cli.results import print_finding
    from carpalknee_app.workflows.findings import reassess
    from carpalknee_app.workflows.wrist import fit_wrist, load_own_bones, load_wrist_model

    file = destination.open()
    project = run_options.load(file.project, runs)
    if model:
        project = load_wrist_model(project, model)
    if bones:
        project = load_own_bones(project, bones, labels, progress)

    project = fit_wrist(project, radius_at, side, progress, method=method)
    if paper_thresholds:
        project = reassess(project, paper_thresholds=True)
    file.save(project, notes=destination.notes)
    print_finding(project, as_json=as_json)


def finding(
    project: Path,
    /,
    *,
    study: StudyNumber = None,
    update: bool = False,
    paper_thresholds: Annotated[bool | None, Parameter(negative="--no-paper-thresholds")] = None,
    pair: Pair = None,
    comparison: Comparison = Comparison(),
    as_json: AsJson = False,
    progress: ProgressBar,
) -> None:
    """Give a fitted run's stored finding, and its measures.

    Parameters
    ----------
    update
        Make a new finding by this version's rules, and save it.
    paper_thresholds
        Judge it afresh, with or without the paper's thresholds for the Mahalanobis distance. Only --update saves that.
    """
    from carpalknee_app.cli.projects import open_wrist
    from carpalknee_app.cli.results import print_finding, print_pair_test
    from carpalknee_app.workflows.findings import reassess

    file = open_wrist(project, study)
    assessed = file.project
    if update or paper_thresholds is not None:
        assessed = reassess(assessed, paper_thresholds=paper_thresholds)
    compared = comparison.applied_to(assessed)
    if update:
        file.save(assessed)  # The comparison is only for this printing.

    if pair:
        print_pair_test(compared, *pair, as_json=as_json)
    else:
        print_finding(compared, as_json=as_json)
