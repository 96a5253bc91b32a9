"""Where a patient's identity goes, and where other people's names do."""

import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from pypdf import PdfReader

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.notes import collected_notes
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.studies.patient import Identity, Patient
from carpalknee_app.studies.study import ModelStudy, WristStudy
from carpalknee_app.workflows import export, findings, patients, segmenting, wrist
from carpalknee_app.workflows.knee import add_knee, pose_of_scan
from carpalknee_app.workflows.planning import measure_plan
from carpalknee_app.workflows.runs import add_run
from tests.support import assert_same, changed, pdf_text, reopened, unpacked

TAGS = {
    "PatientName": "Secretname^Anna",
    "PatientID": "ID7734201",
    "PatientBirthDate": "19500607",
    "StudyDate": "19810203",
}
KEPT_IF_ASKED = ["Secretname", "ID7734201", "1950-06-07", "1981-02-03"]
SECRETS = [*KEPT_IF_ASKED, "19500607", "19810203", "June 1950", "February 1981"]


def secrets_in(*paths):
    """In files, in the names and the files of folders, and in a PDF's text and metadata."""
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    assert files
    text = ""
    for file in files:
        text += file.name + file.read_bytes().decode("latin-1")
        if file.suffix == ".pdf":
            text += pdf_text(file) + str(PdfReader(file).metadata)
    return [secret for secret in SECRETS if secret in text]


def export_all_but_the_report(project, folder):
    export.export_table(project, folder / "a.csv")
    export.export_motion(project, folder / "a.mot")
    export.export_meshes(project, folder / "meshes")
    export.export_poses(project, folder / "poses", ".jts")
    export.export_picture(project, folder / "a.svg", "Fluoroscopy")
    export.export_shape_model(changed(project, model=built_in_model()), folder / "statismo.h5")
    return folder


@pytest.fixture
def research(wrist_case):
    """A cohort and a model whose subjects and scans bear a name."""
    model = built_in_model()
    names = tuple(f"Secretname {number}" for number in range(len(model.subject_names)))
    model = replace(
        model,
        synthetic=False,
        subject_names=names,
        scan_names=("Secretname's scan",) * len(model.scan_names),
        healthy=names[2:6],
    )
    subject = replace(wrist_case.wrist.subject(("neutral",)), name=names[0])
    return Project.of(ModelStudy(cohort=(subject,), model=model, notes="Secretname moved."))


def test_by_default_no_identity_is_kept_anywhere(fitted, tmp_path):
    project = fitted(**TAGS)
    folder = export_all_but_the_report(project, tmp_path / "out")
    save_project(project, folder / "p.h5")
    export.export_report(project, folder / "r.pdf")
    (folder / "repr.txt").write_text(f"{project!r} {project.patient!r} {project.study!r}")
    assert secrets_in(folder) == []


def test_a_kept_identity_is_in_the_project_and_its_report_alone(fitted, tmp_path):
    project = reopened(fitted(identify=True, **TAGS), tmp_path / "p.h5")
    assert project.patient.identity == Identity("Secretname, Anna", "ID7734201", date(1950, 6, 7))
    assert project.study.taken_on == date(1981, 2, 3)
    export.export_report(project, tmp_path / "r.pdf")
    assert secrets_in(tmp_path / "p.h5") == secrets_in(tmp_path / "r.pdf") == KEPT_IF_ASKED

    folder = export_all_but_the_report(project, tmp_path / "out")
    assert secrets_in(folder) == []
    assert not any(secret in repr(project) for secret in KEPT_IF_ASKED[:3])


def test_nothing_of_a_patient_passes_with_their_wrist_or_their_model(fitted, research, tmp_path):
    other = changed(
        fitted(identify=True, **TAGS), model=research.study.model, notes="Secretname", conclusion="19500607"
    )
    save_project(patients.label_patient(other, "Secretname"), tmp_path / "other.h5")

    project = wrist.load_wrist_model(Project(), tmp_path / "other.h5")
    project = findings.compare_with(fitted(project, PatientID="B-4"), tmp_path / "other.h5", other_patient=True)
    save_project(project, tmp_path / "p.h5")
    export.export_report(project, tmp_path / "r.pdf")
    assert not project.study.model.synthetic
    assert secrets_in(tmp_path / "p.h5", tmp_path / "r.pdf") == []


@pytest.mark.parametrize("first_step", ["run", "own bones", "model", "knee"])
def test_a_patients_first_step_leaves_the_cohort_behind(research, wrist_case, knee_case, tmp_path, first_step):
    save_project(research, tmp_path / "research.h5")
    own_bones = shutil.copytree(wrist_case.folder / "own", tmp_path / "Secretname")
    steps = {
        "run": lambda project: add_run(project, wrist_case.run),
        "own bones": lambda project: wrist.load_own_bones(project, own_bones),
        "model": lambda project: wrist.load_wrist_model(project, tmp_path / "research.h5"),
        "knee": lambda project: add_knee(project, knee_case.scans[:1]),
    }
    project = steps.pop(first_step)(research)
    if first_step != "knee":
        assert project.study.model.healthy == ("subject 3", "subject 4", "subject 5", "subject 6")
    for step in steps.values():
        project = step(project)
    save_project(project, tmp_path / "p.h5")
    assert (project.all_of(ModelStudy), secrets_in(tmp_path / "p.h5")) == ([], [])


@pytest.mark.parametrize("holding", ["a run", "an identity", "an old project's model"])
def test_a_cohort_never_joins_a_patient(wrist_case, tmp_path, holding):
    project = {
        "a run": add_run(Project(), wrist_case.run),
        "an identity": patients.set_identity(Project(), Identity("Anna")),
        "an old project's model": open_project(unpacked("format-1-wrist", tmp_path)),
    }[holding]
    for step in (wrist.load_cohort, segmenting.load_image):
        with pytest.raises(InputError, match="a patient's") as refusal:
            step(project, wrist_case.folder / "cohort")
        assert refusal.value.action is Action.START_PROJECT


def test_research_takes_no_patient_and_keeps_none(research, tmp_path):
    with pytest.raises(InputError, match="has no patient"):
        patients.set_identity(research, Identity("Anna"))
    mixed = patients.set_identity(open_project(unpacked("format-1-wrist", tmp_path)), Identity("Anna", "A-17"))
    assert mixed.without_study(mixed.studies[1]).patient == Patient()


@pytest.fixture
def named(tmp_path, research):
    """Every kind of study, with a name wherever a user or a file's name could have put one."""
    saved = open_project(unpacked("format-2-patient", tmp_path))
    first, second, knee, _, tracking, tracked_knee, _ = saved.studies
    scan_names = tuple(f"Secretname {name}" for name in knee.knee.scan_names)
    aligned = replace(knee.knee, scan_names=scan_names)
    scans = tuple(replace(scan, name=name) for scan, name in zip(knee.scans, scan_names, strict=True))
    mesh = tracking.track.bones["radius"]
    segmentation = open_project(unpacked("format-2-research", tmp_path)).study.segmentation
    studies = [
        replace(first, model=research.study.model, own_bones=replace(first.own_bones, name="Secretname")),
        second,
        replace(
            knee,
            scans=scans,
            model=replace(knee.model, knee=aligned),
            plans=(replace(knee.plans[0], name="Secretname's plan"),),
        ),
        replace(knee, key="other knee", scans=scans, model=None, aligned=aligned, plans=()),
        replace(tracking, track=replace(tracking.track, bones={"Secretname cup": mesh}, metal=("Secretname cup",))),
        tracked_knee,
        replace(
            research.study,
            segmentation=replace(segmentation, name="Secretname"),
            loose_meshes={"Secretname_radius": mesh, "Secretname radius and ulna": mesh},
        ),
    ]
    typed = {"notes": "Secretname", "conclusion": "Secretname", "taken_on": date(1981, 2, 3)}
    identity = Identity("Secretname", "ID7734201", date(1950, 6, 7))
    patient = Patient("Secretname", identity=identity).checked_by(identity)
    return Project(patient, tuple(replace(study, **typed) for study in studies))


def test_an_anonymous_copy_names_no_one(named, tmp_path):
    save_project(named, tmp_path / "named.h5")
    assert secrets_in(tmp_path / "named.h5") == KEPT_IF_ASKED
    copy = reopened(patients.anonymous_copy(named), tmp_path / "copy.h5")
    assert secrets_in(tmp_path / "copy.h5") == []
    assert (copy.patient.check, copy.patient.identity) == (None, None)
    assert {study.day for study in copy.studies} == {None}


def test_an_anonymous_copy_keeps_every_result(named):
    copy = patients.anonymous_copy(named)
    assert [study.outcome for study in copy.studies] == [study.outcome for study in named.studies]
    for number in (1, 2):
        got, wanted = (findings.review_wrist(each.choose(number)) for each in (copy, named))
        assert_same((got.fit, got.finding, got.other.fit), (wanted.fit, wanted.finding, wanted.other.fit))
    assert_same(*(findings.reassess(each.choose(1)).study.finding for each in (copy, named)))
    assert_same(measure_plan(copy.choose(3), "Plan 1"), measure_plan(named.choose(3), "Secretname's plan"))
    assert_same(pose_of_scan(copy.choose(4), "scan 2"), pose_of_scan(named.choose(4), "Secretname flexion-45"))

    track = copy.studies[4].track
    assert (list(track.bones), track.metal) == (["mesh 1"], ("mesh 1",))
    assert track.poses is named.studies[4].track.poses
    assert copy.tracked_knee(copy.studies[5]) is copy.studies[2]


def test_an_anonymous_copy_keeps_the_choice_of_study(named):
    assert patients.anonymous_copy(named).study is None
    assert patients.anonymous_copy(named.choose(1)).study.key == named.studies[0].key


@pytest.fixture
def lettered(wrist_project):
    """With white text burned into a corner."""
    run = wrist_project.study.run
    frames = run.frames.copy()
    frames[:, 2:12, 2:40] = 255
    return changed(wrist_project, views=(replace(run, frames=frames, may_hold_text=True),))


def test_burned_in_margins_are_blacked_out_of_a_copy_and_of_a_comparison(lettered, wrist_project, tmp_path):
    save_project(lettered, tmp_path / "other.h5")
    compared = findings.compare_with(wrist_project, tmp_path / "other.h5").study.outside_wrist
    before = lettered.study.run
    centres = before.camera.project(lettered.wrist_fit.poses[0, :, :3, 3])
    columns, rows = np.rint(centres).astype(int).T
    for run in (patients.anonymous_copy(lettered).study.run, compared.run):
        assert (run.frames[:, 2:12, 2:40] == before.frames.min()).all()
        assert (run.frames[:, rows, columns] == before.frames[:, rows, columns]).all()


def test_margins_that_cannot_be_found_get_a_note(lettered):
    with collected_notes() as notes:
        patients.anonymous_copy(Project.of(WristStudy(views=lettered.study.views)))
    assert "Look for burned-in text" in notes[0]
