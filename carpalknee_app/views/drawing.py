"""Pictures of results. matplotlib draws them, so they need neither a screen nor OpenGL."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.geometry.transforms import unit
from carpalknee_app.views.colours import UNPAINTED, WARNING_COLOUR, colour_of
from carpalknee_app.views.scene import FADED, Paint, Posture, Scene, Viewpoint
from carpalknee_app.xray.acquisition.run import Run, grey_range
from carpalknee_app.xray.rendering.contours import outline
from carpalknee_app.xray.result import Fit

LIGHT = unit(np.array([-0.3, 0.5, 1.0]))  # towards the lamp, which is above the viewer's left shoulder
AMBIENT = 0.35  # the share of its colour that an unlit triangle keeps
FADED_ON_PAPER = FADED + 0.1  # opacity: only the near side of a bone is drawn here
SCENE_MARGIN = 2.0  # mm


def draw_scene(axes: Axes, scene: Scene, values: Sequence[float] | Array) -> None:
    """Shade the triangles that face the viewer, and paint them from the farthest to the nearest."""
    posture = scene.posture(np.array(values, float))
    view = _view_axes(scene.viewpoint)
    meshes = scene.meshes | posture.shapes

    shaded = [_shaded(name, mesh, posture, view, faded=name in scene.faded) for name, mesh in meshes.items()]
    triangles = np.concatenate([corners for corners, _ in shaded])
    colours = np.concatenate([colours for _, colours in shaded])
    _paint_by_depth(axes, triangles, colours)

    if scene.lines is not None:
        lines = list(scene.lines @ view[:2].T)
        axes.add_collection(LineCollection(lines, colors="black", linewidths=0.5))
    if posture.paints:
        # A posture's paints share one scale.
        _add_colour_bar(axes, next(iter(posture.paints.values())))

    low = triangles.min((0, 1)) - SCENE_MARGIN
    high = triangles.max((0, 1)) + SCENE_MARGIN
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.axis("off")


def _view_axes(viewpoint: Viewpoint) -> Array:
    """(3, 3) rows that point to the viewer's right, up, and at the viewer."""
    eye, up = unit(np.array(viewpoint, float))
    right = unit(np.cross(up, eye))
    return np.array([right, np.cross(eye, right), eye])


def _shaded(name: str, fine: Mesh, posture: Posture, view: Array, *, faded: bool) -> tuple[Array, Array]:
    """The (T, 3, 3) triangles of a mesh that face the viewer, in the view's axes, and their (T, 4) colours."""
    coarse, sources = sketch(fine)
    mesh = coarse.moved(posture.poses.get(name, np.eye(4)))
    facing = mesh.face_normals @ view[2] > 0
    triangles = mesh.triangles[facing]

    if paint := posture.paints.get(name):
        levels = paint.values[sources][triangles].mean(1)
        colours = np.where(np.isnan(levels)[:, None], to_rgba(UNPAINTED), _colour_scale(paint).to_rgba(levels))
    else:
        colour = WARNING_COLOUR if name in posture.marked else colour_of(name)
        colours = np.tile(to_rgba(colour), (len(triangles), 1))

    normals = mesh.point_normals[triangles].mean(1) @ view.T
    lit = (normals @ LIGHT).clip(0)
    colours[:, :3] *= AMBIENT + (1 - AMBIENT) * lit[:, None]
    colours[:, 3] = FADED_ON_PAPER if faded else 1
    return mesh.corners[facing] @ view.T, colours


def _paint_by_depth(axes: Axes, triangles: Array, colours: Array) -> None:
    order = np.argsort(triangles[..., 2].sum(1))
    polygons = PolyCollection(
        triangles[order, :, :2],  # type: ignore[arg-type]
        facecolors=colours[order],
        antialiaseds=False,
        linewidths=0,
        rasterized=True,
    )
    axes.add_collection(polygons, autolim=False)


def _colour_scale(paint: Paint) -> ScalarMappable:
    return ScalarMappable(Normalize(0, paint.limit))


def _add_colour_bar(axes: Axes, paint: Paint) -> None:
    beneath = axes.inset_axes((0.15, -0.03, 0.7, 0.025))
    bar = axes.figure.colorbar(_colour_scale(paint), cax=beneath, orientation="horizontal")
    bar.set_label(paint.title, size=7)
    bar.ax.tick_params(labelsize=7)


def draw_frame(axes: Axes, fit: Fit, run: Run, frame: int) -> None:
    """A frame round the bones, with their outlines if they match it. The margins, which may hold text, are cut off."""
    (left, top), (right, bottom) = _box_round_bones(fit, run)
    cropped = run.frames[:, top:bottom, left:right]
    extent = (left - 0.5, right - 0.5, bottom - 0.5, top - 0.5)
    axes.imshow(cropped[frame], cmap="gray", norm=Normalize(*grey_range(cropped)), extent=extent)

    if fit.fitted[frame]:
        for (name, mesh), pose in zip(fit.bones.items(), fit.poses[frame], strict=True):
            for line in outline(mesh, pose, run.camera):
                axes.plot(*line.T, color=colour_of(name), linewidth=0.9)

    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.axis("off")


def _box_round_bones(fit: Fit, run: Run) -> Array:
    """Its low and its high corner, in whole pixels within the image."""
    poses = fit.poses[fit.fitted] if fit.fitted.any() else fit.poses
    _, rows, columns = run.frames.shape
    return np.clip(run.bounds(fit.bones.values(), poses), 0, (columns, rows)).astype(int)
