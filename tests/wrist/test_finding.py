from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis as scipy_mahalanobis
from scipy.stats import mannwhitneyu

from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import at_scale
from carpalknee_app.simulation.population import built_in_model
from carpalknee_app.stats.roc import held_out_thresholds, roc
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy
from carpalknee_app.workflows import findings
from carpalknee_app.workflows.detection import wrist_with_gap
from carpalknee_app.wrist.anatomy.bones import LUNATE, SCAPHOID, TRIQUETRUM, Wrist
from carpalknee_app.wrist.anatomy.measures import MEASURES
from carpalknee_app.wrist.assessment import reference
from carpalknee_app.wrist.assessment.finding import PairTest
from carpalknee_app.wrist.fitting.search import FROM_THUMB
from carpalknee_app.wrist.paper.detection import detectors
from tests.support import changed, remeasured, with_fit


@pytest.fixture(scope="module")
def perfect(wrist_project):
    """A project whose fit is exactly a wrist with some widest gap, but for any changes."""

    def make(gap, **changes):
        person = wrist_with_gap(40, gap, dynamic=gap > 2)
        bones = Wrist(person.neutral.shapes, np.array([np.eye(4)] * 10)).meshes
        fit = replace(wrist_project.wrist_fit, bones=bones, poses=person.limb.cycle(np.linspace(0, 1, 13)))
        return with_fit(wrist_project, remeasured(fit, **changes))

    return make


def verdict(project):
    finding = findings.review_wrist(project).finding
    return finding.verdict, " ".join(finding.reasons)


def test_a_fitted_healthy_wrist_is_normal(wrist_project):
    finding = findings.review_wrist(wrist_project).finding
    assert (finding.verdict, finding.wide_frames, finding.reference_title) == ("normal", (), "16 synthetic wrists")


def test_a_dynamic_injury_is_found_where_it_is_widest(perfect):
    project = perfect(4.0)
    finding = findings.review_wrist(project).finding
    assert project.wrist_fit.gaps[3] < 2.2
    assert (finding.verdict, finding.key_frame) == ("dissociated", 12)
    assert finding.widest_gap == pytest.approx(4.0, abs=0.1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"fitted": np.arange(13) % 3 > 0}, "Only 8 of 13"),
        ({"scale_uncertainty": 0.07}, "scale is known only to 7%"),
        ({"facing": FROM_THUMB}, "from the side"),
        ({"deviations": dict.fromkeys(MEASURES, np.full(13, np.nan))}, "no interval"),
        ({"deviations": dict.fromkeys(MEASURES, np.ones(13))}, "reaches 3 mm"),
    ],
)
def test_a_doubt_is_never_called_normal(perfect, changes, reason):
    found, reasons = verdict(perfect(1.5, **changes))
    assert (found, reason in reasons) == ("undetermined", True)


@pytest.mark.parametrize("frame", [0, 6, 12])
def test_one_stray_frame_makes_no_finding(perfect, frame):
    project = perfect(1.5)
    fit = replace(project.wrist_fit)
    fit.gaps[frame] = 4.3
    assert verdict(with_fit(project, fit)) == (
        "undetermined",
        "One frame has a gap of 3 mm or more. Check its fit.",
    )


def test_a_still_wrist_and_a_borderline_gap_are_undetermined(perfect):
    assert "through only 0°" in verdict(perfect(1.5, poses=perfect(1.5).wrist_fit.poses[[0] * 13]))[1]
    assert verdict(perfect(2.4)) == (
        "undetermined",
        "The widest gap lies between a healthy 2 mm and a dissociated 3 mm.",
    )
    assert (
        verdict(perfect(3.5, deviations=dict.fromkeys(MEASURES, np.ones(13))))[1]
        == "The widest gap's interval reaches down to 2 mm."
    )


def test_only_a_real_reference_can_withhold_normal(perfect):
    project = perfect(1.5)
    poses = project.wrist_fit.poses.copy()
    poses[:, SCAPHOID, :3, 3] += [0, 7, 0]
    shifted = replace(project.wrist_fit, poses=poses)  # The same gaps, in a joint that lies oddly.
    project = with_fit(project, shifted)
    assert findings.review_wrist(project).finding.test.abnormal
    assert verdict(project)[0] == "normal"
    model = replace(built_in_model(), synthetic=False)
    marked = findings.mark_healthy(Project.of(ModelStudy(model=model)), model.subject_names[:8])
    project = findings.reassess(changed(project, model=marked.study.model))
    assert verdict(project) == ("undetermined", "The two bones do not lie as they do in the healthy reference.")
    with pytest.raises(InputError, match="at least 3"):
        findings.mark_healthy(marked, model.subject_names[:2])


def test_any_pair_is_tested_and_size_does_not_count(perfect):
    wrist, healthy = perfect(1.5).wrist_fit.wrist, reference.HealthyReference(built_in_model())
    usual, threshold = healthy.distances(wrist, (LUNATE, TRIQUETRUM))
    larger = Wrist(1.3 * wrist.shapes, at_scale(wrist.poses, 1.3))
    assert healthy.distances(larger, (LUNATE, TRIQUETRUM))[0] == pytest.approx(usual)
    parted = wrist.poses.copy()
    parted[:, TRIQUETRUM, 0, 3] += 6
    assert usual.max() < threshold < healthy.distances(Wrist(wrist.shapes, parted), (LUNATE, TRIQUETRUM))[0].min()


def test_equation_14_against_scipy(monkeypatch):
    monkeypatch.setattr(reference, "SHRINKAGE", 0)
    monkeypatch.setattr(reference, "FIT_NOISE", 0)
    rng = np.random.default_rng(0)
    healthy, tested = rng.normal(size=(15, 1, 4, 3)), rng.normal(size=(1, 4, 3))
    wanted = [
        scipy_mahalanobis(tested[0, j], healthy[:, 0, j].mean(0), np.linalg.inv(np.cov(healthy[:, 0, j].T)))
        for j in range(4)
    ]
    assert reference.mahalanobis(tested, healthy) == pytest.approx([np.mean(wanted)])


@pytest.mark.parametrize("seed", range(5))
def test_the_area_under_the_curve_is_mann_whitneys(seed):
    rng, injured = np.random.default_rng(seed), np.arange(40) < 15
    scores = rng.integers(0, 8, 40) + 2.0 * injured
    assert roc(scores, injured).area == pytest.approx(mannwhitneyu(scores[injured], scores[~injured])[0] / (15 * 25))


def test_a_subject_has_no_say_in_its_own_threshold():
    scores, injured = np.array([1.0, 2, 7, 8, 10]), np.array([0, 0, 0, 1, 1], bool)
    assert held_out_thresholds(scores, injured, np.arange(5)).tolist() == [7.5, 7.5, 5, 8.5, 7.5]
    tests = [PairTest((2, 3), np.full(3, score), np.full(3, score), score, 0, 0) for score in scores]
    found = detectors(tests, injured)["Weighted mean distance"]
    assert (found.curve.area, found.sensitivity, found.specificity) == pytest.approx((1, 0.5, 2 / 3))
    assert detectors(tests, injured, paper_thresholds=True)["Normal frame ratio"].sensitivity == 1


def test_the_synthetic_healthy_band_holds_real_healthy_gaps():
    low, high = reference.HealthyReference(built_in_model()).band(np.zeros((1, 2)))["scapholunate_gap_mm"][:, 0]
    assert 0 < low < 0.7
    assert 1.9 < high < 2.3
