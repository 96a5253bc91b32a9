"""Pictures of results. matplotlib draws them, so they need neither a screen nor OpenGL."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.geometry.transforms import unit
from carpalknee_app.views.colours import UNPAINTED, WARNING_COLOUR, colour_of
from carpalknee_app.views.scene import FADED, Scene
from carpalknee_app.xray.acquisition.run import Run, grey_range
from carpalknee_app.xray.rendering.contours import outline
from carpalknee_app.xray.result import Fit

LIGHT = unit(np.array([-0.3, 0.5, 1.0]))


def draw_scene(axes: Axes, scene: Scene, values: Sequence[float] | Array) -> None:
    """Shade the triangles that face the viewer, and paint them from the farthest to the nearest."""
    posture, (eye, up) = scene.posture(np.array(values, float)), unit(np.array(scene.viewpoint, float))
    view = np.array([right := unit(np.cross(up, eye)), np.cross(eye, right), eye])
    corners, colours, scale = [], [], None
    for name, fine in (scene.meshes | posture.shapes).items():
        coarse, sources = sketch(fine)
        mesh = coarse.moved(posture.poses.get(name, np.eye(4)))
        facing = mesh.face_normals @ eye > 0
        own = np.tile(to_rgba(WARNING_COLOUR if name in posture.marked else colour_of(name)), (facing.sum(), 1))
        if paint := posture.paints.get(name):
            scale, painted = (
                (ScalarMappable(Normalize(0, paint.limit)), paint.title),
                paint.values[sources][mesh.triangles],
            )
            levels = painted[facing].mean(1)
            own = np.where(np.isnan(levels)[:, None], to_rgba(UNPAINTED), scale[0].to_rgba(levels))
        own[:, :3] *= (
            0.35 + 0.65 * (mesh.point_normals[mesh.triangles[facing]].mean(1) @ view.T @ LIGHT).clip(0)[:, None]
        )
        own[:, 3] = FADED + 0.1 if name in scene.faded else 1
        corners.append(mesh.corners[facing] @ view.T)
        colours.append(own)
    triangles = np.concatenate(corners)
    order = np.argsort(triangles[..., 2].sum(1))
    axes.add_collection(
        PolyCollection(
            triangles[order, :, :2],  # type: ignore[arg-type]
            facecolors=np.concatenate(colours)[order],
            antialiaseds=False,
            linewidths=0,
            rasterized=True,
        ),
        autolim=False,
    )
    if scene.lines is not None:
        axes.add_collection(LineCollection(list(scene.lines @ view[:2].T), colors="black", linewidths=0.5))
    if scale:
        bar = axes.figure.colorbar(scale[0], cax=axes.inset_axes((0.15, -0.03, 0.7, 0.025)), orientation="horizontal")
        bar.set_label(scale[1], size=7)
        bar.ax.tick_params(labelsize=7)
    low, high = triangles.min((0, 1)) - 2, triangles.max((0, 1)) + 2
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.axis("off")


def draw_frame(axes: Axes, fit: Fit, run: Run, frame: int) -> None:
    """A frame round the bones, with their outlines if they match it. The margins, which may hold text, are cut off."""
    low, high = run.bounds(fit.bones.values(), fit.poses[fit.fitted | ~fit.fitted.any()])
    (left, top), (right, bottom) = np.clip([low, high], 0, run.frames.shape[:0:-1]).astype(int)
    part, extent = run.frames[:, top:bottom, left:right], (left - 0.5, right - 0.5, bottom - 0.5, top - 0.5)
    axes.imshow(part[frame], cmap="gray", norm=Normalize(*grey_range(part)), extent=extent)
    for (name, mesh), pose in zip(fit.bones.items(), fit.poses[frame], strict=True):
        for line in outline(mesh, pose, run.camera) if fit.fitted[frame] else ():
            axes.plot(*line.T, color=colour_of(name), linewidth=0.9)
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.axis("off")
