from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.cli.main import main
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, compose, shift
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.io.volumes.images import read_image
from carpalknee_app.progress import Cancelled, Progress
from carpalknee_app.segmentation.blocks import Blocks
from carpalknee_app.segmentation.brush import paint
from carpalknee_app.segmentation.carrying import carry_labels
from carpalknee_app.segmentation.growcut import _grown, grow_cut
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows import segmenting
from carpalknee_app.wrist.anatomy.bones import BONES
from tests.support import changed, dice, write_volume


@pytest.fixture(scope="module")
def stroked(ct_case):
    project = segmenting.load_image(Project(), ct_case.folder / "neutral.nii.gz")
    return segmenting.load_strokes(project, ct_case.folder / "neutral-strokes.nii.gz")


@pytest.mark.parametrize("seed", range(3))
def test_the_sweep_ends_where_the_automaton_does(seed):
    rng = np.random.default_rng(seed)
    levels, seeds = rng.integers(0, 400, (9, 8, 7)).astype(np.int16), np.zeros((9, 8, 7), np.uint8)
    seeds.flat[rng.choice(seeds.size, 3, replace=False)] = [1, 2, 3]
    # Each label's strength, with every cell attacked by its six neighbours until nothing changes.
    padded = np.pad(levels, 1).astype(float)
    strengths = np.pad(np.array([seeds == label for label in (1, 2, 3)], float), ((0, 0), *[(1, 1)] * 3))
    for _ in range(60):
        for axis in range(3):
            for way in (1, -1):
                attack = np.roll(strengths, way, axis + 1) * np.exp(
                    -(np.abs(np.roll(padded, way, axis) - padded) + 5) / 500
                )
                strengths = np.maximum(strengths, attack * np.pad(seeds == 0, 1))
    grown = _grown(levels, seeds, np.full(3, 5), Progress())
    strengths = strengths[:, 1:-1, 1:-1, 1:-1]
    assert np.take_along_axis(strengths, grown[None] - 1, 0)[0] == pytest.approx(strengths.max(0))


@pytest.mark.parametrize("polarity", [1, -1])
def test_strokes_grow_into_the_bones_whether_they_are_bright_or_dark(ct_case, stroked, polarity):
    scan = stroked.study.segmentation
    project = changed(
        stroked, segmentation=replace(scan, image=replace(scan.image, voxels=polarity * scan.image.voxels))
    )
    assert dice(segmenting.grow_strokes(project).study.segmentation.labels, ct_case.truths["neutral"]).min() > 0.95


def test_two_poses_are_segmented_and_trained_on_from_the_command_line(ct_case, tmp_path):
    first, second, subject = ct_case.folder / "neutral.nii.gz", ct_case.folder / "flexed.nii.gz", tmp_path / "anna"
    for words in (
        ("segment", first, "--strokes", ct_case.folder / "neutral-strokes.nii.gz", "-o", subject / "neutral.seg.nrrd"),
        ("segment", second, "--like", first, subject / "neutral.seg.nrrd", "-o", subject / "flexed.nii.gz"),
        ("wrist", "train", subject, "-o", tmp_path / "model.h5"),
    ):
        assert main([str(word) for word in words]) == 0
    carried = read_image(subject / "flexed.nii.gz")
    assert carried.world_from_index == pytest.approx(read_image(second).world_from_index, abs=1e-4)
    assert dice(carried.voxels, ct_case.truths["flexed"]).min() > 0.95
    model = open_project(tmp_path / "model.h5").study.model
    assert (model.scan_names, model.faults) == (("flexed", "neutral"), ("", ""))


def test_labels_are_not_carried_to_a_scan_of_something_else(stroked, tmp_path):
    noise = np.random.default_rng(0).normal(200, 200, (80, 80, 80)).astype(np.int16)
    with pytest.raises(InputError, match="radius was not found"):
        segmenting.segment_like(
            segmenting.grow_strokes(stroked), write_volume(tmp_path / "other.nii", noise, np.eye(4))
        )


def test_strokes_need_a_background_and_must_lie_over_the_image(stroked, tmp_path):
    scan = stroked.study.segmentation
    with pytest.raises(InputError, match="background"):
        segmenting.grow_strokes(segmenting.set_strokes(stroked, scan.strokes * (scan.strokes < 11)))
    far = write_volume(tmp_path / "far.nii", scan.strokes, shift(np.full(3, 900.0)) @ scan.image.world_from_index)
    with pytest.raises(InputError, match="does not lie over"):
        segmenting.load_strokes(stroked, far)


def test_cropped_strokes_land_on_the_same_voxels(stroked, tmp_path):
    scan = stroked.study.segmentation
    cropped = write_volume(
        tmp_path / "s.nrrd", scan.strokes[4:, :, 7:], scan.image.world_from_index @ shift(np.array([4.0, 0, 7]))
    )
    assert (
        segmenting.load_strokes(stroked, cropped).study.segmentation.strokes[4:, :, 7:] == scan.strokes[4:, :, 7:]
    ).all()


def test_the_brush_is_round_in_mm_and_paints_through_the_upright_view():
    volume = Volume(
        np.zeros((40, 5, 20), np.uint8), compose(np.array([[0, 0, 1.0], [0, 2, 0], [-0.5, 0, 0]]), np.zeros(3))
    )
    paint(*volume.upright(volume.voxels), 1, np.array([5.0, 2, 9]), np.array([5.0, 2, 9]), 3.0, 7)
    painted = np.argwhere(volume.voxels == 7)
    assert (painted.min(0).tolist(), painted.max(0).tolist()) == ([24, 2, 2], [36, 2, 8])


def test_a_cancel_stops_the_sweep_part_way():
    noise = np.random.default_rng(0).integers(0, 1000, (160, 160, 160), np.int16)
    strokes = np.zeros(noise.shape, np.uint8)
    strokes[20, 20, 20], strokes[140, 140, 140], strokes[100, 0, 0] = 1, 2, 11
    fractions = []
    progress = Progress(
        lambda update: (fractions.append(update.fraction), update.fraction >= 0.2 and progress.cancel())
    )
    with pytest.raises(Cancelled):
        grow_cut(Volume(noise, np.eye(4)), strokes, 11, progress)
    assert 0.2 <= fractions[-1] < 0.9


def test_a_fine_scan_is_grown_in_blocks_of_odd_and_even_sizes():
    spacing = np.array([0.11, 0.14, 0.3])
    radii = np.linalg.norm(np.moveaxis(np.indices((183, 143, 67)), 0, -1) * spacing - 10, axis=-1)
    strokes = np.select([radii < 2, radii > 9], [3, 11]).astype(np.uint8)
    labels = grow_cut(Volume(np.where(radii < 6, 900, 30), np.diag([*spacing, 1])), strokes, 11)
    assert (labels.shape, set(np.unique(labels))) == (strokes.shape, {0, 3})
    assert np.argwhere(labels).mean(0) * spacing == pytest.approx([10, 10, 10], abs=0.05)
    assert ((labels == 3) == (radii < 6))[np.abs(radii - 6) > 0.3].all()


def test_a_block_lies_at_the_middle_of_its_voxels():
    grid = compose(np.diag([0.11, 0.14, 0.3]), np.array([5.0, -3, 2]))
    ramp = apply(grid, np.moveaxis(np.indices((16, 12, 5)), 0, -1)) @ [1, 2, 3]
    coarse = Blocks(Volume(ramp, grid)).image
    places = apply(coarse.world_from_index, np.moveaxis(np.indices((4, 4, 5)), 0, -1))
    assert coarse.voxels == pytest.approx(places @ [1, 2, 3], abs=1e-4)


@pytest.mark.parametrize("zooms", [(1, 4), (4, 1)])
def test_labels_are_carried_between_a_fine_scan_and_a_coarse_one(ct_case, zooms):
    images, truths = [], []
    for name, zoom in zip(("neutral", "flexed"), zooms, strict=True):
        image = read_image(ct_case.folder / f"{name}.nii.gz")
        grid = image.world_from_index @ compose(np.diag([1 / zoom, 1, 1]), np.array([0.5 / zoom - 0.5, 0, 0]))
        images.append(Volume(image.voxels.repeat(zoom, 0), grid))
        truths.append(ct_case.truths[name].repeat(zoom, 0))
    assert dice(carry_labels(images[0], truths[0], images[1], BONES), truths[1]).min() > 0.95
