"""Whom a DICOM file shows, and when it was taken. It is kept only where the user asks for that."""

from contextlib import suppress
from datetime import date

from pydicom.dataset import Dataset
from pydicom.valuerep import DA, PersonName

from carpalknee_app.studies.patient import Identity, Origin


def origin_of(tags: Dataset) -> Origin:
    identity = Identity(
        name=_readable(PersonName(str(tags.get("PatientName") or ""))),
        patient_id=patient_id_of(tags),
        birth_date=_date(tags, "PatientBirthDate"),
    )
    return Origin(identity, taken_on=_date(tags, "StudyDate"))


def patient_id_of(tags: Dataset) -> str:
    return str(tags.get("PatientID") or "").strip()


def _readable(name: PersonName) -> str:
    """The family name first, as a hospital lists it."""
    given = " ".join(filter(None, [name.given_name, name.middle_name]))
    alphabetic = ", ".join(filter(None, [name.family_name, given]))
    return " ".join(filter(None, [alphabetic, name.ideographic.replace("^", " ").strip()]))


def _date(tags: Dataset, keyword: str) -> date | None:
    with suppress(TypeError, ValueError):
        if day := DA(tags.get(keyword)):
            return date(day.year, day.month, day.day)
    return None
