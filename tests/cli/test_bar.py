import io
import sys
from threading import Event
from types import SimpleNamespace

from carpalknee_app.cli.bar import progress_bar
from carpalknee_app.cli.main import main


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.ticked = Event()

    def isatty(self):
        return True

    def write(self, text):
        if "00:01" in text:
            self.ticked.set()
        return super().write(text)

    def lines(self):
        """What is left on each, once a carriage return has let it be written over."""
        return [line.split("\r")[-1] for line in self.getvalue().split("\n")]


def test_the_clock_runs_through_a_step_that_reports_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress_bar():
        assert terminal.ticked.wait(60)


def test_what_is_printed_is_not_mixed_with_the_bar(monkeypatch, tmp_path):
    (tmp_path / "points.csv").write_text("x,y,z\n1,2,3\n")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    monkeypatch.setattr(sys, "stdout", SimpleNamespace(write=terminal.write, flush=terminal.flush))
    assert main(["info", str(tmp_path / "points.csv")]) == 0
    assert "Working" in terminal.getvalue()
    assert terminal.lines() == ["1 point.", ""]


def test_a_pipe_gets_no_bar_while_the_terminal_does(monkeypatch, tmp_path):
    (tmp_path / "points.csv").write_text("x,y,z\n1,2,3\n")
    monkeypatch.setattr(sys, "stdout", pipe := io.StringIO())
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert main(["info", str(tmp_path / "points.csv")]) == 0
    assert (pipe.getvalue(), sys.stdout) == ("1 point.\n", pipe)
