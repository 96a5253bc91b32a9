"""Pictures of results. matplotlib draws them, so they need neither a screen nor OpenGL."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.transforms import mirror_if_left, unit
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.report.colours import BONE_COLOURS
from carpalknee_app.wrist.fit import WristFit
from carpalknee_app.xray.contours import outline
from carpalknee_app.xray.run import Run

# Rows: the picture's right, its up, and the way to the viewer.
FROM_PATIENTS_LEFT = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])
LIGHT = unit(np.array([-0.3, 0.5, 1.0]))


def draw_bones(axes: Axes, meshes: dict[str, Mesh], view: Array) -> None:
    """Shade the triangles that face the viewer, and paint them from the farthest to the nearest."""
    corners, colours = [], []
    for name, mesh in meshes.items():
        normals = mesh.point_normals[mesh.triangles].mean(1) @ view.T
        facing = mesh.face_normals @ view[2] > 0
        corners.append(mesh.corners[facing] @ view.T)
        colours.append(np.outer(0.35 + 0.65 * (normals[facing] @ LIGHT).clip(0, 1), to_rgb(BONE_COLOURS[name])))
    triangles = np.concatenate(corners)
    order = np.argsort(triangles[..., 2].sum(1))
    painted = PolyCollection(
        list(triangles[order, :, :2]), facecolors=np.concatenate(colours)[order], antialiaseds=False, linewidths=0
    )
    painted.set_rasterized(True)
    axes.add_collection(painted)
    axes.autoscale()
    axes.set_aspect("equal")
    axes.axis("off")


def draw_frame(axes: Axes, fit: WristFit, run: Run, frame: int) -> None:
    """A frame round the wrist, with the bones' outlines."""
    lines = []
    for (name, mesh), pose in zip(fit.surfaces.items(), fit.poses[frame], strict=True):
        for line in outline(mesh, pose, run.camera):
            axes.plot(*line.T, color=BONE_COLOURS[name], linewidth=1)
            lines.append(line)
    points = np.vstack(lines)
    middle, reach = (points.min(0) + points.max(0)) / 2, 0.62 * np.ptp(points, axis=0).max()
    axes.imshow(run.frames[frame], cmap="gray")
    axes.set(xlim=(middle[0] - reach, middle[0] + reach), ylim=(middle[1] + reach, middle[1] - reach))
    axes.axis("off")


def knee_picture(model: KneeModel, title: str) -> Figure:
    """The knee at four angles across its scanned range, as the path model predicts it."""
    figure = Figure((12, 4), dpi=130, layout="constrained")
    figure.suptitle(title)
    knee = model.knee
    panels = figure.subplots(1, 4, sharex=True, sharey=True)
    for axes, flexion in zip(panels, np.linspace(0, knee.flexions.max(), 4), strict=True):
        poses = mirror_if_left(knee.side) @ np.concatenate([[np.eye(4)], model.path.predict(flexion).poses])
        draw_bones(
            axes,
            {name: mesh.moved(pose) for (name, mesh), pose in zip(knee.bones.items(), poses, strict=True)},
            FROM_PATIENTS_LEFT,
        )
        axes.set_title(f"{np.degrees(flexion):.0f}° of flexion")
    return figure


def wrist_picture(fit: WristFit, run: Run, title: str) -> Figure:
    """The frames of most radial and most ulnar deviation, and the gap through the run."""
    figure = Figure((12, 4), dpi=130, layout="constrained")
    figure.suptitle(title)
    *panels, plot = figure.subplots(1, 3)
    for axes, frame in zip(panels, (np.nanargmin(fit.angles[:, 1]), np.nanargmax(fit.angles[:, 1])), strict=True):
        draw_frame(axes, fit, run, int(frame))
        axes.set_title(f"Frame {frame}")
    plot.fill_between(range(len(fit.gaps)), fit.gaps - fit.intervals[:, 0], fit.gaps + fit.intervals[:, 0], alpha=0.2)
    plot.plot(fit.gaps, marker=".")
    plot.set(xlabel="Frame", ylabel="Scapholunate gap, nearest points (mm)", ylim=(0, max(4, np.nanmax(fit.gaps) + 1)))
    return figure
