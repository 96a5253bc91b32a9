"""Size against distance. One view cannot tell them apart, so they are weighed outside the solver's steps."""

from dataclasses import replace

import numpy as np

from carpalknee_app.wrist.anatomy.bones import size_of
from carpalknee_app.wrist.fitting.estimate import DEPTH, PLACE, Estimate
from carpalknee_app.wrist.fitting.solver import Solver


def scale_uncertainty(solver: Solver) -> float:
    """The share by which every length may be wrong."""
    if len(solver.views) > 1:
        return 0.0
    by_distance = solver.run.depth_uncertainty / solver.run.depth
    by_size = solver.prior.size_uncertainty
    return by_distance * by_size / float(np.hypot(by_distance, by_size))


def likeliest_scale(solver: Solver, estimate: Estimate) -> float:
    """The factor, about the source, between an estimate and the likeliest wrist that casts its shadow.

    That lies between the file's distance and the one at which the wrist is of the usual size.
    """
    uncertainty = scale_uncertainty(solver)
    if uncertainty == 0:
        return 1.0
    by_distance = solver.run.depth / np.median(estimate.states[:, DEPTH])
    by_size = solver.prior.size / size_of(estimate.person.shapes)
    weight_of_size = (uncertainty / solver.prior.size_uncertainty) ** 2
    return float(by_distance * (by_size / by_distance) ** weight_of_size)


def at_likeliest_depth(solver: Solver, estimate: Estimate) -> Estimate:
    """Known bones, moved along their ray to between their shadows' distance and the file's, to be held there."""
    if not solver.prior.knows_size or solver.pins or len(solver.views) > 1:
        return estimate

    shadow_variance = solver.settings.shadow_uncertainty**2
    file_variance = (solver.run.depth_uncertainty / solver.run.depth) ** 2
    weight_of_file = shadow_variance / (shadow_variance + file_variance)

    states = estimate.states.copy()
    states[:, PLACE] *= (solver.run.depth / np.median(states[:, DEPTH])) ** weight_of_file
    return replace(estimate, states=states, depth_is_settled=True)
