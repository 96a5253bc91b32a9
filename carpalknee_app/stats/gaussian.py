"""A Gaussian held as its principal components: the knee paper's Eq. 8-11, the wrist paper's Eq. 8 and 9."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array

INTERVAL = 1.96  # standard deviations either way, for 95%
NEGLIGIBLE = 1e-10  # a mode with this share of the first one's variance is rounding error
SMALLEST_VARIANCE = 1e-18  # so is one below this, even if it is the first


@dataclass(frozen=True, eq=False)
class GaussianModel:
    """A (D,) mean, (K, D) orthonormal modes, and their (K,) variances, largest first.

    Coefficients are in standard deviations of each mode.
    """

    mean: Array
    modes: Array
    variances: Array

    @classmethod
    def from_samples(cls, samples: Array) -> GaussianModel:
        """The PCA of (N, D) samples. It has at most N - 1 modes."""
        mean = samples.mean(axis=0)
        degrees_of_freedom = max(len(samples) - 1, 1)
        return cls.from_factors(mean, (samples - mean) / np.sqrt(degrees_of_freedom))

    @classmethod
    def from_factors(cls, mean: Array, factors: Array) -> GaussianModel:
        """The model of `mean + z @ factors`, for independent standard normal z."""
        if len(factors) >= len(mean):
            return cls.from_covariance(mean, factors.T @ factors)

        # With fewer factors than dimensions, their Gram matrix is the smaller one, and has the same eigenvalues.
        variances, weights = _principal_components(factors @ factors.T)
        modes = weights @ factors / np.sqrt(variances)[:, None]
        return cls(mean, _with_fixed_signs(modes), variances)

    @classmethod
    def from_covariance(cls, mean: Array, covariance: Array) -> GaussianModel:
        variances, modes = _principal_components(covariance)
        return cls(mean, _with_fixed_signs(modes), variances)

    @property
    def factors(self) -> Array:
        """(K, D): what one standard deviation of each mode adds."""
        return np.sqrt(self.variances)[:, None] * self.modes

    @property
    def covariance(self) -> Array:
        return self.factors.T @ self.factors

    @property
    def shares(self) -> Array:
        """Each mode's share of the whole variance."""
        return self.variances / self.variances.sum()

    def instance(self, coefficients: Array) -> Array:
        """The point at (..., k) coefficients of the first k modes."""
        count = coefficients.shape[-1]
        return self.mean + (coefficients * np.sqrt(self.variances[:count])) @ self.modes[:count]

    def coefficients(self, points: Array) -> Array:
        """The (..., K) coefficients of (..., D) points."""
        return (points - self.mean) @ self.modes.T / np.sqrt(self.variances)

    def project(self, points: Array) -> Array:
        """The nearest points that the model can represent."""
        return self.instance(self.coefficients(points))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return self.instance(rng.standard_normal((count, len(self.variances))))

    def truncate(self, count: int | None) -> GaussianModel:
        """With only the first `count` modes. None keeps them all."""
        return GaussianModel(self.mean, self.modes[:count], self.variances[:count])

    def posterior(self, observation: Array, values: Array, noise: Array) -> GaussianModel:
        """The model given that `observation @ x` was seen as `values`, with errors of covariance `noise`."""
        # This is a Kalman update of the coefficients, whose prior is the standard normal.
        sensitivity = observation @ self.factors.T
        gain = sensitivity.T @ np.linalg.pinv(sensitivity @ sensitivity.T + noise)
        innovation = values - observation @ self.mean
        coefficients = GaussianModel.from_covariance(gain @ innovation, np.eye(len(gain)) - gain @ sensitivity)
        return GaussianModel.from_factors(self.instance(coefficients.mean), coefficients.factors @ self.factors)


def _principal_components(symmetric: Array) -> tuple[Array, Array]:
    """The eigenvalues that are more than rounding error, largest first, and their eigenvectors as rows."""
    values, vectors = np.linalg.eigh(symmetric)
    floor = max(NEGLIGIBLE * values.max(initial=0), SMALLEST_VARIANCE)
    kept = np.flatnonzero(values > floor)[::-1]
    return values[kept], vectors.T[kept]


def _with_fixed_signs(modes: Array) -> Array:
    """Make each mode's largest entry positive, so that a slider moves the same way on every machine."""
    if not modes.size:
        return modes
    largest = np.abs(modes).argmax(axis=1, keepdims=True)
    return modes * np.sign(np.take_along_axis(modes, largest, axis=1))
