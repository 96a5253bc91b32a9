"""What is measured of a track."""

from functools import lru_cache

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert, to_twists
from carpalknee_app.io.project import Project
from carpalknee_app.knee.fluoroscopy import MovingKnee
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.xray.result import Track

_measures = lru_cache(maxsize=2)(lambda model, *rest: MovingKnee(model).measures(*rest))


def knee_measures(project: Project, plan: GraftPlan | None) -> tuple[dict[str, Array], dict[str, Array]]:
    """Of a tracked knee in each frame, and their 95% intervals."""
    return _measures(project.knee_model, project.track, project.footprints, plan)


def relative_motion(track: Track) -> Array:
    """(F, B, 6): each mesh's shift and turn since it was first matched, or NaN."""
    poses = track.poses @ track.centres
    twists = to_twists(invert(poses[track.trusted.argmax(0), range(len(track.bones))]) @ poses)
    return np.where(track.trusted[..., None], twists, np.nan)
