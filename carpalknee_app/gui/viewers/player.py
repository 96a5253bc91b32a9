"""The fluoroscopy player: one run, or two side by side."""

from functools import partial

from PySide6.QtWidgets import QComboBox, QWidget

from carpalknee_app.gui.common.document import Document
from carpalknee_app.gui.common.jobs import Jobs
from carpalknee_app.gui.common.widgets import (
    add_action,
    add_shortcut,
    column,
    first_need,
    menu_button,
    menu_text,
    offer,
    row,
    tight,
    tool_button,
)
from carpalknee_app.gui.viewers import recording
from carpalknee_app.gui.viewers.corrections import Corrections
from carpalknee_app.gui.viewers.frame_reading import FrameReading
from carpalknee_app.gui.viewers.live_preview import LivePreview
from carpalknee_app.gui.viewers.pane import KINDS, Pane
from carpalknee_app.gui.viewers.playback import Playback
from carpalknee_app.gui.viewers.ruler import RulerTool
from carpalknee_app.views.scene import frame_slider
from carpalknee_app.views.summaries import geometry_rows
from carpalknee_app.views.wrist.review import WristReview, matching_frame
from carpalknee_app.xray.result import FrameDone

GREY_STEP = 0.05  # of the window's width
GREY_KEYS = {"[": (0, GREY_STEP), "]": (0, -GREY_STEP), "{": (GREY_STEP, 0), "}": (-GREY_STEP, 0)}  # wider, darker
ZOOM_KEYS = {"+": 0.8, "-": 1.25}  # by how much the region in view shrinks
KIND_TIP = "The image, its detail as the fit sees it, the fitted bones' image, or what they leave unexplained"
RESET_TIP = "Reset the zoom and the greys. The wheel zooms, a drag pans, and a right drag sets window and level"


class Player(QWidget):
    """`view` shows the study's run. `beside` shows its second view, or the run that it is compared with."""

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self._jobs = jobs
        self.hidden: set[str] = set()  # the bones whose outlines the user has turned off

        self.view = Pane()
        self.beside = Pane()
        self._panes = [self.view, self.beside]
        self._stage = QWidget()
        self._stage.setLayout(tight(row(*self._panes), margin=0, spacing=2))
        self.corrections = Corrections(document, jobs, self._panes)
        self.reading = FrameReading(document)
        self._preview = LivePreview(self, document, jobs)

        self._make_playback()
        self._make_ruler()
        self._make_display_controls()
        self._make_save_menu()
        self._lay_out()
        self._connect()
        self._load()

    def hide_outlines(self, names: set[str]) -> None:
        self.hidden = names
        self._draw()

    def _make_playback(self) -> None:
        self._playback = Playback(self._document)
        self.play_button = self._playback.play_button
        self.step_buttons = self._playback.step_buttons
        self.timeline = self._playback.timeline
        self.loop_button = self._playback.loop_button
        self.speed = self._playback.speed

    def _make_ruler(self) -> None:
        self._ruler = RulerTool(self, self._document, self._jobs, self._panes)
        self.ruler_button = self._ruler.button
        self.length_button = self._ruler.length_button

    def _make_display_controls(self) -> None:
        self.kind = QComboBox()
        self.kind.addItems(KINDS)
        self.kind.setToolTip(KIND_TIP)
        self.outlines_button, self._outlines_menu = menu_button("Outlines", "Which bones' outlines to show")
        self.geometry_button = tool_button(
            "Geometry", "Show the pixel size and the distances, and where each came from"
        )
        self.reset_button = tool_button("Reset", RESET_TIP, self._reset)

    def _make_save_menu(self) -> None:
        self.save_button, menu = menu_button("Save", "Save this view")
        self.picture_action = add_action(menu, "Picture…", self._save_picture)
        self.animation_action = add_action(menu, "Animation…", self._save_animation)

    def _lay_out(self) -> None:
        top = row(self.kind, self.outlines_button, self.ruler_button, self.length_button, self.geometry_button)
        top.addStretch()
        top.addWidget(self.reset_button)
        top.addWidget(self.save_button)
        layout = tight(column(top, self._stage, self._playback, self.reading, self.corrections), margin=4)
        layout.setStretchFactor(self._stage, 1)
        self.setLayout(layout)

    def _connect(self) -> None:
        document = self._document
        self.view.clicked.connect(self._pick_radius)
        self.view.cleared.connect(lambda: document.pick_radius(None))
        for pane in self._panes:
            pane.windowed.connect(partial(self._change_greys, pane))
            self._add_shortcuts(pane)
        self._outlines_menu.aboutToShow.connect(self._list_outlines)
        self.ruler_button.toggled.connect(self.corrections.set_paused)

        for changed in (
            document.frame_changed,
            document.radius_picked,
            self.kind.currentIndexChanged,
            self.geometry_button.toggled,
            self.ruler_button.toggled,
            self.corrections.target.currentIndexChanged,
            self.reading.measured,
            self._preview.ended,
        ):
            changed.connect(self._draw)
        document.changed.connect(self._load)

    def _add_shortcuts(self, pane: Pane) -> None:
        add_shortcut(pane, "Space", self.play_button.toggle)
        add_shortcut(pane, "PgUp", partial(self._playback.step, -1))
        add_shortcut(pane, "PgDown", partial(self._playback.step, 1))
        for key, shrink in ZOOM_KEYS.items():
            add_shortcut(pane, key, partial(pane.zoom, shrink))
        for key, (wider, darker) in GREY_KEYS.items():
            add_shortcut(pane, key, partial(self._change_greys, pane, wider, darker))

    def _load(self) -> None:
        run = self._document.run
        fit = self._document.fit
        if not self.view.shows_frames_of(run):
            self.play_button.setChecked(False)
        self.view.set_run(run, fit)
        self._load_beside()

        no_run = first_need((run, "Load a run first."))
        for control in (self.kind, self.ruler_button, self.geometry_button, self.reset_button, self.save_button):
            offer(control, no_run)
        offer(self.outlines_button, first_need((fit, "Fit the run first.")))
        self._playback.refresh()
        self._ruler.refresh()
        self.reading.prepare()
        self._draw()

    def _load_beside(self) -> None:
        review = self._document.review
        study = self._document.xray
        if review and review.other:
            self.beside.set_run(review.other.run, review.other.fit)
        elif study and study.run and study.second_run:
            self.beside.set_run(study.second_run, study.result, study.second_run.camera_from(study.run))
        else:
            self.beside.set_run(None, None)
        self.beside.setVisible(self.beside.run is not None)

    def _draw(self) -> None:
        frame = self._document.frame
        kind = self.kind.currentText()
        live = self._preview.at(frame)
        outlined = self._placed_bones(frame, live) - self.hidden
        self.timeline.setValue(frame)

        self.view.caption = self._geometry_caption()
        self.view.draw(frame, kind, outlined, live=live, marker=self._radius_marker())
        review = self._document.review
        if review and review.other:
            self._draw_comparison(review, review.other)
        else:
            self.beside.caption = "Second view"
            self.beside.draw(frame, kind, outlined, live=live)
        self.reading.refresh(is_fitting=live is not None)

    def _draw_comparison(self, review: WristReview, other: WristReview) -> None:
        """The warning is painted into the pane, so that a saved picture or animation carries it too."""
        frame = matching_frame(review.fit, other.fit, self._document.frame)
        lines = [f"{review.other_name}, {other.fit.side}", f"Frame {frame}, gap {other.fit.gaps[frame]:.1f} mm"]
        if review.comparison_label:
            lines.append(review.comparison_label)
        self.beside.caption = "\n".join(lines)
        self.beside.draw(frame, self.kind.currentText(), set(other.fit.bones) - self.hidden)

    def _placed_bones(self, frame: int, live: FrameDone | None) -> set[str]:
        """A frame that did not fit shows its outlines only so that they can be moved into place."""
        fit = self._document.fit
        if live:
            return set(live.bones)
        if fit is None:
            return set()
        if fit.fitted[frame] or fit.pinned[frame] or fit.is_start or self.corrections.moving:
            return set(fit.bones)
        return {name for name, trusted in zip(fit.bones, fit.trusted[frame], strict=True) if trusted}

    def _geometry_caption(self) -> str:
        """It always shows until there is a fit, which is when a wrong distance is best noticed."""
        run = self._document.run
        if run is None or (self._document.fit and not self.geometry_button.isChecked()):
            return ""
        lines = [
            f"{title}: {value}, from {source}" if value else f"{title}: {source}"
            for title, value, source in geometry_rows(run)
        ]
        return "\n".join(lines)

    def _radius_marker(self) -> tuple[float, float] | None:
        """The click on the radius, in the first frame, until a fit has used it."""
        document = self._document
        fit = document.wrist.fit if document.wrist else None
        is_used = fit and fit.radius_at is not None and document.radius_at == tuple(fit.radius_at)
        return None if document.frame > 0 or is_used else document.radius_at

    def _pick_radius(self, across: float, down: float) -> None:
        document = self._document
        if self.view.drags_paint or document.tracking:
            return
        if document.frame == 0:
            document.pick_radius((across, down))
        elif document.fit is None:
            document.show_frame(0)

    def _list_outlines(self) -> None:
        fit = self._document.fit
        names = list(fit.bones) if fit else []
        menu = self._outlines_menu
        menu.clear()
        add_action(menu, "All", partial(self.hide_outlines, set()))
        add_action(menu, "None", partial(self.hide_outlines, set(names)))
        menu.addSeparator()
        for name in names:
            action = add_action(menu, menu_text(name.capitalize()), partial(self.hide_outlines, self.hidden ^ {name}))
            action.setCheckable(True)
            action.setChecked(name not in self.hidden)

    def _change_greys(self, pane: Pane, wider: float, darker: float) -> None:
        pane.change_greys(wider, darker)
        self._draw()

    def _reset(self) -> None:
        for pane in self._panes:
            pane.reset()
        self._draw()

    def _save_picture(self) -> None:
        recording.save_picture(self, self._jobs, recording.pixels_of(self._stage))

    def _save_animation(self) -> None:
        project = self._document.project
        recording.save_animation(
            self,
            self._jobs,
            values=frame_slider(self.timeline.maximum() + 1).sweep(),
            go_to=lambda frame: self.timeline.setValue(int(frame)),
            grab=partial(recording.pixels_of, self._stage),
            is_unchanged=lambda: self._document.project is project,
        )
