"""One run's frames in the player, with a fit's outlines."""

from collections.abc import Collection
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF
from PySide6.QtGui import QPolygonF

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.gui.viewers.image_view import ImageView, Outlines, Ruler
from carpalknee_app.xray import overlays
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import Run, grey_range
from carpalknee_app.xray.rendering.contours import outline
from carpalknee_app.xray.result import Fit, FrameDone, Track
from carpalknee_app.xray.solver.part import Part

RAW = "Raw"
ENHANCED = "Enhanced"
SIMULATED = "Simulated"
DIFFERENCE = "Difference"
KINDS = (RAW, ENHANCED, SIMULATED, DIFFERENCE)

OUTLINE_STRIDE = 3  # Every third point looks as smooth, and is quicker to paint.
NARROWEST_WINDOW = 1e-6  # grey levels either side of the middle, so that nothing is divided by zero
NARROWEST_REGION = 1e-3  # pixels, for the same reason

_part = lru_cache(maxsize=64)(Part)


class Pane(ImageView):
    def __init__(self) -> None:
        super().__init__(drags_window=True)
        self.run: Run | None = None
        self._fit: Fit | None = None
        self._camera_from_first = np.eye(4)
        self._greys = (0.0, 1.0)  # the values that show as black and as white

    def shows_frames_of(self, run: Run | None) -> bool:
        """A run that was only calibrated is a new run, with the same frames."""
        return run is not None and self.run is not None and run.frames is self.run.frames

    def set_run(self, run: Run | None, fit: Fit | None, camera_from_first: Array | None = None) -> None:
        """`camera_from_first` takes the fit's poses into this run's camera."""
        is_new_run = not self.shows_frames_of(run)
        was_fitted = self._fitted is not None
        self.run = run
        self._fit = fit
        self._camera_from_first = np.eye(4) if camera_from_first is None else camera_from_first

        is_first_fit = self._fitted is not None and not was_fitted
        if is_new_run or is_first_fit:
            self.ruler = None
            self.reset()

    def reset(self) -> None:
        """The zoom, the window and the level."""
        run = self.run
        if run is None:
            return
        last_pixel = _size_of(run) - 1.0
        corners = np.array([[0, 0], last_pixel])
        if fit := self._fitted:
            corners = run.bounds(fit.bones.values(), self._camera_from_first @ fit.poses[fit.fitted])
        self.look_at(corners[0], corners[1] + NARROWEST_REGION)

        (left, top), (right, bottom) = np.clip(corners, 0, last_pixel).astype(int)
        self._greys = grey_range(run.frames[:, top : bottom + 1, left : right + 1])

    def change_greys(self, wider: float, darker: float) -> None:
        """Both are shares of the window's width."""
        low, high = self._greys
        middle = (low + high) / 2 + darker * (high - low)
        reach = max((high - low) / 2 * np.exp(2 * wider), NARROWEST_WINDOW)
        self._greys = (middle - reach, middle + reach)

    def measure(self, start: QPointF, end: QPointF) -> None:
        """Across the beam, at the bones' depth."""
        assert self.run
        pixels = np.array((end - start).toTuple())
        if self.run.calibrated:
            text = f"{np.linalg.norm(pixels / self.run.camera.focal) * self._depth(self.run):.1f} mm"
        else:
            text = f"{np.linalg.norm(pixels):.0f} pixels"
        self.ruler = Ruler(QLineF(start, end), text)
        self.update()

    def draw(
        self,
        frame: int,
        kind: str,
        outlined: Collection[str],
        *,
        live: FrameDone | None = None,
        marker: tuple[float, float] | None = None,
    ) -> None:
        """`live` stands in for the fit while a new one is being made."""
        run = self.run
        if run is None:
            self.show_frame(None)
            return
        bones, poses = self._placed(frame, live)
        overlay = None
        if kind == ENHANCED:
            overlay = overlays.enhanced(run, frame, self.corners.clip(0, _size_of(run)))
        elif kind != RAW and self._fit and not live:
            overlay = _simulated(run, frame, self._fit, poses, difference=kind == DIFFERENCE)
        outlines = partial(_outlines, bones, poses, run.camera, outlined)
        self.show_frame(self._as_bytes(run.frames[frame]), outlines, marker, overlay)

    @property
    def _fitted(self) -> Fit | None:
        """The fit, if it matches any frame."""
        return self._fit if self._fit and self._fit.fitted.any() else None

    def _depth(self, run: Run) -> float:
        """mm from the source to the first bone, or to where the run takes the bones to be."""
        fit = self._fitted
        if fit is None:
            return run.depth
        first_bone = next(iter(fit.bones.values()))
        centre = np.append(first_bone.points.mean(axis=0), 1)
        in_camera = self._camera_from_first @ fit.poses[fit.fitted, 0] @ centre
        return float(np.median(in_camera[:, 2]))

    def _placed(self, frame: int, live: FrameDone | None) -> tuple[dict[str, Mesh], Array]:
        """The bones, and their (B, 4, 4) poses in this pane's camera."""
        if live:
            return live.bones, self._camera_from_first @ live.poses
        if self._fit:
            return self._fit.bones, self._camera_from_first @ self._fit.poses[frame]
        return {}, np.zeros((0, 4, 4))

    def _as_bytes(self, image: Array) -> Array:
        low, high = self._greys
        scaled = np.subtract(image, low, dtype=np.float32)
        scaled *= 255 / (high - low)
        return scaled.clip(0, 255, out=scaled).astype(np.uint8)


def _size_of(run: Run) -> Array:
    _, rows, columns = run.frames.shape
    return np.array([columns, rows])


def _simulated(run: Run, frame: int, fit: Fit, poses: Array, *, difference: bool) -> overlays.Rendering | None:
    metal = fit.metal if isinstance(fit, Track) else ()
    bodies = [_part(mesh).metal if name in metal else _part(mesh).bone for name, mesh in fit.bones.items()]
    return overlays.simulated(run, frame, bodies, poses @ fit.centres, difference=difference)


def _outlines(bones: dict[str, Mesh], poses: Array, camera: Camera, names: Collection[str]) -> Outlines:
    placed = zip(bones.items(), poses, strict=True)
    return {name: _polygons(mesh, pose.tobytes(), camera) for (name, mesh), pose in placed if name in names}


@lru_cache(maxsize=1024)
def _polygons(mesh: Mesh, pose: bytes, camera: Camera) -> list[QPolygonF]:
    """The pose comes as bytes, since an array cannot be a cache's key."""
    lines = outline(mesh, np.frombuffer(pose).reshape(4, 4).copy(), camera)
    return [_polygon(line[::OUTLINE_STRIDE]) for line in lines]


def _polygon(points: Array) -> QPolygonF:
    return QPolygonF([QPointF(*point) for point in points.tolist()])
