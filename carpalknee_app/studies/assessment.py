"""Making a wrist study's finding."""

from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.wrist.assessment.finding import Finding, diagnose
from carpalknee_app.wrist.assessment.reference import HealthyReference
from carpalknee_app.wrist.fitting.result import WristFit


def reference_of(study: WristStudy) -> HealthyReference:
    """The subjects of its model that are marked healthy, or else the synthetic wrists."""
    model = study.model
    return HealthyReference(model if model and model.healthy else built_in_model())


def finding_for(study: WristStudy, fit: WristFit) -> Finding:
    """A new finding of a fit, by the study's own reference and thresholds."""
    return diagnose(fit, reference_of(study), paper_thresholds=study.paper_thresholds)
