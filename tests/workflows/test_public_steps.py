"""The Python API takes strings for paths, and speaks in degrees and in the reference scan's coordinates."""

import importlib
import inspect
import pkgutil
from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app import workflows
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import MIRROR
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows import batch, export, findings, knee, planning, runs, segmenting, tracking, wrist
from tests.support import changed, random_poses, unpacked

MAYACAM = "image size\n384,384\n\ncamera matrix\n900,0,190\n0,900,190\n0,0,1\n\nrotation\n{}\n\ntranslation\n0\n0\n900"


def public_steps():
    for found in pkgutil.iter_modules(workflows.__path__):
        module = importlib.import_module(f"{workflows.__name__}.{found.name}")
        members = (getattr(module, name) for name in getattr(module, "__all__", ()))
        yield from filter(inspect.isfunction, members)


def test_no_public_step_asks_for_a_path_object():
    hints = {
        f"{step.__name__}({name})": str(parameter.annotation)
        for step in public_steps()
        for name, parameter in inspect.signature(step).parameters.items()
    }
    assert "AnyPath" in hints["load_run(path)"]
    assert [name for name, hint in hints.items() if "pathlib" in hint] == []


def test_the_wrists_steps_take_strings(wrist_case, wrist_project, tmp_path):
    source, out = str(wrist_case.folder), str(tmp_path)
    (tmp_path / "front.txt").write_text(MAYACAM.format("1,0,0\n0,1,0\n0,0,1"))
    (tmp_path / "side.txt").write_text(MAYACAM.format("0,0,-1\n0,1,0\n1,0,0"))
    save_project(wrist_project, f"{out}/p.h5")

    project = wrist.load_own_bones(wrist.load_wrist_model(Project(), f"{out}/p.h5"), f"{source}/own")
    project = runs.load_run(project, f"{source}/run.dcm", f"{out}/front.txt")
    study = runs.load_second_run(project, f"{source}/run.dcm", f"{out}/side.txt").study
    assert (len(study.views), len(study.own_bones.meshes), study.model.synthetic) == (2, 10, True)
    assert findings.compare_with(open_project(f"{out}/p.h5"), f"{out}/p.h5").study.outside_wrist
    for folders in (f"{source}/cohort", [f"{source}/cohort"]):
        assert len(wrist.load_cohort(Project(), folders).study.cohort) == 2


def test_the_exports_take_strings(tmp_path):
    project = open_project(str(unpacked("format-1-wrist", tmp_path)))
    steps = {
        "a.pdf": export.export_report,
        "a.csv": export.export_table,
        "a.mot": export.export_motion,
        "a.png": export.export_picture,
        "meshes": export.export_meshes,
        "poses": export.export_poses,
    }
    for name, step in steps.items():
        step(project, f"{tmp_path}/out/{name}")
    assert {path.name for path in (tmp_path / "out").iterdir()} == set(steps)


def test_the_knees_steps_take_strings(knee_case, knee_project, tmp_path):
    assert len(knee.load_knee_scans(Project(), str(knee_case.folder)).study.scans) == 4
    meshes = knee_case.scans[0].meshes
    rows = {bone: [f"{bone},{x},{y},{z}" for x, y, z in meshes[bone].points[::40]] for bone in meshes}
    (tmp_path / "probe.csv").write_text("\n".join(["bone,x,y,z", *rows["tibia"], *rows["patella"]]))
    (tmp_path / "sites.csv").write_text("\n".join(["bone,x,y,z", rows["femur"][0], rows["tibia"][0]]))
    save_project(knee_project, tmp_path / "p.h5")

    assert knee.pose_from_points(knee_project, f"{tmp_path}/probe.csv").flexion_deg == pytest.approx(0, abs=1)
    assert planning.footprints_from_file(knee_project, f"{tmp_path}/sites.csv").study.footprints.femur.shape == (1, 3)
    with pytest.raises(InputError, match="right knee too"):
        planning.footprints_from_other_knee(knee_project, f"{tmp_path}/p.h5")


def test_the_tracking_steps_take_strings(knee_project, tmp_path):
    tracked = open_project(unpacked("format-1-track", tmp_path))
    export.export_poses(tracked, tmp_path)
    mesh, start = f"{tmp_path}/radius.ply", f"{tmp_path}/radius.tra"
    for given in ((mesh, start), ([mesh], [start])):
        assert tracking.load_meshes(tracked, *given).study.track.poses == pytest.approx(tracked.study.track.poses)

    placed = tracking.place_knee(runs.add_run(knee_project, tracked.study.run))
    folder = tmp_path / "knee"
    export.export_poses(changed(placed, track=replace(placed.study.track, matched=np.ones((2, 3), bool))), folder)
    femur = tracking.place_knee(placed, f"{folder}/femur.tra").study.track.poses[:, 0]
    assert femur == pytest.approx(placed.study.track.poses[:, 0], abs=1e-4)
    with pytest.raises(InputError, match=r"gone\.cfg is not there"):
        tracking.load_trial(Project(), f"{tmp_path}/gone.cfg")


def test_the_segmenting_steps_take_strings(ct_case, tmp_path):
    project = segmenting.load_image(Project(), f"{ct_case.folder}/neutral.nii.gz")
    project = segmenting.load_strokes(project, f"{ct_case.folder}/neutral-strokes.nii.gz")
    project = changed(project, segmentation=replace(project.study.segmentation, labels=ct_case.truths["neutral"]))
    segmenting.save_labels(project, f"{tmp_path}/labels.nrrd")
    assert (tmp_path / "labels.nrrd").is_file()
    with pytest.raises(InputError, match=r"gone\.nii is not there"):
        segmenting.segment_like(project, f"{tmp_path}/gone.nii")


def test_a_batch_takes_strings(tmp_path):
    (tmp_path / "cases").mkdir()
    (tmp_path / "cases/bad.dcm").write_text("no image")
    (row,) = batch.run_batch(f"{tmp_path}/cases", f"{tmp_path}/out", batch.Settings())
    assert (row["case"], row["status"]) == ("bad.dcm", "failed")


@pytest.fixture(scope="module", params=["right", "left"])
def built(request, knee_case, knee_project):
    if request.param == "right":
        return knee_project
    elsewhere = random_poses(np.random.default_rng(2), 1, reach=200)[0] @ MIRROR
    scans = tuple(
        replace(scan, meshes={name: mesh.moved(elsewhere) for name, mesh in scan.meshes.items()})
        for scan in knee_case.scans[1:]
    )
    return knee.build_knee(Project.of(KneeStudy(scans=scans)), "left")


def test_a_measured_plan_can_be_given_back_as_it_is(built):
    settings = {"femoral_site": (30, 35), "tibial_site": (40, 48), "femoral_aim_deg": (50, 20), "diameter": 9}
    project = planning.plan_graft(built, "a", **settings)
    first = planning.measure_plan(project, "a")
    assert [*first.femoral.aim_deg, first.diameter_mm] == pytest.approx([50, 20, 9])
    assert [*first.femoral.grid_percent, *first.tibial.grid_percent] == pytest.approx([30, 35, 40, 48], abs=0.5)
    assert first.measures["flexion_deg"].max() > 55

    reference_scan = project.study.scans[0].meshes
    for bone, tunnel in (("femur", first.femoral), ("tibia", first.tibial)):
        ends = np.array([tunnel.site, tunnel.exit])
        assert Surface(reference_scan[bone]).signed_distance(ends) == pytest.approx([0, 0], abs=0.05)
        assert np.linalg.norm(tunnel.exit - tunnel.site) == pytest.approx(tunnel.length_mm)

    for site in ("site", "grid_percent"):
        again = planning.plan_graft(
            project,
            "b",
            femoral_site=getattr(first.femoral, site),
            tibial_site=getattr(first.tibial, site),
            diameter=first.diameter_mm,
            femoral_aim_deg=first.femoral.aim_deg,
            tibial_aim_deg=first.tibial.aim_deg,
        )
        second = planning.measure_plan(again, "b")
        assert [*second.femoral.exit, *second.tibial.exit] == pytest.approx(
            [*first.femoral.exit, *first.tibial.exit], abs=0.01
        )
        assert second.measures["graft_length_mm"] == pytest.approx(first.measures["graft_length_mm"], abs=0.01)


@pytest.mark.parametrize(
    "step",
    [
        lambda project: wrist.fit_wrist(project, side="Left"),
        lambda project: wrist.fit_wrist(project, method="fast"),
        lambda project: export.export_poses(project, "unwritten", "tra"),
        lambda project: export.export_table(project, "unwritten.csv", "elbow"),
    ],
)
def test_a_misspelt_word_is_refused_with_the_choices(wrist_project, step):
    with pytest.raises(InputError, match="Choose from"):
        step(wrist_project)
