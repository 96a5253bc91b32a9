import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMenu

from carpalknee_app.gui.common import dialogs, exporting
from carpalknee_app.gui.common.jobs import Latest
from carpalknee_app.gui.common.settings import Settings
from carpalknee_app.gui.shell.main_window import MainWindow


class User:
    """Works the real window. Only its dialogs are answered for it, and `fill` may change one's controls first."""

    def __init__(self, qtbot, monkeypatch, home):
        self.qtbot, self.paths, self.answers, self.questions, self.errors = qtbot, [], [], [], []
        self.home, self.fill, self.windows = home, lambda *controls: None, []
        for chooser in ("choose_folder", "choose_file", "choose_files", "choose_new_file"):
            monkeypatch.setattr(dialogs, chooser, lambda *_: self.paths.pop(0))
        for question in ("ask", "ask_number"):
            monkeypatch.setattr(dialogs, question, self._answer)
        monkeypatch.setattr(dialogs, "confirmed", lambda _, __, *controls: self.fill(*controls) or True)
        monkeypatch.setattr(dialogs, "show_error", lambda _, error: self.errors.append(error))
        monkeypatch.setattr(exporting, "show_file", lambda _: None)
        self.launch()

    def launch(self, has_opengl=True):
        self.window = MainWindow(Settings(self.home))
        self.windows.append(self.window)
        with self.qtbot.waitExposed(self.window):
            self.window.show()
        self.window.viewer.start_viewport(has_opengl)
        return self.window

    def _answer(self, _parent, question, *_):
        self.questions.append(question)
        return self.answers.pop(0)

    def click(self, button, *paths, wait=True):
        assert button.isEnabled(), button.toolTip()
        self.paths += paths
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)
        if wait:
            self.wait()

    def drag(self, view, start, end, button=Qt.MouseButton.LeftButton):
        self.qtbot.mousePress(view, button, pos=view.to_widget(*start))
        for share in (0.5, 1):
            self.qtbot.mouseMove(view, view.to_widget(*(a + share * (b - a) for a, b in zip(start, end, strict=True))))
        self.qtbot.mouseRelease(view, button, pos=view.to_widget(*end))

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        self.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *keys))
        self.wait()

    def action(self, text):
        menus = self.window.menuBar().findChildren(QMenu)
        return next(each for menu in menus for each in menu.actions() if each.text().replace("&", "") == text)

    def menu(self, text, *paths):
        self.paths += paths
        assert self.action(text).isEnabled()
        self.action(text).trigger()
        self.wait()

    def wait(self):
        """Until the job has ended, and the display has caught up."""
        window = self.window
        for _ in range(2):
            self.qtbot.wait(10)
            workers = [window.jobs, *window.findChildren(Latest)]
            self.qtbot.waitUntil(lambda workers=workers: not any(each.busy for each in workers), timeout=180_000)


@pytest.fixture
def user(qtbot, monkeypatch, tmp_path_factory):
    made = User(qtbot, monkeypatch, tmp_path_factory.mktemp("home"))
    yield made
    for window in made.windows:
        made.answers = [dialogs.Button.Discard]
        if window.isVisible():
            window.close()
        qtbot.waitUntil(lambda window=window: not window.isVisible(), timeout=60_000)
        window.deleteLater()
    assert made.errors == []
