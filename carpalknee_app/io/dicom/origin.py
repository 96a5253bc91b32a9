"""Whom a DICOM file shows, and when it was taken. It is kept only where the user asks for that.

No job needs any of it, so a value that cannot be read is left out, and nothing here raises.
"""

from datetime import date

from pydicom.dataset import Dataset
from pydicom.valuerep import DA

from carpalknee_app.io.dicom.headers import tag_text
from carpalknee_app.studies.patient import Identity, Origin


def origin_of(tags: Dataset) -> Origin:
    identity = Identity(
        name=_readable_name(tag_text(tags, "PatientName")),
        patient_id=patient_id_of(tags),
        birth_date=_date(tags, "PatientBirthDate"),
    )
    return Origin(identity, taken_on=_date(tags, "StudyDate"))


def patient_id_of(tags: Dataset) -> str:
    return tag_text(tags, "PatientID")


def _readable_name(name: str) -> str:
    """The family name first, as a hospital lists it.

    DICOM gives a name in up to three scripts, parted by `=`, and parts each into family, given and middle names,
    prefix and suffix by `^`. The phonetic script only says how to read the ideographic one.
    """
    alphabetic, ideographic, phonetic = _fields(name, "=")
    family, given, middle = _fields(alphabetic, "^")

    forenames = _joined(" ", given, middle)
    in_letters = _joined(", ", family, forenames)
    in_ideographs = _joined(" ", *_fields(ideographic, "^"))
    return _joined(" ", in_letters, in_ideographs) or _joined(" ", *_fields(phonetic, "^"))


def _fields(text: str, separator: str) -> list[str]:
    """The first three. DICOM leaves out empty ones at the end."""
    fields = [field.strip() for field in text.split(separator)]
    return [*fields, "", ""][:3]


def _joined(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


def _date(tags: Dataset, keyword: str) -> date | None:
    try:
        day = DA(tag_text(tags, keyword))
    except ValueError:
        return None
    return date(day.year, day.month, day.day) if day else None
