"""A run's geometry, from distances or from an object of known length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.xray.acquisition.camera import Camera
from carpalknee_app.xray.acquisition.run import DEPTH, DETECTOR, PIXEL, Run

# A stated distance is to the isocentre or the table, and the limb lies near that.
DEPTH_DOUBT = 15.0  # mm
# With no distance, a limb lies somewhere in the third of the beam nearest the detector.
USUAL_DEPTH, USUAL_DEPTH_DOUBT = 0.85, 0.12  # shares of the distance to the detector
USUAL_DETECTOR, USUAL_FIELD = 1000.0, 250.0  # mm
CLICK_ERROR = 1.5  # pixels, between two clicks
SHORTEST_RULER = 15.0  # pixels
DETECTOR_LIMITS, PIXEL_LIMITS = (150.0, 5000.0), (0.01, 3.0)  # mm


def uncalibrated(frames: Array) -> Run:
    """A run whose geometry is not known yet."""
    camera = Camera(np.full(2, USUAL_DETECTOR / USUAL_FIELD * max(frames.shape[1:])), _middle(frames))
    return Run(frames, camera, USUAL_DEPTH * USUAL_DETECTOR, USUAL_DEPTH_DOUBT * USUAL_DETECTOR, calibrated=False)


def with_distances(
    run: Run,
    source: str,
    *,
    pixel: float | Array | None = None,
    detector: float | None = None,
    depth: float | None = None,
) -> Run:
    """Take what is given, in mm, and keep the rest. `pixel` is at the detector: one size, or a column's and a row's."""
    given = {key: source for key, value in ((PIXEL, pixel), (DETECTOR, detector), (DEPTH, depth)) if value is not None}
    if pixel is not None or detector is not None:
        if pixel is None and run.detector:
            pixel = run.detector / run.camera.focal
        detector = run.detector if detector is None else detector
        if pixel is None or detector is None:
            raise InputError(
                "Only half of the calibration is known.",
                "Give both the pixel size and the distance to the detector.",
                action=Action.CALIBRATE,
            )
        if not (_within(detector, DETECTOR_LIMITS) and _within(pixel, PIXEL_LIMITS)):
            raise InputError(
                "The distance to the detector must be {:g} to {:g} mm, and the pixel size {:g} to {:g} mm.".format(
                    *DETECTOR_LIMITS, *PIXEL_LIMITS
                )
            )
        camera = Camera(detector / (pixel * np.ones(2)), run.camera.centre)
        run = replace(run, camera=camera, detector=float(detector), calibrated=True)
        if run.depth_uncertainty > 2 * DEPTH_DOUBT or run.depth > detector:
            guess = {DEPTH: "a guess, to be weighed against the bones' size"}
            run = replace(run, depth=USUAL_DEPTH * detector, depth_uncertainty=USUAL_DEPTH_DOUBT * detector)
            given = guess | given
    if depth is not None:
        if not 50 <= depth <= (run.detector or DETECTOR_LIMITS[1]):
            raise InputError(f"The bones cannot lie {depth:g} mm from the source. Give a place short of the detector.")
        run = replace(run, depth=float(depth), depth_uncertainty=DEPTH_DOUBT)
    return replace(run, sources=run.sources | given)


def with_ruler(run: Run, ends: Sequence[float], length: float) -> Run:
    """`ends` are two columns and rows on an object of `length` mm, which lies across the beam beside the bones."""
    first, second = np.reshape(ends, (2, 2))
    if not (np.linalg.norm(second - first) >= SHORTEST_RULER and 0 < length < np.inf):
        raise InputError(f"Give two points at least {SHORTEST_RULER:g} pixels apart, and their length in mm.")
    depth, source = length / np.linalg.norm((second - first) / run.camera.focal), f"a length of {length:g} mm"
    sources = {DEPTH: source}
    if not run.calibrated:  # The scale is what matters. The distance changes only the perspective.
        camera = Camera(run.camera.focal * run.depth / depth, run.camera.centre)
        run, depth, sources = replace(run, camera=camera), run.depth, {PIXEL: source, DEPTH: "a usual one"}
    elif not 50 <= depth <= 1.05 * (run.detector or DETECTOR_LIMITS[1]):
        raise InputError(f"That length would put the object {depth:.0f} mm from the source. Check it, and the points.")
    doubt = np.hypot(DEPTH_DOUBT, depth * CLICK_ERROR / np.linalg.norm(second - first))
    return replace(
        run, depth=float(depth), depth_uncertainty=float(doubt), sources=run.sources | sources, calibrated=True
    )


def _middle(frames: Array) -> Array:
    return (np.array(frames.shape[:0:-1]) - 1) / 2


def _within(values: float | Array, limits: tuple[float, float]) -> bool:
    return bool(np.all((limits[0] <= values) & (values <= limits[1])))
