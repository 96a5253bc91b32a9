"""A run's geometry, from distances or from an object of known length."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import Action, InputError
from carpalknee_app.xray.acquisition.camera import Camera, last_pixel
from carpalknee_app.xray.acquisition.run import DEPTH, DETECTOR, PIXEL, Run

# A stated distance is to the isocentre or the table, and the limb lies near that.
STATED_DEPTH_UNCERTAINTY = 15.0  # mm

# With no distance, a limb lies somewhere in the third of the beam nearest the detector.
USUAL_DEPTH = 0.85  # of the distance to the detector
USUAL_DEPTH_UNCERTAINTY = 0.12  # of the same

# The stand-in for an unknown machine.
USUAL_DETECTOR = 1000.0  # mm from the source
USUAL_FIELD = 250.0  # mm across the image

CLICK_ERROR = 1.5  # pixels, between two clicks
SHORTEST_RULER = 15.0  # pixels: the clicks' error is a tenth of this
RULER_SLACK = 1.05  # An object on the detector may seem to lie this many times as far, by the clicks' error.

# In mm. Beyond these lies no X-ray machine, but a slip of the unit.
DETECTOR_LIMITS = (150.0, 5000.0)
PIXEL_LIMITS = (0.01, 3.0)
NEAREST_DEPTH = 50.0


def uncalibrated(frames: Array) -> Run:
    """A run whose geometry is not known yet."""
    focal = USUAL_DETECTOR / USUAL_FIELD * max(frames.shape[1:])
    return Run(
        frames,
        Camera(focal=np.full(2, focal), centre=last_pixel(frames) / 2),
        depth=USUAL_DEPTH * USUAL_DETECTOR,
        depth_uncertainty=USUAL_DEPTH_UNCERTAINTY * USUAL_DETECTOR,
        calibrated=False,
    )


def with_distances(
    run: Run,
    source: str,
    *,
    pixel: float | Array | None = None,
    detector: float | None = None,
    depth: float | None = None,
) -> Run:
    """Take what is given, in mm, and keep the rest. `pixel` is at the detector: one size, or a column's and a row's."""
    if pixel is not None or detector is not None:
        run = _with_camera(run, pixel, detector)
    if depth is not None:
        run = _with_depth(run, depth)

    values = {PIXEL: pixel, DETECTOR: detector, DEPTH: depth}
    given = {key: source for key, value in values.items() if value is not None}
    return replace(run, sources=run.sources | given)


def with_ruler(run: Run, ends: Sequence[float], length: float) -> Run:
    """`ends` are two columns and rows on an object of `length` mm, which lies across the beam beside the bones."""
    first, second = np.reshape(ends, (2, 2))
    pixels_apart = np.linalg.norm(second - first)
    if not (pixels_apart >= SHORTEST_RULER and 0 < length < np.inf):
        raise InputError(
            "That length cannot give the scale.",
            f"Give two points at least {SHORTEST_RULER:g} pixels apart, and their length in mm.",
        )

    depth = float(length / np.linalg.norm((second - first) / run.camera.focal))
    source = f"a length of {length:g} mm"
    if run.calibrated:
        if not NEAREST_DEPTH <= depth <= RULER_SLACK * _farthest_depth(run):
            raise InputError(
                f"That length would put the object {depth:.0f} mm from the source.", "Check it, and the points."
            )
        run = replace(run, depth=depth, sources=run.sources | {DEPTH: source})
    else:
        # The scale is what matters. The distance changes only the perspective.
        camera = Camera(run.camera.focal * run.depth / depth, run.camera.centre)
        run = replace(run, camera=camera, sources=run.sources | {PIXEL: source, DEPTH: "a usual one"})

    uncertainty = np.hypot(STATED_DEPTH_UNCERTAINTY, run.depth * CLICK_ERROR / pixels_apart)
    return replace(run, depth_uncertainty=float(uncertainty), calibrated=True)


def _with_camera(run: Run, pixel: float | Array | None, detector: float | None) -> Run:
    """Whichever of the two is not given must be known already."""
    if pixel is None and run.detector:
        pixel = run.detector / run.camera.focal
    if detector is None:
        detector = run.detector
    if pixel is None or detector is None:
        raise InputError(
            "Only half of the calibration is known.",
            "Give both the pixel size and the distance to the detector.",
            action=Action.CALIBRATE,
        )
    _check_limits(pixel, detector)

    camera = Camera(detector / (pixel * np.ones(2)), run.camera.centre)
    run = replace(run, camera=camera, detector=float(detector), calibrated=True)

    was_guessed = run.depth_uncertainty > 2 * STATED_DEPTH_UNCERTAINTY
    if was_guessed or run.depth > detector:
        return _with_usual_depth(run, detector)
    return run


def _check_limits(pixel: float | Array, detector: float) -> None:
    if _within(detector, DETECTOR_LIMITS) and _within(pixel, PIXEL_LIMITS):
        return
    nearest, farthest = DETECTOR_LIMITS
    finest, coarsest = PIXEL_LIMITS
    raise InputError(
        f"The distance to the detector must be {nearest:g} to {farthest:g} mm, "
        f"and the pixel size {finest:g} to {coarsest:g} mm.",
        "Check that both are in mm.",
    )


def _with_usual_depth(run: Run, detector: float) -> Run:
    return replace(
        run,
        depth=USUAL_DEPTH * detector,
        depth_uncertainty=USUAL_DEPTH_UNCERTAINTY * detector,
        sources=run.sources | {DEPTH: "a guess, to be weighed against the bones' size"},
    )


def _with_depth(run: Run, depth: float) -> Run:
    if not NEAREST_DEPTH <= depth <= _farthest_depth(run):
        raise InputError(f"The bones cannot lie {depth:g} mm from the source.", "Give a place short of the detector.")
    return replace(run, depth=float(depth), depth_uncertainty=STATED_DEPTH_UNCERTAINTY)


def _farthest_depth(run: Run) -> float:
    return run.detector or DETECTOR_LIMITS[1]


def _within(values: float | Array, limits: tuple[float, float]) -> bool:
    low, high = limits
    return bool(np.all((low <= values) & (values <= high)))
