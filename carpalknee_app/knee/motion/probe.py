"""The pose of a knee from points probed on its bones: the fit that the paper's section IV proposes."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.alignment import Round
from carpalknee_app.geometry.surface import Surface
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.knee.anatomy.parameters import TIBIA_FLEXION
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.motion.path import FlexionPath, Prediction

FEWEST_POINTS = 10  # a few more than one bone has degrees of freedom
FLEXION_STARTS = np.radians(np.arange(-10, 141, 10))
ROUNDS = (
    Round(points=24, iterations=3, starts_kept=4),
    Round(points=60, iterations=4, starts_kept=1),
    Round(points=2000, iterations=10, starts_kept=1),
)
LEAST_NOISE = 0.1  # mm: no probe is better than this, nor any segmentation
MOST_NOISE = 2.0  # mm: points that scatter more are not on these bones
MAX_DEPARTURE = 5  # standard deviations from the path; further off is no pose that the scanned knee takes
FLEXION_PRECISION = 1e-3  # per square radian, which leaves the flexion all but free
DEVIATION_PER_MEDIAN = 1.48  # of a Gaussian's absolute values
TUKEY_CUTOFF = 4.7  # standard deviations, past which a point has no weight; 95% efficient on Gaussian noise
CAUCHY_SCALE = 0.5  # mm: of the loss that ranks the starts, which must be the same for all of them
NUDGE = 1e-4  # of an unknown, for its finite difference


@dataclass(frozen=True, eq=False)
class ProbePoints:
    points: Array  # (N, 3)
    bones: tuple[str, ...]  # each point's bone, or "" where that is not known


@dataclass(frozen=True, eq=False)
class ProbeFit:
    prediction: Prediction
    noise: float  # mm: the scatter of the points about the bones
    strays: int  # points that were given no weight


@dataclass(frozen=True, eq=False)
class _Solutions:
    """Where each of S starts has got to."""

    unknowns: Array  # (S, 6 B)
    precisions: Array  # (S, 6 B, 6 B)
    noises: Array  # (S,) mm
    weights: Array  # (S, N), from 0 for a stray to 1
    costs: Array  # (S,)


def fit_probe(knee: Knee, path: FlexionPath, probe: ProbePoints) -> ProbeFit:
    """Robust ICP of points in the femur's frame, with the path as its prior, from starts along the path.

    The unknowns are the departures from the path in standard deviations, and the flexion itself.
    """
    solutions = _solve(knee, path, *_moving_points(knee, probe))
    best = np.argsort(solutions.costs)[0]
    unknowns = solutions.unknowns[best]
    noise = float(solutions.noises[best])
    if noise > MOST_NOISE or np.abs(unknowns).max() > MAX_DEPARTURE:
        raise InputError(
            "The points fit the bones at no pose of this knee.",
            f"Give them in mm, in the coordinates of the reference scan ({knee.scan_names[0]}), "
            "with the femur where it lies in that scan.",
        )

    errors = np.linalg.cholesky(np.linalg.inv(solutions.precisions[best])).T
    coordinates = _coordinates(path, unknowns)
    factors = _coordinates(path, unknowns + errors) - coordinates
    strays = int(np.count_nonzero(solutions.weights[best] == 0))
    return ProbeFit(path.prediction(coordinates, factors), noise, strays)


def _moving_points(knee: Knee, probe: ProbePoints) -> tuple[Array, Array]:
    """The points that may be on a moving bone, and their bones. They are shuffled, so the first few are spread out."""
    missing = set(probe.bones) - {"", *knee.bones}
    if missing:
        raise InputError(f"Some points are on the {missing.pop()}, which this knee's scans lack.", "Remove them.")

    useful = [index for index, bone in enumerate(probe.bones) if bone != "femur"]
    if len(useful) < FEWEST_POINTS:
        raise InputError(f"A pose needs at least {FEWEST_POINTS} points on the tibia or the patella.", "Probe more.")

    order = np.random.default_rng(0).permutation(useful)
    return probe.points[order], np.array(probe.bones)[order]


def _solve(knee: Knee, path: FlexionPath, points: Array, bones: Array) -> _Solutions:
    unknowns = np.zeros((len(FLEXION_STARTS), 6 * len(knee.moving)))
    unknowns[:, TIBIA_FLEXION] = FLEXION_STARTS
    for point_count, iterations, starts_kept in ROUNDS:
        for _ in range(iterations):
            distances, jacobian = _distances(knee, path, unknowns, points[:point_count], bones[:point_count])
            solutions = _gauss_newton_step(unknowns, distances, jacobian)
            unknowns = solutions.unknowns
        unknowns = unknowns[np.argsort(solutions.costs)[:starts_kept]]
    return solutions


def _gauss_newton_step(unknowns: Array, distances: Array, jacobian: Array) -> _Solutions:
    """With Tukey's weights, at a noise that is estimated from the distances themselves."""
    prior = np.eye(unknowns.shape[1])
    prior[TIBIA_FLEXION, TIBIA_FLEXION] = FLEXION_PRECISION

    median = np.median(np.abs(distances), axis=1, keepdims=True)
    noises = np.maximum(DEVIATION_PER_MEDIAN * median, LEAST_NOISE)
    weights = np.maximum(1 - (distances / (TUKEY_CUTOFF * noises)) ** 2, 0) ** 2

    weighted = (jacobian * (weights / noises**2)[..., None]).mT
    precisions = weighted @ jacobian + prior
    gradients = weighted @ distances[..., None] + prior @ unknowns[..., None]
    unknowns = unknowns - np.linalg.solve(precisions, gradients)[..., 0]

    point_costs = np.log(CAUCHY_SCALE**2 + distances**2).sum(axis=1)
    prior_costs = np.einsum("si,ij,sj->s", unknowns, prior, unknowns) / 2
    return _Solutions(unknowns, precisions, noises[:, 0], weights, point_costs + prior_costs)


def _coordinates(path: FlexionPath, unknowns: Array) -> Array:
    mean, deviations = path.coordinates(unknowns[..., TIBIA_FLEXION])
    return mean + np.hypot(deviations, path.laxity) * unknowns


def _distances(knee: Knee, path: FlexionPath, unknowns: Array, points: Array, bones: Array) -> tuple[Array, Array]:
    """For S starts: each point's (S, N) signed distance from its bone, and its (S, N, 6 B) derivatives.

    A point of no named bone belongs to whichever is nearest.
    """
    start_count, size = unknowns.shape
    nudges = np.vstack([np.zeros(size), NUDGE * np.eye(size)])
    bones_from_femur = invert(path.poses_of(_coordinates(path, unknowns[:, None] + nudges)))

    distances = np.full((start_count, len(points)), np.inf)
    jacobian = np.zeros((start_count, len(points), size))
    unnamed = bones == ""
    if unnamed.any():
        distances[:, unnamed] = knee.surfaces["femur"].signed_distance(points[unnamed])

    for index, name in enumerate(knee.moving):
        candidates = np.flatnonzero(unnamed | (bones == name))
        in_bone_frame = apply(bones_from_femur[:, :, index], points[candidates])
        bone_distances, derivatives = _distances_to_bone(knee.surfaces[name], in_bone_frame)

        nearer = np.abs(bone_distances) < np.abs(distances[:, candidates])
        distances[:, candidates] = np.where(nearer, bone_distances, distances[:, candidates])
        jacobian[:, candidates] = np.where(nearer[..., None], derivatives, jacobian[:, candidates])
    return distances, jacobian


def _distances_to_bone(bone: Surface, points: Array) -> tuple[Array, Array]:
    """The same for one bone, from (S, 1 + 6 B, N, 3) points: as they are, and then with each unknown nudged."""
    nearest, faces = bone.nearest(points[:, 0])
    offsets = points[:, 0] - nearest
    normals = bone.mesh.face_normals[faces]

    heights = np.einsum("snd,snd->sn", offsets, normals)
    distances = np.copysign(np.linalg.norm(offsets, axis=-1), heights)
    derivatives = np.einsum("sknd,snd->snk", points[:, 1:] - points[:, :1], normals) / NUDGE
    return distances, derivatives
