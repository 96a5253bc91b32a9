import pytest
from PySide6.QtCore import Qt

from carpalknee_app.gui import dialogs
from carpalknee_app.gui.main_window import MainWindow


class User:
    """Works the real window. Only the system's own dialogs are answered for it."""

    def __init__(self, qtbot, monkeypatch):
        self.qtbot, self.paths, self.answers, self.questions, self.errors = qtbot, [], [], [], []
        for chooser in ("choose_folder", "choose_file", "choose_new_file"):
            monkeypatch.setattr(dialogs, chooser, lambda *_: self.paths.pop(0))
        monkeypatch.setattr(dialogs, "ask", self._answer)
        monkeypatch.setattr(dialogs, "show_error", lambda _, error: self.errors.append(error))
        self.window = MainWindow()
        with qtbot.waitExposed(self.window):
            self.window.show()

    def _answer(self, _parent, question, _buttons):
        self.questions.append(question)
        return self.answers.pop(0)

    def click(self, button, *paths, wait=True):
        assert button.isEnabled()
        self.paths += paths
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        if wait:
            self.wait()

    def menu(self, text, *paths):
        self.paths += paths
        (action,) = [
            each
            for menu in self.window.menuBar().actions()
            for each in menu.menu().actions()
            if each.text().replace("&", "") == text
        ]
        action.trigger()
        self.wait()

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.window.jobs.busy, timeout=180_000)


@pytest.fixture
def user(qtbot, monkeypatch):
    made = User(qtbot, monkeypatch)
    yield made
    made.answers = [dialogs.Button.Discard]
    made.window.close()
    qtbot.waitUntil(lambda: not made.window.isVisible())
    made.window.deleteLater()
    assert made.errors == []
