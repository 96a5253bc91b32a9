"""Works the real window, and notes how long its interface is held up. Only the dialogs are answered for it."""

import sys
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QMenu, QSlider

from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.shell.application import Application
from carpalknee_app.gui.shell.layouts import START
from carpalknee_app.studies.project import Project

TICK = 5  # ms between the looks at whether the interface answers
FEWEST_TICKS = 3  # in a wait, so that what a step has posted gets its turn
LAST_DRAWING = 0.4  # seconds that are still watched once a feature is done


class Operator:
    """Each step waits until it is done, and returns the operator."""

    def __init__(self):
        self.application = Application(Path("home").absolute(), warm_up=False)
        self.window = self.application.window
        self.paths = []  # the answers to the next file dialogs
        self._errors = []
        self._ticks = []
        self._stopped_at = None
        self._workers = [self.window.jobs, *self.window.findChildren(Latest)]
        self._answer_dialogs()
        sys.excepthook = self._note_fault
        self.wait(lambda: self.application.ready)

    def wait(self, until=None):
        """By default, until nothing is at work."""
        is_done = until or self._is_idle
        soonest = len(self._ticks) + FEWEST_TICKS
        loop = QEventLoop()

        def tick():
            self._ticks.append(time.perf_counter())
            if self._errors or (len(self._ticks) >= soonest and is_done()):
                loop.quit()

        timer = QTimer(interval=TICK, timerType=Qt.TimerType.PreciseTimer)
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
        """Seconds until it is done, and the longest that the interface was held up."""
        self.start_clock()
        work(self)
        self.wait()
        seconds = (self._stopped_at or self._ticks[-1]) - self._ticks[0]
        self.pause(LAST_DRAWING)
        return seconds, np.diff(self._ticks).max()

    def start_clock(self):
        """What came before is not timed."""
        self._ticks = [time.perf_counter()]
        self._stopped_at = None
        return self

    def stop_clock(self):
        """What is still at work is not timed, though it counts if it holds up the interface."""
        self._stopped_at = time.perf_counter()
        return self

    def layout(self, name):
        self.window.turn_to(name)
        return self.wait()

    def afresh(self, layout):
        self.window.document.start_over(Project())
        return self.layout(layout)

    def button(self, text):
        """That of the panel which names the layout, if several have this text."""
        layouts = self.window.layouts
        docks = [layouts.docks[layouts.current], *layouts.docks.values()]
        buttons = (button for dock in docks for button in dock.findChildren(QAbstractButton))
        return next(button for button in buttons if button.text() == text)

    def click(self, text, *paths):
        self.paths += paths
        assert self.button(text).isEnabled(), text
        self.button(text).click()
        return self.wait()

    def menu(self, text, *paths):
        return self._trigger(self.window.menuBar().findChildren(QMenu), text, paths)

    def fit(self, *, paper=False):
        self.window.wrist_panel.paper_method.setChecked(paper)
        return self.click("Fit the run")

    def compare(self, project):
        menu = self.window.wrist_panel.finding.compare_menu
        menu.aboutToShow.emit()
        return self._trigger([menu], "A wrist in another project…", [project])

    def choose_study(self, number):
        studies = self.window.case_panel.studies
        studies.setCurrentItem(studies.topLevelItem(number - 1))
        return self.wait()

    def show_start_page(self, folder):
        """It is timed from when it is asked for. This does not wait for the folder to be listed."""
        self.afresh("Wrist")
        self.window.settings.set_projects_folder(Path(folder))
        self.start_clock()
        self.window.turn_to(START)
        return self.wait(self.window.start_page.isVisible)

    def wait_for_rows(self, fewest):
        return self.wait(lambda: self.window.start_page.projects.found.rowCount() >= fewest)

    def view(self, title):
        self.window.viewer.choice.setCurrentText(title)
        assert self.window.viewer.choice.currentText() == title
        return self.wait()

    def tour(self):
        """Each 3D view with a step of its first slider, each kind of image, and each page of plots."""
        viewer = self.window.viewer
        for index in reversed(range(viewer.choice.count())):
            self.view(viewer.choice.itemText(index)).pause(0.1)
            if viewer.sliders:
                viewer.sliders[0].slider.triggerAction(QSlider.SliderAction.SliderSingleStepAdd)
            self.wait()

        kinds = self.window.player.kind
        for index in reversed(range(kinds.count())):
            kinds.setCurrentIndex(index)
            self.wait()

        plots = self.window.plots_panel
        for title in reversed(list(plots.pages)):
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

    def _is_idle(self):
        return not any(worker.busy for worker in self._workers)

    def _trigger(self, menus, text, paths):
        self.paths += paths
        actions = (action for menu in menus for action in menu.actions())
        action = next(action for action in actions if action.text().replace("&", "") == text)
        assert action.isEnabled(), text
        action.trigger()
        return self.wait()

    def _answer_dialogs(self):
        """Every question is answered so that the work goes on, in the same project and with no save."""
        for chooser in ("choose_folder", "choose_file", "choose_new_file"):
            setattr(dialogs, chooser, lambda *_: Path(self.paths.pop(0)).absolute())
        dialogs.choose_files = lambda *_: [Path(name).absolute() for name in self.paths.pop(0)]
        dialogs.ask = lambda _parent, _question, buttons: buttons & ~dialogs.Button.Save
        dialogs.decide = lambda _parent, _question, answers: answers[-1]
        dialogs.confirmed = lambda *_: True
        dialogs.ask_number = lambda *_: 0.0
        dialogs.tell = lambda *_: None
        dialogs.show_error = lambda _parent, error, _remedy=None: self._errors.append(error)
        exporting.show_file = lambda _: None

    def _note_fault(self, kind, error, stack):
        self._errors.append(error)
        sys.__excepthook__(kind, error, stack)
