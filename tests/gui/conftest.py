"""A user for the real window."""

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMenu

from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.latest import Latest
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.shell.main_window import MainWindow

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
