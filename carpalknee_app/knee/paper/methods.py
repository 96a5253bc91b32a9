"""The four methods that the paper compares (section III), and the path model.

Each is asked two different things. To *represent* a pose, it is shown that pose and gives its nearest. To
*predict* one, it is told one angle alone. The paper measures only the first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import least_squares

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices, rotation_vectors, turn, unit
from carpalknee_app.knee.anatomy.parameters import TIBIA_FLEXION, TIBIA_TWIST, to_parameters, to_poses
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
from carpalknee_app.knee.motion.path import FlexionPath
from carpalknee_app.knee.paper.enlargement import PAPER_STEP, enlarge
from carpalknee_app.progress import Progress
from carpalknee_app.stats.gaussian import GaussianModel

# Which parameter a prediction is told: the tibia's turn about x, or about z.
FLEXION = TIBIA_FLEXION
TWIST = TIBIA_TWIST

VERTICES = "Vertex PCA"
PARAMETERS = "Parameter PCA"
SINGLE_AXIS = "Single axis"
ENLARGED = "Enlarged PCA"
PATH = "Path model"

RANK_TOLERANCE = 1e-8  # centred samples span one dimension fewer than their number, and the last is rounding
AXIS_FIT_POINTS = 200  # on each bone, which stand for its surface
PIVOT_PULL = 1e-3  # towards the origin: any point of a hinge's axis would serve, so this chooses one


@dataclass(frozen=True)
class Settings:
    """The paper's few errors over 1 mm suggest that it kept 11 modes, or clamped them at 3 SD."""

    step: float = PAPER_STEP
    modes: int | None = None  # of the enlarged PCA; None for all
    clamp: float | None = None  # standard deviations, for each of its coefficients


@dataclass(frozen=True, eq=False)
class Method:
    """Both take the true (B, 4, 4) poses and give (B, 4, 4) matrices. `predict` reads one angle from them."""

    represent: Callable[[Array], Array] | None
    predict: Callable[[Array], Array]


def train_methods(knee: Knee, poses: Array, told: int, settings: Settings, progress: Progress) -> dict[str, Method]:
    """Each method, trained on (N, B, 4, 4) poses. `told` is `FLEXION` or `TWIST`."""
    parameters = to_parameters(poses)
    enlargement = enlarge(knee, parameters, step=settings.step, progress=progress.quietly())
    enlarged = enlargement.model().truncate(settings.modes or parameters.shape[1])
    methods = {
        VERTICES: _vertex_pca(knee, poses, told),
        PARAMETERS: _parameter_pca(GaussianModel.from_samples(parameters), told, clamp=None),
        SINGLE_AXIS: _single_axis(knee, poses, told),
        ENLARGED: _parameter_pca(enlarged, told, clamp=settings.clamp),
    }
    if told == FLEXION:
        methods[PATH] = _path_model(knee, poses)
    return methods


def _path_model(knee: Knee, poses: Array) -> Method:
    path = FlexionPath(poses, knee.bone_axes)

    def predict(truth: Array) -> Array:
        return path.predict(float(knee.flexion_of(truth))).poses

    return Method(represent=None, predict=predict)


def _parameter_pca(model: GaussianModel, told: int, clamp: float | None) -> Method:
    def represent(truth: Array) -> Array:
        coefficients = model.coefficients(to_parameters(truth))
        if clamp:
            coefficients = coefficients.clip(-clamp, clamp)
        return to_poses(model.instance(coefficients))

    def predict(truth: Array) -> Array:
        observation = np.eye(len(model.mean))[[told]]
        posterior = model.posterior(observation, observation @ to_parameters(truth), noise=np.zeros((1, 1)))
        return to_poses(posterior.mean)

    return Method(represent, predict)


def _vertex_pca(knee: Knee, poses: Array, told: int) -> Method:
    """A blend of posed vertices is the same blend of their matrices, which is then no longer rigid."""
    mean = poses.mean(axis=0)
    departures = poses - mean
    samples = np.array([_posed_vertices(knee, departure) for departure in departures])
    angles = to_parameters(poses)[:, told]

    def represent(truth: Array) -> Array:
        weights, *_ = np.linalg.lstsq(samples.T, _posed_vertices(knee, truth - mean), rcond=RANK_TOLERANCE)
        return mean + np.tensordot(weights, departures, axes=1)

    def predict(truth: Array) -> Array:
        """The linear regression of the matrices on the angle."""
        weights = (angles - angles.mean()) / (len(angles) * angles.var())
        slope = np.tensordot(weights, poses, axes=1)
        return mean + (to_parameters(truth)[told] - angles.mean()) * slope

    return Method(represent, predict)


def _posed_vertices(knee: Knee, matrices: Array) -> Array:
    """All the moving bones' coordinates in one row."""
    bones = [apply(matrix, knee.bones[name].points) for name, matrix in zip(knee.moving, matrices, strict=True)]
    return np.concatenate(bones).ravel()


def _single_axis(knee: Knee, poses: Array, told: int) -> Method:
    """The articulated model of the paper's reference 15: every bone turns about one direction."""
    points = np.array([knee.bones[name].sample(AXIS_FIT_POINTS, np.random.default_rng(0))[0] for name in knee.moving])
    return Method(represent=partial(_fit_one_direction, points), predict=_fit_hinge(points, poses, told))


def _fit_one_direction(points: Array, truth: Array) -> Array:
    """Section III's fit to one pose. With a free shift for each bone, a lone tibia is matched exactly."""
    wanted = apply(truth, points)
    centres = points.mean(axis=1)

    def poses_of(unknowns: Array) -> Array:
        direction, angles = np.split(unknowns, [3])
        rotations = rotation_matrices(np.outer(angles, unit(direction)))
        return compose(rotations, wanted.mean(axis=1) - (rotations @ centres[..., None])[..., 0])

    def residuals(unknowns: Array) -> Array:
        return (apply(poses_of(unknowns), points) - wanted).ravel()

    vectors = rotation_vectors(truth[:, :3, :3])
    # A tibia that has not turned has no direction of its own, and gets the flexion axis.
    direction = unit(vectors[TIBIA] + [1e-6, 0, 0])
    start = np.r_[direction, vectors @ direction]
    return poses_of(least_squares(residuals, start, method="lm").x)


def _fit_hinge(points: Array, poses: Array, told: int) -> Callable[[Array], Array]:
    """To predict, the model is a hinge: one fixed axis, about which each bone turns in proportion to the angle."""
    angles = to_parameters(poses)[:, told]

    def poses_of(unknowns: Array, angle: Array) -> Array:
        direction, pivot, patella_rate = np.split(unknowns, [3, 6])
        rates = np.append(patella_rate, 1)
        turns = np.radians(angle - angles[0])[..., None] * rates
        return turn(turns[..., None] * unit(direction), pivot) @ poses[0]

    def residuals(unknowns: Array) -> Array:
        misses = apply(poses_of(unknowns, angles) - poses, points)
        return np.r_[misses.ravel(), PIVOT_PULL * unknowns[3:6]]

    told_axis = np.eye(3)[told % 6]
    start = np.r_[told_axis, np.zeros(3), np.ones(len(points) - 1)]
    hinge = least_squares(residuals, start, method="lm").x
    return lambda truth: poses_of(hinge, to_parameters(truth)[told])
