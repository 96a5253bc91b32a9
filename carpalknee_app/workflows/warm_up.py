"""Compiling every kernel, by running a small job of each kind."""

import numpy as np

from carpalknee_app.cache import cache_folder
from carpalknee_app.segmentation.growcut import grow_cut
from carpalknee_app.simulation.fluoroscopy import simulate_run
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import ModelStudy, WristStudy
from carpalknee_app.volume.surfaces import surface_of
from carpalknee_app.volume.volume import Volume
from carpalknee_app.workflows.demo import DEMO_WRIST, knee_demo
from carpalknee_app.workflows.preparing import prepared
from carpalknee_app.workflows.wrist import fit_wrist, train_wrist

MARKER = "compiled"


def is_warm() -> bool:
    return (cache_folder() / MARKER).exists()


def warm_up() -> None:
    _fit_a_wrist()
    prepared(knee_demo())
    _train_a_model()
    _segment_a_ball()

    cache_folder().mkdir(parents=True, exist_ok=True)
    (cache_folder() / MARKER).touch()


def _fit_a_wrist() -> None:
    run = simulate_run(DEMO_WRIST.limb, frames=2, size=256).run
    prepared(fit_wrist(Project.of(WristStudy(views=(run,)))))


def _train_a_model() -> None:
    subject = DEMO_WRIST.subject(("neutral", "ulnar"))
    train_wrist(Project.of(ModelStudy(cohort=(subject,))))


def _segment_a_ball() -> None:
    bone = 1
    background = 2
    ball = np.linalg.norm(np.indices((16, 16, 16)) - 8, axis=0) < 5
    image = Volume(1000 * ball.astype(np.int16), np.eye(4))

    strokes = np.zeros(ball.shape, np.uint8)
    strokes[8, 8, 8] = bone
    strokes[0] = background
    labels = grow_cut(image, strokes, background)
    surface_of(labels == bone, image.world_from_index)


if __name__ == "__main__":
    warm_up()
