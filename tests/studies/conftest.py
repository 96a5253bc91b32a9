"""Patients' projects that share one fit, so that each costs no fitting."""

import itertools

import pydicom
import pytest

from carpalknee_app.io.project import Project
from carpalknee_app.workflows.runs import load_run
from tests.support import changed


@pytest.fixture
def film_of(wrist_case, tmp_path):
    """Makes a DICOM file of the simulated run with these tags, in a folder that is named for the patient."""
    numbers = itertools.count()

    def write(**tags):
        dataset = pydicom.dcmread(wrist_case.folder / "run.dcm")
        dataset.update({"PatientID": ""} | tags)
        path = tmp_path / "films of Secretname" / f"Secretname-{next(numbers)}.dcm"
        path.parent.mkdir(exist_ok=True)
        dataset.save_as(path)
        return path

    return write


@pytest.fixture
def fitted(film_of, wrist_project):
    """Adds a fitted wrist, from a file with these tags, to a project or to a new one."""

    def add(project=None, *, identify=False, **tags):
        project = load_run(project or Project(), film_of(**tags), identify=identify)
        return changed(project, fit=wrist_project.study.fit, finding=wrist_project.study.finding)

    return add
