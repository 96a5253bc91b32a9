"""A line for each study, kept at the top of the file so that a list of projects need not open them."""

import json
from dataclasses import dataclass

from carpalknee_app.studies.project import Project


@dataclass(frozen=True)
class StudySummary:
    label: str = ""
    identity: str = ""  # only where it is kept
    title: str = ""  # with the side
    day: str = ""
    outcome: str = ""


def summary_text(project: Project) -> str:
    patient = project.patient
    studies = [
        {"title": study.title, "day": str(study.day or ""), "outcome": study.outcome} for study in project.studies
    ]
    summary = {"label": patient.label, "identity": str(patient.identity or ""), "studies": studies}
    return json.dumps(summary, ensure_ascii=False)


def summaries_in(text: str) -> list[StudySummary]:
    """A project with no study still gets a line."""
    summary = json.loads(text)
    label = str(summary["label"])
    identity = str(summary["identity"])
    return [
        StudySummary(label, identity, str(study["title"]), str(study["day"]), str(study["outcome"]))
        for study in summary["studies"]
    ] or [StudySummary(label, identity, outcome="empty")]
