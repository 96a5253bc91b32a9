from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import MIRROR
from carpalknee_app.io.project import Project
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.studies.study import WristStudy
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.workflows.wrist import fit_wrist
from tests.support import in_plane_error, true_gaps


def test_the_built_in_model_fits_an_unseen_wrist(wrist_case, wrist_project):
    fit = wrist_project.wrist_fit
    assert fit.fitted.all()
    assert in_plane_error(fit, wrist_case.poses) < 0.4
    assert np.abs(fit.gaps - true_gaps(wrist_case.wrist, wrist_case.poses)).mean() < 0.4
    assert np.ptp(fit.measures["ulnar_deviation_deg"]) == pytest.approx(43, abs=4)


def test_own_bones_fit_more_closely_and_give_the_distance(wrist_case):
    fit = fit_wrist(
        Project.of(WristStudy(views=(wrist_case.run,), own_bones=wrist_case.own_bones)), wrist_case.radius_at
    ).wrist_fit
    assert in_plane_error(fit, wrist_case.poses) < 0.15
    assert fit.poses[:, 2:, 2, 3].mean() == pytest.approx(wrist_case.poses[:, 2:, 2, 3].mean(), rel=0.015)


def test_a_left_wrist_gives_the_mirror_image_and_the_same_measures(wrist_case, wrist_project):
    click = [wrist_case.run.frames.shape[2] - 1 - wrist_case.radius_at[0], wrist_case.radius_at[1]]
    left, right = (
        fit_wrist(add_run(Project(), wrist_case.run.mirrored()), click, "left").wrist_fit,
        wrist_project.wrist_fit,
    )
    assert in_plane_error(left, MIRROR @ wrist_case.poses) < 0.4
    assert left.gaps == pytest.approx(right.gaps, abs=0.02)
    assert left.measures["ulnar_deviation_deg"] == pytest.approx(right.measures["ulnar_deviation_deg"], abs=0.5)


def test_a_dissociation_is_measured_upside_down_with_bright_bones():
    wrist = SyntheticWrist(8, dissociation=3.0)
    simulated = simulate_run(wrist.limb, seed=8, frames=13, size=384, spin=2.9)
    run = replace(simulated.run, frames=255 - simulated.run.frames)
    fit = fit_wrist(add_run(Project(), run), simulated.radius_at + np.array([12, -10])).wrist_fit
    wanted = true_gaps(wrist, simulated.poses)
    assert wanted.max() > 3.5
    assert fit.gaps.max() == pytest.approx(wanted.max(), abs=0.6)


def test_a_blank_frame_has_no_measures_and_spoils_no_other(wrist_case, wrist_project):
    frames = wrist_case.run.frames.copy()
    frames[4] = 0
    fit = fit_wrist(add_run(Project(), replace(wrist_case.run, frames=frames)), wrist_case.radius_at).wrist_fit
    assert np.flatnonzero(np.isnan(fit.gaps)).tolist() == [4]
    assert np.delete(fit.gaps, 4) == pytest.approx(np.delete(wrist_project.wrist_fit.gaps, 4), abs=0.3)


def test_an_image_with_no_wrist_gives_no_number(wrist_case):
    noise = np.random.default_rng(0).integers(0, 255, (1, 384, 384), np.uint8)
    with pytest.raises(InputError, match="match no frame"):
        fit_wrist(add_run(Project(), replace(wrist_case.run, frames=noise)), wrist_case.radius_at)


def test_the_other_wrists_bones_are_refused(wrist_case):
    with pytest.raises(InputError, match="are a right wrist, but the run is of a left"):
        fit_wrist(
            Project.of(WristStudy(views=(wrist_case.run,), own_bones=wrist_case.own_bones)),
            wrist_case.radius_at,
            "left",
        )


def test_the_side_is_never_assumed(wrist_case):
    with pytest.raises(InputError, match="which wrist") as refusal:
        fit_wrist(add_run(Project(), replace(wrist_case.run, side=None)), wrist_case.radius_at)
    assert refusal.value.action is Action.CHOOSE_SIDE
