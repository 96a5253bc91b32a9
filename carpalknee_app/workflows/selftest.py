"""Checks that an installation works. Each raises if it does not."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from carpalknee_app.io.dicom.projections import write_run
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
from carpalknee_app.workflows.wrist import fit_wrist

PROJECT = "Prüfung 手/projekt é.h5"


class SelfTestFailed(Exception):
    pass


def check(holds: object, what: str) -> str:
    if not holds:
        raise SelfTestFailed(what)
    return what


def run_checks(folder: Path) -> Iterator[str]:
    """Yields each check as it passes, and leaves `PROJECT` in the folder."""
    path = folder / PROJECT
    project = knee_demo(Project())
    yield check(abs(pose_of_scan(project, "synthetic-flexion-45").flexion_deg - 45) < 2, "A knee's model is built")

    run, plain = simulate_run(DEMO_WRIST.limb, frames=9).run, path.with_name("röntgen.dcm")
    write_run(plain, run, SOURCE_TO_DETECTOR)
    with quiet_itk("The compressed file could not be written.") as itk:
        itk.WriteImage(
            itk.GetImageFromArray(run.frames[0]),
            str(packed := folder / "packed.dcm"),
            useCompression=True,
            compressor="JPEG2000",
        )
    packed = packed.rename(path.with_name("压缩.dcm"))
    lossless = (read_run(packed).frames == run.frames[0]).all()
    yield check(lossless and packed.stat().st_size < run.frames[0].nbytes, "A compressed DICOM file is decoded")

    project = fit_wrist(load_run(project, plain))
    yield check(review_wrist(project).finding.verdict == "dissociated", "A wrist is fitted, and its injury found")

    save_project(project, path)
    reopened, labels = open_project(path), Volume(np.arange(60, dtype=np.uint8).reshape(3, 4, 5), np.eye(4))
    assert reopened.wrist_fit and project.wrist_fit
    write_bones(path.parent, project.wrist_fit.bones)
    whole = [
        (reopened.wrist_fit.poses == project.wrist_fit.poses).all(),
        read_mesh(path.with_name("lunate.ply")).volume > 0,
    ]
    for name in ("标签.nii.gz", "标签.nrrd"):
        write_labels(path.with_name(name), labels, ())
        whole.append((read_image(path.with_name(name)).voxels == labels.voxels).all())
    yield check(all(whole), "Files are saved and reopened under a path that is not ASCII")

    export_report(reopened, path.with_suffix(".pdf"), "wrist")
    yield check(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF"), "A report is written")
