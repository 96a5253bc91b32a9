"""The four methods that the paper compares (section III), and the path model.

Each is asked two different things. To *represent* a pose, it is shown that pose and gives its nearest. To
*predict* one, it is told one angle alone. The paper measures only the first.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import apply, compose, rotation_matrices, rotation_vectors, turn, unit
from carpalknee_app.knee.anatomy.parameters import to_parameters, to_poses
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
from carpalknee_app.knee.motion.path import FlexionPath
from carpalknee_app.knee.paper.enlargement import PAPER_STEP, enlarge
from carpalknee_app.progress import Progress
from carpalknee_app.stats.gaussian import GaussianModel

# Which parameter a prediction is told: the tibia's turn about x, or about z.
FLEXION, TWIST = -6, -4
VERTICES, PARAMETERS, SINGLE_AXIS, ENLARGED, PATH = (
    "Vertex PCA",
    "Parameter PCA",
    "Single axis",
    "Enlarged PCA",
    "Path model",
)


@dataclass(frozen=True)
class Settings:
    """The paper's few errors over 1 mm suggest that it kept 11 modes, or clamped them at 3 SD."""

    step: float = PAPER_STEP
    modes: int | None = None
    clamp: float | None = None


@dataclass(frozen=True, eq=False)
class Method:
    """Both take the true (B, 4, 4) poses and give (B, 4, 4) matrices. `predict` reads one angle from them."""

    represent: Callable[[Array], Array] | None
    predict: Callable[[Array], Array]


def train_methods(knee: Knee, poses: Array, told: int, settings: Settings, progress: Progress) -> dict[str, Method]:
    """Each method, trained on (N, B, 4, 4) poses."""
    parameters = to_parameters(poses)
    enlarged = enlarge(knee, parameters, step=settings.step, progress=progress.quietly()).model()
    methods = {
        VERTICES: _vertex_pca(knee, poses, told),
        PARAMETERS: _parameter_pca(GaussianModel.from_samples(parameters), told, None),
        SINGLE_AXIS: _single_axis(knee, poses, told),
        ENLARGED: _parameter_pca(enlarged.truncate(settings.modes or parameters.shape[1]), told, settings.clamp),
    }
    if told == FLEXION:
        path = FlexionPath(poses, knee.bone_axes)
        methods[PATH] = Method(None, lambda truth: path.predict(float(knee.flexion_of(truth))).poses)
    return methods


def _parameter_pca(model: GaussianModel, told: int, clamp: float | None) -> Method:
    def represent(truth: Array) -> Array:
        coefficients = model.coefficients(to_parameters(truth))
        return to_poses(model.instance(coefficients.clip(-clamp, clamp) if clamp else coefficients))

    def predict(truth: Array) -> Array:
        seen = np.eye(len(model.mean))[[told]]
        return to_poses(model.posterior(seen, seen @ to_parameters(truth), np.zeros((1, 1))).mean)

    return Method(represent, predict)


def _vertex_pca(knee: Knee, poses: Array, told: int) -> Method:
    """A blend of posed vertices is the same blend of their matrices, which is then no longer rigid."""

    def vertices(matrices: Array) -> Array:
        return np.concatenate(
            [apply(matrix, knee.bones[name].points).ravel() for name, matrix in zip(knee.moving, matrices, strict=True)]
        )

    mean = poses.mean(0)
    samples = np.array([vertices(each - mean) for each in poses])
    angles = to_parameters(poses)[:, told]

    def represent(truth: Array) -> Array:
        return mean + np.tensordot(np.linalg.lstsq(samples.T, vertices(truth - mean), rcond=1e-8)[0], poses - mean, 1)

    def predict(truth: Array) -> Array:
        slopes = (angles - angles.mean()) / (len(angles) * angles.var())
        return mean + (to_parameters(truth)[told] - angles.mean()) * np.tensordot(slopes, poses, 1)

    return Method(represent, predict)


def _single_axis(knee: Knee, poses: Array, told: int) -> Method:
    """The articulated model of the paper's reference 15: every bone turns about one direction."""
    points = np.array([knee.bones[name].sample(200, np.random.default_rng(0))[0] for name in knee.moving])
    bones = len(points)

    def represent(truth: Array) -> Array:
        """Section III's fit to one pose. With a free shift for each bone, a lone tibia is matched exactly."""
        wanted = apply(truth, points)

        def matrices(values: Array) -> Array:
            turns = rotation_matrices(np.outer(values[3:], unit(values[:3])))
            return compose(turns, wanted.mean(1) - (turns @ points.mean(1)[..., None])[..., 0])

        vectors = rotation_vectors(truth[:, :3, :3])
        direction = unit(vectors[TIBIA] + [1e-6, 0, 0])
        start = np.r_[direction, vectors @ direction]
        return matrices(
            least_squares(lambda values: (apply(matrices(values), points) - wanted).ravel(), start, method="lm").x
        )

    # To predict, it is a hinge: one fixed axis, about which each bone turns in proportion to the angle.
    angles = to_parameters(poses)[:, told]

    def hinged(values: Array, angle: Array) -> Array:
        turned = np.radians(angle - angles[0])[..., None] * np.append(values[6:], 1)
        return turn(turned[..., None] * unit(values[:3]), values[3:6]) @ poses[0]

    def misses(values: Array) -> Array:
        return np.r_[apply(hinged(values, angles) - poses, points).ravel(), 1e-3 * values[3:6]]

    hinge = least_squares(misses, np.r_[np.eye(3)[told % 6], np.zeros(3), np.ones(bones - 1)], method="lm").x
    return Method(represent, lambda truth: hinged(hinge, to_parameters(truth)[told]))
