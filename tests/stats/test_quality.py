import numpy as np
import pytest

from carpalknee_app.stats.quality import quality


def test_quality_of_samples_with_two_true_modes():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(400, 2)) * [3, 1]
    found = quality(samples, subjects=np.arange(400), rng=rng)
    assert found.compactness == pytest.approx([0.9, 1], abs=0.02)
    assert found.generalisation == pytest.approx([np.sqrt(2 / np.pi), 0], abs=0.25)
    assert found.specificity.max() < 0.3


def test_a_subjects_scans_are_left_out_together():
    samples = np.array([[0.0, 0, 0], [1, 0, 0], [0, 0, 5], [1, 0, 5]])
    found = quality(samples, subjects=np.array([0, 0, 1, 1]), rng=np.random.default_rng(0))
    assert found.generalisation == pytest.approx([5, 5])
