"""A user for the real window."""

from dataclasses import replace
from threading import Event

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMenu

from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.shell.main_window import MainWindow
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows import wrist
from tests.gui.clinic import Person

LEFT = Qt.MouseButton.LeftButton
PATIENCE = 180_000  # ms: a first job may have to compile its kernels


class User:
    """Works the real window. Only its dialogs are answered for it, and `fill` may change one's controls first.

    `paths` and `answers` are taken in order. A question that has no answer waiting fails the test.
    """

    def __init__(self, qtbot, monkeypatch, home):
        self.qtbot = qtbot
        self.home = home
        self.paths = []
        self.answers = []
        self.questions = []
        self.offered = []  # the answers that the last decision allowed
        self.errors = []
        self.remedy = None  # the button on the last error
        self.fill = lambda *controls: None
        self.windows = []

        for chooser in ("choose_folder", "choose_file", "choose_files", "choose_new_file"):
            monkeypatch.setattr(dialogs, chooser, lambda *_: self.paths.pop(0))
        for question in ("ask", "ask_number"):
            monkeypatch.setattr(dialogs, question, self._answer)
        monkeypatch.setattr(dialogs, "decide", self._decide)
        monkeypatch.setattr(dialogs, "confirmed", self._confirm)
        monkeypatch.setattr(dialogs, "show_error", self._read_error)
        monkeypatch.setattr(exporting, "show_file", lambda _: None)
        self.launch()

    def launch(self, has_opengl=True):
        self.window = MainWindow(Settings(self.home))
        self.windows.append(self.window)
        with self.qtbot.waitExposed(self.window):
            self.window.show()
        self.window.viewer.start_viewport(has_opengl)
        return self.window

    def click(self, button, *paths, wait=True):
        assert button.isEnabled(), button.toolTip()
        self.paths += paths
        self.qtbot.mouseClick(button, LEFT)
        if wait:
            self.wait()

    def drag(self, view, start, end, button=LEFT):
        self.qtbot.mousePress(view, button, pos=view.to_widget(*start))
        for share in (0.5, 1):
            point = [first + share * (last - first) for first, last in zip(start, end, strict=True)]
            self.qtbot.mouseMove(view, view.to_widget(*point))
        self.qtbot.mouseRelease(view, button, pos=view.to_widget(*end))

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        event = QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        self.window.dropEvent(event)
        self.wait()

    def action(self, text):
        menus = self.window.menuBar().findChildren(QMenu)
        return next(each for menu in menus for each in menu.actions() if each.text().replace("&", "") == text)

    def menu(self, text, *paths):
        self.trigger(self.action(text), *paths)

    def choose(self, menu, start, *paths):
        """From a menu that is filled as it opens, the entry whose text starts so."""
        menu.aboutToShow.emit()
        self.trigger(next(each for each in menu.actions() if each.text().startswith(start)), *paths)

    def trigger(self, action, *paths):
        assert action.isEnabled(), action.toolTip()
        self.paths += paths
        action.trigger()
        self.wait()

    def wait(self):
        """Until the job has ended, and the display has caught up."""
        window = self.window
        for _ in range(2):
            self.qtbot.wait(10)
            workers = [window.jobs, *window.findChildren(Latest)]
            self.qtbot.waitUntil(lambda workers=workers: not any(each.busy for each in workers), timeout=PATIENCE)

    def leave(self):
        """Close every window, and give up whatever is running or unsaved."""
        for window in self.windows:
            window.jobs.cancel()
            self.qtbot.waitUntil(lambda window=window: not window.jobs.busy, timeout=PATIENCE)
            self.answers = [dialogs.Button.Discard]
            if window.isVisible():
                window.close()
            self.qtbot.waitUntil(lambda window=window: not window.isVisible(), timeout=PATIENCE)
            window.deleteLater()

    def _answer(self, _parent, question, *_):
        self.questions.append(question)
        assert self.answers, f"Nobody expected to be asked: {question}"
        return self.answers.pop(0)

    def _decide(self, parent, question, answers):
        self.offered = list(answers)
        answer = self._answer(parent, question)
        assert answer is None or answer in answers, f"{question} has no button {answer}"
        return answer

    def _confirm(self, _parent, _title, *controls):
        """`fill` cancels by returning False."""
        return self.fill(*controls) is not False

    def _read_error(self, _parent, error, remedy=None):
        self.errors.append(error)
        self.remedy = remedy


@pytest.fixture
def user(qtbot, monkeypatch, tmp_path_factory):
    made = User(qtbot, monkeypatch, tmp_path_factory.mktemp("home"))
    yield made
    unused_answers = made.answers
    made.leave()
    assert made.errors == []
    assert unused_answers == []


def short_run(synthetic_wrist, seed, frames):
    """A few frames in a row, with enough deviation for a finding."""
    run = simulate_run(synthetic_wrist.limb, seed=seed, frames=13, size=384).run
    return replace(run, frames=run.frames[frames])


@pytest.fixture(scope="session")
def ann(tmp_path_factory):
    """A patient with a healthy right wrist."""
    run = short_run(SyntheticWrist(seed=5), seed=5, frames=slice(3, 9))
    return Person(
        name="Aldercott",
        patient_id="HX-550171",
        born="1961-03-14",
        examined="2021-05-17",
        label="Monday clinic",
        notes="Fell from a ladder",
        conclusion="Discharge with exercises",
        side="right",
        run=run,
        dicom=tmp_path_factory.mktemp("runs") / "Aldercott.dcm",
    ).write_dicom()


@pytest.fixture(scope="session")
def ben(tmp_path_factory):
    """A patient with an injured left wrist, whose file does not give its side."""
    run = short_run(SyntheticWrist(seed=1, dissociation=4.0), seed=1, frames=slice(6, 11))
    return Person(
        name="Brisbourne",
        patient_id="QZ-908842",
        born="1988-11-02",
        examined="2023-09-28",
        label="Thursday referral",
        notes="Clicks on gripping",
        conclusion="List for arthroscopy",
        side="left",
        run=replace(run.mirrored(), side=None),
        dicom=tmp_path_factory.mktemp("runs") / "Brisbourne.dcm",
    ).write_dicom()


@pytest.fixture(scope="session")
def known_fits():
    return {}


@pytest.fixture
def quick_fits(monkeypatch, known_fits):
    """Each run is solved once, for tests of what becomes of its fit."""
    solve = wrist.fit_run

    def solve_once(case, **options):
        key = (case.run.frames.tobytes(), case.side)
        if key not in known_fits:
            known_fits[key] = solve(case, **options)
        return known_fits[key]

    monkeypatch.setattr(wrist, "fit_run", solve_once)


@pytest.fixture
def gate(user):
    """Holds a job back until it is set. It is set before the window closes, whatever became of the test."""
    event = Event()
    yield event
    event.set()
