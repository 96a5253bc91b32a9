"""The scored cases, by the scorer that comes with them. These are extra, and skip without the reference data."""

import json
import subprocess
import sys

import numpy as np
import pytest

from carpalknee_app.cli.main import main
from carpalknee_app.geometry.alignment import Target, align, axis_starts
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.transforms import apply, scale_of
from carpalknee_app.io.meshes.folders import read_cohort
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import Project
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.io.volumes.images import read_image
from carpalknee_app.knee.anatomy.parameters import euler_angles
from carpalknee_app.simulation.knee import knee_bone
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows import segmenting
from carpalknee_app.workflows.info import describe_file
from carpalknee_app.workflows.knee import align_knee, load_knee_scans
from carpalknee_app.wrist.anatomy.kinematics import wrist_angles
from carpalknee_app.wrist.training.registration import register_subject
from tests.benchmarks.tracking import implant_errors
from tests.support import SHARED, dice, needs_shared

pytestmark = needs_shared


def score(job, case, *words):
    command = [sys.executable, SHARED / "tools/score.py", job, SHARED / "cases" / case, *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("case", ["meshes", "labels-3mm", "measured"])
def test_real_knee_bones_meet_their_targets(case):
    errors = score("knee", f"knee/{case}")
    targets = {
        "scan": 0.2,
        "probe_acl": 0.6 if "labels" in case else 0.3,
        "probe_patella": 0.4,
        "footprint": 2.5,
        "angle": 2,
    }
    for start, target in targets.items():
        assert max(error for key, error in errors.items() if key.startswith(start)) <= target, start


def test_flexion_is_the_true_grood_suntay_flexion():
    case = SHARED / "cases/knee/meshes"
    knee = align_knee(load_knee_scans(Project(), case / "scans"), "right").study.knee
    for blind in json.loads((case / "truth.json").read_text())["blind"]:
        pose = knee.femur_from_scans[0] @ [blind["tibia"]] @ np.linalg.inv(knee.femur_from_scans[0])
        assert np.degrees(knee.flexion_of(pose)) == pytest.approx(blind["flexion_deg"], abs=1)


@pytest.mark.parametrize(
    ("path", "labels", "side", "has_acl"),
    [
        ("spl-knee-atlas", None, "left", True),
        ("openknee-oks003", None, "left", True),
        (
            "pymskt/SAG_3D_DESS_RIGHT_bones_cart_men_fib-label.nrrd",
            {"femur": 5, "tibia": 6, "patella": 7},
            "right",
            False,
        ),
        ("patellar-instability-skm/segmentation.nrrd", {"femur": 1, "patella": 2, "tibia": 3}, "left", False),
    ],
)
def test_real_single_scans_get_sensible_axes(path, labels, side, has_acl):
    study = align_knee(load_knee_scans(Project(), SHARED / "data/knee" / path, labels), None).study
    assert study.side == side
    assert (study.footprints is not None) == has_acl
    assert (np.abs(np.degrees(euler_angles(study.knee.bone_axes[-1]))) < [30, 6, 15]).all()


@pytest.mark.parametrize("own_bones", [True, False])
def test_simulated_runs_of_a_real_wrist_meet_their_targets_and_findings(own_bones):
    cases = {"healthy": "normal", "dissociated": "dissociated", "low-dose": "normal"}
    words = ["--no-click", "--own-bones"] if own_bones else ["--no-click"]
    scores = [score("wrist", f"wrist/{case}", *words) for case in cases]
    keys = ("in_plane", "centre_3d", "rotation_deg", "radius_surface", "sl_centres", "sl_nearest")
    targets = (0.18, 0.5, 2.5, 0.6, 0.15, 0.15) if own_bones else (0.4, 1.2, 5, 0.9, 0.4, 0.35)
    for key, target in zip(keys, targets, strict=True):
        assert np.mean([each[key] for each in scores]) <= target, key
    assert [each["finding"] for each in scores] == list(cases.values())


def test_every_real_image_volume_and_mesh_is_described():
    others = (".md", ".txt", ".csv", ".sto", ".osim", ".dat", ".raw", ".ctbl", ".json")
    for path in sorted((SHARED / "data").rglob("*")):
        if path.is_file() and path.suffix not in others and not path.name.startswith(("LICENSE", "COPYING")):
            assert describe_file(path), path


def test_five_codecs_agree():
    frames = {path.parent.name: read_run(path).frames.astype(int) for path in (SHARED / "data/dicom").glob("*/*/XA1*")}
    errors = {codec: np.abs(own - frames["RLE"]).mean() for codec, own in frames.items()}
    assert len(errors) == 5
    assert errors["JPLL"] == errors["JLSL"] == 0
    assert max(errors.values()) < 5


def test_a_brown_subject_opens_as_it_comes():
    (subject,) = read_cohort([SHARED / "data/wrist/brown-66582/66582"])
    registered = register_subject(subject, wrist_template())
    flexions = np.degrees(wrist_angles(registered.poses)[:, 0])
    assert registered.side == "left"
    assert flexions[1:] - flexions[0] == pytest.approx([36, -28, -4, 11, 40, -20, -30, 25], abs=6)


def test_real_implants_are_found_from_starts_5_mm_and_5_degrees_off():
    errors, _ = implant_errors(starts=2)
    assert ((errors[..., 0] < 1) & (errors[..., 1] < 2)).mean() >= 0.9


@pytest.mark.parametrize("cohort", [True, False])
def test_a_real_x_ray_is_fitted(tmp_path, cohort):
    words = []
    if cohort:
        assert main(["wrist", "train", str(SHARED / "cases/wrist/cohort"), "-o", str(tmp_path / "m.h5")]) == 0
        words = ["--model", tmp_path / "m.h5"]
    assert score("xray", "wrist/real-xray", *words)["worst"] <= 2


def test_the_ct_scans_are_segmented():
    folder = SHARED / "cases/wrist/ct"
    project = segmenting.load_image(Project(), folder / "neutral-ct.nii.gz")
    first = segmenting.grow_strokes(segmenting.load_strokes(project, folder / "neutral-strokes.nii.gz"))
    second = segmenting.segment_like(first, folder / "radial-ct.nii.gz")
    for done, name, target in ((first, "neutral", 0.94), (second, "radial", 0.93)):
        scores = dice(done.study.segmentation.labels, read_image(folder / f"{name}-truth.nii.gz").voxels)
        assert scores.mean() >= target
        assert scores.min() >= 0.88


def similarity_distance(built_in, real, starts):
    """The mean distance, both ways, between the surfaces once aligned. Cut ends are left out."""
    found = align(built_in, real, starts, scaling=True).target_from_source
    distances = []
    for source, target, transform in ((built_in, real, found), (real, built_in, np.linalg.inv(found))):
        points = apply(transform, source.sample(2000)[0])
        nearest, faces = target.nearest(points)
        distances.append(np.linalg.norm(nearest - points, axis=1)[~target.ignored[faces]].mean())
    return np.mean(distances * np.array([1, scale_of(found)]))


@pytest.mark.parametrize("scan", ["brown_right/pose-1", "davis-1_right/neutral"])
def test_the_built_in_carpals_lie_near_real_ones(scan):
    for name, mesh in list(wrist_template().meshes.items())[2:]:
        real = read_mesh(SHARED / f"cases/wrist/cohort/{scan}/{name}.ply")
        distance = similarity_distance(Target(mesh), Target(real), axis_starts(mesh, real))
        print(f"{scan} {name}: {distance:.2f} mm")
        assert distance <= 0.7


@pytest.mark.parametrize("name", ["femur", "tibia", "patella"])
def test_the_built_in_knee_lies_near_the_real_one(name):
    meshes = (
        knee_bone(name, reach=70, spacing=1.2),
        read_mesh(SHARED / f"cases/knee/meshes/scans/flexion-00/{name}.ply"),
    )
    built_in, real = (Target(mesh, None if name == "patella" else cut_end(mesh)) for mesh in meshes)
    distance = similarity_distance(built_in, real, axis_starts(*meshes))
    print(f"{name}: {distance:.2f} mm")
    assert distance <= 1.5
