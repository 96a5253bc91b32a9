"""How good a PCA model is: compactness, generalisation and specificity, against its number of modes."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from carpalknee_app.arrays import Array
from carpalknee_app.stats.gaussian import GaussianModel

MOST_MODES, MOST_LEFT_OUT, DRAWS = 25, 30, 300


@dataclass(frozen=True, eq=False)
class Quality:
    """Entry k of each is for a model of k + 1 modes. Errors are distances, in the samples' units."""

    compactness: Array  # the share of the variance that is kept
    generalisation: Array  # from a subject who was left out to the nearest that the model can make; NaN for one subject
    specificity: Array  # from a random instance to the nearest sample


def quality(samples: Array, subjects: Array, rng: np.random.Generator) -> Quality:
    """Of (N, D) samples. Those of one subject are left out together."""
    model = GaussianModel.from_samples(samples)
    counts = range(1, min(len(model.variances), MOST_MODES) + 1)
    errors = []
    for subject in rng.permutation(np.unique(subjects))[:MOST_LEFT_OUT] if np.ptp(subjects) else ():
        rest, left_out = GaussianModel.from_samples(samples[subjects != subject]), samples[subjects == subject]
        errors.append(
            [np.linalg.norm(rest.truncate(count).project(left_out) - left_out, axis=1).mean() for count in counts]
        )
    return Quality(
        model.shares.cumsum()[: len(counts)],
        np.mean(errors, axis=0) if errors else np.full(len(counts), np.nan),
        np.array([cdist(model.truncate(count).sample(DRAWS, rng), samples).min(1).mean() for count in counts]),
    )
