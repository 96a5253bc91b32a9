"""One run's frames in the player, with a fit's outlines."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPolygonF

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.viewers.image_view import ImageView, Outlines
from carpalknee_app.xray import overlays as renderings
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import Run, grey_range
from carpalknee_app.xray.rendering.contours import outline
from carpalknee_app.xray.result import Fit, FrameDone, Track
from carpalknee_app.xray.solver.part import Part

RAW, ENHANCED, SIMULATED, DIFFERENCE = KINDS = ("Raw", "Enhanced", "Simulated", "Difference")
_part = lru_cache(maxsize=64)(Part)


class Pane(ImageView):
    def __init__(self) -> None:
        super().__init__()
        self.drags_window = True
        self.run: Run | None = None
        self._fit: Fit | None = None
        self._seen_from, self._greys, self._depth = np.eye(4), (0.0, 1.0), 0.0

    def set_run(self, run: Run | None, fit: Fit | None, seen_from: Array | None = None) -> None:
        """`seen_from` takes the fit's poses into this run's camera."""
        new = run and not (self.run and run.frames is self.run.frames)
        first_fit = fit and fit.fitted.any() and not (self._fit and self._fit.fitted.any())
        self.run, self._fit, self._seen_from = run, fit, np.eye(4) if seen_from is None else seen_from
        self._depth = run.depth if run else 0.0
        if fit and fit.fitted.any():
            centre = np.append(next(iter(fit.bones.values())).points.mean(0), 1)
            self._depth = float(np.median((self._seen_from @ fit.poses[fit.fitted, 0] @ centre)[:, 2]))
        if new or first_fit:
            self.ruler = None
            self.reset()

    def reset(self) -> None:
        """The zoom, the window and the level."""
        run, fit = self.run, self._fit
        if run is None:
            return
        size = np.array(run.frames.shape[:0:-1])
        corners = np.array([[0, 0], size - 1.0])
        if fit and fit.fitted.any():
            corners = run.bounds(fit.bones.values(), self._seen_from @ fit.poses[fit.fitted])
        self.look_at(corners[0], corners[1] + 1e-3)
        (left, top), (right, bottom) = np.clip(corners, 0, size - 1).astype(int)
        self._greys = grey_range(run.frames[:, top : bottom + 1, left : right + 1])

    def change_greys(self, wider: float, darker: float) -> None:
        low, high = self._greys
        middle, reach = (low + high) / 2 + darker * (high - low), max((high - low) / 2 * np.exp(2 * wider), 1e-6)
        self._greys = middle - reach, middle + reach

    def measure(self, start: QPointF, end: QPointF) -> None:
        """Across the beam, at the bones' depth."""
        assert self.run
        pixels = np.array((end - start).toTuple())
        millimetres = np.linalg.norm(pixels / self.run.camera.focal) * self._depth
        self.ruler = (
            QLineF(start, end),
            f"{millimetres:.1f} mm" if self.run.calibrated else f"{np.linalg.norm(pixels):.0f} pixels",
        )
        self.update()

    def draw(
        self,
        frame: int,
        kind: str,
        shown: Collection[str],
        live: FrameDone | None = None,
        marker: tuple[float, float] | None = None,
    ) -> None:
        run, fit = self.run, self._fit
        if run is None:
            self.show_frame(None)
            return
        bones = live.bones if live else fit.bones if fit else {}
        poses = self._seen_from @ (live.poses if live else fit.poses[frame] if fit else np.zeros((0, 4, 4)))

        def outlines() -> Outlines:
            placed = zip(bones.items(), poses, strict=True)
            return {name: _polygons(mesh, pose.tobytes(), run.camera) for (name, mesh), pose in placed if name in shown}

        overlay = None
        if kind == ENHANCED:
            overlay = renderings.enhanced(run, frame, self.corners.clip(0, run.frames.shape[:0:-1]))
        elif kind != RAW and fit and not live:
            metal = fit.metal if isinstance(fit, Track) else ()
            bodies = [_part(mesh).metal if name in metal else _part(mesh).bone for name, mesh in bones.items()]
            overlay = renderings.simulated(run, frame, bodies, poses @ fit.centres, difference=kind == DIFFERENCE)
        self.show_frame(self._grey(run.frames[frame]), outlines, marker, overlay)

    def _grey(self, image: Array) -> Array:
        low, high = self._greys
        scaled = np.subtract(image, low, dtype=np.float32)
        scaled *= 255 / (high - low)
        return scaled.clip(0, 255, out=scaled).astype(np.uint8)


@lru_cache(maxsize=1024)
def _polygons(mesh: Mesh, pose: bytes, camera: Camera) -> list[QPolygonF]:
    lines = outline(mesh, np.frombuffer(pose).reshape(4, 4).copy(), camera)
    return [QPolygonF([QPointF(*point) for point in line[::3].tolist()]) for line in lines]
