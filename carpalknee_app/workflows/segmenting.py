"""From a CT or MRI scan of a wrist to labels, and from those to the cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project
from carpalknee_app.io.volumes.images import bare_name, read_image, write_labels
from carpalknee_app.io.volumes.labels import read_numbered
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.segmentation.carrying import carry_labels
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.surfaces import FEWEST_VOXELS, surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, WristScan
from carpalknee_app.wrist.training.segmentation import BACKGROUND, STROKES, Segmentation


def load_image(project: Project, path: Path, series: int | None = None) -> Project:
    """A volume's file, or a folder of DICOM slices. `series` chooses, from 1, if it holds several."""
    image = read_image(path, series)
    # A hospital's folder is often named for the patient.
    name = f"scan {sum(len(each.scans) for each in project.cohort) + 1}" if path.is_dir() else bare_name(path)
    return replace(project, segmentation=Segmentation(name, image, np.zeros(image.voxels.shape, np.uint8), None, {}))


def segmentation_of(project: Project) -> Segmentation:
    if project.segmentation is None:
        raise InputError("There is no scan to segment. Load one first.")
    return project.segmentation


def set_strokes(project: Project, strokes: Array) -> Project:
    return replace(project, segmentation=replace(segmentation_of(project), strokes=strokes))


def load_strokes(project: Project, path: Path) -> Project:
    """1 to 10 are the bones and 11 the background, unless the file names its segments."""
    return set_strokes(project, _on_image(project, path))


def load_labels(project: Project, path: Path) -> Project:
    labels = _on_image(project, path)
    return _with_labels(project, labels * (labels != BACKGROUND))


def grow_strokes(project: Project, progress: Progress = SILENT) -> Project:
    scan = segmentation_of(project)
    drawn = np.bincount(scan.strokes[scan.strokes > 0], minlength=BACKGROUND + 1)
    if not (drawn[BACKGROUND] and drawn[1:BACKGROUND].any()):
        raise InputError(
            f"Draw strokes in each bone, and in the background (label {BACKGROUND}), metacarpals included."
        )
    return _with_labels(project, grow_cut(scan.image, scan.strokes, BACKGROUND, progress))


def segment_like(project: Project, path: Path, progress: Progress = SILENT, *, series: int | None = None) -> Project:
    """Load another pose of the wrist that is segmented, and carry its labels over."""
    done = segmentation_of(project)
    if done.labels is None or not done.labels.any():
        raise InputError("The first scan has no labelled bones to carry over. Segment it first.")
    project = load_image(project, path, series)
    try:
        return _with_labels(
            project, carry_labels(done.image, done.labels, segmentation_of(project).image, BONES, progress)
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def find_surfaces(project: Project, progress: Progress = SILENT) -> Project:
    scan, labels = segmentation_of(project), _labels_of(project)
    found = [label for label, count in enumerate(np.bincount(labels[labels > 0])) if count >= FEWEST_VOXELS]
    meshes = fan_out(
        lambda label: surface_of(labels == label, scan.image.world_from_index), found, progress, "Making surfaces"
    )
    return replace(
        project,
        segmentation=replace(
            scan, surfaces={BONES[label - 1]: mesh for label, mesh in zip(found, meshes, strict=True)}
        ),
    )


def save_labels(project: Project, path: Path) -> None:
    write_labels(path, Volume(_labels_of(project), segmentation_of(project).image.world_from_index), BONES)


def add_to_cohort(project: Project, subject: str) -> Project:
    """Add the segmented scan to a subject's, in place of any of the same name."""
    scan = segmentation_of(project)
    if missing := [name for name in BONES if name not in scan.surfaces]:
        raise InputError(f"The {', '.join(missing)} must be segmented too. A model needs all ten bones.")
    cohort = list(project.cohort)
    if subject not in (names := [each.name for each in cohort]):
        cohort.append(Subject(subject, ()))
    index = [*names, subject].index(subject)
    others = (each for each in cohort[index].scans if each.name != scan.name)
    cohort[index] = Subject(subject, (*others, WristScan(scan.name, scan.surfaces)))
    return replace(project, cohort=tuple(cohort), wrist_model=None, wrist_fit=None)


def _on_image(project: Project, path: Path) -> Array:
    labels = read_numbered(path, STROKES).on_grid_of(segmentation_of(project).image)
    if not labels.any():
        raise InputError(f"{path} does not lie over the image. Give the labels that were drawn on it.")
    return labels


def _with_labels(project: Project, labels: Array) -> Project:
    return replace(project, segmentation=replace(segmentation_of(project), labels=labels, surfaces={}))


def _labels_of(project: Project) -> Array:
    labels = segmentation_of(project).labels
    if labels is None:
        raise InputError("The scan has no labels yet. Draw strokes, and grow them.")
    return labels
