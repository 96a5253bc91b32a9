import numpy as np
import pydicom
import pytest
import pyvista
from PIL import Image

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.meshes.folders import read_cohort, read_knee_scans
from carpalknee_app.io.meshes.formats import read_mesh, write_mesh
from carpalknee_app.io.names import ALIASES, structure_named
from carpalknee_app.io.project import Project
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.workflows.runs import Calibration, load_run
from tests.support import ball, lump

MAYACAM = (
    "image size\n{}\n\ncamera matrix\n3000,0,40\n0,3100,30\n0,0,1\n\n"
    "rotation\n1,0,0\n0,1,0\n0,0,1\n\ntranslation\n5\n6\n900\n"
)


@pytest.mark.parametrize("ending", [".ply", ".stl", ".obj", ".vtk", ".vtp"])
def test_each_mesh_format_gives_the_same_bone(tmp_path, ending):
    mesh = lump(0)
    pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles).save(tmp_path / f"a{ending}")
    read = read_mesh((tmp_path / f"a{ending}").rename(tmp_path / f"Fémur{ending.upper()}"))
    assert read.volume == pytest.approx(mesh.volume, rel=1e-4)
    assert read.centroid == pytest.approx(mesh.centroid, abs=1e-3)


def test_a_mesh_tagged_ras_is_turned_into_lps(tmp_path):
    path = tmp_path / "a.ply"
    write_mesh(path, ball(5, (1, 2, 3)))
    assert read_mesh(path).centroid == pytest.approx([1, 2, 3], abs=1e-4)
    path.write_bytes(path.read_bytes().replace(b"SPACE=LPS", b"SPACE=RAS"))
    assert read_mesh(path).centroid == pytest.approx([-1, -2, 3], abs=1e-4)


@pytest.mark.parametrize(
    "harm", [lambda data: b"", lambda data: b"hello", lambda data: data[: len(data) // 2], lambda data: data[:-40]]
)
def test_a_broken_mesh_is_refused_by_name(tmp_path, harm):
    path = tmp_path / "femur.ply"
    write_mesh(path, lump(0))
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(InputError, match=r"femur\.ply"):
        read_mesh(path)


def test_a_mesh_in_metres_is_converted_and_one_in_no_clear_unit_refused(tmp_path):
    write_mesh(tmp_path / "a.ply", ball(0.04))
    assert read_mesh(tmp_path / "a.ply").volume == pytest.approx(ball(40).volume, rel=1e-4)
    write_mesh(tmp_path / "a.ply", ball(1))
    with pytest.raises(InputError, match="in mm"):
        read_mesh(tmp_path / "a.ply")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Femur_30deg", "femur"), ("sca_L", "scaphoid"), ("Os lunatum", "lunate"), ("RightTIBIA", "tibia"),
        ("ControlSample1_R_Scaphoid_Mesh", "scaphoid"), ("lunate_rad_dev", "lunate"), ("femur_cartilage", None),
        ("anterior_cruciate_ligament", "acl"), ("femur_and_tibia", None), ("capture", None),
    ],
)  # fmt: skip
def test_names_as_people_type_them(text, name):
    assert structure_named(text, ALIASES) == name


def test_a_cohort_is_found_from_a_scan_a_subject_or_their_folder(wrist_case):
    cohort = wrist_case.folder / "cohort"
    (cohort / "synthetic-6" / "neutral" / "._lunate.ply").write_bytes(b"junk")
    for folders, counts in [
        ([cohort], [3, 3]),
        ([cohort / "synthetic-7", wrist_case.folder / "own"], [3, 1]),
        ([cohort, cohort / "synthetic-7"], [3, 3]),
    ]:
        assert [len(subject.scans) for subject in read_cohort(folders)] == counts


def test_a_folder_with_no_scans_says_what_it_should_hold(tmp_path):
    with pytest.raises(InputError, match="one folder per scan"):
        read_knee_scans(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "bone,x,y,z\ntibia,1.5,-2,3\npatella,4,5,6.25\n",
        "\ufeffProbe\r\n\r\nBone;X (mm);Y (mm);Z (mm)\r\nTibia;1,5;-2;3\r\n;;;\r\nPATELLA;4;5;6,25\r\n",
        "bone,x,y,z\n,mm,mm,(mm)\ntibia,1.5,(2),3\npatella,4,5,6.25\n",
        "bone\uff0cx\uff0cy\uff0cz\ntibia,\uff11\uff0e\uff15,\uff0d\uff12,3\npatella,4,5,6.25\n",
        "z\ty\tx\tbone\tnote\n3\t-2\t1.5\ttibia\tok\n6.25\t5\t4\tpatella\n",
    ],
)
def test_points_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "p.csv").write_bytes(text.encode())
    probe = read_points(tmp_path / "p.csv")
    assert (probe.points.tolist(), probe.bones) == ([[1.5, -2, 3], [4, 5, 6.25]], ("tibia", "patella"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bone,x,y,z\n", "no points below"),
        ("1,2,3", "no row of headings"),
        ("x,y,z\n1,2,nan", "line 2: z is `nan`"),
        ("x,y,z\n1,5,2,5,3,5", "more values"),
        ("bone,x,y,z\nskull,1,2,3", "`skull` is no bone"),
    ],
)
def test_unclear_points_get_a_message(tmp_path, text, message):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_points(tmp_path / "p.csv")


def edited_run(wrist_case, path, **tags):
    dataset = pydicom.dcmread(wrist_case.folder / "run.dcm")
    dataset.update(tags)
    dataset.save_as(path)
    return path


def test_a_dicom_run_gives_its_frames_and_geometry(wrist_case, tmp_path):
    run = read_run(edited_run(wrist_case, tmp_path / "手 1", ImagerPixelSpacing=[0.5, 0.25], PixelSpacing=[0.1, 0.1]))
    assert (run.frames == wrist_case.run.frames).all()
    assert (run.camera.focal.tolist(), run.camera.centre.tolist()) == ([4000, 2000], [191.5, 191.5])
    assert (run.side, run.depth, run.frame_time) == ("right", 850, pytest.approx(1 / 15, rel=1e-3))


def test_monochrome1_is_inverted_once(wrist_case, tmp_path):
    run = read_run(edited_run(wrist_case, tmp_path / "a.dcm", PhotometricInterpretation="MONOCHROME1"))
    assert (run.frames == 255 - wrist_case.run.frames).all()


@pytest.mark.parametrize(
    ("tags", "message", "action"),
    [
        ({"DistanceSourceToDetector": None}, "camera file", Action.CALIBRATE),
        ({"NumberOfFrames": 9000}, "up to 2000 frames", None),
    ],
)
def test_a_run_that_cannot_be_measured_is_refused(wrist_case, tmp_path, tags, message, action):
    with pytest.raises(InputError, match=message) as refusal:
        load_run(Project(), edited_run(wrist_case, tmp_path / "a.dcm", **tags), calibration=Calibration())
    assert refusal.value.action is action


@pytest.mark.parametrize("length", [5, 300, 200_000])
def test_a_run_that_is_cut_short_is_refused(wrist_case, tmp_path, length):
    (tmp_path / "a.dcm").write_bytes((wrist_case.folder / "run.dcm").read_bytes()[:length])
    with pytest.raises(InputError, match=r"a\.dcm"):
        read_run(tmp_path / "a.dcm")


def test_an_image_takes_its_geometry_from_a_camera_file_of_its_size(tmp_path):
    image, camera = tmp_path / "a.tif", tmp_path / "camera.txt"
    pixels = np.random.default_rng(0).integers(0, 4000, (70, 90), np.uint16)
    Image.fromarray(pixels).save(image)
    camera.write_text(MAYACAM.format("90,70"))
    run = read_run(image, camera)
    assert (run.frames[0] == pixels).all()
    assert (run.camera.focal.tolist(), run.camera.centre.tolist(), run.depth) == ([3000, 3100], [40, 30], 900)
    camera.write_text(MAYACAM.format("1024,1024"))
    with pytest.raises(InputError, match="1024 x 1024"):
        read_run(image, camera)
