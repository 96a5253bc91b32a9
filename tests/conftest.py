"""Synthetic cases with known answers. Each is made once."""

from types import SimpleNamespace

import numpy as np
import pytest

from carpalknee_app.geometry.transforms import invert
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.knee import knee_poses, knee_scan
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows.knee import build_knee
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.workflows.wrist import fit_wrist
from tests.support import simulated_ct, strokes_from, write_volume


@pytest.fixture(scope="session", autouse=True)
def user_data_folder(tmp_path_factory):
    """Tests neither read nor write the user's own salt, and nor do the programs that they start."""
    folder = tmp_path_factory.mktemp("user-data")
    # With a random salt, two patients' IDs would share a check value once in 65,536 runs.
    (folder / "CarpalKnee").mkdir()
    (folder / "CarpalKnee" / "salt").write_bytes(b"a salt for tests")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder))
        # Windows and macOS do not heed that variable.
        patch.setattr("carpalknee_app.studies.patient.user_data_path", lambda name, **_: folder / name)
        yield folder


@pytest.fixture(scope="session")
def knee_case(tmp_path_factory):
    """Scans of the synthetic knee, as files too, and `true_pose` in the first scan's coordinates."""
    rng = np.random.default_rng(3)
    scans, frames = zip(*(knee_scan(angle, rng) for angle in (0, 30, 45, 90)), strict=True)
    folder = tmp_path_factory.mktemp("knee")
    for scan in scans:
        write_bones(folder / scan.name, scan.meshes)

    def true_pose(bone, flexion_deg, twist_deg=0.0):
        return frames[0] @ knee_poses(flexion_deg, twist_deg)[bone] @ invert(frames[0] @ knee_poses(0)[bone])

    return SimpleNamespace(scans=scans, folder=folder, true_pose=true_pose, scan_from_femur=frames[0])


@pytest.fixture(scope="session")
def knee_project(knee_case):
    return build_knee(Project.of(KneeStudy(scans=knee_case.scans)), "right")


@pytest.fixture(scope="session")
def wrist_case(tmp_path_factory):
    """A short simulated run with its truth; and files of it, of its own bones, and of a cohort without it."""
    wrist = SyntheticWrist(seed=5)
    simulated = simulate_run(wrist.limb, seed=5, frames=13, size=384, spin=0.4)
    folder = tmp_path_factory.mktemp("wrist")
    write_run(folder / "run.dcm", simulated.run, SOURCE_TO_DETECTOR)
    own_bones = wrist.subject(("neutral",)).scans[0]
    write_bones(folder / "own", own_bones.meshes)
    for seed in (6, 7):
        subject = SyntheticWrist(seed).subject(("neutral", "radial", "ulnar"))
        for scan in subject.scans:
            write_bones(folder / "cohort" / subject.name / scan.name, scan.meshes)
    return SimpleNamespace(wrist=wrist, folder=folder, own_bones=own_bones, **vars(simulated))


@pytest.fixture(scope="session")
def wrist_project(wrist_case):
    return fit_wrist(add_run(Project(), wrist_case.run), wrist_case.radius_at)


@pytest.fixture(scope="session")
def ct_case(tmp_path_factory):
    """Files of one wrist's CT in two poses, strokes on the first, and the true labels of both."""
    folder, truths = tmp_path_factory.mktemp("ct"), {}
    for seed, name in enumerate(("neutral", "flexed")):
        image, truths[name] = simulated_ct(SyntheticWrist(4), name, seed)
        write_volume(folder / f"{name}.nii.gz", image.voxels, image.world_from_index)
        write_volume(folder / f"{name}-strokes.nii.gz", strokes_from(truths[name]), image.world_from_index)
    return SimpleNamespace(folder=folder, truths=truths)
