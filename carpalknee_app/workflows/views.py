"""Any view of a study as meshes, a picture or an animation. None of it needs a screen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import AnyPath, refuse_leftovers, replacing, with_ending
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.pictures import PICTURE_ENDINGS, write_animation
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, XrayStudy
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.views.drawing import draw_frame, draw_scene
from carpalknee_app.views.plot_catalogue import plots_of
from carpalknee_app.views.scene import Slider, frame_slider
from carpalknee_app.workflows.patients import pick_result
from carpalknee_app.workflows.planning import plan_of

RUN = "Fluoroscopy"
FIGURE_INCHES = (7, 6)
PICTURE_DPI = 200
ANIMATION_DPI = 100
ROOM_TO_MOVE = 0.15  # of a 3D view's width, on each side of an animation


class View:
    """One of a project's views, chosen by any part of its title. `values` set its sliders in order; the rest are 0.

    It is of one of the studies `among`, which are by default all.
    """

    def __init__(
        self,
        project: Project,
        title: str = "",
        values: Sequence[float] = (),
        plan: str | None = None,
        *,
        among: Sequence[Study] | None = None,
    ) -> None:
        self._study, matching = _study_with_view(project, title, project.studies if among is None else among)
        chosen_plan = plan_of(knee_shown(project, self._study), plan)
        scenes = scenes_of(project, self._study, chosen_plan)
        plots = plots_of(project, self._study, chosen_plan)
        self.title = title if title in matching else matching[0]
        self.scene = scenes[self.title]() if self.title in scenes else None
        self._plot = plots.get(self.title)
        self.sliders = self._sliders()
        self.values = _checked(self.sliders, values)

    def export_meshes(self, folder: AnyPath) -> None:
        if self.scene is None:
            raise InputError(
                f"{self.title} is no 3D view, so it has no meshes.", "Choose another view.", action=Action.CHOOSE_VIEW
            )
        write_view_meshes(Path(folder), self.scene.posed(self.scene.posture(self.values)))

    def export_picture(self, path: AnyPath) -> None:
        with replacing(with_ending(Path(path), *PICTURE_ENDINGS)) as draft:
            self._figure(self.values, PICTURE_DPI).savefig(draft)

    def export_animation(self, path: AnyPath, progress: Progress = SILENT) -> None:
        """Sweeps the last slider that was given a value, or else the first."""
        if not self.sliders:
            raise InputError(f"Nothing moves in {self.title}.", "Choose another view.", action=Action.CHOOSE_VIEW)
        swept = int(max(np.flatnonzero(self.values), default=0))
        limits = self._animation_limits()
        frames = []
        for value in progress.over("Drawing", self.sliders[swept].sweep()):
            values = self.values.copy()
            values[swept] = value
            figure = self._figure(values, ANIMATION_DPI)
            figure.axes[0].axis(limits)
            frames.append(_pixels(figure))
        write_animation(Path(path), frames)

    def _sliders(self) -> list[Slider]:
        if self.scene:
            return self.scene.sliders
        if self._plot is None and isinstance(self._study, XrayStudy):
            return [frame_slider(len(self._study.views[0].frames))]
        return []

    def _animation_limits(self) -> tuple[float, float, float, float]:
        left, right, bottom, top = self._figure(self.values, ANIMATION_DPI).axes[0].axis()
        margin = ROOM_TO_MOVE * (right - left) if self.scene else 0.0
        return left - margin, right + margin, bottom - margin, top + margin

    def _figure(self, values: Array, dpi: int) -> Figure:
        figure = Figure(FIGURE_INCHES, dpi=dpi, layout="constrained")
        study = self._study
        if self.scene:
            draw_scene(figure.subplots(), self.scene, values)
        elif self._plot:
            self._plot(figure)
        elif isinstance(study, XrayStudy) and study.result:
            draw_frame(figure.subplots(), study.result, study.views[0], int(values[0]))
        return figure


def write_view_meshes(folder: Path, meshes: dict[str, Mesh]) -> None:
    refuse_leftovers(folder, "*.ply", [folder / f"{name}.ply" for name in meshes])
    write_bones(folder, meshes)


def knee_shown(project: Project, study: Study | None) -> KneeStudy | None:
    """The knee whose plans a study's views show: its own, or the one that it tracks."""
    if isinstance(study, TrackStudy):
        return project.tracked_knee(study)
    return study if isinstance(study, KneeStudy) else None


def _study_with_view(project: Project, title: str, among: Sequence[Study]) -> tuple[Study, list[str]]:
    """The study that has the view, and its titles that match. It is the chosen one, or else one of another kind."""
    chosen = project.study if project.study in among else None
    others = [study for study in among if not chosen or (title and type(study) is not type(chosen))]
    searched = [chosen, *others] if chosen else others
    titles = {study: _titles(project, study) for study in searched}
    having = [study for study in searched if _matching(titles[study], title)]
    # A fitted wrist shows its model too.
    of_patient = [study for study in having if study is chosen or not isinstance(study, ModelStudy)]
    if study := pick_result(project, of_patient or having):
        return study, _matching(titles[study], title)
    listed = "; ".join(dict.fromkeys(each for own in titles.values() for each in own))
    subject = "This project" if len(among) == len(project.studies) else "The chosen study"
    raise InputError(
        f"{subject} has no view named {title}.", f"Choose from: {listed or 'none'}.", action=Action.CHOOSE_VIEW
    )


def _titles(project: Project, study: Study) -> list[str]:
    plan = plan_of(knee_shown(project, study), None)
    titles = [*scenes_of(project, study, plan), *plots_of(project, study, plan)]
    return [RUN, *titles] if isinstance(study, XrayStudy) and study.result else titles


def _matching(titles: list[str], part: str) -> list[str]:
    return [title for title in titles if part.casefold() in title.casefold()]


def _pixels(figure: Figure) -> Array:
    buffer, (width, height) = FigureCanvasAgg(figure).print_to_buffer()
    return np.frombuffer(buffer, np.uint8).reshape(height, width, 4)


def _checked(sliders: list[Slider], values: Sequence[float]) -> Array:
    """A value for every slider. Those that were given none rest at 0, or at the nearer end of their range."""
    if len(values) > len(sliders):
        raise InputError(f"This view has {len(sliders)} sliders, but {len(values)} values were given.")
    for slider, value in zip(sliders, values, strict=False):
        if not slider.low <= value <= slider.high:
            raise InputError(
                f"{slider.name} runs from {slider.low:g} to {slider.high:g}, and {value:g} is outside that."
            )
    resting = [np.clip(0, slider.low, slider.high) for slider in sliders[len(values) :]]
    return np.array([*values, *resting], float)
