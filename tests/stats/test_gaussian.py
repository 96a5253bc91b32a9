import numpy as np
import pytest

from carpalknee_app.stats.gaussian import GaussianModel


@pytest.mark.parametrize(("count", "size"), [(4, 12), (40, 5), (3, 500)])
def test_a_model_has_its_samples_covariance_and_represents_each(count, size):
    samples = np.random.default_rng(count).normal(size=(count, size))
    model = GaussianModel.from_samples(samples)
    assert len(model.variances) == min(count - 1, size)
    assert model.covariance == pytest.approx(np.cov(samples.T))
    assert model.project(samples) == pytest.approx(samples)
    assert model.coefficients(samples).std(0, ddof=1) == pytest.approx(1)


def test_one_sample_gives_a_model_with_no_modes():
    model = GaussianModel.from_samples(np.array([[1.0, 2, 3]]))
    assert model.instance(np.zeros(0)).tolist() == [1, 2, 3]


def test_truncating_keeps_the_largest_modes():
    model = GaussianModel.from_covariance(np.zeros(3), np.diag([1.0, 9, 4])).truncate(2)
    assert model.instance(np.array([1.0, -1])) == pytest.approx([0, 3, -2])


def test_the_posterior_is_the_textbook_one():
    model = GaussianModel.from_covariance(np.zeros(2), np.array([[4.0, 2], [2, 4]]))
    posterior = model.posterior(observation=np.array([[1.0, 0]]), values=np.array([8.0]), noise=np.array([[4.0]]))
    assert posterior.mean == pytest.approx([4, 2])
    assert posterior.covariance == pytest.approx(np.array([[2, 1], [1, 3.5]]))


def test_samples_have_the_models_covariance():
    covariance = np.array([[4.0, 2], [2, 3]])
    model = GaussianModel.from_covariance(np.ones(2), covariance)
    samples = model.sample(20_000, np.random.default_rng(0))
    assert np.cov(samples.T) == pytest.approx(covariance, abs=0.1)
