"""The knee: from scans to a flexion model, and poses from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side, apply, invert
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.meshes.folders import read_knee_scans
from carpalknee_app.io.meshes.listing import Entry, listed_scans
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy import footprints
from carpalknee_app.knee.anatomy.registration import align_scans
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
from carpalknee_app.knee.model import KneeModel, build_model, check_enough
from carpalknee_app.knee.motion.path import FLEXION_LIMITS, Prediction
from carpalknee_app.knee.motion.probe import fit_probe
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP, PAPER_STEP
from carpalknee_app.knee.planning.measures import measure
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.knee import knee_template


@dataclass(frozen=True, eq=False)
class KneePose:
    """Everything is in the reference scan's own coordinates."""

    matrices: dict[str, Array]  # each moves a bone from where it lies in the reference scan
    footprints: dict[str, Array]  # `acl_femur` and `acl_tibia`, if the knee has them
    measures: dict[str, float]
    within_scans: bool
    doubts: dict[str, float]  # mm: the root mean square error to expect over each bone, and at `acl_tibia`

    @property
    def flexion_deg(self) -> float:
        """Grood-Suntay, less the reference scan's."""
        return self.measures["flexion_deg"]


def load_knee_scans(
    project: Project,
    path: Path,
    labels: Mapping[str, int] | None = None,
    progress: Progress = SILENT,
    listed: Sequence[Entry] = (),
) -> Project:
    """Take one knee's scans, in place of any knee that the project had. `labels` names a label map's values.

    `listed` says which file is which, in place of their names.
    """
    given = listed_scans([replace(entry, subject="") for entry in listed])[""] if listed else None
    scans = read_knee_scans(path, labels, progress, given)
    return replace(_untracked(project), knee_scans=scans, aligned_knee=None, knee_model=None, footprints=None, plans=())


def align_knee(project: Project, side: Side | None, progress: Progress = SILENT) -> Project:
    """Find the knee's axes, poses and footprints. One scan is enough. With no side, the bones' shape gives it."""
    if project.knee and side in (None, project.knee.side):
        return project
    knee = align_scans(project.knee_scans, side, knee_template(), progress)
    progress.report("Finding the footprints")
    found = footprints.from_scans(knee, project.knee_scans)
    return replace(_untracked(project), aligned_knee=knee, knee_model=None, footprints=found, plans=())


def build_knee(
    project: Project, side: Side | None, *, step: float = PAPER_STEP, progress: Progress = SILENT
) -> Project:
    """Align the scans, enlarge their poses by `step` standard deviations, and build the models."""
    if not 0 < step <= LARGEST_STEP:
        raise InputError(
            f"The enlargement's step is {step:g} standard deviations. Give more than 0, and at most {LARGEST_STEP}."
        )
    check_enough([scan.name for scan in project.knee_scans])
    project = align_knee(project, side, progress)
    return replace(project, aligned_knee=None, knee_model=build_model(knee_of(project), step=step, progress=progress))


def _untracked(project: Project) -> Project:
    return replace(project, track=None) if project.track and project.track.of_knee else project


def knee_of(project: Project) -> Knee:
    if project.knee is None:
        raise InputError("This project has no knee. Build one with `carpalknee knee build`.")
    return project.knee


def knee_model_of(project: Project) -> KneeModel:
    if project.knee_model is None:
        raise InputError("This project has no flexion model. Build one from scans at 3 or more angles.")
    return project.knee_model


def pose_of_scan(project: Project, name: str) -> KneePose:
    knee = knee_of(project)
    if name not in knee.scan_names:
        raise InputError(f"There is no scan named {name}. Choose from {', '.join(knee.scan_names)}.")
    scan = knee.scan_names.index(name)
    doubts = np.hypot(knee.misfits[scan, 0], knee.misfits[scan, 1:]).tolist()
    return _pose(project, knee.poses[scan], True, dict(zip(knee.moving, doubts, strict=True)))


def pose_at_flexion(project: Project, flexion_deg: float) -> KneePose:
    if not FLEXION_LIMITS[0] <= flexion_deg <= FLEXION_LIMITS[1]:
        raise InputError(
            f"No knee flexes to {flexion_deg:g} degrees. Give {FLEXION_LIMITS[0]:g} to {FLEXION_LIMITS[1]:g}."
        )
    return _predicted(project, knee_model_of(project).path.predict(np.radians(flexion_deg)))


def pose_from_points(project: Project, path: Path) -> KneePose:
    """The pose that puts the bones under probed points, given in the reference scan's coordinates."""
    model, probe = knee_model_of(project), read_points(path)
    probe = replace(probe, points=apply(model.knee.femur_from_scans[0], probe.points))
    try:
        return _predicted(project, fit_probe(model.knee, model.path, probe).prediction)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _predicted(project: Project, prediction: Prediction) -> KneePose:
    knee = knee_of(project)
    doubts = {
        name: prediction.expected_error(index, knee.bones[name].points[::20]) for index, name in enumerate(knee.moving)
    }
    if project.footprints:
        doubts["acl_tibia"] = prediction.expected_error(TIBIA, project.footprints.tibia)
    return _pose(project, prediction.poses, prediction.within_scans, doubts)


def _pose(project: Project, poses: Array, within_scans: bool, doubts: dict[str, float]) -> KneePose:
    knee, centres = knee_of(project), {}
    if project.footprints:
        in_scan = apply(invert(knee.femur_from_scans[0]), project.footprints.centres_at(poses))
        centres = {"acl_femur": in_scan[0], "acl_tibia": in_scan[1]}
    matrices = dict(zip(knee.moving, knee.in_reference_scan(poses), strict=True))
    measures = {key: float(value) for key, value in measure(knee, poses, project.footprints).items()}
    return KneePose(matrices, centres, measures, within_scans, doubts)
