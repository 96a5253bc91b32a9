"""Which study a step works on."""

from dataclasses import replace

import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.project import Project
from carpalknee_app.studies.study import KneeStudy, TrackStudy, WristStudy
from carpalknee_app.workflows import corrections, export, findings, knee, patients, planning, runs, tracking, wrist
from tests.support import csv_rows, reopened

EXPORTS = {
    "table": lambda project, folder: export.export_table(project, folder / "a.csv"),
    "motion": lambda project, folder: export.export_motion(project, folder / "a.mot"),
    "meshes": lambda project, folder: export.export_meshes(project, folder / "meshes"),
    "report": lambda project, folder: export.export_report(project, folder / "a.pdf"),
    "picture": lambda project, folder: export.export_picture(project, folder / "a.png"),
}
WRIST_STEPS = EXPORTS | {
    "poses": lambda project, folder: export.export_poses(project, folder / "poses"),
    "review": lambda project, _: findings.review_wrist(project),
    "reassess": lambda project, _: findings.reassess(project),
    "nudge": lambda project, _: corrections.nudge(project, 0, None, (1, 0)),
}
KNEE_STEPS = EXPORTS | {
    "pose": lambda project, _: knee.pose_at_flexion(project, 30),
    "plan": lambda project, _: planning.plan_graft(project, "a"),
}


def twice(project):
    """Two studies of one kind, and neither chosen, as after opening."""
    return replace(project.with_study(replace(project.study, key="second")), chosen_key=None)


def assert_asks(step, project, folder):
    with pytest.raises(InputError, match="2 studies") as question:
        step(project, folder)
    assert (question.value.action, list(question.value.choices)) == (Action.CHOOSE_STUDY, [1, 2])
    assert not any(folder.iterdir())


@pytest.mark.parametrize("step", [*WRIST_STEPS, "fit", "annotate"])
def test_two_wrists_are_never_guessed_between(wrist_project, tmp_path, step):
    steps = WRIST_STEPS | {
        "fit": lambda project, _: wrist.fit_wrist(project),
        "annotate": lambda project, _: patients.annotate(project, notes="Whose?"),
    }
    assert_asks(steps[step], twice(wrist_project), tmp_path)


@pytest.mark.parametrize("step", KNEE_STEPS)
def test_two_knees_are_never_guessed_between(knee_project, tmp_path, step):
    assert_asks(KNEE_STEPS[step], twice(knee_project), tmp_path)


@pytest.mark.parametrize("step", WRIST_STEPS)
def test_a_chosen_wrist_that_is_not_fitted_never_gives_anothers_results(wrist_project, tmp_path, step):
    project = wrist_project.with_study(WristStudy(views=wrist_project.study.views))
    with pytest.raises(InputError, match=r"has no"):
        WRIST_STEPS[step](project, tmp_path)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("step", KNEE_STEPS)
def test_a_chosen_knee_that_is_not_built_never_gives_anothers_results(knee_project, tmp_path, step):
    project = knee_project.with_study(KneeStudy())
    with pytest.raises(InputError, match=r"has no"):
        KNEE_STEPS[step](project, tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_step_changes_the_chosen_study_alone(knee_project):
    project = planning.plan_graft(twice(knee_project).choose(2), "a")
    assert [len(study.plans) for study in project.studies] == [0, 1]


def test_a_knee_and_a_wrist_are_told_apart_by_the_step_or_by_the_joint(wrist_project, knee_project, tmp_path):
    project = reopened(wrist_project.with_study(knee_project.study), tmp_path / "p.h5")
    assert findings.review_wrist(project).finding.verdict == "normal"
    assert knee.pose_at_flexion(project, 30).flexion_deg == pytest.approx(30)
    with pytest.raises(InputError, match="2 studies"):
        export.export_table(project, tmp_path / "a.csv")
    for joint, column in (("wrist", "scapholunate_gap_mm"), ("knee", "acl_length_mm")):
        export.export_table(project, tmp_path / "a.csv", joint)
        assert column in csv_rows(tmp_path / "a.csv")[0]


def test_a_run_is_tracked_with_the_knee_that_is_named(knee_project, wrist_case):
    project = runs.add_run(twice(knee_project), wrist_case.run)
    with pytest.raises(InputError, match="2 studies"):
        tracking.place_knee(project)
    placed = tracking.place_knee(project, knee=2)
    assert (len(placed.studies), placed.find(KneeStudy).key) == (3, "second")


def test_tracking_in_a_fitted_wrists_run_keeps_the_fit(wrist_project, wrist_case):
    project = tracking.load_meshes(wrist_project, wrist_case.folder / "own/radius.ply")
    assert [type(study) for study in project.studies] == [WristStudy, TrackStudy]
    assert project.wrist_fit is wrist_project.wrist_fit


def test_removing_a_study_ends_the_comparison_with_it(wrist_project):
    project = findings.compare_with(twice(wrist_project).choose(2), 1)
    rest = project.without_study(project.studies[0])
    assert (rest.study.key, rest.study.compared_key, rest.patient) == ("second", None, project.patient)


def test_removing_a_knee_ends_its_tracking_and_keeps_the_run(knee_project, wrist_case, tmp_path):
    project = tracking.place_knee(runs.add_run(knee_project, wrist_case.run))
    study = reopened(project.without_study(knee_project.study), tmp_path / "p.h5").study
    assert (study.track, study.knee_key, len(study.views)) == (None, None, 1)


def test_removing_the_last_study_forgets_the_patient(fitted):
    project = fitted(identify=True, PatientID="A-17")
    assert project.without_study(project.study).patient == Project().patient


@pytest.mark.parametrize(("count", "lines"), [(0, 1), (1, 2), (40, 8)])
def test_a_projects_repr_is_a_few_lines(wrist_project, count, lines):
    project = Project.of(*(replace(wrist_project.study, key=str(number)) for number in range(count)))
    text = repr(project).splitlines()
    assert len(text) == lines
    assert max(map(len, text)) < 80
