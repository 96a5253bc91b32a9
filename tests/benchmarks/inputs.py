"""Synthetic input in every format, for the features to be timed on.

python -m tests.benchmarks.inputs usual|large FOLDER
"""

import lzma
import sys
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pyvista
import SimpleITK
from PIL import Image
from scipy import ndimage

from carpalknee_app.geometry.resampling import quartered
from carpalknee_app.geometry.transforms import apply, compose, invert
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.interchange.poses import write_poses
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.knee.anatomy.scans import BONES
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, expose_knee, simulate_run
from carpalknee_app.simulation.knee import PAPER_ANGLES, knee_poses, knee_scan
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows.patients import set_study_date
from carpalknee_app.workflows.runs import load_run
from carpalknee_app.workflows.simulating import write_population
from tests.support import save_frames, simulated_ct, strokes_from, write_label_map, write_volume

SEED = 57721
SAVED = Path(__file__).parents[1] / "saved"
CAMERA_FROM_FEMUR = compose(np.array([[0, 1.0, 0], [0, 0, -1], [-1, 0, 0]]), np.array([10, 0, 850.0]))
TRIAL_ORIGIN = compose(np.eye(3), np.array([0, 0, 850.0]))  # in the first camera's frame


@dataclass(frozen=True)
class Size:
    splits: int  # times that a mesh's triangles are quartered
    spacing: tuple[float, float, float]  # mm, of a knee's label map
    points: int  # probed
    voxels: int  # along each side of a CT scan
    frames: int
    wrists: int
    projects: int  # in the folder that the start page lists

    def finer(self, meshes):
        for _ in range(self.splits):
            meshes = {name: quartered(mesh) for name, mesh in meshes.items()}
        return meshes

    def longer(self, run):
        """The run, played there and back."""
        return replace(run, frames=np.concatenate([run.frames, run.frames[::-1]] * 6)[: self.frames])


SIZES = {
    "usual": Size(splits=0, spacing=(0.7, 0.7, 2), points=210, voxels=200, frames=39, wrists=25, projects=100),
    "large": Size(splits=2, spacing=(0.35, 0.35, 0.8), points=2100, voxels=512, frames=400, wrists=250, projects=1000),
}


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_inventor(path, mesh):
    points = ",\n".join(f"{x:.5f} {y:.5f} {z:.5f}" for x, y, z in mesh.points.tolist())
    faces = ",\n".join(f"{a}, {b}, {c}, -1" for a, b, c in mesh.triangles.tolist())
    made(path).write_text(f"Coordinate3 {{ point [\n{points} ] }}\nIndexedFaceSet {{ coordIndex [\n{faces} ] }}\n")


def knee_inputs(folder, size):
    rng = np.random.default_rng(SEED)
    scans = [knee_scan(angle, rng) for angle in PAPER_ANGLES]
    for scan, _ in scans:
        write_bones(folder / "knee" / scan.name, size.finer(scan.meshes))
    first, scan_from_femur = scans[0]
    for name, mesh in size.finer(first.meshes).items():
        write_inventor(folder / f"iv/{name}.iv", mesh)
        for ending in ("stl", "obj", "vtk", "vtp"):
            surface = pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles)
            surface.save(made(folder / ending / f"{name}.{ending}"))
    write_label_map(made(folder / "label-map/knee.seg.nrrd"), first.meshes, spacing=size.spacing)

    bones = {name: first.meshes[name].moved(invert(scan_from_femur @ knee_poses(0)[name])) for name in BONES}
    probed = apply(scan_from_femur @ knee_poses(60)["tibia"], bones["tibia"].sample(size.points, rng)[0])
    np.savetxt(folder / "probe.csv", rng.normal(probed, 0.3), "%.3f", ",", header="x,y,z", comments="")
    write_poses(folder / "start.tra", (CAMERA_FROM_FEMUR @ invert(scan_from_femur))[None], np.eye(4))
    knee_runs(folder, size, bones)


def knee_runs(folder, size, bones):
    """A run from the side; and the same with a second view, as an Autoscoper trial."""
    poses = CAMERA_FROM_FEMUR @ np.array([[knee_poses(angle)[name] for name in bones] for angle in range(0, 78, 2)])
    views = [size.longer(expose_knee(list(bones.values()), poses, turn=turn, seed=SEED)) for turn in (0, 1.2)]
    write_run(folder / "knee.dcm", views[0], SOURCE_TO_DETECTOR)
    write_trial(folder / "trial", views, size.finer(bones), starts=poses[0])


def write_trial(folder, views, bones, starts):
    lines = []
    for number, view in enumerate(views):
        for index, frame in enumerate(view.frames):
            Image.fromarray(frame).save(made(folder / f"{number}/{index}.tif"))
        write_mayacam(folder / f"{number}.txt", view)
        lines += [f"CameraRootDir {number}", f"mayaCam_csv {number}.txt"]

    write_bones(folder, bones)
    for name, pose in zip(bones, starts, strict=True):
        write_poses(folder / f"Tracking/trial_{name}.tra", pose[None], TRIAL_ORIGIN)
        lines += [f"VolumeFile {name}.tif", "VoxelSize 1 1 1", f"MeshFile {name}.ply"]
    (folder / "trial.cfg").write_text("\n".join(lines))


def write_mayacam(path, view):
    fx, fy = view.camera.focal
    cx, cy = view.camera.centre
    placed = view.camera_from_world @ TRIAL_ORIGIN
    parts = {
        "image size": view.frames.shape[1:],
        "camera matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
        "rotation": placed[:3, :3].ravel(),
        "translation": placed[:3, 3],
    }
    path.write_text("".join(f"{title}\n{','.join(map(str, numbers))}\n" for title, numbers in parts.items()))


def run_inputs(folder, size):
    run = size.longer(simulate_run(SyntheticWrist(SEED).limb, seed=SEED).run)
    write_run(folder / "run.dcm", run, SOURCE_TO_DETECTOR)
    write_run(folder / "short.dcm", replace(run, frames=run.frames[: size.frames // 10]), SOURCE_TO_DETECTOR)

    tags = pydicom.dcmread(folder / "run.dcm")
    tags.compress(pydicom.uid.RLELossless)
    tags.save_as(folder / "rle.dcm")
    save_frames(pydicom.dcmread(folder / "run.dcm", stop_before_pixels=True), run.frames, folder / "dicom-frames")

    images = [Image.fromarray(frame) for frame in run.frames]
    images[0].save(folder / "run.tif", save_all=True, append_images=images[1:])
    video = cv2.VideoWriter(str(folder / "run.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 15, images[0].size, False)
    for index, image in enumerate(images):
        image.save(made(folder / f"png/{index}.png"), compress_level=1)
        video.write(np.asarray(image))
    video.release()


def write_ct(path, pose, size):
    """Returns its voxels, its strokes and its grid."""
    image, labels = simulated_ct(SyntheticWrist(SEED), pose, SEED)
    zoom = size.voxels / np.array(labels.shape)
    voxels = ndimage.zoom(image.voxels, zoom, order=1)
    grid = image.world_from_index @ np.diag([*1 / zoom, 1])
    write_volume(path, voxels, grid)
    return voxels, ndimage.zoom(strokes_from(labels), zoom, order=0), grid


def ct_inputs(folder, size):
    write_ct(folder / "ct-radial.nrrd", "radial", size)
    voxels, strokes, grid = write_ct(folder / "ct.nrrd", "neutral", size)
    write_volume(folder / "strokes.nrrd", strokes, grid)
    for ending in ("nii.gz", "mha", "hdr"):
        SimpleITK.WriteImage(SimpleITK.ReadImage(folder / "ct.nrrd"), folder / f"ct.{ending}")

    spacing = np.linalg.norm(grid[:3, :3], axis=0)
    save_frames(
        pydicom.dcmread(folder / "run.dcm", stop_before_pixels=True),
        voxels.T.copy(),
        folder / "ct-dicom",
        Modality="CT",
        SOPClassUID=pydicom.uid.CTImageStorage,
        ImageOrientationPatient=[1, 0, 0, 0, 1, 0],
        PixelSpacing=spacing[1::-1].round(6).tolist(),
        ImagePositionPatient=lambda index: [0, 0, round(index * spacing[2], 6)],
    )


def cohort_inputs(folder, size):
    write_population(folder / "cohort", size.wrists, SEED)
    subjects = sorted((folder / "cohort").iterdir())
    (folder / "subject").symlink_to(subjects[0])
    for subject in subjects[: size.wrists // 10 + 1]:
        made(folder / "few" / subject.name).symlink_to(subject)
    for name, mesh in size.finer(SyntheticWrist(SEED).neutral.meshes).items():
        write_inventor(folder / f"brown/RightIV/{name}.iv", mesh)


def project_inputs(folder, size):
    """The list reads only a project's summary, so each of those in the folder holds a corner of one frame."""
    (folder / "format-1.h5").write_bytes(lzma.decompress((SAVED / "format-1-wrist.h5.xz").read_bytes()))
    study = load_run(Project(), folder / "short.dcm").study
    study = replace(study, views=(replace(study.run, frames=study.run.frames[:1, :64, :64]),))
    for number in range(size.projects):
        project = set_study_date(Project.of(study), date(2020, 1, 1) + timedelta(days=number))
        save_project(project, made(folder / f"projects/{number}.h5"))


def make_inputs(size, folder):
    for make in (knee_inputs, run_inputs, ct_inputs, cohort_inputs, project_inputs):
        make(folder, size)
    for name in ("knee", "run.dcm"):
        made(folder / "cases" / name).symlink_to(folder / name)


if __name__ == "__main__":
    make_inputs(SIZES[sys.argv[1]], Path(sys.argv[2]).absolute())
