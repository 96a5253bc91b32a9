"""The knee: from scans to a flexion model, and poses from it. Points are in the reference scan's coordinates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import Side, apply, invert
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.meshes.folders import read_knee_scans
from carpalknee_app.io.meshes.listing import Entry, listed_scans
from carpalknee_app.knee.anatomy import footprints
from carpalknee_app.knee.anatomy.registration import align_scans
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee, KneeScan
from carpalknee_app.knee.model import KneeModel, build_model, check_enough
from carpalknee_app.knee.motion.path import FLEXION_LIMITS, Prediction
from carpalknee_app.knee.motion.probe import fit_probe
from carpalknee_app.knee.paper.enlargement import LARGEST_STEP, PAPER_STEP
from carpalknee_app.knee.planning.measures import measure
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.knee import knee_template
from carpalknee_app.studies.patient import Origin
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows import patients
from carpalknee_app.workflows.checks import check_choice, check_side

__all__ = ["KneePose", "build_knee", "load_knee_scans", "pose_at_flexion", "pose_from_points", "pose_of_scan"]

EVERY_POINT = 20  # One in this many of a bone's points is enough to average an error over.


@dataclass(frozen=True, eq=False)
class KneePose:
    """A pose of the knee, in the reference scan's coordinates.

    `matrices` has a 4x4 for the tibia and the patella, which moves the bone from where it lies in the reference scan.
    `footprints` has the centres `acl_femur` and `acl_tibia`, if the knee has them. Each key of `measures` ends in its
    unit, such as `flexion_deg`. `within_scans` is False where the pose is a guess beyond the scanned range.
    `expected_error_mm` is the root mean square error to expect over each bone, and at `acl_tibia`.
    """

    matrices: dict[str, Array]
    footprints: dict[str, Array]
    measures: dict[str, float]
    within_scans: bool
    expected_error_mm: dict[str, float]

    @property
    def flexion_deg(self) -> float:
        """Grood and Suntay's, less the reference scan's."""
        return self.measures["flexion_deg"]


def load_knee_scans(
    project: Project,
    path: AnyPath,
    labels: Mapping[str, int] | None = None,
    progress: Progress = SILENT,
    listed: Sequence[Entry] = (),
) -> Project:
    """Add one knee's scans as a new study: a folder with a label map, or a folder of meshes, for each angle.

    `labels` gives each bone's value in label maps that do not name theirs. `listed` is the window's table of which
    file is which, in place of their names.
    """
    scans = read_scans(Path(path), labels, progress, listed)
    patients.note_admission(project, Origin())
    return add_knee(project, scans)


def read_scans(
    path: Path, labels: Mapping[str, int] | None, progress: Progress, listed: Sequence[Entry] = ()
) -> tuple[KneeScan, ...]:
    given = listed_scans([replace(entry, subject="") for entry in listed])[""] if listed else None
    return read_knee_scans(path, labels, progress, given)


def add_knee(project: Project, scans: Sequence[KneeScan]) -> Project:
    return patients.admit(project, Origin()).with_study(KneeStudy(scans=tuple(scans)))


def align_knee(project: Project, side: Side | None = None, progress: Progress = SILENT) -> Project:
    """Find the knee's axes, poses and footprints. One scan is enough. With no side, the bones' shape gives it."""
    check_side(side)
    study = knee_study(project)
    if study.knee and side in (None, study.knee.side):
        return project.choose_study(study)
    knee = align_scans(study.scans, side, knee_template(), progress)
    progress.report("Finding the footprints")
    found = footprints.from_scans(knee, study.scans)
    for tracking in project.trackings_of(study):  # They followed the bones as they were aligned before.
        project = project.with_study(replace(tracking, track=None, knee_key=None))
    return project.with_study(replace(study, aligned=knee, model=None, footprints=found, plans=()))


def build_knee(
    project: Project, side: Side | None = None, *, step: float = PAPER_STEP, progress: Progress = SILENT
) -> Project:
    """Align three or more scans, find the ACL's footprints, and build the model of flexion.

    `side` is "left" or "right". With none, the bones' shape gives it. `step` is the paper's enlargement of the
    poses, in standard deviations.
    """
    if not 0 < step <= LARGEST_STEP:
        raise InputError(
            f"The enlargement's step is {step:g} standard deviations.",
            f"Give more than 0, and at most {LARGEST_STEP}.",
        )
    check_enough([scan.name for scan in knee_study(project).scans])
    project = align_knee(project, side, progress)
    study, knee = aligned_knee(project)
    return project.with_study(replace(study, aligned=None, model=build_model(knee, step=step, progress=progress)))


def pose_of_scan(project: Project, name: str) -> KneePose:
    """The pose in the scan of this name."""
    study, knee = aligned_knee(project)
    check_choice("scan", name, knee.scan_names)
    scan = knee.scan_names.index(name)
    misfits = np.hypot(knee.misfits[scan, 0], knee.misfits[scan, 1:])
    errors = dict(zip(knee.moving, misfits.tolist(), strict=True))
    return _pose(study, knee, knee.poses[scan], within_scans=True, errors=errors)


def pose_at_flexion(project: Project, flexion_deg: float) -> KneePose:
    """The pose that the model predicts at a flexion, which counts from the reference scan's."""
    least, most = FLEXION_LIMITS
    if not least <= flexion_deg <= most:
        raise InputError(f"No knee flexes to {flexion_deg:g} degrees.", f"Give {least:g} to {most:g}.")
    study, model = modelled_knee(project)
    return _predicted(study, model.knee, model.path.predict(np.radians(flexion_deg)))


def pose_from_points(project: Project, path: AnyPath) -> KneePose:
    """The pose that puts the bones under the probed points in a file."""
    study, model = modelled_knee(project)
    probe = read_points(Path(path))
    probe = replace(probe, points=apply(model.knee.femur_from_scans[0], probe.points))
    try:
        prediction = fit_probe(model.knee, model.path, probe).prediction
    except InputError as error:
        raise error.about(path) from None
    return _predicted(study, model.knee, prediction)


def knee_study(project: Project) -> KneeStudy:
    study = project.find(KneeStudy)
    if study is None:
        raise InputError("This project has no knee.", "Load its scans, and build it.", action=Action.BUILD_KNEE)
    return study


def aligned_knee(project: Project) -> tuple[KneeStudy, Knee]:
    study = knee_study(project)
    if study.knee is None:
        raise InputError("This project has no knee yet, only its scans.", "Build it.", action=Action.BUILD_KNEE)
    return study, study.knee


def modelled_knee(project: Project) -> tuple[KneeStudy, KneeModel]:
    study = project.find(KneeStudy)
    if study is None or study.model is None:
        raise InputError(
            "This project has no flexion model.", "Build one from scans at 3 or more angles.", action=Action.BUILD_KNEE
        )
    return study, study.model


def _predicted(study: KneeStudy, knee: Knee, prediction: Prediction) -> KneePose:
    errors = {
        name: prediction.expected_error(index, knee.bones[name].points[::EVERY_POINT])
        for index, name in enumerate(knee.moving)
    }
    if study.footprints:
        errors["acl_tibia"] = prediction.expected_error(TIBIA, study.footprints.tibia)
    return _pose(study, knee, prediction.poses, within_scans=prediction.within_scans, errors=errors)


def _pose(study: KneeStudy, knee: Knee, poses: Array, *, within_scans: bool, errors: dict[str, float]) -> KneePose:
    centres = {}
    if study.footprints:
        femoral, tibial = apply(invert(knee.femur_from_scans[0]), study.footprints.centres_at(poses))
        centres = {"acl_femur": femoral, "acl_tibia": tibial}
    return KneePose(
        matrices=dict(zip(knee.moving, knee.in_reference_scan(poses), strict=True)),
        footprints=centres,
        measures={key: float(value) for key, value in measure(knee, poses, study.footprints).items()},
        within_scans=within_scans,
        expected_error_mm=errors,
    )
