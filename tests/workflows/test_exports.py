import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pydicom
import pytest
from PIL import Image
from pypdf import PdfReader

from carpalknee_app.cli.main import main
from carpalknee_app.errors import InputError
from carpalknee_app.io.meshes.formats import read_mesh
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.workflows import batch, export, findings
from carpalknee_app.workflows.knee import pose_at_flexion
from carpalknee_app.workflows.patients import annotate
from carpalknee_app.workflows.planning import plan_graft
from carpalknee_app.workflows.views import View
from carpalknee_app.wrist.anatomy.bones import Wrist
from carpalknee_app.wrist.anatomy.kinematics import to_poses
from tests.support import csv_rows, pdf_text, remeasured, with_fit

AWKWARD = r"=1+1 costs $5 & $6 <b>\frac"


def test_the_wrists_report_holds_its_finding_and_the_users_own_words(wrist_project, tmp_path):
    save_project(wrist_project, tmp_path / "other.h5")
    project = findings.compare_with(annotate(wrist_project, notes=f"{AWKWARD}\n手"), tmp_path / "other.h5")
    export.export_report(project, tmp_path / "r.pdf")
    text, finding = pdf_text(tmp_path / "r.pdf"), findings.review_wrist(project).finding
    for wanted in (
        "Normal scapholunate gap",
        f"{finding.widest_gap:.1f} ± {finding.interval:.1f} mm",
        AWKWARD,
        "Other project",
    ):
        assert wanted in text
    assert (len(PdfReader(tmp_path / "r.pdf").pages), text.count("no certified medical device")) == (2, 2)


def test_the_knees_report_is_of_the_plan_that_is_named(knee_project, tmp_path):
    project = plan_graft(plan_graft(knee_project, "first"), AWKWARD, diameter=9.5)
    export.export_report(project, tmp_path / "r.pdf", plan=AWKWARD)
    assert all(wanted in pdf_text(tmp_path / "r.pdf") for wanted in (AWKWARD, "9.5 mm", "Roof clearance"))


def test_tables_and_opensim_motions_agree_with_the_fit(wrist_project, tmp_path):
    fit = replace(wrist_project.wrist_fit, fitted=np.arange(13) != 4)
    project = with_fit(wrist_project, fit)
    export.export_table(project, tmp_path / "a.csv")
    export.export_motion(project, tmp_path / "a.mot")
    rows, (header, table) = csv_rows(tmp_path / "a.csv"), (tmp_path / "a.mot").read_text().split("endheader\n")
    motion = np.genfromtxt(table.splitlines(), names=True, delimiter="\t")
    assert {key for key, value in rows[4].items() if value} == {"frame", "time_s", "fitted", "correlation"}
    assert f"nRows=12\nnColumns={len(motion.dtype)}\ninDegrees=yes" in header
    del rows[4]
    for in_motion, in_table, factor in (
        ("time", "time_s", 1),
        ("wrist_dev_r", "ulnar_deviation_deg", 1),
        ("lunate_ulnar", "lunate_ulnar_mm", 1000),
    ):
        assert factor * motion[in_motion] == pytest.approx([float(row[in_table]) for row in rows], abs=1e-3)


def test_a_statismo_model_gives_the_same_wrist(wrist_project, tmp_path):
    model = wrist_project.study.model
    export.export_shape_model(wrist_project, tmp_path / "m.h5")
    with h5py.File(tmp_path / "m.h5") as file:
        mean, basis, variances = (file[f"model/{name}"][()] for name in ("mean", "pcaBasis", "pcaVariance"))
        assert (file["representer/points"].shape, file["representer/cells"].shape) == ((3, 10020), (3, 20000))
    coefficients = np.random.default_rng(0).normal(size=len(variances))
    wanted = Wrist(model.shapes_at(coefficients), to_poses(model.neutral_poses.mean(0))).points
    assert mean + basis @ (np.sqrt(variances) * coefficients) == pytest.approx(wanted.ravel(), abs=1e-3)
    save_project(wrist_project, tmp_path / "p.h5")
    with pytest.raises(InputError, match="would destroy"):
        export.export_shape_model(wrist_project, tmp_path / "p.h5")


def test_any_view_gives_meshes_a_picture_and_an_animation(knee_project, wrist_project, tmp_path):
    View(knee_project, "flexion", [60]).export_meshes(tmp_path / "bent")
    femur, tibia = (read_mesh(tmp_path / f"bent/{name}.ply").centroid for name in ("femur", "tibia"))
    scan, moved = knee_project.study.scans[0].meshes, pose_at_flexion(knee_project, 60).matrices["tibia"]
    assert np.linalg.norm(femur - tibia) == pytest.approx(
        np.linalg.norm(scan["femur"].centroid - scan["tibia"].moved(moved).centroid), abs=0.01
    )

    View(wrist_project, "helical", [12]).export_picture(tmp_path / "a.png")
    View(wrist_project).export_animation(tmp_path / "a.gif")
    with Image.open(tmp_path / "a.png") as picture, Image.open(tmp_path / "a.gif") as animation:
        assert (np.asarray(picture).std() > 20, animation.n_frames) == (True, 13)
    with pytest.raises(InputError, match="runs from 0 to 12"):
        View(wrist_project, "joint spaces", [13])


@pytest.mark.parametrize(
    ("write", "leftover"),
    [
        (export.export_meshes, "0099/lunate.ply"),
        (export.export_poses, "femur.tra"),
        (lambda project, folder: View(project, "wrist:").export_meshes(folder), "femur.ply"),
    ],
)
def test_an_export_replaces_its_own_files_but_mixes_with_no_others(wrist_project, tmp_path, write, leftover):
    write(wrist_project, tmp_path)
    write(wrist_project, tmp_path)
    (tmp_path / leftover).parent.mkdir(exist_ok=True)
    (tmp_path / leftover).write_text("another patient's")
    with pytest.raises(InputError, match="would be mixed"):
        write(wrist_project, tmp_path)


def test_a_knees_meshes_mix_with_no_others(knee_project, wrist_project, tmp_path):
    export.export_meshes(wrist_project, tmp_path)
    with pytest.raises(InputError, match="would be mixed"):
        export.export_meshes(knee_project, tmp_path)


def test_a_case_that_is_redone_loses_its_earlier_report(wrist_project, tmp_path, monkeypatch):
    cases, output = tmp_path / "cases", tmp_path / "out"
    cases.mkdir()
    monkeypatch.setattr(batch, "_fit_wrist", lambda _: wrist_project)
    monkeypatch.setattr(batch, "in_processes", lambda work, waiting, *_: map(work, waiting))
    (cases / "run.dcm").write_text("one patient's")
    batch.run_batch(cases, output)
    (output / "run.dcm.pdf").write_text("their report")

    (cases / "run.dcm").write_text("another patient's")
    assert batch.run_batch(cases, output, force=True)[0]["status"] == "done"
    assert not (output / "run.dcm.pdf").exists()


def test_a_batch_goes_on_past_a_bad_case_resumes_and_keeps_no_identity(wrist_case, knee_case, tmp_path, monkeypatch):
    cases, output = tmp_path / "cases", tmp_path / "out"
    shutil.copytree(knee_case.folder, cases / "knee")
    (cases / "=bad.dcm").write_text("no image")
    tags = pydicom.dcmread(wrist_case.folder / "run.dcm")
    tags.update(
        {
            "PatientName": "Secretname^A",
            "PatientID": "ID7734201",
            "StudyDate": "19810203",
            "PatientBirthDate": "19500607",
        }
    )
    tags.save_as(cases / "run.dcm")
    batch.run_batch(cases, output, batch.Settings())
    rows = csv_rows(output / "summary.csv")
    assert [(row["case"], row["status"], row["finding"], row["side"]) for row in rows] == [
        ("'=bad.dcm", "failed", "", ""), ("knee", "done", "", "right"), ("run.dcm", "done", "normal", "right"),
    ]  # fmt: skip
    assert open_project(output / "run.dcm.h5").wrist_fit.fitted.all()
    written = b"".join(path.read_bytes() for path in output.rglob("*") if path.is_file())
    assert not any(secret in written for secret in (b"Secretname", b"ID7734201", b"19810203", b"19500607"))

    asked = []
    monkeypatch.setattr(
        batch, "in_processes", lambda _, waiting, *__: [asked.append(each.source.name) for each in waiting]
    )
    tags.save_as(cases / "run.dcm")
    again = batch.run_batch(
        cases, output, batch.Settings(), explain=lambda error: error.action.name if error.action else error.cause
    )
    assert (asked, again[1]["status"], again[2]["reasons"]) == (["=bad.dcm"], "done", "OVERWRITE")


def test_findings_and_studies_from_the_command_line(wrist_project, tmp_path, capsys):
    paths = []
    for index, parting in enumerate((0, 0.2, 5, 6)):
        poses = wrist_project.wrist_fit.poses.copy()
        poses[:, 2, :3, 3] -= parting * poses[:, 0, :3, 0]
        paths.append(path := tmp_path / f"{index}.h5")
        save_project(with_fit(wrist_project, remeasured(wrist_project.wrist_fit, poses=poses)), path)

    def said(*words):
        assert main(["wrist", *map(str, words)]) == 0
        return capsys.readouterr().out

    assert json.loads(said("finding", paths[3], "--json"))["finding"] == "dissociated"
    assert not json.loads(said("finding", paths[3], "--pair", "lunate", "triquetrum", "--json"))["abnormal"]
    table = said("roc", "--healthy", *paths[:2], "--injured", *paths[2:], "--plot", tmp_path / "roc.png")
    assert "Widest gap 1.00 100% 100%" in " ".join(table.split())
    with pytest.raises(InputError, match="no fit"):
        export.export_poses(Project(), tmp_path)
