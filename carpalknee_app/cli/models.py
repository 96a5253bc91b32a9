"""The commands that make a wrist model, and the scans and runs to try one on."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from carpalknee_app.cli.options import (
    OUTPUT,
    Force,
    Labels,
    OptionalWhole,
    ProgressBar,
    Series,
    Whole,
    exactly_one,
    several,
)

GUIDE = Parameter(group=exactly_one("Guide"))


def segment(
    image: Path,
    /,
    *,
    output: Annotated[Path, OUTPUT, Parameter(metavar="LABELS")],
    strokes: Annotated[Path | None, GUIDE, Parameter(metavar="LABELS")] = None,
    like: Annotated[tuple[Path, Path] | None, GUIDE, Parameter(metavar="IMAGE LABELS")] = None,
    series: Series = None,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Label the bones of a wrist's CT or MRI scan.

    Parameters
    ----------
    image
        A volume's file, or a folder of DICOM slices.
    output
        NRRD, NIfTI or MetaImage.
    strokes
        1 to 10 in the bones, and 11 in the background.
    like
        Another pose of this wrist, segmented.
    """
    from carpalknee_app.cli.projects import check_outputs
    from carpalknee_app.io.volumes.images import check_label_ending
    from carpalknee_app.studies.project import Project
    from carpalknee_app.workflows import segmenting

    check_outputs(output, force=force)
    check_label_ending(output)
    if like:
        other_image, other_labels = like
        project = segmenting.load_labels(segmenting.load_image(Project(), other_image), other_labels)
        project = segmenting.segment_like(project, image, progress, series=series)
    else:
        assert strokes
        project = segmenting.load_strokes(segmenting.load_image(Project(), image, series), strokes)
        project = segmenting.grow_strokes(project, progress)
    segmenting.save_labels(project, output)


def train(
    folders: Annotated[list[Path], Parameter(name="FOLDER")],
    /,
    *,
    output: Annotated[Path, OUTPUT, Parameter(metavar="MODEL.h5")],
    labels: Labels = None,
    shape_modes: OptionalWhole = None,
    pose_modes: OptionalWhole = None,
    healthy: Annotated[list[str] | None, several("SUBJECT", at_least=0)] = None,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Train shape and pose models on a cohort.

    Parameters
    ----------
    folders
        Each is a subject, or a folder of subjects.
    output
        A research project, with the cohort and its model.
    shape_modes
        Keep only this many. The paper keeps 15.
    pose_modes
        Keep only this many. The paper keeps 2.
    healthy
        Make these the healthy reference. With no names, everyone.
    """
    from carpalknee_app.cli.projects import check_outputs, print_study
    from carpalknee_app.io.project import Project, save_project
    from carpalknee_app.workflows.findings import mark_healthy
    from carpalknee_app.workflows.patients import research_study
    from carpalknee_app.workflows.wrist import load_cohort, train_wrist

    check_outputs(output, force=force)
    project = load_cohort(Project(), folders, labels, progress)
    project = train_wrist(project, progress, shape_modes=shape_modes, pose_modes=pose_modes)
    if healthy is not None:
        everyone = [subject.name for subject in research_study(project).cohort]
        project = mark_healthy(project, healthy or everyone)
    save_project(project, output)
    print_study(project)


def simulate(
    subject: Path | None = None,
    /,
    *,
    output: Annotated[Path, OUTPUT, Parameter(metavar="RUN.dcm")],
    seed: Whole = 0,
    dissociation: Annotated[float, Parameter(metavar="MM")] = 0.0,
    dose: float = 1.0,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Simulate a run of 39 frames, as DICOM.

    Parameters
    ----------
    subject
        One subject's scans. By default a synthetic wrist.
    seed
        Chooses the synthetic wrist, and the noise.
    dissociation
        How far the synthetic gap opens.
    dose
        As a multiple of the clinical one.
    """
    from carpalknee_app.cli.projects import check_outputs
    from carpalknee_app.workflows import simulating

    check_outputs(output, force=force)
    column, row = simulating.simulate(
        output, subject=subject, seed=seed, dissociation=dissociation, dose=dose, progress=progress
    )
    print(f"Saved a simulated run. Its radius is at {column:.0f},{row:.0f}.")


def population(
    *,
    output: Annotated[Path, OUTPUT, Parameter(metavar="DIR")],
    count: Whole = 25,
    seed: Whole = 0,
    force: Force = False,
    progress: ProgressBar,
) -> None:
    """Write synthetic wrists in five poses, as a cohort.

    Parameters
    ----------
    count
        How many wrists.
    seed
        That of the first wrist.
    """
    from carpalknee_app.cli.projects import check_outputs
    from carpalknee_app.workflows.simulating import write_population

    check_outputs(output, force=force)
    write_population(output, count, abs(seed), progress)
