"""What is measured of a track."""

from functools import lru_cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert, to_twists
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.xray.result import Track

type Measures = dict[str, Array]


def has_knee_measures(knee: KneeStudy, track: Track) -> bool:
    return knee.model is not None and bool(track.fitted.any())


def knee_measures(knee: KneeStudy, track: Track, plan: GraftPlan | None) -> tuple[Measures, Measures]:
    """Of a tracked knee in each frame, and their 95% intervals."""
    assert knee.model
    return _measures(knee.model, track, knee.footprints, plan)


# It is keyed by the study's parts, so that a change to its notes costs no new measuring.
@lru_cache(maxsize=2)
def _measures(
    model: KneeModel, track: Track, footprints: Footprints | None, plan: GraftPlan | None
) -> tuple[Measures, Measures]:
    return MovingKnee(model).measures(track, footprints, plan)


def relative_motion(track: Track) -> Array:
    """(F, B, 6): each mesh's shift and turn since it was first matched, or NaN."""
    poses = track.poses @ track.centres
    first_matched = track.trusted.argmax(0)
    starts = poses[first_matched, range(len(track.bones))]
    twists = to_twists(invert(starts) @ poses)
    return np.where(track.trusted[..., None], twists, np.nan)
