"""Works the real window, and notes how long its interface is held up. Only the dialogs are answered for it."""

import sys
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QMenu

from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.jobs import Latest
from carpalknee_app.gui.shell.application import Application
from carpalknee_app.io.project import Project

LAST_DRAWING = 0.4  # seconds that are still watched once a feature is done


class Operator:
    """Each step waits until it is done, and returns the operator."""

    def __init__(self):
        self.application = Application(Path("home").absolute(), warm_up=False)
        self.window, self.paths, self._errors, self._ticks = self.application.window, [], [], []
        self._workers = [self.window.jobs, *self.window.findChildren(Latest)]
        for chooser in ("choose_folder", "choose_file", "choose_new_file"):
            setattr(dialogs, chooser, lambda *_: Path(self.paths.pop(0)).absolute())
        dialogs.choose_files = lambda *_: [Path(name).absolute() for name in self.paths.pop(0)]
        dialogs.ask = lambda _parent, _question, buttons: buttons & ~dialogs.Button.Save
        dialogs.confirmed, dialogs.ask_number = lambda *_: True, lambda *_: 0.0
        dialogs.tell = exporting.show_file = lambda *_: None
        dialogs.show_error = lambda _, error: self._errors.append(error)
        sys.excepthook = lambda *fault: (self._errors.append(fault[1]), sys.__excepthook__(*fault))
        self.wait(lambda: self.application.ready)

    def wait(self, until=None):
        """By default, until nothing is at work."""
        finished, loop = until or (lambda: not any(each.busy for each in self._workers)), QEventLoop()
        timer, soonest = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer), len(self._ticks) + 2

        def tick():
            self._ticks.append(time.perf_counter())
            if self._errors or (len(self._ticks) > soonest and finished()):
                loop.quit()

        timer.timeout.connect(tick)
        timer.start()
        loop.exec()
        timer.stop()
        if self._errors:
            raise self._errors[0]
        return self

    def pause(self, seconds):
        end = time.perf_counter() + seconds
        return self.wait(lambda: time.perf_counter() > end)

    def timed(self, work):
        """Seconds until it is done, and the longest that a 5 ms timer was held up."""
        self._ticks = [time.perf_counter()]
        work(self)
        seconds = self.wait()._ticks[-1] - self._ticks[0]
        return seconds, np.diff(self.pause(LAST_DRAWING)._ticks).max()

    def layout(self, name):
        self.window.layouts.show(name)
        return self.wait()

    def afresh(self, layout):
        self.window.document.start_over(Project())
        return self.layout(layout)

    def button(self, text):
        """That of the panel which names the layout, if several have this text."""
        layouts = self.window.layouts
        places = [layouts.docks[layouts.current], *layouts.docks.values()]
        return next(each for place in places for each in place.findChildren(QAbstractButton) if each.text() == text)

    def click(self, text, *paths):
        self.paths += paths
        assert self.button(text).isEnabled(), text
        self.button(text).click()
        return self.wait()

    def menu(self, text, *paths):
        self.paths += paths
        actions = (each for menu in self.window.menuBar().findChildren(QMenu) for each in menu.actions())
        action = next(each for each in actions if each.text().replace("&", "") == text)
        assert action.isEnabled(), text
        action.trigger()
        return self.wait()

    def fit(self, *, paper=False):
        self.window.wrist_panel.paper_method.setChecked(paper)
        return self.click("Fit the run")

    def view(self, title):
        self.window.viewer.choice.setCurrentText(title)
        assert self.window.viewer.choice.currentText() == title
        return self.wait()

    def tour(self):
        """Each 3D view with a step of its first slider, each kind of image, and each page of plots."""
        viewer, plots, player = self.window.viewer, self.window.plots_panel, self.window.player
        for title in [viewer.choice.itemText(index) for index in range(viewer.choice.count())][::-1]:
            self.view(title).pause(0.1)
            for slider in viewer.sliders[:1]:
                slider.slider.triggerAction(slider.slider.SliderAction.SliderSingleStepAdd)
            self.wait()
        for index in range(player.kind.count())[::-1]:
            player.kind.setCurrentIndex(index)
            self.wait()
        for title in list(plots.pages)[::-1]:
            plots.show_page(title)
            self.wait()
        return self

    def paint(self):
        view = self.window.segment_panel.views[0].view
        middle = view.rect().center()
        QTest.mousePress(view, Qt.MouseButton.LeftButton, pos=middle)
        for step in range(1, 6):
            self.wait()
            QTest.mouseMove(view, middle + QPoint(4 * step, 0))
        QTest.mouseRelease(view, Qt.MouseButton.LeftButton, pos=middle + QPoint(20, 0))
        return self.wait()

    def save(self, action, name):
        self.paths.append(name)
        action.trigger()
        return self.wait(Path(name).exists)

    def close(self):
        self.window.document.start_over(Project())
        self.window.close()
        self.application.aboutToQuit.emit()
