"""How good a PCA model is: compactness, generalisation and specificity, against its number of modes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.stats.gaussian import GaussianModel

MAX_MODES = 25  # the curves have levelled off by then
MAX_LEFT_OUT = 30  # subjects, since each costs a PCA of the rest
RANDOM_INSTANCES = 300  # for each number of modes, which gives a smooth curve


@dataclass(frozen=True, eq=False)
class Quality:
    """Entry k of each is for a model of k + 1 modes. Errors are distances, in the samples' units."""

    compactness: Array  # the share of the variance that is kept
    generalisation: Array  # from a subject who was left out to the nearest that the model can make; NaN for one subject
    specificity: Array  # from a random instance to the nearest sample


def quality(samples: Array, subjects: Array, rng: np.random.Generator) -> Quality:
    """Of (N, D) samples. Those of one subject are left out together."""
    model = GaussianModel.from_samples(samples)
    mode_count = min(len(model.variances), MAX_MODES)
    mode_counts = range(1, mode_count + 1)
    return Quality(
        compactness=model.shares.cumsum()[:mode_count],
        generalisation=_generalisation(samples, subjects, mode_counts, rng),
        specificity=np.array([_specificity(model.truncate(count), samples, rng) for count in mode_counts]),
    )


def _generalisation(samples: Array, subjects: Array, mode_counts: range, rng: np.random.Generator) -> Array:
    distinct = np.unique(subjects)
    if len(distinct) < 2:
        return np.full(len(mode_counts), np.nan)

    errors = []
    for subject in rng.permutation(distinct)[:MAX_LEFT_OUT]:
        model = GaussianModel.from_samples(samples[subjects != subject])
        left_out = samples[subjects == subject]
        errors.append([_projection_error(model.truncate(count), left_out) for count in mode_counts])
    return np.mean(errors, axis=0)


def _projection_error(model: GaussianModel, samples: Array) -> float:
    return np.linalg.norm(model.project(samples) - samples, axis=1).mean()


def _specificity(model: GaussianModel, samples: Array, rng: np.random.Generator) -> float:
    distances = cdist(model.sample(RANDOM_INSTANCES, rng), samples)
    return distances.min(axis=1).mean()
