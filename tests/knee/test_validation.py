from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import shift, turn
from carpalknee_app.knee.model import build_model
from carpalknee_app.knee.paper import methods
from carpalknee_app.knee.paper.linearity import linearity
from carpalknee_app.knee.paper.validation import BLIND, LEAVE_ONE_OUT, PREDICTION, REPRESENTATION, TWISTING, pose_errors
from carpalknee_app.progress import SILENT
from carpalknee_app.workflows.knee_validation import Settings, synthetic_phantom, validate_knees


def medians(validation, test, question):
    return {
        method: np.median([trial.surface_error for trial in trials])
        for method, trials in validation.select(test, question).items()
    }


def hinge(degrees):
    return np.array([turn(np.radians([ratio * degrees, 0, 0]), np.array([0, 2.0, -1])) for ratio in (0.7, 1)])


@pytest.fixture(scope="module")
def phantom():
    return synthetic_phantom()


def test_equations_16_and_17_by_hand(knee_project):
    knee = knee_project.study.knee
    counts = [len(knee.bones[name].points) for name in knee.moving]
    surface, acl, parameters = pose_errors(
        knee, knee_project.study.footprints, shift(np.array([[1.0, 0, 0], [0, 3, 4]])), knee.poses[0]
    )
    assert (surface, acl) == pytest.approx((np.average([1, 5], weights=counts), 5))
    assert parameters == pytest.approx([0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 3, 4], abs=1e-6)


def test_the_enlarged_model_represents_everything_and_predicts_worst(knee_project):
    validation = validate_knees({"a": knee_project.study})
    represented, predicted = (medians(validation, LEAVE_ONE_OUT, question) for question in (REPRESENTATION, PREDICTION))
    assert represented[methods.ENLARGED] < 1e-6 < represented[methods.SINGLE_AXIS] < 1 < represented[methods.PARAMETERS]
    assert min(predicted, key=predicted.get) == methods.PATH
    assert predicted[methods.ENLARGED] > 5
    # Four ties at nil against four distinct errors: H = 16 / 3, over the tie correction 1 - 60 / 504.
    assert validation.against_enlarged(LEAVE_ONE_OUT, REPRESENTATION)[methods.VERTICES] == pytest.approx(
        0.0139, abs=1e-4
    )
    assert len(validation.normality) == 4 * 12


@pytest.mark.parametrize("settings", [Settings(modes=11), Settings(clamp=0.5)])
def test_fewer_modes_or_a_clamp_leave_an_error(knee_project, settings):
    assert (
        medians(validate_knees({"a": knee_project.study}, settings=settings), LEAVE_ONE_OUT, REPRESENTATION)[
            methods.ENLARGED
        ]
        > 1e-3
    )


def test_a_hinge_is_linear_and_the_single_axis_model_predicts_it(knee_project):
    knee = replace(knee_project.study.knee, poses=np.array([hinge(angle) for angle in (0, 45, 90)]))
    method = methods.train_methods(knee, knee.poses, methods.FLEXION, Settings(), SILENT)[methods.SINGLE_AXIS]
    assert method.predict(hinge(70)) == pytest.approx(hinge(70), abs=1e-3)
    found = linearity(knee)
    assert found.misses == pytest.approx(0, abs=0.2)
    assert found.per_unit[:, 3:] == pytest.approx(1)
    assert found.over_range.argmax(1).tolist() == [0, 0]
    assert linearity(knee_project.study.knee).misses.min() > 3


def test_the_phantom_has_twelve_twisting_tests_and_its_blind_ones(phantom):
    validation = validate_knees(*phantom)
    assert [len(validation.select(test, PREDICTION)[methods.ENLARGED]) for test in (TWISTING, BLIND)] == [12, 2]
    assert medians(validation, TWISTING, PREDICTION)[methods.PARAMETERS] < 0.3
    assert medians(validation, BLIND, PREDICTION)[methods.PATH] < 1


def test_scans_that_share_an_angle_give_a_twisting_model(phantom):
    (study,) = phantom[0].values()
    model = build_model(study.knee)
    assert model.knee.scan_names[0] == "flexion-00"
    assert np.degrees([twist.flexion for twist in model.twists]) == pytest.approx([0, 30, 45, 60], abs=1)
    assert model.twists[0].enlargement.steps[2] == pytest.approx(3 * 5, abs=0.3)


def test_a_mistyped_blind_scan_is_refused(knee_project):
    with pytest.raises(InputError, match="No knee has a scan named flexion-46"):
        validate_knees({"a": knee_project.study}, ["flexion-46"])
