"""Whether a frame is fitted, and how reliably."""

from collections.abc import Sequence

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, at_scale, invert
from carpalknee_app.wrist.anatomy.bones import CARPALS, LUNATE, RADIUS, SCAPHOID, size_of
from carpalknee_app.wrist.anatomy.kinematics import to_poses, to_vectors
from carpalknee_app.wrist.fitting.estimate import Estimate
from carpalknee_app.wrist.fitting.settings import FitSettings
from carpalknee_app.wrist.training.model import POSE_WEIGHTS, WristModel
from carpalknee_app.xray.rendering.frame import Frame

POINT_STRIDE = 10  # A tenth of the points is enough for a mean over a bone.


def margins(estimate: Estimate, settings: FitSettings) -> Array:
    """(F,): by how much each frame's correlation shows a wrist. It is negative where it does not."""
    least = _least_correlation(estimate, settings)
    smallest, largest = settings.size_limits
    size = size_of(estimate.person.shapes) / estimate.person.prior.size
    if not smallest < size < largest:
        return np.full(len(estimate.frames), -least)
    return estimate.correlations - least


def matched_frames(estimate: Estimate, settings: FitSettings) -> Array:
    """(F,): the run as a whole must pass, and each frame come near both passing and the run's usual correlation."""
    usual = np.percentile(estimate.correlations, settings.usual_percentile)
    run_passes = usual >= _least_correlation(estimate, settings)
    nearly_passes = margins(estimate, settings) > -settings.slack
    return run_passes & nearly_passes & (estimate.correlations >= settings.lost * usual)


def joint_in_view(frames: Sequence[Frame], shapes: Array, poses: Array, settings: FitSettings) -> Array:
    """(F,): whether each frame shows the scaphoid and the lunate."""
    bones = [SCAPHOID, LUNATE]
    points = apply(poses[:, bones], shapes[bones, ::POINT_STRIDE])
    shares = [frame.share_shown(own) for frame, own in zip(frames, points, strict=True)]
    return np.array(shares) >= settings.least_in_view


def reliability_of(model: WristModel, shapes: Array, poses: Array) -> Array:
    """(F,) mm. Eq. 12 is in mm squared, yet the paper compares it with a voxel. So this is its root."""
    scale = size_of(shapes) / size_of(model.mean_shapes)
    in_wrist = invert(poses[:, [RADIUS]]) @ poses

    # The pose model's nearest poses are found at its own size.
    vectors = to_vectors(at_scale(in_wrist, 1 / scale)) * POSE_WEIGHTS
    kinematic = at_scale(to_poses(model.kinematic.project(vectors) / POSE_WEIGHTS), scale)

    departures = apply((in_wrist - kinematic)[:, CARPALS], shapes[CARPALS, ::POINT_STRIDE])
    return np.sqrt((departures**2).sum(-1).mean((1, 2)))


def _least_correlation(estimate: Estimate, settings: FitSettings) -> float:
    return settings.least_lateral if estimate.orientation.direction == "side" else settings.least_frontal
