"""The list of what the 3D view can show of the study."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QSizePolicy

from carpalknee_app.gui.common.document import Document
from carpalknee_app.views.catalogue import scenes_of
from carpalknee_app.views.scene import Scene, Scenes

type Results = dict[tuple[str, ...], object]


class SceneChoice(QComboBox):
    """It turns to a new result; or, if one was only edited, it stays where the user is."""

    chosen = Signal()  # Another scene is to be shown, from its start.
    edited = Signal()  # The same scene has new contents.

    def __init__(self, document: Document) -> None:
        super().__init__(placeholderText="Nothing to show yet")
        self.setAccessibleName("What to show in 3D")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._document = document
        self._scenes: Scenes = {}
        self._results: Results = {}
        self._sources: tuple[object, ...] = ()

        self.currentIndexChanged.connect(self.chosen)
        document.changed.connect(self._refresh)
        document.scene_requested.connect(self.setCurrentText)

    def make_scene(self) -> Scene | None:
        return self._scenes[self.currentText()]() if self._scenes else None

    def prefer(self, starts: tuple[str, ...]) -> None:
        """Turn to the first scene whose title starts with one of these."""
        for start in starts:
            for title in self._scenes:
                if title.startswith(start):
                    self.setCurrentText(title)
                    return

    def _refresh(self) -> None:
        document = self._document
        results = _results(document)
        sources = _sources(document, results)
        if sources == self._sources:  # Typing a note changes the study, but no scene.
            return
        new_starts = _starts_of_new(results, before=self._results)
        self._results = results
        self._sources = sources
        self._scenes = scenes_of(document.project, document.study, document.plan) if document.study else {}

        title = self.currentText()
        with QSignalBlocker(self):
            self.clear()
            self.addItems(list(self._scenes))
            self.setCurrentIndex(max(self.findText(title), 0))
            self.prefer(new_starts)
        if new_starts or title not in self._scenes:
            self.chosen.emit()
        else:
            self.edited.emit()


def _results(document: Document) -> Results:
    """By how their scenes' titles start. Each changes when its result is made anew, but not when it is edited."""
    wrist = document.wrist
    tracking = document.tracking
    knee = document.knee
    research = document.research
    model_holder = wrist or research

    results: Results = {}
    if wrist and wrist.fit:
        results[("Wrist:",)] = wrist.fit.bones
    if tracking and tracking.track:
        results[("Knee: the tracked", "Meshes:")] = tracking.track.covariances
    if knee and knee.knee:
        results[("Knee:",)] = knee.model.enlargement if knee.model else knee.knee.poses
    if model_holder and model_holder.model:
        results[("Wrist model", "Synthetic")] = model_holder.model.shape
    if research and research.segmentation and research.segmentation.surfaces:
        results[("The segmented",)] = research.segmentation.surfaces
    if research and research.loose_meshes:
        results[("The opened",)] = research.loose_meshes
    return results


def _sources(document: Document, results: Results) -> tuple[object, ...]:
    """Everything that the scenes are made from. Some results are arrays, so those are compared by identity."""
    knee = document.knee
    edited = (document.fit, knee and knee.knee, knee and knee.footprints, document.plan)
    return (*map(id, results.values()), *edited)


def _starts_of_new(results: Results, *, before: Results) -> tuple[str, ...]:
    new_starts: list[str] = []
    for starts, result in results.items():
        if result is not before.get(starts):
            new_starts += starts
    return tuple(new_starts)
