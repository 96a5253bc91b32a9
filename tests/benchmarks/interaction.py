"""How the window feels, on usual input: its launch, Cancel, the player and the sliders. It needs a screen.

python -m tests.benchmarks.interaction
"""

import subprocess
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.inputs import SIZES, make_inputs
from tests.benchmarks.window import Operator

LAUNCH = """
import os, pathlib, sys
from carpalknee_app.gui.shell.application import Application
application = Application(pathlib.Path(sys.argv[1]), warm_up=False)
while not application.window.windowHandle().isExposed():
    application.processEvents()
application.window.repaint()
print(flush=True)
application.aboutToQuit.emit()
os._exit(0)
"""


def launch_seconds(home):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", LAUNCH, home], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        return time.perf_counter() - began


def cancel(user, button):
    jobs = user.window.jobs
    waits = []
    for delay in (0.3, 1.0, 2.0):
        user.button(button).click()
        end = time.perf_counter() + delay
        user.wait(lambda end=end: time.perf_counter() > end or not jobs.busy)
        waits.append(user.timed(lambda _: jobs.cancel())[0])
    print(f"Cancel of {button}: {max(waits):.2f} s")


def play(user):
    window = user.window
    for shown in (True, False):
        window.layouts.docks["3D view"].setVisible(shown)
        began = time.perf_counter()
        for frame in range(78):
            window.player.timeline.setValue(frame % 39)
            user.application.processEvents()
        print(f"Player, 3D view {'on' if shown else 'off'}: {78 / (time.perf_counter() - began):.0f} frames a second")
    window.layouts.reset()


def slide(viewer):
    for index in range(viewer.choice.count()):
        viewer.choice.setCurrentIndex(index)
        if not viewer.sliders:
            continue
        slider = viewer.sliders[0].slider
        values = range(slider.minimum(), slider.maximum() + 1)[:30]
        began = time.perf_counter()
        for value in values:
            slider.setValue(value)
        milliseconds = 1000 * (time.perf_counter() - began) / len(values)
        print(f"Slider of {viewer.choice.currentText()}: {milliseconds:.1f} ms")


def main():
    print(f"Warm launch: {min(launch_seconds('home') for _ in range(3)):.2f} s")
    make_inputs(SIZES["usual"], Path.cwd())
    user = Operator()
    cancel(user.afresh("Wrist").click("Load run…", "run.dcm"), "Fit the run")
    play(user.fit().pause(1))
    slide(user.window.viewer)
    cancel(user.afresh("Knee").click("Load scans…", "knee"), "Build")
    slide(user.click("Build").click("New plan").window.viewer)
    cancel(user.afresh("Models").click("Load cohort…", "cohort"), "Train")
    cancel(user.afresh("Segment").click("Load scan…", "ct.nrrd").click("Load strokes…", "strokes.nrrd"), "Grow")
    user.close()


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        main()
