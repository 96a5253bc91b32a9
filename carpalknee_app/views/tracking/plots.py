"""A track's measures, frame by frame."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.patheffects import withStroke

from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.colours import colour_of
from carpalknee_app.views.knee.measure_groups import GROOD_SUNTAY_KEYS, LIGAMENT_KEYS
from carpalknee_app.views.plot_style import LINE, Cursor, Pages, literal, panels, widen
from carpalknee_app.views.tracking.measures import has_knee_measures, knee_measures, relative_motion
from carpalknee_app.views.units import with_unit
from carpalknee_app.xray.result import Track

EDGED = withStroke(linewidth=1.5, foreground="#70767E")  # A pale bone's colour would vanish on white.
LIGAMENT_IN_RUN = "Knee in the run: ACL and graft"
KNEE_PAGES = {
    LIGAMENT_IN_RUN: ("flexion_deg", *LIGAMENT_KEYS),
    "Knee in the run: angles and shifts": GROOD_SUNTAY_KEYS,
}


def track_pages(track: Track, knee: KneeStudy | None, plan: GraftPlan | None) -> Pages:
    """`knee` is the one whose bones are tracked, if they are a knee's."""
    pages: Pages = {}
    if knee and has_knee_measures(knee, track):
        for title, keys in KNEE_PAGES.items():
            pages[title] = partial(_draw_knee, knee=knee, track=track, plan=plan, keys=keys)
    if track.tracked:
        pages["Motion of the meshes"] = partial(_draw_motion, track=track)
    return pages


def _draw_knee(
    figure: FigureBase, knee: KneeStudy, track: Track, plan: GraftPlan | None, keys: Sequence[str]
) -> Cursor:
    values, intervals = knee_measures(knee, track, plan)
    keys = [key for key in keys if key in values]
    frames = np.arange(len(track.poses))

    grid = panels(figure, [with_unit(TITLES[key], key) for key in keys], "Frame")
    for axes, key in zip(grid, keys, strict=True):
        low = values[key] - intervals[key]
        high = values[key] + intervals[key]
        axes.fill_between(frames, low, high, color=LINE, alpha=0.15, linewidth=0)
        axes.plot(values[key], ".-", color=LINE, linewidth=0.8, markersize=4)
        widen(axes)
    return Cursor(grid, frames)


def _draw_motion(figure: FigureBase, track: Track) -> Cursor:
    motion = relative_motion(track)
    series = {
        "Turn from the start (°)": np.degrees(np.linalg.norm(motion[..., 3:], axis=-1)),
        "Shift from the start (mm)": np.linalg.norm(motion[..., :3], axis=-1),
        "Correlation": track.correlations,
    }

    grid = panels(figure, list(series), "Frame")
    for axes, by_mesh in zip(grid, series.values(), strict=True):
        for name, values in zip(track.bones, by_mesh.T, strict=True):
            axes.plot(values, ".-", color=colour_of(name), linewidth=0.8, label=literal(name), path_effects=[EDGED])
    grid[-1].set_ylim(0, 1)
    grid[0].legend(fontsize=7, frameon=False)
    return Cursor(grid, np.arange(len(track.poses)))
