"""Results as files for other programs."""

from pathlib import Path

import numpy as np

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.io.files import replacing
from carpalknee_app.io.folders import write_bones
from carpalknee_app.io.project import Project
from carpalknee_app.knee.curves import curves
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.report.tables import curve_columns, fit_columns, write_table


def export_meshes(project: Project, folder: Path, progress: Progress = SILENT) -> None:
    """A folder of bones for each fitted frame, in the camera's coordinates; and one for each knee scan,
    in the reference scan's."""
    fit, model = project.wrist_fit, project.knee_model
    if fit is None and model is None:
        raise InputError("This project has no wrist fit and no knee model, so it has no posed meshes to export.")
    if fit:
        for frame in progress.over("Writing meshes", np.flatnonzero(fit.fitted).tolist()):
            posed = zip(fit.surfaces.items(), fit.poses[frame], strict=True)
            write_bones(folder / f"{frame:04d}", {name: mesh.moved(pose) for (name, mesh), pose in posed})
    if model:
        knee = model.knee
        for scan, poses in zip(knee.scan_names, knee.poses, strict=True):
            placed = invert(knee.femur_from_scans[0]) @ np.concatenate([[np.eye(4)], poses])
            meshes = {name: mesh.moved(pose) for (name, mesh), pose in zip(knee.bones.items(), placed, strict=True)}
            write_bones(folder / Path(scan).name.lstrip("."), meshes)


def export_table(project: Project, path: Path, joint: str | None = None) -> None:
    """The wrist's measures at each frame, or the knee's against flexion. `joint` chooses, if the project has both."""
    fit = project.wrist_fit if joint != "knee" else None
    model = project.knee_model if joint != "wrist" else None
    if fit and model:
        raise InputError("This project has both a knee and a wrist. Say whose measures to export (--joint).")
    if fit and project.run:
        columns = fit_columns(fit, project.run)
    elif model:
        columns = curve_columns(curves(model, project.footprints))
    else:
        raise InputError(f"This project has no measures of the {joint or 'knee or the wrist'}. Build or fit it first.")
    with replacing(path) as draft:
        write_table(draft, columns)
