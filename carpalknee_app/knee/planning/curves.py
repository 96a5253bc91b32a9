"""The measures against flexion, along the path, with their doubt."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import measure

STEP = np.radians(3)


@dataclass(frozen=True, eq=False)
class Curves:
    values: dict[str, Array]  # each (F,), over the scanned range
    deviations: dict[str, Array]  # standard deviations from the path's doubt; the sites' own is not included
    scanned: dict[str, Array]  # each (N,), at the scans


def scanned_range(model: KneeModel) -> Array:
    flexions = model.knee.flexions
    return np.linspace(flexions.min(), flexions.max(), int(np.ptp(flexions) / STEP) + 2)


def curves(model: KneeModel, footprints: Footprints | None = None, plan: GraftPlan | None = None) -> Curves:
    mean, deviations = model.path.coordinates(scanned_range(model))
    errors = np.vstack([np.zeros(mean.shape[1]), np.eye(mean.shape[1])])
    varied = measure(model.knee, model.path.poses_of(mean + errors[:, None] * deviations), footprints, plan)
    return Curves(
        {key: values[0] for key, values in varied.items()},
        {key: np.linalg.norm(values[1:] - values[0], axis=0) for key, values in varied.items()},
        measure(model.knee, model.knee.poses, footprints, plan),
    )
