import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.workflows.batch import run_batch
from carpalknee_app.workflows.detection import study_fits
from tests.cli.support import copy_of, names_anna, rows_of
from tests.support import pose_error


def test_the_knee_from_folder_to_pose(run, knee_case, tmp_path):
    project = tmp_path / "knee.h5"
    assert "of 2,125,764 poses" in run("knee", "build", knee_case.folder, "-o", project)
    assert open_project(project).study.side == "right"
    points = knee_case.scans[0].meshes["tibia"].points
    for words, angle, tolerance in [(("--scan", "flexion-45"), 45, 0.1), (("--flexion", 60), 60, 1.5)]:
        pose = json.loads(run("knee", "pose", project, *words, "--json"))
        assert pose_error(pose["tibia"], knee_case.true_pose("tibia", angle), points) < tolerance
    assert "outside the scanned range" in run("knee", "pose", project, "--flexion", -10)
    assert "Choose from flexion-00" in run("knee", "pose", project, "--scan", "other", status=1)

    run("export", project, "--meshes", tmp_path / "meshes")
    wanted = knee_case.scans[0].meshes["patella"].moved(knee_case.true_pose("patella", 90)).centroid
    assert read_mesh(tmp_path / "meshes/flexion-90/patella.ply").centroid == pytest.approx(wanted, abs=0.1)


def test_a_knee_is_planned_validated_and_exported(run, knee_project, tmp_path):
    project = tmp_path / "=knee.h5"
    save_project(knee_project, project)
    assert "25% from the back" in run("knee", "footprints", project, "--grid")
    plan = json.loads(run("knee", "plan", project, "--tibial-site", "45,50", "--diameter", 9, "--json"))
    assert plan["tibial"]["grid_percent"] == pytest.approx([45, 50])
    assert "45% from the front" in run("knee", "plan", project)

    said = run("knee", "validate", tmp_path, "--blind", "flexion-45", "--csv", tmp_path / "trials.csv")
    assert "Blind, n = 1" in said
    run("export", project, "--csv", tmp_path / "curves.csv")
    trials = rows_of(tmp_path / "trials.csv")
    assert len(trials) == 4 * 9
    assert trials[0]["knee"] == "'=knee.h5"
    curves = rows_of(tmp_path / "curves.csv")
    assert [float(row["acl_length_mm"]) for row in curves] == plan["acl_length_mm"]


def test_the_wrist_from_cohort_to_export(run, wrist_case, tmp_path):
    model = tmp_path / "model.h5"
    project = tmp_path / "fit.h5"
    folder = wrist_case.folder
    assert "2 wrists in 6 scans" in run("wrist", "train", folder / "cohort", "-o", model)
    click = "{:.0f},{:.0f}".format(*wrist_case.radius_at)
    said = run(
        "wrist",
        "fit",
        folder / "run.dcm",
        "--model",
        model,
        "--bones",
        folder / "own",
        "--radius-at",
        click,
        "-o",
        project,
        "--json",
    )
    run("export", project, "--meshes", tmp_path / "meshes", "--csv", tmp_path / "fit.csv")

    got = read_mesh(tmp_path / "meshes/0012/lunate.ply").centroid
    wanted = wrist_case.poses[12, 3, :3, 3]
    assert got[:2] * wanted[2] / got[2] == pytest.approx(wanted[:2], abs=0.2)
    rows = rows_of(tmp_path / "fit.csv")
    assert [float(row["scapholunate_gap_mm"]) for row in rows] == json.loads(said)["scapholunate_gap_mm"]
    assert "match 13 of 13 frames" in run("info", project)


def test_the_demo_writes_projects_and_pictures(run, tmp_path):
    run("demo", "-o", tmp_path)
    assert open_project(tmp_path / "knee.h5").study.model.enlargement.counts["kept"] > 0
    assert open_project(tmp_path / "wrist.h5").wrist_fit.fitted.all()
    for name in ("knee.h5", "wrist.h5"):
        project = open_project(tmp_path / name)
        assert project.patient.label == "Demo"
        assert "It is no patient" in project.study.notes
    for name in ("knee.png", "wrist.png"):
        with Image.open(tmp_path / name) as picture:
            assert np.asarray(picture.convert("L")).std() > 20


def test_nothing_is_overwritten_unasked(run, knee_case, tmp_path):
    (tmp_path / "mine.h5").write_text("precious")
    assert "--force" in run("knee", "build", knee_case.folder, "--side", "right", "-o", tmp_path / "mine.h5", status=1)
    assert (tmp_path / "mine.h5").read_text("utf-8-sig") == "precious"


def test_a_missing_file_is_named(run, tmp_path):
    assert "nothing.h5 is not there" in run("info", tmp_path / "nothing.h5", status=1)


def test_the_self_test_passes(run):
    said = run("selftest", "--no-window")
    assert said.count("ok: ") == 5


def test_a_batch_keeps_identity_out_of_its_summary(run, films, tmp_path):
    cases = tmp_path / "cases"
    cases.mkdir()
    shutil.copy(films / "a.dcm", cases)
    results = tmp_path / "results"
    said = run("batch", cases, "--identify", "-o", results)

    patient = open_project(results / "a.dcm.h5").patient
    assert patient.identity.patient_id == "MRN4471902"
    assert [row["label"] for row in rows_of(results / "summary.csv")] == [patient.label]
    assert not names_anna(said + (results / "summary.csv").read_text("utf-8-sig"))

    # Leaving out --identify changes a setting. Only the command line names the option that redoes the case.
    run("batch", cases, "-o", results, status=1)
    assert "Use --force" in rows_of(results / "summary.csv")[0]["reasons"]
    (row,) = run_batch(str(cases), str(results))
    assert row["status"] == "failed"
    assert "--" not in row["reasons"]


def test_detection_is_studied_on_new_findings(run, wrist_project, tmp_path):
    study = wrist_project.study
    stale = replace(study, finding=replace(study.finding, verdict="dissociated"))
    path = tmp_path / "fit.h5"
    save_project(Project.of(stale, copy_of(stale)), path)

    words = ["wrist", "roc", "--healthy", path, path, "--injured", path, path]
    assert "fit.h5: This project has 2 studies" in run(*words, status=1)
    run(*words, "--study", 2, "--plot", tmp_path / "roc.png")
    assert (tmp_path / "roc.png").is_file()
    outcomes = study_fits([str(path)] * 2, [str(path)] * 2, study=1).outcomes
    assert {outcome.verdict for outcome in outcomes} == {study.finding.verdict} != {"dissociated"}
