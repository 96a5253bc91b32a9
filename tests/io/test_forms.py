"""The same run, the same bones and the same points, in each form in which people have them."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pydicom
import pytest
import pyvista
import SimpleITK
from PIL import Image
from pydicom.dataset import Dataset
from pydicom.uid import RLELossless

from carpalknee_app.cli.main import main
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.meshes.folders import read_cohort, read_knee_scans
from carpalknee_app.io.meshes.formats import read_mesh, write_mesh
from carpalknee_app.io.meshes.listing import list_files, listed_scans
from carpalknee_app.io.runs.reader import read_run
from carpalknee_app.io.volumes.images import read_image
from carpalknee_app.knee.anatomy.scans import STRUCTURES
from carpalknee_app.notes import collected_notes
from carpalknee_app.workflows.info import job_for
from tests.support import ball, lump, save_frames, write_volume


@pytest.fixture
def tags(wrist_case):
    return pydicom.dcmread(wrist_case.folder / "run.dcm")


def item(**values):
    made = Dataset()
    made.update(values)
    return [made]


def as_rle(tags, frames, folder):
    tags.compress(RLELossless)
    tags.save_as(folder / "run")
    return folder / "run"


def as_enhanced(tags, frames, folder):
    tags.SOPClassUID = tags.file_meta.MediaStorageSOPClassUID = "1.2.840.10008.5.1.4.1.1.12.1.1"
    tags.SharedFunctionalGroupsSequence = item(
        XRayGeometrySequence=item(DistanceSourceToDetector=1000, DistanceSourceToIsocenter=850),
        FramePixelDataPropertiesSequence=item(ImagerPixelSpacing=tags.ImagerPixelSpacing),
        FrameAnatomySequence=item(FrameLaterality="R"),
    )
    times = (item(FrameAcquisitionDateTime=f"202001011010{index / 15:09.6f}") for index in range(len(frames)))
    tags.PerFrameFunctionalGroupsSequence = [item(FrameContentSequence=time)[0] for time in times]
    for key in ("DistanceSourceToDetector", "DistanceSourceToPatient", "ImagerPixelSpacing", "Laterality", "FrameTime"):
        del tags[key]
    tags.save_as(folder / "run.dcm")
    return folder / "run.dcm"


def as_single_frames(tags, frames, folder):
    save_frames(tags, frames, folder / "DICOM/PA0")
    for junk in ("DICOMDIR", ".DS_Store", "viewer.exe", "DICOM/PA0/._IM1"):
        (folder / junk).write_bytes(b"junk" * 99)
    return folder


@pytest.mark.parametrize("save", [as_rle, as_enhanced, as_single_frames])
def test_each_form_of_dicom_gives_the_same_run(wrist_case, tags, tmp_path, save):
    run, wanted = read_run(save(tags, wrist_case.run.frames, tmp_path)), wrist_case.run
    assert (run.frames == wanted.frames).all()
    assert [*run.camera.focal, run.depth, *run.seconds] == pytest.approx(
        [*wanted.camera.focal, 850, *wanted.seconds], abs=1e-3
    )
    assert (run.side, run.may_hold_text) == ("right", False)


def test_a_cd_with_two_series_asks_which(wrist_case, tags, tmp_path):
    save_frames(tags, wrist_case.run.frames[:3], tmp_path / "a", SeriesDescription="PA")
    save_frames(tags, wrist_case.run.frames[3:5], tmp_path / "b", BurnedInAnnotation="YES")
    with pytest.raises(InputError, match="holds 2 series") as raised:
        read_run(tmp_path)
    assert raised.value.action is Action.CHOOSE_SERIES
    assert raised.value.choices == {1: "RF PA R, 3 of 384 x 384", 2: "RF R, 2 of 384 x 384"}
    run = read_run(tmp_path, series=2)
    assert ((run.frames == wrist_case.run.frames[3:5]).all(), run.may_hold_text) == (True, True)


def test_shutters_hide_what_lies_outside_them(tags, tmp_path):
    tags.set_pixel_data(np.arange(100 * 120, dtype=np.uint16).reshape(100, 120) + 1, "MONOCHROME2", 16)
    edges = {"LeftVertical": 11, "RightVertical": 90, "UpperHorizontal": 31, "LowerHorizontal": 100}
    tags.update({f"Shutter{edge}Edge": value for edge, value in edges.items()})
    tags.update(
        {
            "ShutterShape": ["RECTANGULAR", "CIRCULAR"],
            "CenterOfCircularShutter": [41, 71],
            "RadiusOfCircularShutter": 30,
        }
    )
    tags.save_as(tmp_path / "a.dcm")
    rows, columns = np.nonzero(read_run(tmp_path / "a.dcm").frames[0] > 1)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (30, 70, 40, 89)


def test_stacks_and_folders_of_images_give_the_same_frames(wrist_case, tmp_path):
    first, *rest = images = [Image.fromarray(frame) for frame in wrist_case.run.frames]
    first.save(tmp_path / "stack.TIF", save_all=True, append_images=rest, compression="tiff_lzw")
    (tmp_path / "é 手").mkdir()
    for index, image in enumerate(images):
        image.convert("RGB").save(tmp_path / f"é 手/frame{index}.png")
    for name in ("stack.TIF", "é 手"):
        run = read_run(tmp_path / name)
        assert ((run.frames == wrist_case.run.frames).all(), run.calibrated, run.may_hold_text) == (True, False, True)


@pytest.mark.skipif(sys.platform == "darwin", reason="OpenCV is not installed there")
@pytest.mark.parametrize(("name", "codec"), [("é 手.mp4", "mp4v"), ("a.AVI", "MJPG")])
@pytest.mark.parametrize("by_qt", [False, True])
def test_a_video_gives_nearly_the_same_frames(wrist_case, tmp_path, monkeypatch, name, codec, by_qt):
    import cv2

    monkeypatch.setattr("carpalknee_app.io.runs.video.BY_QT", by_qt)
    video = cv2.VideoWriter(str(tmp_path / name), cv2.VideoWriter.fourcc(*codec), 15, (384, 384), False)
    for frame in wrist_case.run.frames:
        video.write(frame)
    video.release()
    run = read_run(tmp_path / name)
    assert np.abs(run.frames - wrist_case.run.frames.astype(float)).mean() < 3
    assert run.frame_time == pytest.approx(1 / 15)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:20_000])
    with pytest.raises(InputError, match="cut short"):
        read_run(tmp_path / name)


def test_a_tilted_ct_series_in_any_order(tags, tmp_path):
    voxels = np.random.default_rng(0).integers(0, 2000, (6, 8, 10), np.uint16)
    save_frames(
        tags, voxels, tmp_path / "ct", Modality="CT", SOPClassUID="1.2.840.10008.5.1.4.1.1.2", InstanceNumber=1,
        ImageOrientationPatient=[0, 1, 0, 0, 0, -1], PixelSpacing=[0.5, 0.25], RescaleSlope=1, RescaleIntercept=-1000,
        ImagePositionPatient=lambda index: [10 - 2 * index, 0.5 * index, 7],
    )  # fmt: skip
    image = read_image(tmp_path / "ct")
    assert (image.voxels == voxels.T.astype(int) - 1000).all()
    assert apply(image.world_from_index, np.array([4.0, 2, 3])) == pytest.approx([4, 2.5, 6])
    assert job_for([tmp_path / "ct"])[0] == "volume"
    next(path for path in (tmp_path / "ct").iterdir() if pydicom.dcmread(path).ImagePositionPatient[0] == 4).unlink()
    with pytest.raises(InputError, match="missing"):
        read_image(tmp_path / "ct")


@pytest.mark.parametrize("ending", [".nii", ".nii.gz", ".nrrd", ".mha", ".hdr"])
def test_each_volume_format_gives_the_same_voxels_or_says_that_it_is_cut_short(tmp_path, ending):
    voxels = np.random.default_rng(0).normal(size=(20, 22, 24)).astype(np.float32)
    image = SimpleITK.GetImageFromArray(voxels.T)
    image.SetSpacing((0.5, 0.7, 2))
    SimpleITK.WriteImage(image, str(path := tmp_path / f"é 手{ending}"))
    assert ((read_image(path).voxels == voxels).all(), read_image(path).spacing) == (True, pytest.approx([0.5, 0.7, 2]))
    data = path.with_suffix(".img") if ending == ".hdr" else path
    data.write_bytes(data.read_bytes()[:-5000])
    with pytest.raises(InputError, match="cut short"):
        read_image(path)


def test_a_flat_folder_of_a_knees_scans(knee_case, tmp_path):
    for scan, angle in zip(knee_case.scans[:3], (0, 30, 45), strict=True):
        for name, mesh in scan.meshes.items():
            pyvista.PolyData.from_regular_faces(mesh.points / 1000, mesh.triangles).save(tmp_path / "a.stl")
            (tmp_path / "a.stl").rename(tmp_path / f"{name.capitalize()}_{angle}deg.STL")
    scans = read_knee_scans(tmp_path)
    assert [(scan.name, len(scan.meshes)) for scan in scans] == [("0deg", 4), ("30deg", 4), ("45deg", 4)]
    assert scans[1].meshes["tibia"].centroid == pytest.approx(knee_case.scans[1].meshes["tibia"].centroid, abs=0.01)
    assert job_for([tmp_path])[0] == "knee"
    assert [scan.name for scan in listed_scans(list_files(tmp_path, STRUCTURES))[tmp_path.name]] == [
        "0deg",
        "30deg",
        "45deg",
    ]


def test_a_flat_folder_of_two_peoples_wrists(wrist_case, tmp_path):
    for scan, title in (("6/neutral", "A_R_{}_Mesh"), ("6/ulnar", "B_R_{}_Mesh"), ("7/neutral", "C_R_{}_Mesh")):
        for path in (wrist_case.folder / f"cohort/synthetic-{scan}").glob("[!.]*"):
            (tmp_path / f"{title.format(path.stem.capitalize())}.ply").write_bytes(path.read_bytes())
    assert [[scan.name for scan in each.scans] for each in read_cohort([tmp_path])] == [
        ["A_R_Mesh", "B_R_Mesh"],
        ["C_R_Mesh"],
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_spoilt_mesh_is_mended_and_the_user_told(tmp_path, seed):
    rng, mesh, speck = np.random.default_rng(seed), lump(seed), ball(0.3, (40, 0, 0), 1)
    triangles = np.where(rng.random((len(mesh.triangles), 1)) < 0.3, mesh.triangles[:, ::-1], mesh.triangles)
    fin = [*triangles[50, :2], len(mesh.points)]
    points = np.vstack([mesh.points, [[0, 0, 30]], speck.points])
    triangles = np.vstack([triangles[1:], triangles[100:103], fin, speck.triangles + len(mesh.points) + 1])
    write_mesh(
        tmp_path / "a.ply", Mesh(points[triangles].reshape(-1, 3) / 1000, np.arange(triangles.size).reshape(-1, 3))
    )
    with collected_notes() as notes:
        assert read_mesh(tmp_path / "a.ply").volume == pytest.approx(mesh.volume, rel=1e-3)
    assert all(word in notes[0] for word in ("stray triangles", "1 of its 2 pieces", "flipped", "capped", "metres"))


def test_a_mesh_past_the_limit_is_refused_from_its_header(tmp_path):
    (tmp_path / "a.ply").write_text("ply\nformat ascii 1.0\nelement vertex 9\nelement face 900000000\nend_header\n")
    with pytest.raises(InputError, match="5,000,000 triangles"):
        read_mesh(tmp_path / "a.ply")


def test_slicers_points_in_either_system(tmp_path):
    placed = [{"label": "tibia-1", "position": [-1500, 2000, 3000]}, {"position": "", "positionStatus": "undefined"}]
    markups = {"coordinateSystem": "RAS", "coordinateUnits": ["um", "UCUM", "micrometer"], "controlPoints": placed}
    (tmp_path / "a.mrk.json").write_text(json.dumps({"markups": [markups]}))
    (tmp_path / "a.fcsv").write_text(
        '# CoordinateSystem = 0\r\n# columns = id\r\n1,-1.5,2,3,0,0,0,1,1,1,0,"Tibia, front",,\r\n'
    )
    for name in ("a.mrk.json", "a.fcsv"):
        probe = read_points(tmp_path / name)
        assert (probe.points.tolist(), probe.bones) == ([[1.5, -2, 3]], ("tibia",))


ENDINGS = (
    ".dcm .tif .png .mp4 .ply .stl .obj .vtk .vtp .iv .nii.gz .nrrd .mha .hdr .mrk.json .fcsv .csv .tra .jts .cfg .h5"
)


@pytest.mark.parametrize("ending", ENDINGS.split())
def test_an_empty_or_wrong_file_gets_a_message_that_names_it(tmp_path, capsys, ending):
    path, rng = tmp_path / f"mine{ending}", np.random.default_rng(0)
    for data in (b"", b"some text\n1 2 nan\n", b"%PDF" + rng.bytes(3000), b'{"markups": 3}'):
        path.write_bytes(data)
        assert main(["info", str(path)]) == 1
        assert path.name in capsys.readouterr().err


def test_a_label_map_is_no_run(tmp_path):
    with pytest.raises(InputError, match="2D"):
        read_run(write_volume(tmp_path / "a.nrrd", np.ones((5, 5, 5), np.uint8), np.eye(4)))


def test_itk_reads_one_file_at_a_time_since_two_at_once_can_crash_it(wrist_case, tags, tmp_path, monkeypatch):
    save_frames(tags, wrist_case.run.frames[:3], tmp_path / "frames")
    read, inside, crowds = SimpleITK.ReadImage, [], []

    def lingering(*words, **options):
        inside.append(None)
        time.sleep(0.01)
        crowds.append(len(inside))
        inside.pop()
        return read(*words, **options)

    monkeypatch.setattr(SimpleITK, "ReadImage", lingering)
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(read_run, [tmp_path / "frames"] * 4))
    assert all((run.frames == wrist_case.run.frames[:3]).all() for run in runs)
    assert crowds == [1] * 12
