"""The measures against flexion, along the path, with their uncertainty."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import measure, propagated_deviation

STEP = np.radians(3)  # at most, between the points of a curve, which then looks smooth


@dataclass(frozen=True, eq=False)
class Curves:
    values: dict[str, Array]  # each (F,), over the scanned range
    deviations: dict[str, Array]  # standard deviations from the path's uncertainty; the sites' own is not included
    scanned: dict[str, Array]  # each (N,), at the scans


def scanned_range(model: KneeModel) -> Array:
    """Even steps of flexion, from the most extended scan to the most flexed."""
    flexions = model.knee.flexions
    count = int(np.ptp(flexions) / STEP) + 2
    return np.linspace(flexions.min(), flexions.max(), count)


def curves(model: KneeModel, footprints: Footprints | None = None, plan: GraftPlan | None = None) -> Curves:
    mean, deviations = model.path.coordinates(scanned_range(model))
    # The path itself comes first, and then the path with each coordinate in turn one standard deviation off.
    size = mean.shape[1]
    errors = np.vstack([np.zeros(size), np.eye(size)])
    poses = model.path.poses_of(mean + errors[:, None] * deviations)

    varied = measure(model.knee, poses, footprints, plan)
    return Curves(
        values={key: values[0] for key, values in varied.items()},
        deviations={key: propagated_deviation(values) for key, values in varied.items()},
        scanned=measure(model.knee, model.knee.poses, footprints, plan),
    )
