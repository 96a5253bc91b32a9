"""Checks that an installation works. Each raises if it does not."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.itk import quiet_itk
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.io.volumes.images import read_image, write_labels
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows.demo import DEMO_WRIST, knee_demo
from carpalknee_app.workflows.export import export_report
from carpalknee_app.workflows.findings import review_wrist
from carpalknee_app.workflows.knee import pose_of_scan
from carpalknee_app.workflows.runs import load_run
from carpalknee_app.workflows.wrist import fit_wrist, fitted_wrist

PROJECT = "Prüfung 手/projekt é.h5"
FLEXION_TOLERANCE = 2.0  # degrees
FRAMES = 9  # enough to show the injury, and quick to fit


class SelfTestFailed(Exception):
    pass


def check(holds: object, what: str) -> str:
    if not holds:
        raise SelfTestFailed(what)
    return what


def run_checks(folder: AnyPath) -> Iterator[str]:
    """Yields each check as it passes. It leaves `PROJECT` in the folder, with a knee study and then a wrist study."""
    folder = Path(folder)
    path = folder / PROJECT

    project = knee_demo()
    flexion = pose_of_scan(project, "synthetic-flexion-45").flexion_deg
    yield check(abs(flexion - 45) < FLEXION_TOLERANCE, "A knee's model is built")

    run = simulate_run(DEMO_WRIST.limb, frames=FRAMES).run
    run_path = path.with_name("röntgen.dcm")
    write_run(run_path, run, SOURCE_TO_DETECTOR)
    is_decoded = _survives_compression(run.frames[0], folder / "packed.dcm", path.with_name("压缩.dcm"))
    yield check(is_decoded, "A compressed DICOM file is decoded")

    wrist, _ = fitted_wrist(fit_wrist(load_run(Project(), run_path)))
    project = project.with_study(wrist)
    yield check(review_wrist(project).finding.verdict == "dissociated", "A wrist is fitted, and its injury found")

    are_whole = _fit_survives_saving(project, path) and _labels_survive_saving(path.parent)
    yield check(are_whole, "Files are saved and reopened under a path that is not ASCII")

    report = path.with_suffix(".pdf")
    export_report(open_project(path), report, "wrist")
    yield check(report.read_bytes().startswith(b"%PDF"), "A report is written")


def _survives_compression(frame: Array, draft: Path, path: Path) -> bool:
    """ITK cannot write to every name, so the file gets its own afterwards."""
    with quiet_itk("The compressed file could not be written.") as itk:
        itk.WriteImage(itk.GetImageFromArray(frame), str(draft), useCompression=True, compressor="JPEG2000")
    draft.rename(path)
    is_lossless = bool((read_run(path).frames == frame).all())
    return is_lossless and path.stat().st_size < frame.nbytes


def _fit_survives_saving(project: Project, path: Path) -> bool:
    save_project(project, path)
    _, fit = fitted_wrist(project)
    _, reopened = fitted_wrist(open_project(path))
    write_bones(path.parent, fit.bones)
    return np.array_equal(reopened.poses, fit.poses) and read_mesh(path.with_name("lunate.ply")).volume > 0


def _labels_survive_saving(folder: Path) -> bool:
    labels = Volume(np.arange(60, dtype=np.uint8).reshape(3, 4, 5), np.eye(4))
    paths = [folder / "标签.nii.gz", folder / "标签.nrrd"]
    for path in paths:
        write_labels(path, labels, ())
    return all(np.array_equal(read_image(path).voxels, labels.voxels) for path in paths)
