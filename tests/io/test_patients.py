"""Whom a DICOM file shows, and that two patients' files never make one run or one scan."""

from datetime import date

import numpy as np
import pydicom
import pytest
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset
from pydicom.tag import Tag
from pydicom.uid import CTImageStorage

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.dicom.origin import origin_of
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.runs.reader import read_run, read_run_and_origin
from carpalknee_app.io.volumes.images import read_image
from carpalknee_app.studies.patient import Identity, Origin
from carpalknee_app.xray.acquisition.calibration import uncalibrated
from tests.support import save_frames

# The application silences these too, since they may quote a name.
pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")

FRAMES = np.random.default_rng(0).integers(0, 255, (4, 16, 20), np.uint8)


@pytest.fixture
def simulated_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "run.dcm"
    write_run(path, uncalibrated(FRAMES), source_to_detector=1000)
    return path


@pytest.fixture
def tags(simulated_file):
    return pydicom.dcmread(simulated_file)


def header(vr=None, **values):
    """Each value is the bytes of a file, which pydicom has not decoded yet."""
    elements = {}
    for keyword, value in values.items():
        tag = Tag(keyword)
        elements[tag] = RawDataElement(tag, vr, len(value), value, 0, is_implicit_VR=not vr, is_little_endian=True)
    return Dataset(elements)


def test_a_run_comes_with_its_patient_and_its_date(tags, tmp_path):
    tags.update(
        {"PatientName": "Roe^Jane", "PatientID": " 4711", "PatientBirthDate": "19800229", "StudyDate": "20240301"}
    )
    tags.save_as(tmp_path / "run.dcm")
    _, origin = read_run_and_origin(tmp_path / "run.dcm")
    assert origin == Origin(Identity("Roe, Jane", "4711", date(1980, 2, 29)), taken_on=date(2024, 3, 1))


def test_a_simulated_run_is_of_no_patient(simulated_file):
    _, origin = read_run_and_origin(simulated_file)
    assert origin.identity.patient_id == ""


def test_a_header_that_says_nothing_gives_an_empty_origin():
    assert origin_of(Dataset()) == Origin()
    assert origin_of(header(PatientName=b"", PatientID=b"  ", StudyDate=b"")) == Origin()


@pytest.mark.parametrize(
    ("written", "name"),
    [
        (b"Roe^Jane^Mary^Dr^III", "Roe, Jane Mary"),
        (b"Roe", "Roe"),
        (b"Jane Roe", "Jane Roe"),
        (b"^Jane", "Jane"),
        (b" O'Roe ^ Jane ^^^", "O'Roe, Jane"),
        (b"^^^^==", ""),
        (b"Roe^Jane\0", "Roe, Jane"),
        (b"Roe^Jane\r\n\x07Mary", "Roe, Jane Mary"),
        (b"Roe\\Doe^Jane", "Roe\\Doe, Jane"),
        (b"a^b^c^d^e^f^g=h=i=j=k", "a, b c h"),
    ],
)
def test_odd_names_are_made_readable(written, name):
    assert origin_of(header(PatientName=written)).identity.name == name


@pytest.mark.parametrize(
    ("character_set", "written", "name"),
    [
        ("ISO_IR 100", "Müller^Jörg", "Müller, Jörg"),
        ("ISO_IR 144", "Люксембург^Юлия", "Люксембург, Юлия"),
        ("ISO_IR 192", "Wang^XiaoDong=王^小東", "Wang, XiaoDong 王 小東"),
        ("GB18030", "=王^小东", "王 小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう", "Yamada, Tarou 山田 太郎"),
        (["", "ISO 2022 IR 149"], "==홍^길동", "홍 길동"),
    ],
)
def test_names_in_other_scripts_and_character_sets(tags, tmp_path, character_set, written, name):
    tags.SpecificCharacterSet = character_set
    tags.PatientName = written
    tags.save_as(tmp_path / "run.dcm")
    _, origin = read_run_and_origin(tmp_path / "run.dcm")
    assert origin.identity.name == name


@pytest.mark.parametrize("character_set", [b"ISO_IR 192", b"no such set", b"\\ISO 2022 IR 87"])
def test_a_name_in_the_wrong_character_set_keeps_what_can_be_read(character_set):
    tags = header(SpecificCharacterSet=character_set, PatientName=b"M\xfcller^Jane", PatientID=b"4711")
    identity = origin_of(tags).identity
    assert identity.name.endswith("ller, Jane")
    assert identity.patient_id == "4711"


@pytest.mark.parametrize(
    "written", [b"00000000", b"19810229", b"19801301", b"1980", b"01/02/80", b"unknown ", b"19800101\\19800102"]
)
def test_a_bad_date_is_left_out(written):
    origin = origin_of(header(PatientID=b"4711", PatientBirthDate=written, StudyDate=written))
    assert origin == Origin(Identity(patient_id="4711"))


def test_a_date_in_the_old_form_is_read():
    assert origin_of(header(StudyDate=b"1999.12.31")).taken_on == date(1999, 12, 31)


def test_an_id_that_is_stored_as_bytes_is_the_same_id():
    assert origin_of(header("OB", PatientID=b"4711")).identity.patient_id == "4711"


@pytest.mark.parametrize("vr", [None, "UN", "OB", "US", "FD", "SQ", "DS", "??"])
def test_any_bytes_give_an_origin_that_can_be_printed(vr):
    rng = np.random.default_rng(0)
    keywords = ("SpecificCharacterSet", "PatientName", "PatientID", "PatientBirthDate", "StudyDate")
    for _ in range(100):
        values = {keyword: rng.bytes(rng.integers(0, 24)) for keyword in keywords if rng.random() < 0.7}
        assert str(origin_of(header(vr, **values)).identity).isprintable()


def test_a_series_of_two_patients_is_refused_without_naming_them(tags, tmp_path):
    save_frames(tags, FRAMES, tmp_path / "run", PatientID=lambda index: "QX-1" if index < 3 else "QX-2")
    with pytest.raises(InputError, match="different patient IDs") as raised:
        read_run(tmp_path / "run")
    assert "QX" not in str(raised.value)


def test_a_ct_series_of_two_patients_is_refused(tags, tmp_path):
    save_frames(
        tags,
        FRAMES,
        tmp_path / "ct",
        Modality="CT",
        SOPClassUID=CTImageStorage,
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        ImagePositionPatient=lambda index: [0, 0, index],
        PixelSpacing=[1, 1],
        PatientID=lambda index: f"QX-{index % 2}",
    )
    with pytest.raises(InputError, match="different patient IDs"):
        read_image(tmp_path / "ct")


def test_a_blank_id_or_another_case_is_no_other_patient(tags, tmp_path):
    ids = ["", "QX-1", "qx-1", " QX-1"]
    save_frames(tags, FRAMES, tmp_path / "run", PatientID=lambda index: ids[index])
    run, origin = read_run_and_origin(tmp_path / "run")
    assert (run.frames == FRAMES).all()
    assert origin.identity.patient_id == "QX-1"


def choices_in(folder):
    with pytest.raises(InputError) as raised:
        read_run(folder)
    assert raised.value.action is Action.CHOOSE_SERIES
    return raised.value.choices


def test_a_folders_patients_are_numbered_and_never_named(tags, tmp_path):
    for folder, patient_id in {"a": "QX-9", "b": "QX-1", "c": "QX-9", "d": ""}.items():
        save_frames(tags, FRAMES, tmp_path / folder, PatientID=patient_id, PatientName="Roe^Jane")
    assert choices_in(tmp_path) == {
        1: "RF, 4 of 20 x 16, patient 1",
        2: "RF, 4 of 20 x 16, patient 2",
        3: "RF, 4 of 20 x 16, patient 1",
        4: "RF, 4 of 20 x 16",
    }
    _, origin = read_run_and_origin(tmp_path, series=2)
    assert origin.identity.patient_id == "QX-1"


def test_one_patients_series_are_not_numbered(tags, tmp_path):
    for folder in ("a", "b"):
        save_frames(tags, FRAMES, tmp_path / folder, PatientID="QX-1")
    assert choices_in(tmp_path) == {1: "RF, 4 of 20 x 16", 2: "RF, 4 of 20 x 16"}


def test_two_patients_files_with_one_uid_are_not_taken_as_copies(tags, tmp_path):
    for number in (1, 2):
        tags.PatientID = f"QX-{number}"
        tags.save_as(tmp_path / f"{number}.dcm")
    assert len(choices_in(tmp_path)) == 2
