"""From a CT or MRI scan of a wrist to labels, and from those to the cohort."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.volumes.images import bare_name, read_image, write_labels
from carpalknee_app.io.volumes.labels import read_numbered
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.segmentation.carrying import carry_labels
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.threads import fan_out
from carpalknee_app.volume.surfaces import FEWEST_VOXELS, surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows.patients import research_study
from carpalknee_app.wrist.anatomy.bones import BONES, Subject, WristScan
from carpalknee_app.wrist.training.segmentation import BACKGROUND, STROKES, Segmentation

__all__ = ["grow_strokes", "load_image", "load_strokes", "save_labels", "segment_like"]


def load_image(project: Project, path: AnyPath, series: int | None = None) -> Project:
    """Load a scan to segment, into a research project: a volume's file, or a folder of DICOM slices.

    `series` chooses, from 1, in a folder that holds several.
    """
    path = Path(path)
    study = research_study(project)
    image = read_image(path, series)
    scan_count = sum(len(subject.scans) for subject in study.cohort)
    # A hospital's folder is often named for the patient.
    name = f"scan {scan_count + 1}" if path.is_dir() else bare_name(path)
    scan = Segmentation(name, image, strokes=np.zeros(image.voxels.shape, np.uint8), labels=None, surfaces={})
    return project.with_study(replace(study, segmentation=scan))


def load_strokes(project: Project, path: AnyPath) -> Project:
    """Load strokes that were drawn on the scan: 1 to 10 in the bones and 11 outside, unless the file names them."""
    return set_strokes(project, _read_on_image(project, Path(path)))


def set_strokes(project: Project, strokes: Array) -> Project:
    return _with_scan(project, replace(segmentation_of(project), strokes=strokes))


def load_labels(project: Project, path: AnyPath) -> Project:
    labels = _read_on_image(project, Path(path))
    return _with_labels(project, labels * (labels != BACKGROUND))


def grow_strokes(project: Project, progress: Progress = SILENT) -> Project:
    """Grow the strokes into whole bones."""
    scan = segmentation_of(project)
    drawn = np.bincount(scan.strokes[scan.strokes > 0], minlength=BACKGROUND + 1)
    if not (drawn[BACKGROUND] and drawn[1:BACKGROUND].any()):
        raise InputError(
            "The bones or the background have no strokes.",
            f"Draw strokes in each bone, and in the background (label {BACKGROUND}), metacarpals included.",
        )
    return _with_labels(project, grow_cut(scan.image, scan.strokes, BACKGROUND, progress))


def segment_like(project: Project, path: AnyPath, progress: Progress = SILENT, *, series: int | None = None) -> Project:
    """Load another pose of the wrist that is segmented, and carry its labels over. `series` is as for `load_image`."""
    done = segmentation_of(project)
    if done.labels is None or not done.labels.any():
        raise InputError("The first scan has no labelled bones to carry over.", "Segment it first.")
    project = load_image(project, path, series)
    try:
        labels = carry_labels(done.image, done.labels, segmentation_of(project).image, BONES, progress)
    except InputError as error:
        raise error.about(path) from None
    return _with_labels(project, labels)


def find_surfaces(project: Project, progress: Progress = SILENT) -> Project:
    scan = segmentation_of(project)
    labels = _labels_of(scan)

    def surface(label: int) -> Mesh:
        return surface_of(labels == label, scan.image.world_from_index)

    found = [label for label, count in enumerate(np.bincount(labels[labels > 0])) if count >= FEWEST_VOXELS]
    meshes = fan_out(surface, found, progress, "Making surfaces")
    surfaces = {BONES[label - 1]: mesh for label, mesh in zip(found, meshes, strict=True)}
    return _with_scan(project, replace(scan, surfaces=surfaces))


def save_labels(project: Project, path: AnyPath) -> None:
    """Write the labels on the scan's own grid, as NRRD, NIfTI or MetaImage."""
    scan = segmentation_of(project)
    write_labels(Path(path), Volume(_labels_of(scan), scan.image.world_from_index), BONES)


def add_to_cohort(project: Project, subject: str) -> Project:
    """Add the segmented scan to a subject's, in place of any of the same name."""
    scan = segmentation_of(project)
    if missing := [name for name in BONES if name not in scan.surfaces]:
        raise InputError(f"The {', '.join(missing)} must be segmented too.", "A model needs all ten bones.")
    study = _segmenting_study(project)
    cohort = list(study.cohort)
    names = [each.name for each in cohort]
    added = WristScan(scan.name, scan.surfaces)
    if subject in names:
        index = names.index(subject)
        others = [each for each in cohort[index].scans if each.name != scan.name]
        cohort[index] = Subject(subject, (*others, added))
    else:
        cohort.append(Subject(subject, (added,)))
    return project.with_study(replace(study, cohort=tuple(cohort), model=None))


def show_meshes(project: Project, meshes: dict[str, Mesh]) -> Project:
    """Meshes that are opened only to be looked at."""
    return project.with_study(replace(research_study(project), loose_meshes=meshes))


def segmentation_of(project: Project) -> Segmentation:
    scan = _segmenting_study(project).segmentation
    assert scan
    return scan


def _segmenting_study(project: Project) -> ModelStudy:
    study = project.find(ModelStudy)
    if study is None or study.segmentation is None:
        raise InputError("There is no scan to segment.", "Load one first.")
    return study


def _read_on_image(project: Project, path: Path) -> Array:
    labels = read_numbered(path, STROKES).on_grid_of(segmentation_of(project).image)
    if not labels.any():
        raise InputError(f"{path} does not lie over the image.", "Give the labels that were drawn on it.")
    return labels


def _with_scan(project: Project, scan: Segmentation) -> Project:
    return project.with_study(replace(_segmenting_study(project), segmentation=scan))


def _with_labels(project: Project, labels: Array) -> Project:
    return _with_scan(project, replace(segmentation_of(project), labels=labels, surfaces={}))


def _labels_of(scan: Segmentation) -> Array:
    if scan.labels is None:
        raise InputError("The scan has no labels yet.", "Draw strokes, and grow them.")
    return scan.labels
