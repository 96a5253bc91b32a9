from carpalknee_app.gui.common.admission import NEW_PROJECT
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy, WristStudy


def test_research_never_joins_an_old_project_that_holds_both_a_cohort_and_a_patient(user):
    document = user.window.document
    document.start_over(Project.of(ModelStudy(), WristStudy(notes="Fell on ice")))
    added = ModelStudy()

    user.answers = [NEW_PROJECT]
    user.window.admission.add_research(lambda project: project.with_study(added))
    user.wait()

    assert "kept apart" in user.questions[-1]
    assert document.project.studies == (added,)
