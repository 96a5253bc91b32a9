"""Any view of a project as meshes, a picture or an animation. None of it needs a screen."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.io.files import replacing, with_ending
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.pictures import PICTURE_ENDINGS, write_animation
from carpalknee_app.io.project import Project
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.views.drawing import draw_frame, draw_scene
from carpalknee_app.views.knee.plots import knee_pages
from carpalknee_app.views.plot_style import Pages
from carpalknee_app.views.scene import Scene, Slider, frame_slider
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.views.tracking.scenes import track_pages
from carpalknee_app.views.wrist.model_plots import model_pages
from carpalknee_app.views.wrist.plots import fit_pages
from carpalknee_app.workflows.findings import review_wrist
from carpalknee_app.workflows.planning import plan_of

RUN = "Fluoroscopy"


def prepared(project: Project) -> Project:
    """The project, with what is slow to work out of it already cached, so that showing it is quick."""
    if project.wrist_fit and project.wrist_fit.fitted.any():
        review_wrist(project)
    if project.track and project.track.of_knee and project.track.fitted.any():
        knee_measures(project, plan_of(project, None))
    for meshes in (
        project.fit and project.fit.surfaces,
        project.knee and project.knee.own_bones,
        project.segmentation and project.segmentation.surfaces,
        project.loose_meshes,
    ):
        _normals = [mesh.point_normals for mesh in (meshes or {}).values()]
    for mesh in project.track.bones.values() if project.track else ():
        sketch(mesh)
    if project.knee:
        _ = (
            project.knee.solids,
            project.knee.cut_ends,
            project.knee.roof_surface,
            project.knee.femoral_grid,
            project.knee.tibial_grid,
        )
    if project.knee_model:
        _modes = project.knee_model.enlarged, project.knee_model.enlargement.counts
    return project


def pages_of(project: Project, plan: GraftPlan | None) -> Pages:
    """Every page of plots that a project has."""
    pages = fit_pages(review_wrist(project)) if project.wrist_fit and project.wrist_fit.fitted.any() else {}
    pages |= track_pages(project, plan) if project.track else {}
    pages |= knee_pages(project.knee_model, project.footprints, plan) if project.knee_model else {}
    return pages | (model_pages(project.wrist_model) if project.wrist_model else {})


class View:
    """One of a project's views, chosen by any part of its title. `values` set its sliders in order; the rest are 0."""

    def __init__(
        self, project: Project, title: str = "", values: Sequence[float] = (), plan: str | None = None
    ) -> None:
        chosen, fit = plan_of(project, plan), project.fit
        scenes, pages = scenes_of(project, chosen), pages_of(project, chosen)
        titles = [*[RUN] * bool(fit), *scenes, *pages]
        found = [each for each in titles if title.casefold() in each.casefold()]
        if not found:
            raise InputError(f"This project has no view named {title}. Choose from: {'; '.join(titles) or 'none'}.")
        self.title = title if title in found else found[0]
        self.scene: Scene | None = scenes[self.title]() if self.title in scenes else None
        self._draw: Callable[[Figure, Array], object]
        if self.scene:
            sliders, self._draw = self.scene.sliders, partial(_on_axes, partial(draw_scene, scene=self.scene))
        elif self.title in pages:
            sliders, self._draw = [], lambda figure, _: pages[self.title](figure)
        else:
            assert fit and project.run
            frame = partial(draw_frame, fit=fit, run=project.run)
            sliders = [frame_slider(len(fit.poses))]
            self._draw = lambda figure, values: frame(figure.subplots(), frame=int(values[0]))
        self.sliders, self.values = sliders, _checked(sliders, values)

    def export_meshes(self, folder: Path) -> None:
        if self.scene is None:
            raise InputError(f"{self.title} is no 3D view, so it has no meshes. Choose another with --view.")
        write_bones(folder, self.scene.posed(self.scene.posture(self.values)))

    def export_picture(self, path: Path) -> None:
        with replacing(with_ending(path, *PICTURE_ENDINGS)) as draft:
            self._figure(self.values, 200).savefig(draft)

    def export_animation(self, path: Path, progress: Progress = SILENT) -> None:
        """Sweeps the last slider that was given a value, or else the first."""
        if not self.sliders:
            raise InputError(f"Nothing moves in {self.title}. Choose another view with --view.")
        swept = int(np.flatnonzero(np.r_[1, self.values[1:]])[-1])
        limits = self._figure(self.values, 100).axes[0].axis()
        margin, frames = 0.15 * bool(self.scene) * (limits[1] - limits[0]) * np.array([-1, 1, -1, 1]), []
        for value in progress.over("Drawing", self.sliders[swept].sweep()):
            figure = self._figure(np.where(np.arange(len(self.values)) == swept, value, self.values), 100)
            figure.axes[0].axis(tuple(limits + margin))
            frames.append(np.frombuffer((shot := FigureCanvasAgg(figure).print_to_buffer())[0], np.uint8))
        write_animation(path, [frame.reshape(*shot[1][::-1], 4) for frame in frames])

    def _figure(self, values: Array, dpi: int) -> Figure:
        figure = Figure((7, 6), dpi=dpi, layout="constrained")
        self._draw(figure, values)
        return figure


def _on_axes(draw: Callable[..., object], figure: Figure, values: Array) -> None:
    draw(figure.subplots(), values=values)


def _checked(sliders: list[Slider], values: Sequence[float]) -> Array:
    if len(values) > len(sliders):
        raise InputError(f"This view has {len(sliders)} sliders, but {len(values)} values were given.")
    for slider, value in zip(sliders, values, strict=False):
        if not slider.low <= value <= slider.high:
            raise InputError(
                f"{slider.name} runs from {slider.low:g} to {slider.high:g}, and {value:g} is outside that."
            )
    return np.array([*values, *(np.clip(0, slider.low, slider.high) for slider in sliders[len(values) :])], float)
