"""The fluoroscopy player, with the fitted bones' outlines."""

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QPushButton, QWidget

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.gui.corrections import Corrections
from carpalknee_app.gui.document import Document
from carpalknee_app.gui.image_view import ImageView
from carpalknee_app.gui.jobs import Jobs
from carpalknee_app.gui.timeline import Timeline
from carpalknee_app.gui.widgets import column, row, text_label
from carpalknee_app.io.project import Project
from carpalknee_app.progress import Update
from carpalknee_app.report.summaries import describe_frame
from carpalknee_app.wrist.fit import FrameDone
from carpalknee_app.xray.contours import outline

USUAL_FRAME_TIME = 1 / 15  # seconds, where the file gives none
LIVE_DELAY = 100  # ms between the frames shown during a fit, since drawing them slows it
HINT = "Should the wrist not be found, click its radius near the joint in frame 0."


class Player(QWidget):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document, self._shown = document, Project()
        self._window = (0.0, 1.0)
        self.view, self.reading = ImageView(), text_label()
        self.reading.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.play_button = QPushButton("Play")
        self.play_button.setCheckable(True)
        self.timeline = Timeline()
        self.corrections = Corrections(document, jobs, self.view)
        self._live: dict[int, FrameDone] = {}
        self.outlines_box = QCheckBox("Outlines")
        self.outlines_box.setChecked(True)
        layout = column(
            self.view, self.reading, row(self.play_button, self.timeline, self.outlines_box), self.corrections
        )
        layout.setStretch(0, 1)
        self.setLayout(layout)

        self._newest, self._live_timer = 0, QTimer(self, singleShot=True, interval=LIVE_DELAY)
        self._live_timer.timeout.connect(self._draw_live)
        self.view.cleared.connect(lambda: document.pick_radius(None))
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._advance)
        self.play_button.toggled.connect(self._play)
        self.timeline.valueChanged.connect(document.show_frame)
        self.view.clicked.connect(self._pick_radius)
        for changed in (
            self.outlines_box.toggled,
            document.frame_changed,
            document.radius_picked,
            self.corrections.target.currentIndexChanged,
        ):
            changed.connect(self._draw)
        document.changed.connect(self._load)
        jobs.progressed.connect(self._show_live)
        jobs.ended.connect(self._end_live)
        self._load()

    def _load(self) -> None:
        project, before = self._document.project, self._shown
        self._shown = project
        run, fit = project.run, project.wrist_fit
        frames = len(run.frames) if run else 0
        self.play_button.setChecked(self.play_button.isChecked() and run is before.run)
        self.play_button.setEnabled(frames > 1)
        self.timeline.setEnabled(frames > 1)
        self.outlines_box.setEnabled(fit is not None)
        self.timeline.blockSignals(True)
        self.timeline.setMaximum(max(frames - 1, 0))
        self.timeline.blockSignals(False)
        self.timeline.mark(fit)
        if run and (run is not before.run or (fit and not before.wrist_fit)):
            size = np.array(run.frames.shape[:0:-1])
            low, high = np.zeros(2), size - 1.0
            if fit and fit.fitted.any():
                points = np.array([mesh.points[::20] for mesh in fit.bones.values()])
                pixels = run.camera.project(apply(fit.poses[fit.fitted], points)).reshape(-1, 2)
                margin = 0.12 * np.ptp(pixels, axis=0).max()
                low, high = pixels.min(0) - margin, pixels.max(0) + margin
            self.view.look_at(low, high)
            (left, top), (right, bottom) = np.clip([low, high], 0, size - 1).astype(int)
            self._window = _grey_range(run.frames[:: max(frames // 4, 1), top : bottom + 1 : 3, left : right + 1 : 3])
        self._draw()

    def _draw(self) -> None:
        document = self._document
        run, fit, frame = document.project.run, document.project.wrist_fit, document.frame
        if run is None:
            self.view.show_frame(None, {}, None)
            self.reading.setText("Load a run to see it here.")
            return
        self.timeline.setValue(frame)
        outlines, live = {}, self._live.get(frame)
        # A frame that did not fit shows its outlines only so that they can be moved into place.
        wanted = fit and (fit.fitted[frame] or fit.pinned[frame] or self.corrections.target.currentIndex())
        if live or (fit and wanted and self.outlines_box.isChecked()):
            bones, poses = (live.bones, live.poses) if live else (fit.bones, fit.poses[frame])  # type: ignore[union-attr]
            outlines = {
                name: outline(mesh, pose, run.camera) for (name, mesh), pose in zip(bones.items(), poses, strict=True)
            }
        low, high = self._window
        grey = ((run.frames[frame].astype(np.float32) - low) * (255 / (high - low))).clip(0, 255).astype(np.uint8)
        used = fit is not None and fit.radius_at is not None and document.radius_at == tuple(fit.radius_at)
        self.view.show_frame(grey, outlines, None if frame or used else document.radius_at)
        if fit and not live:
            text = describe_frame(fit, frame)
        else:
            text = (
                "Fitting…" if live else "The radius is marked. Right-click to clear it." if document.radius_at else HINT
            )
        self.reading.setText(f"Frame {frame}. {text}")

    def _show_live(self, update: Update) -> None:
        if isinstance(update.preview, FrameDone):
            self._live[update.preview.frame] = update.preview
            self._newest = update.preview.frame
            if not self._live_timer.isActive():
                self._live_timer.start()

    def _draw_live(self) -> None:
        if self._live:
            self._document.show_frame(self._newest)

    def _end_live(self) -> None:
        self._live = {}
        self._draw()

    def _pick_radius(self, column: float, row: float) -> None:
        if self._document.frame == 0 and not self.view.drags_paint:
            self._document.pick_radius((column, row))
        elif self._document.project.wrist_fit is None:
            self._document.show_frame(0)

    def _play(self, playing: bool) -> None:
        run = self._document.project.run
        self.play_button.setText("Pause" if playing else "Play")
        if playing and run:
            self._timer.start(round(1000 * (run.frame_time or USUAL_FRAME_TIME)))
        else:
            self._timer.stop()

    def _advance(self) -> None:
        self._document.show_frame((self._document.frame + 1) % (self.timeline.maximum() + 1))


def _grey_range(sample: Array) -> tuple[float, float]:
    """The values to show as black and as white. The collimator and burnt-out air are left out."""
    unclipped = sample[(sample > sample.min()) & (sample < sample.max())]
    low, high = np.percentile(unclipped if unclipped.size else sample, [0.2, 99.5])
    return float(low - 0.1 * (high - low)), float(max(high, low + 1e-6))
