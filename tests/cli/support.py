"""What the tests of the command line share."""

import csv
from dataclasses import replace
from uuid import uuid4

ANNA = {"PatientName": "Quarles^Anna", "PatientID": "MRN4471902", "PatientBirthDate": "19710203"}
BORIS = {"PatientName": "Vetch^Boris", "PatientID": "MRN9930417", "PatientBirthDate": "19880405"}
ANNAS_WORDS = ("Quarles", "MRN4471902", "1971-02-03")


def copy_of(study, **changes):
    """The same results, as another study."""
    return replace(study, key=uuid4().hex, **changes)


def names_anna(text):
    return any(word in text for word in ANNAS_WORDS)


def commands_of(app):
    """Each command's function, by its words."""
    found = {}
    for name in app:
        if name.startswith("-"):
            continue
        if app[name].default_command:
            found[name] = app[name].default_command
        else:
            found |= {f"{name} {rest}": function for rest, function in commands_of(app[name]).items()}
    return found


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
