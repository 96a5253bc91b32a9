"""Runs as they come: with no click, from other sides, and with frames that show no wrist."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.io.project import Project
from carpalknee_app.progress import Progress
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.knee import knee_scan
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows.corrections import nudge
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.workflows.wrist import fit_wrist, refit_wrist
from carpalknee_app.wrist.fitting.search import FROM_PALM, FROM_THUMB
from carpalknee_app.wrist.paper.validation import fit_errors
from carpalknee_app.xray.rendering.projection import path_lengths
from tests.support import in_plane_error, true_gaps


def test_a_wrist_is_found_from_the_palm_among_markers_and_text():
    simulated = simulate_run(SyntheticWrist(11).limb, frames=1, size=384, facing=FROM_PALM, spin=1.9)
    frames = simulated.run.frames.copy()
    rows, columns = np.indices(frames.shape[1:])
    for row, column in ((120, 150), (260, 240), (200, 90)):
        frames[0, np.hypot(rows - row, columns - column) < 5] = 10
    frames[0, 60:75, 130:250] = 255 * (columns[60:75, 130:250] % 9 < 3)
    fit = fit_wrist(add_run(Project(), replace(simulated.run, frames=frames))).wrist_fit
    assert in_plane_error(fit, simulated.poses) < 0.5


def test_a_flipped_picture_gives_the_same_gap(wrist_case, wrist_project):
    flipped = fit_wrist(add_run(Project(), wrist_case.run.mirrored())).wrist_fit
    assert np.abs(flipped.gaps - wrist_project.wrist_fit.gaps).mean() < 0.35


def test_flexion_is_followed_from_the_side():
    wrist = SyntheticWrist(12)
    simulated = simulate_run(wrist.flexing_limb, frames=17, size=384, facing=FROM_THUMB, spin=-0.7)
    fit = fit_wrist(add_run(Project(), simulated.run)).wrist_fit
    assert fit.fitted.all()
    assert np.ptp(fit.measures["flexion_deg"]) == pytest.approx(80, abs=6)
    assert np.abs(fit_errors(fit, wrist.neutral.shapes, simulated.poses).measures["scapholunate_angle_deg"]).mean() < 8


def test_a_wrist_that_leaves_the_view_and_returns_elsewhere(wrist_case):
    frames, poses = wrist_case.run.frames.copy(), wrist_case.poses.copy()
    frames[0] = 0
    for frame, columns in {5: 200, 6: 400, 7: 60, 8: 60, 9: 60, 10: 60, 11: 60, 12: 60}.items():
        frames[frame] = ndimage.shift(frames[frame], (0, columns), order=0)
        poses[frame, :, 0, 3] += columns * poses[frame, :, 2, 3] / wrist_case.run.camera.focal[0]
    fit = fit_wrist(add_run(Project(), replace(wrist_case.run, frames=frames))).wrist_fit
    assert not fit.fitted[[0, 5, 6]].any()
    assert fit.fitted[[1, 2, 3, 4, 10, 11, 12]].all()
    assert in_plane_error(replace(fit, poses=fit.poses[fit.fitted]), poses[fit.fitted]) < 0.4


def test_a_knee_gives_no_wrist_measures(wrist_case):
    scan, scan_from_femur = knee_scan(20, np.random.default_rng(0))
    camera_from_scan = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 850], [0, 0, 0, 1.0]]) @ np.linalg.inv(
        scan_from_femur
    )
    lengths = path_lengths(list(scan.meshes.values()), [camera_from_scan] * 4, wrist_case.run.camera, (384, 384))
    image = 200 * np.exp(-0.02 * lengths) + np.random.default_rng(0).normal(0, 2, lengths.shape)
    with pytest.raises(InputError, match="match no frame"):
        fit_wrist(add_run(Project(), replace(wrist_case.run, frames=image[None])))


def test_intervals_hold_the_truth_and_are_narrow_enough_to_use(wrist_case, wrist_project):
    fit = wrist_project.wrist_fit
    assert (np.abs(fit.gaps - true_gaps(wrist_case.wrist, wrist_case.poses)) <= fit.intervals[:, 0]).mean() > 0.8
    assert fit.intervals[:, 0].max() < 1.2
    assert 0 < fit.reliability.min() <= fit.reliability.max() < 4


def test_frames_are_reported_as_they_finish(wrist_case):
    previews = []
    fit_wrist(
        add_run(Project(), replace(wrist_case.run, frames=wrist_case.run.frames[:4])),
        progress=Progress(lambda update: previews.append(update.preview)),
    )
    done = {preview.frame: preview for preview in previews if preview}
    assert {1, 2, 3} <= done.keys()
    assert np.abs(done[3].poses[2:, :2, 3] - wrist_case.poses[3, 2:, :2, 3]).mean() < 1.5


def test_a_pinned_frame_stays_put_and_the_rest_follow_the_image(wrist_case, wrist_project):
    moved = nudge(wrist_project, 6, "pisiform", (3, 0), 5)
    before, after = wrist_project.wrist_fit, moved.wrist_fit
    centres = wrist_case.run.camera.project(
        apply(np.array([before.poses[6, 5], after.poses[6, 5]]), before.bones["pisiform"].centroid)
    )
    assert centres[1] - centres[0] == pytest.approx([3, 0])
    assert np.isnan(after.gaps[6])
    refitted = refit_wrist(moved).wrist_fit
    assert refitted.poses[6, :, :3, :3] == pytest.approx(after.poses[6, :, :3, :3], abs=1e-4)
    pixels = [wrist_case.run.camera.project(fit.poses[6, :, :3, 3]) for fit in (refitted, after)]
    assert pixels[0] == pytest.approx(pixels[1], abs=0.01)
    assert (refitted.fitted.all(), np.flatnonzero(refitted.pinned).tolist()) == (True, [6])
    assert in_plane_error(refitted, wrist_case.poses) < 0.4
