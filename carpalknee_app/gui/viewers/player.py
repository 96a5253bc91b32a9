"""The fluoroscopy player: one run, or two side by side."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.errors import InputError
from carpalknee_app.gui.common import dialogs
from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.importing import fit_at_stake
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.panel import WAIT
from carpalknee_app.gui.common.widgets import (
    add_action,
    column,
    menu_button,
    offer,
    row,
    text_label,
    tight,
    tool_button,
)
from carpalknee_app.gui.viewers import recording
from carpalknee_app.gui.viewers.corrections import Corrections
from carpalknee_app.gui.viewers.pane import KINDS, Pane
from carpalknee_app.gui.viewers.timeline import Timeline
from carpalknee_app.progress import Update
from carpalknee_app.views.scene import frame_slider
from carpalknee_app.views.summaries import describe_frame, geometry_rows
from carpalknee_app.views.wrist.review import matching_frame
from carpalknee_app.workflows import runs
from carpalknee_app.xray.result import FrameDone

USUAL_FRAME_TIME = 1 / 15  # seconds, where the file gives none
LIVE_DELAY = 100  # ms between the frames shown during a fit, since drawing them slows it
SPEEDS = (0.25, 0.5, 1.0, 2.0)
GREY_KEYS = {"[": (0, 0.05), "]": (0, -0.05), "{": (0.05, 0), "}": (-0.05, 0)}  # wider, darker
HINT = "Should a wrist not be found, click its radius near the joint in frame 0."


class Player(QWidget):
    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document, self._jobs = document, jobs
        self._live: dict[int, FrameDone] = {}
        self.hidden: set[str] = set()
        self._ruler_start: QPointF | None = None
        self.view, self.beside, self._stage = Pane(), Pane(), QWidget()
        self._stage.setLayout(tight(row(self.view, self.beside), 0, 2))
        self.corrections = Corrections(document, jobs, [self.view, self.beside])
        self.reading, self.timeline = text_label(), Timeline()
        self.reading.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        self._add_controls()
        top = row(self.kind, self.outlines_button, self.ruler_button, self.length_button, self.geometry_button)
        top.addStretch()
        for each in (self.reset_button, self.save_button):
            top.addWidget(each)
        below = row(self.play_button, *self.step_buttons, self.timeline, self.loop_button, self.speed)
        layout = tight(column(top, self._stage, below, self.reading, self.corrections), 4)
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self._measurer = Latest(self, lambda _: self._draw())
        self._measured: tuple[object, ...] = ()
        self._newest, self._live_timer = 0, QTimer(self, singleShot=True, interval=LIVE_DELAY)
        self._live_timer.timeout.connect(lambda: document.show_frame(self._newest if self._live else document.frame))
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        self.view.cleared.connect(lambda: document.pick_radius(None))
        self.view.clicked.connect(self._pick_radius)
        for pane in (self.view, self.beside):
            self._connect(pane)
        for changed in (self.play_button.toggled, self.speed.activated):
            changed.connect(self._play)
        self.timeline.valueChanged.connect(document.show_frame)
        self.ruler_button.toggled.connect(self._use_ruler)
        for changed in (
            document.frame_changed,
            document.radius_picked,
            self.kind.currentIndexChanged,
            self.corrections.target.currentIndexChanged,
        ):
            changed.connect(self._draw)
        document.changed.connect(self._load)
        jobs.progressed.connect(self._show_live)
        jobs.ended.connect(self._end_live)
        jobs.started.connect(lambda _: offer(self.length_button, WAIT))
        jobs.ended.connect(lambda: offer(self.length_button))
        self._load()

    def _add_controls(self) -> None:
        self.play_button, self.loop_button = (
            tool_button("Play", "Play or pause (Space)"),
            tool_button("Loop", "Start again at the end"),
        )
        self.play_button.setFixedWidth(self.fontMetrics().horizontalAdvance("Pause") + 18)
        self.loop_button.setChecked(True)
        self.step_buttons = [
            tool_button(
                "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "The frame before (Page Up)", partial(self._step, -1)
            ),
            tool_button(
                "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "The next frame (Page Down)", partial(self._step, 1)
            ),
        ]
        self.speed, self.kind = QComboBox(), QComboBox()
        self.speed.addItems([f"{speed:g}\N{MULTIPLICATION SIGN}" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.speed.setToolTip("Speed, as a multiple of real time")
        self.kind.addItems(KINDS)
        self.kind.setToolTip(
            "The image, its detail as the fit sees it, the fitted bones' image, or what they leave unexplained"
        )
        self.outlines_button, self._outlines_menu = menu_button("Outlines", "Which bones' outlines to show")
        self._outlines_menu.aboutToShow.connect(self._list_outlines)
        self.ruler_button = tool_button("Ruler", "Drag to measure, in mm at the bones' depth")
        self.length_button = tool_button(
            "Set length…", "Calibrate the run by the ruler's true length, in mm", self._calibrate
        )
        self.length_button.hide()
        self.geometry_button = tool_button(
            "Geometry", "Show the pixel size and the distances, and where each came from"
        )
        self.geometry_button.toggled.connect(self._draw)
        tip = "Reset the zoom and the greys. The wheel zooms, a drag pans, and a right drag sets window and level"
        self.reset_button = tool_button("Reset", tip, self._reset)
        self.save_button, saves = menu_button("Save", "Save this view")
        grab = partial(recording.pixels_of, self._stage)
        self.picture_action = add_action(saves, "Picture…", lambda: recording.save_picture(self, self._jobs, grab))
        self.animation_action = add_action(
            saves,
            "Animation…",
            lambda: recording.save_animation(
                self,
                self._jobs,
                grab,
                lambda frame: self.timeline.setValue(int(frame)),
                frame_slider(self.timeline.maximum() + 1).sweep(),
            ),
        )

    def _connect(self, pane: Pane) -> None:
        def change_greys(wider: float, darker: float) -> None:
            pane.change_greys(wider, darker)
            self._draw()

        pane.windowed.connect(change_greys)
        pane.dragged.connect(partial(self._measure, pane))
        pane.released.connect(self._drop_ruler)
        keys = {"Space": self.play_button.toggle, "PgUp": partial(self._step, -1), "PgDown": partial(self._step, 1)}
        keys |= {"+": partial(pane.zoom, 0.8), "-": partial(pane.zoom, 1.25)}
        for key, do in (keys | {key: partial(change_greys, *change) for key, change in GREY_KEYS.items()}).items():
            QShortcut(key, pane, context=Qt.ShortcutContext.WidgetShortcut).activated.connect(do)

    def _load(self) -> None:
        document = self._document
        run = document.run
        fit = document.fit
        other = document.review.other if document.review else None
        if not (run and self.view.run and run.frames is self.view.run.frames):
            self.play_button.setChecked(False)
        self.view.set_run(run, fit)
        if other:
            self.beside.set_run(other.run, other.fit)
        else:
            second = document.xray.second_run if document.xray else None
            self.beside.set_run(second, fit, second.camera_from(run) if run and second else None)
        self.beside.setVisible(self.beside.run is not None)
        frames, no_run = len(run.frames) if run else 0, "Load a run first." * (run is None)
        for control in (self.play_button, *self.step_buttons, self.timeline, self.loop_button, self.speed):
            offer(control, no_run or "This run has one frame." * (frames == 1))
        for control in (self.kind, self.ruler_button, self.geometry_button, self.reset_button, self.save_button):
            offer(control, no_run)
        offer(self.outlines_button, "Fit the run first." * (fit is None))
        self.timeline.mark(frames, fit)
        self._measure_frames()
        self._draw()

    def _measure_frames(self) -> None:
        """A tracked knee's first reading after a change works out every frame's, which would hold up the interface."""
        document = self._document
        fit = document.fit
        knee = document.knee
        sources = (fit, knee and knee.model, knee and knee.footprints, document.plan)
        if sources == self._measured:
            return
        self._measured = sources
        self._measurer.drop()
        if document.tracking and fit and fit.fitted.any():
            frame = int(fit.fitted.argmax())
            self._measurer.request(partial(describe_frame, document.project, document.tracking, frame, document.plan))

    def _draw(self) -> None:
        document = self._document
        project, frame, kind = document.project, document.frame, self.kind.currentText()
        run, fit, live = document.run, document.fit, self._live.get(frame)
        wrist = document.wrist.fit if document.wrist else None
        review = document.review
        self.timeline.setValue(frame)
        # A frame that did not fit shows its outlines only so that they can be moved into place.
        wanted = fit and (fit.fitted[frame] or fit.pinned[frame] or fit.is_start or self.corrections.moving)
        names = (
            list(live.bones)
            if live
            else [name for index, name in enumerate(fit.bones) if wanted or fit.trusted[frame, index]]
            if fit
            else []
        )
        shown, used = (
            set(names) - self.hidden,
            wrist and wrist.radius_at is not None and document.radius_at == tuple(wrist.radius_at),
        )
        rows = geometry_rows(run) if run and (self.geometry_button.isChecked() or not fit) else []
        self.view.caption = "\n".join(
            f"{key}: {value}, from {source}" if value else f"{key}: {source}" for key, value, source in rows
        )
        self.view.draw(frame, kind, shown, live, None if frame or used else document.radius_at)
        if review and review.other:
            other = review.other.fit
            matching = matching_frame(review.fit, other, frame)
            self.beside.caption = (
                f"{review.other_name}, {other.side}\nFrame {matching}, gap {other.gaps[matching]:.1f} mm"
            )
            self.beside.draw(matching, kind, set(other.bones) - self.hidden)
        else:
            self.beside.caption = "Second view"
            self.beside.draw(frame, kind, shown, live)
        marked = "The radius is marked. Right-click to clear it." if document.radius_at else HINT
        waiting = "Fitting…" if live else "Measuring…" * bool(fit and fit.fitted[frame] and self._measurer.busy)
        text = waiting or (
            describe_frame(project, document.xray, frame, document.plan) if document.xray and fit else marked
        )
        self.reading.setText(f"Frame {frame}. {text}" if run else "Load a run to see it here.")

    def _list_outlines(self) -> None:
        fit, menu = self._document.fit, self._outlines_menu
        names = set(fit.bones) if fit else set()
        menu.clear()
        add_action(menu, "All", partial(self.hide_outlines, set()))
        add_action(menu, "None", partial(self.hide_outlines, names))
        menu.addSeparator()
        for name in fit.bones if fit else ():
            action = add_action(
                menu, name.capitalize().replace("&", "&&"), partial(self.hide_outlines, self.hidden ^ {name})
            )
            action.setCheckable(True)
            action.setChecked(name not in self.hidden)

    def hide_outlines(self, names: set[str]) -> None:
        self.hidden = names
        self._draw()

    def _reset(self) -> None:
        for pane in (self.view, self.beside):
            pane.reset()
        self._draw()

    def _use_ruler(self, measuring: bool) -> None:
        self.corrections.set_paused(measuring)
        self.view.ruler = self.beside.ruler = None
        self.length_button.hide()
        self._draw()

    def _measure(self, pane: Pane, start: tuple[float, float], end: tuple[float, float]) -> None:
        if self.ruler_button.isChecked():
            self._ruler_start = QPointF(*start) if self._ruler_start is None else self._ruler_start
            pane.measure(self._ruler_start, QPointF(*end))
            self.length_button.setVisible(self.view.ruler is not None)

    def _drop_ruler(self) -> None:
        """A click starts a line that the next click ends."""
        lines = [
            pane.ruler[0] for pane in (self.view, self.beside) if pane.ruler and pane.ruler[0].p1() == self._ruler_start
        ]
        if not lines or lines[0].length() > 1:
            self._ruler_start = None

    def _calibrate(self) -> None:
        project, ruler = self._document.project, self.view.ruler
        length = dialogs.ask_number(self, "How long is it, in mm?", 25, 0.1, 2000)
        if ruler and length and dialogs.agreed(self, fit_at_stake(self._document)):
            try:
                self._document.edit(
                    runs.calibrate(project, runs.Calibration(ruler=[*np.ravel(ruler[0].toTuple()), length]))
                )
                self.ruler_button.setChecked(False)
            except InputError as error:
                self._jobs.failed.emit(error)

    def _show_live(self, update: Update) -> None:
        if isinstance(update.preview, FrameDone) and self._jobs.busy and self._document.run:
            self._live[update.preview.frame], self._newest = update.preview, update.preview.frame
            if not self._live_timer.isActive():
                self._live_timer.start()

    def _end_live(self) -> None:
        self._live = {}
        self._draw()

    def _pick_radius(self, column: float, row: float) -> None:
        if self.view.drags_paint or self._document.tracking:
            return
        if self._document.frame == 0:
            self._document.pick_radius((column, row))
        elif self._document.fit is None:
            self._document.show_frame(0)

    def _play(self) -> None:
        run, playing = self._document.run, self.play_button.isChecked()
        self.play_button.setText("Pause" if playing else "Play")
        self._timer.stop()
        if playing and run:
            self._timer.start(round(1000 * (run.frame_time or USUAL_FRAME_TIME) / SPEEDS[self.speed.currentIndex()]))

    def _step(self, frames: int) -> None:
        self._document.show_frame((self._document.frame + frames) % (self.timeline.maximum() + 1))

    def _advance(self) -> None:
        self._step(1)
        if self._document.frame == self.timeline.maximum() and not self.loop_button.isChecked():
            self.play_button.setChecked(False)
