"""From a stored fit back to the solver's unknowns, which a fit does not keep."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, mirror_if_left
from carpalknee_app.wrist.fitting.estimate import POSE_PART, Estimate, Orientation, Person
from carpalknee_app.wrist.fitting.pose_prior import POSE_SIZE
from carpalknee_app.wrist.fitting.prior import Prior
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.xray.solver.image_term import repeats

# The stored surfaces are taken as all but exact. This only keeps modes that the prior rules out at rest.
SURFACE_NOISE = 0.01  # mm


def recover_estimate(fit: WristFit, prior: Prior) -> Estimate:
    """The fit's poses as states, and the likeliest person with its bones and its mean pose.

    A fit keeps neither its cortex nor its metacarpals. They come back as the prior expects them for these bones.
    """
    mirror = mirror_if_left(fit.side)
    orientation = Orientation(fit.facing, tuple(fit.polarities))
    states = orientation.states(mirror @ fit.poses @ mirror)
    return Estimate(
        orientation=orientation,
        person=_likeliest_person(prior, apply(mirror, fit.shapes), states[sound_frames(fit), POSE_PART]),
        frames=np.arange(len(states)),
        states=states,
        correlations=fit.correlations,
    )


def sound_frames(fit: WristFit) -> Array:
    """The numbers of the frames that fitted or, failing any, of those that the user placed."""
    return np.flatnonzero(fit.fitted if fit.fitted.any() else fit.pinned)


def _likeliest_person(prior: Prior, shapes: Array, pose_vectors: Array) -> Person:
    """The prior's mean, given (10, 1002, 3) shapes and the (F, 54) pose vectors of some frames."""
    shape_indices, shape_coefficients = _project_shapes(prior, shapes)
    indices = np.r_[np.arange(POSE_SIZE), shape_indices]
    observed = np.r_[pose_vectors.mean(0) - prior.pose, shape_coefficients]

    # The frames count for as much here as they do in the solver.
    frame_count = len(pose_vectors)
    noise = SURFACE_NOISE**2 * np.eye(len(indices))
    noise[:POSE_SIZE, :POSE_SIZE] = prior.motion * repeats(frame_count) / frame_count

    covariance = prior.covariance[np.ix_(indices, indices)] + noise
    return Person(prior, prior.covariance[:, indices] @ np.linalg.solve(covariance, observed))


def _project_shapes(prior: Prior, shapes: Array) -> tuple[Array, Array]:
    """Where the bones' shape coefficients lie among the shared unknowns, and their least-squares values."""
    indices = []
    coefficients = []
    first = POSE_SIZE
    for body, shape in zip(prior.bones, shapes, strict=True):
        modes = body.modes.reshape(len(body.modes), shape.size)
        departure = (shape - body.mesh.points).ravel()
        indices.append(first + np.arange(len(modes)))
        coefficients.append(np.linalg.solve(modes @ modes.T, modes @ departure))
        first += body.mode_count
    return np.concatenate(indices), np.concatenate(coefficients)
