"""A scene's sliders, and sweeping one of them to and fro."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer, Signal

from carpalknee_app.arrays import Array
from carpalknee_app.gui.common.widgets import PANEL_MARGIN, PANEL_SPACING, LabelledSlider, ScrollingPanel
from carpalknee_app.views.scene import Slider

ANIMATION_TICK = 40  # ms
SLIDERS_SHOWN = 5  # The rest are scrolled to, which leaves the bones most of the dock.


class SceneSliders(ScrollingPanel):
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.sliders: list[LabelledSlider] = []
        self.last_moved = 0  # This is the one that is animated.
        self._direction = 1
        self._timer = QTimer(self, interval=ANIMATION_TICK)
        self._timer.timeout.connect(self._sweep_on)

    @property
    def values(self) -> Array:
        return np.array([slider.value for slider in self.sliders])

    def set_sliders(self, wanted: Sequence[Slider], *, first_value: float | None = None) -> None:
        """Each starts at zero, or as near as it goes, unless `first_value` is given for the first."""
        self.sliders = [LabelledSlider(each.name, each.low, each.high, each.step, each.unit) for each in wanted]
        self.last_moved = 0
        if first_value is not None:
            self.sliders[0].set_value(first_value)
        for index, slider in enumerate(self.sliders):
            slider.moved.connect(partial(self._announce, index))

        self.fill(*self.sliders)
        heights = [slider.sizeHint().height() + PANEL_SPACING for slider in self.sliders[:SLIDERS_SHOWN]]
        self.setFixedHeight(sum(heights) + 2 * PANEL_MARGIN if heights else 0)

    def set_sweeping(self, is_on: bool) -> None:
        if is_on:
            self._timer.start()
        else:
            self._timer.stop()

    def _announce(self, index: int) -> None:
        self.last_moved = index
        self.moved.emit()

    def _sweep_on(self) -> None:
        slider = self.sliders[self.last_moved].slider
        if not slider.minimum() <= slider.value() + self._direction <= slider.maximum():
            self._direction = -self._direction
        slider.setValue(slider.value() + self._direction)
