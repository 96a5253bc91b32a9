"""Compiling every kernel, by running a small job of each kind."""

import numpy as np

from carpalknee_app.cache import cache_folder
from carpalknee_app.io.project import Project
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.volume.surfaces import surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows.demo import DEMO_WRIST, knee_demo
from carpalknee_app.workflows.views import prepared
from carpalknee_app.workflows.wrist import fit_wrist, train_wrist

MARKER = "compiled"


def is_warm() -> bool:
    return (cache_folder() / MARKER).exists()


def warm_up() -> None:
    prepared(fit_wrist(Project(run=simulate_run(DEMO_WRIST.limb, frames=2, size=256).run)))
    prepared(knee_demo(Project()))
    train_wrist(Project(cohort=(DEMO_WRIST.subject(("neutral", "ulnar")),)))
    ball = np.linalg.norm(np.indices((16, 16, 16)) - 8, axis=0) < 5
    strokes = np.zeros(ball.shape, np.uint8)
    strokes[8, 8, 8], strokes[0] = 1, 2
    surface_of(grow_cut(Volume(1000 * ball.astype(np.int16), np.eye(4)), strokes, 2) == 1, np.eye(4))
    cache_folder().mkdir(parents=True, exist_ok=True)
    (cache_folder() / MARKER).touch()


if __name__ == "__main__":
    warm_up()
