"""A track as a table, as plots and in 3D."""

from functools import partial

import numpy as np
from matplotlib.figure import FigureBase
from matplotlib.patheffects import withStroke

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.io.project import Project
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.measures import TITLES
from carpalknee_app.views.colours import colour_of
from carpalknee_app.views.plot_style import LINE, Cursor, Pages, panels, widen
from carpalknee_app.views.scene import OF_CAMERA, Posture, Scene, Scenes, frame_slider
from carpalknee_app.views.tracking.measures import knee_measures, relative_motion
from carpalknee_app.views.units import unit_of
from carpalknee_app.xray.result import Track

EDGED = withStroke(linewidth=1.5, foreground="#70767E")  # A pale bone's colour would vanish on white.


def track_scenes(project: Project, plan: GraftPlan | None) -> Scenes:
    track = project.track
    assert track

    def posture(values: Array) -> Posture:
        frame, shapes = int(values[0]), {}
        poses = dict(zip(track.bones, track.poses[frame], strict=True))
        if track.of_knee and project.knee and (plan or project.footprints):
            sites = (plan.femoral_site, plan.tibial_site) if plan else project.footprints.centres  # type: ignore[union-attr]
            femur, tibia = apply(invert(project.knee.femur_from_scans[0]), np.array(sites))
            ends = np.array([apply(poses["femur"], femur), apply(poses["tibia"], tibia)])
            shapes["graft" if plan else "acl"] = capsule(ends, plan.diameter / 2 if plan else 3.0)
        missed = [name for name, matched in zip(track.bones, track.matched[frame], strict=True) if not matched]
        if track.is_start or not missed:
            return Posture(poses, shapes=shapes)
        return Posture(
            poses, f"Not matched in this frame: {', '.join(missed)}.", shapes, frozenset(missed), doubtful=True
        )

    title = "Knee: the tracked run" if track.of_knee else "Meshes: the tracked run"
    return {
        title: lambda: Scene(
            track.bones, [frame_slider(len(track.poses))], posture, OF_CAMERA.viewpoint(5), "frame", compass=OF_CAMERA
        )
    }


def track_pages(project: Project, plan: GraftPlan | None) -> Pages:
    track = project.track
    assert track
    pages: Pages = {}
    if track.of_knee and track.fitted.any():
        keys = list(TITLES)
        for title, wanted in (("ACL and graft", [keys[0], *keys[8:12]]), ("angles and shifts", keys[:6])):
            pages[f"Knee in the run: {title}"] = partial(_draw_knee, project=project, plan=plan, keys=wanted)
    return pages | ({"Motion of the meshes": partial(_draw_motion, track=track)} if track.tracked else {})


def _draw_knee(figure: FigureBase, project: Project, plan: GraftPlan | None, keys: list[str]) -> Cursor:
    values, intervals = knee_measures(project, plan)
    keys, frames = [key for key in keys if key in values], np.arange(len(values[keys[0]]))
    grid = panels(figure, [f"{TITLES[key]} ({unit_of(key).strip()})" for key in keys], "Frame")
    for axes, key in zip(grid, keys, strict=True):
        axes.fill_between(
            frames, values[key] - intervals[key], values[key] + intervals[key], color=LINE, alpha=0.15, lw=0
        )
        axes.plot(values[key], ".-", color=LINE, linewidth=0.8, markersize=4)
        widen(axes)
    return Cursor(grid, frames)


def _draw_motion(figure: FigureBase, track: Track) -> Cursor:
    grid = panels(figure, ["Turn from the start (°)", "Shift from the start (mm)", "Correlation"], "Frame")
    for index, (name, motion) in enumerate(zip(track.bones, relative_motion(track).swapaxes(0, 1), strict=True)):
        series = (
            np.degrees(np.linalg.norm(motion[:, 3:], axis=1)),
            np.linalg.norm(motion[:, :3], axis=1),
            track.correlations[:, index],
        )
        label = name.replace("$", r"\$").lstrip("_")
        for axes, values in zip(grid, series, strict=True):
            axes.plot(values, ".-", color=colour_of(name), lw=0.8, label=label, path_effects=[EDGED])
    grid[-1].set_ylim(0, 1)
    grid[0].legend(fontsize=7, frameon=False)
    return Cursor(grid, np.arange(len(track.poses)))
