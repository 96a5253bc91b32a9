"""Format 2 holds everything, under names that never change."""

import dataclasses
from dataclasses import replace
from datetime import date

import h5py
import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.io.project.catalogue import summarise
from carpalknee_app.io.project.hdf5 import read_tree
from carpalknee_app.studies.patient import Identity
from carpalknee_app.studies.study import ModelStudy, Study, WristStudy
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.workflows import patients
from carpalknee_app.workflows.planning import plan_graft
from carpalknee_app.workflows.runs import add_run
from tests.support import assert_same, ball, changed, reopened, unpacked

SAVED_NAMES = ("format-2-patient", "format-2-research")


@pytest.fixture
def saved(tmp_path):
    return unpacked("format-2-patient", tmp_path)


@pytest.fixture
def small(wrist_case):
    return add_run(Project(), replace(wrist_case.run, frames=wrist_case.run.frames[:1, :8, :8]))


def tree_in(path):
    with h5py.File(path) as file:
        return read_tree(file)


def records_in(value):
    """Every dataclass, at any depth."""
    if dataclasses.is_dataclass(value):
        yield value
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, dict):
        value = tuple(value.values())
    if isinstance(value, tuple):
        for part in value:
            yield from records_in(part)


def is_given(value, field):
    """Whether it would be missed, if the file left the field out."""
    if isinstance(value, np.ndarray):
        return True
    return value is not None and value not in ((), {}, field.default)


def test_a_project_that_was_just_made_comes_back_as_it_was(tmp_path, knee_project, wrist_project, wrist_case):
    project = changed(wrist_project, own_bones=replace(wrist_case.own_bones, name="a/b 手"))
    project = project.with_study(plan_graft(knee_project, "a").study)
    project = project.with_study(ModelStudy(cohort=(wrist_case.wrist.subject(("neutral",)),)))
    assert_same(reopened(project, tmp_path / "Handgelenk é 手.h5"), replace(project, chosen_key=None))


def test_an_empty_project_comes_back_empty(tmp_path):
    assert_same(reopened(Project(), tmp_path / "p.h5"), Project())


def test_the_saved_projects_fill_every_field_of_every_kind_of_study(tmp_path):
    """A new field fails here until the schema holds it, and a saved project of the new format gives it a value."""
    projects = tuple(open_project(unpacked(name, tmp_path)) for name in SAVED_NAMES)
    missing = set()
    given = set()
    for record in records_in(projects):
        for field in dataclasses.fields(record):
            into = given if is_given(getattr(record, field.name), field) else missing
            into.add(f"{type(record).__name__}.{field.name}")
    assert missing - given == {"Project.chosen_key"}

    def kinds_of(kind):
        return {leaf for subclass in kind.__subclasses__() for leaf in kinds_of(subclass)} or {kind}

    assert {type(study) for project in projects for study in project.studies} == kinds_of(Study)


@pytest.mark.parametrize("name", SAVED_NAMES)
def test_a_saved_project_is_saved_again_with_the_same_names_and_values(tmp_path, name):
    old = unpacked(name, tmp_path)
    project = open_project(old)
    assert_same(reopened(project, tmp_path / "new.h5"), project)
    assert_same(tree_in(tmp_path / "new.h5") | {"written_by": ""}, tree_in(old) | {"written_by": ""})
    for study in project.studies:
        assert all(make().meshes for make in scenes_of(project, study, None).values())


def test_plain_h5py_reads_it(tmp_path, wrist_project):
    save_project(wrist_project, tmp_path / "p.h5")
    with h5py.File(tmp_path / "p.h5") as file:
        study = file["studies/0"]
        assert (file.attrs["format_version"], study.attrs["kind"]) == (2, "wrist")
        assert study["finding"].attrs["verdict"] == "normal"
        assert (study["views/0/frames"][()] == wrist_project.study.run.frames).all()
        assert (study["fit/measures/scapholunate_gap_mm"][()] == wrist_project.wrist_fit.gaps).all()


def test_what_two_studies_share_is_stored_once_at_every_save(tmp_path, wrist_project):
    save_project(wrist_project, tmp_path / "one.h5")
    project = wrist_project.with_study(replace(wrist_project.study, key="second"))
    for _ in range(2):
        project = reopened(project, tmp_path / "two.h5")
        assert (tmp_path / "two.h5").stat().st_size < 1.02 * (tmp_path / "one.h5").stat().st_size
    first, second = project.studies
    assert first.model.shape.modes is second.model.shape.modes


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("a\0b", "ab"),
        ("caf\udce9", "caf?"),
        ('🦴 手 "x"\r\n\\', '🦴 手 "x"\r\n\\'),
        ("é" * 10**6, "é" * 10**6),
    ],
    ids=["NUL", "stray byte", "any script", "a million letters"],
)
def test_odd_text_is_kept_as_far_as_hdf5_can(small, tmp_path, typed, kept):
    project = patients.annotate(small, notes=typed, conclusion=typed)
    project = patients.set_identity(project, Identity(typed, typed, date.min))
    project = reopened(project, tmp_path / "p.h5")
    assert (project.study.notes, project.study.conclusion) == (kept, kept)
    assert project.patient.identity == Identity(kept, kept, date.min)
    assert project.patient.relation_to(Identity(patient_id=typed)) == "same patient"
    assert [line.outcome for line in summarise(tmp_path / "p.h5")] == ["not fitted"]


def test_meshes_of_any_name_keep_their_order(tmp_path):
    names = {"z": "z", "../a": "..\N{DIVISION SLASH}a", ".": "_.", "": "_", "🦴\0": "🦴", "caf\udce9": "caf?"}
    project = Project.of(ModelStudy(loose_meshes=dict.fromkeys(names, ball(1, frequency=1))))
    assert list(reopened(project, tmp_path / "p.h5").study.loose_meshes) == list(names.values())


def test_meshes_whose_names_would_become_one_are_refused(tmp_path):
    project = Project.of(ModelStudy(loose_meshes=dict.fromkeys(["a\udce8", "a\udce9"], ball(1, frequency=1))))
    with pytest.raises(InputError, match="Two meshes"):
        save_project(project, tmp_path / "p.h5")
    assert not any(tmp_path.iterdir())


def test_a_newer_format_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="newer CarpalKnee"):
        open_project(saved)


def test_a_link_to_another_file_is_not_followed(saved, tmp_path):
    other = tmp_path / "other.h5"
    other.write_bytes(saved.read_bytes())
    with h5py.File(saved, "r+") as file:
        del file["studies/0/views"]
        file["studies/0/views"] = h5py.ExternalLink(str(other), "studies/0/views")
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


@pytest.mark.parametrize(
    "harm",
    [
        lambda data: data[:100],
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: data[:90_000] + bytes(50) + data[90_050:],
    ],
)
def test_a_damaged_file_is_refused(wrist_case, tmp_path, harm):
    path = tmp_path / "p.h5"
    save_project(Project.of(WristStudy(views=(wrist_case.run,))), path)
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        open_project(path)


@pytest.mark.parametrize(
    "lost",
    [
        "patient",
        "studies/1",
        "studies/0/fit",
        "studies/0/fit/poses",
        "studies/0/fit/bones/lunate",
        "studies/0/fit/measures/flexion_deg",
        "studies/1/views/0",
        "studies/1/outside_wrist/finding",
        "studies/2/plans/0/femoral_site",
        "studies/4/track/bones/radius",
    ],
)
def test_a_project_that_has_lost_a_part_is_refused(saved, lost):
    with h5py.File(saved, "r+") as file:
        del file[lost]
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        ("/", "format_version", 0),
        ("/", "format_version", np.inf),
        ("/", "format_version", "two"),
        ("patient/check", "salt", "no hex"),
        ("studies/0", "kind", "elbow"),
        ("studies/0", "key", "knee"),
        ("studies/0", "notes", 3),
        ("studies/0", "taken_on", "yesterday"),
        ("studies/0/fit", "side", "both"),
        ("studies/0/finding", "key_frame", np.inf),
        ("studies/0/views/0", "depth", "far"),
        ("studies/5", "knee_key", "gone"),
    ],
)
def test_a_value_of_the_wrong_kind_is_refused(saved, group, name, value):
    with h5py.File(saved, "r+") as file:
        file[group].attrs[name] = value
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)


def test_a_group_that_holds_itself_is_refused(saved):
    with h5py.File(saved, "r+") as file:
        file["patient/again"] = file["patient"]
    with pytest.raises(InputError, match="damaged"):
        open_project(saved)
