"""A fit keeps its results and none of the solver's unknowns, which a refit must find again."""

from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import MIRROR, apply, mirror_if_left, shift
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.wrist.anatomy.bones import PISIFORM
from carpalknee_app.wrist.anatomy.measures import GAP
from carpalknee_app.wrist.assessment.finding import diagnose
from carpalknee_app.wrist.assessment.reference import HealthyReference
from carpalknee_app.wrist.fitting.pipeline import Case, fit_run, refit
from carpalknee_app.wrist.fitting.recovery import recover_estimate
from carpalknee_app.wrist.paper.pipeline import fit_run_by_paper
from tests.support import in_plane_error, true_gaps

FRAMES = 4
PINNED = 1


@pytest.fixture(scope="module")
def simulated(wrist_case):
    """The start of a run, in two views."""
    whole = simulate_run(wrist_case.wrist.limb, seed=5, frames=13, size=384, spin=0.4, second_view=1.2)
    first, second = (replace(run, frames=run.frames[:FRAMES]) for run in (whole.run, whole.second_run))
    return replace(whole, run=first, second_run=second, poses=whole.poses[:FRAMES])


@pytest.fixture(scope="module")
def case(simulated):
    return Case(simulated.run, built_in_model(), wrist_template(), "right")


@pytest.fixture(scope="module")
def fit(case, simulated):
    return fit_run(case, radius_at=simulated.radius_at)


def nudged(fit):
    """With one frame's pisiform moved by hand, and that frame pinned."""
    poses = fit.poses.copy()
    poses[PINNED, PISIFORM] = shift(np.array([0.5, 0, 0])) @ poses[PINNED, PISIFORM]
    pinned = np.arange(FRAMES) == PINNED
    return replace(fit, poses=poses, pinned=pinned, fitted=fit.fitted & ~pinned)


def gap_error(fit, wrist_case, simulated):
    return np.abs(fit.gaps - true_gaps(wrist_case.wrist, simulated.poses)).mean()


def test_a_nudge_hides_one_frames_measures_and_changes_no_other(fit):
    moved = nudged(fit)
    assert np.flatnonzero(np.isnan(moved.gaps)).tolist() == [PINNED]
    assert np.delete(moved.gaps, PINNED).tolist() == np.delete(fit.gaps, PINNED).tolist()
    assert moved.measured[GAP].tolist() == fit.gaps.tolist()


def test_a_finding_is_outdated_once_a_frame_is_moved(fit):
    finding = diagnose(fit, HealthyReference(built_in_model()))
    assert not finding.is_outdated(fit)
    assert finding.is_outdated(nudged(fit))


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_recovered_unknowns_give_back_the_bones_and_poses(case, fit, side):
    mirror = mirror_if_left(side)
    bones = {name: mesh.moved(mirror) for name, mesh in fit.bones.items()}
    stored = replace(fit, side=side, bones=bones, poses=mirror @ fit.poses @ mirror)

    estimate = recover_estimate(stored, case.prior)
    assert np.linalg.norm(estimate.person.shapes - fit.shapes, axis=-1).mean() < 0.02
    assert estimate.poses() == pytest.approx(fit.poses)


def test_a_refit_is_as_accurate_as_the_fit(wrist_case, simulated, case, fit):
    refitted = refit(case, nudged(fit))
    assert refitted.fitted.all()
    assert in_plane_error(refitted, simulated.poses) < in_plane_error(fit, simulated.poses) + 0.05
    assert gap_error(refitted, wrist_case, simulated) < gap_error(fit, wrist_case, simulated) + 0.1


def test_a_refit_needs_no_fitted_frame_beside_the_pin(simulated, case, fit):
    refitted = refit(case, replace(nudged(fit), fitted=np.zeros(FRAMES, bool)))
    assert refitted.fitted.all()
    assert in_plane_error(refitted, simulated.poses) < 0.4


def test_a_refit_keeps_the_patients_own_bones(wrist_case, simulated, case):
    case = replace(case, own_bones=wrist_case.own_bones)
    fit = fit_run(case, radius_at=simulated.radius_at)
    refitted = refit(case, nudged(fit))
    assert refitted.shapes == pytest.approx(fit.shapes)
    assert in_plane_error(refitted, simulated.poses) < 0.15
    assert gap_error(refitted, wrist_case, simulated) < 0.2


def test_a_left_wrist_in_two_views_keeps_its_depth_and_its_pin(wrist_case, simulated, case):
    case = replace(case, side="left", run=simulated.run.mirrored(), second_run=simulated.second_run.mirrored())
    moved = nudged(fit_run(case))
    refitted = refit(case, moved)
    assert (refitted.views, refitted.fitted.all()) == (2, True)
    assert refitted.poses[PINNED] == pytest.approx(moved.poses[PINNED], abs=1e-3)

    true_centres = apply(MIRROR, simulated.poses[:, 2:, :3, 3])
    assert np.linalg.norm(refitted.poses[:, 2:, :3, 3] - true_centres, axis=-1).mean() < 0.7
    assert gap_error(refitted, wrist_case, simulated) < 0.3


def test_a_fit_by_the_papers_method_is_refitted_by_the_default(simulated, case):
    fit = fit_run_by_paper(case, radius_at=simulated.radius_at)
    refitted = refit(case, nudged(fit))
    assert refitted.method == "default"
    assert np.isfinite(refitted.intervals[refitted.fitted]).all()
    assert in_plane_error(refitted, simulated.poses) < in_plane_error(fit, simulated.poses)


def test_a_click_is_offered_only_where_it_could_help(simulated, case, fit):
    with pytest.raises(InputError, match="outside the image") as outside:
        fit_run(case, radius_at=np.array([500, 10]))

    noise = np.random.default_rng(0).integers(0, 255, simulated.run.frames.shape, np.uint8)
    case = replace(case, run=replace(simulated.run, frames=noise))
    with pytest.raises(InputError, match="match no frame") as in_fit:
        fit_run(case, radius_at=simulated.radius_at)
    with pytest.raises(InputError, match="match no frame") as in_refit:
        refit(case, nudged(fit))

    actions = [error.value.action for error in (outside, in_fit, in_refit)]
    assert actions == [Action.CLICK_RADIUS, Action.CLICK_RADIUS, None]
