"""The pose of a knee from points probed on its bones: the fit that the paper's section IV proposes."""

from dataclasses import dataclass

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.motion.path import TIBIA_FLEXION, FlexionPath, Prediction

FEWEST_POINTS = 10
FLEXION_STARTS = np.radians(np.arange(-10, 141, 10))
# Each round is (points, iterations, starts kept).
ROUNDS = ((24, 3, 4), (60, 4, 1), (2000, 10, 1))
LEAST_NOISE = 0.1  # mm: no probe is better than this, nor any segmentation
MOST_NOISE = 2.0  # mm: points that scatter more are not on these bones
NUDGE = 1e-4


@dataclass(frozen=True, eq=False)
class ProbePoints:
    points: Array  # (N, 3)
    bones: tuple[str, ...]  # each point's bone, or "" where that is not known


@dataclass(frozen=True, eq=False)
class ProbeFit:
    prediction: Prediction
    noise: float  # mm: the scatter of the points about the bones
    strays: int


def fit_probe(knee: Knee, path: FlexionPath, probe: ProbePoints) -> ProbeFit:
    """Robust ICP of points in the femur's frame, with the path as its prior, from starts along the path.

    The unknowns are the departures from the path in standard deviations, and the flexion itself.
    """
    if missing := set(probe.bones) - {"", *knee.bones}:
        raise InputError(f"Some points are on the {missing.pop()}, which this knee's scans lack. Remove them.")
    useful = np.random.default_rng(0).permutation([i for i, bone in enumerate(probe.bones) if bone != "femur"])
    if len(useful) < FEWEST_POINTS:
        raise InputError(f"A pose needs at least {FEWEST_POINTS} points on the tibia or the patella. Probe more.")
    points, bones = probe.points[useful], np.array(probe.bones)[useful]

    size = 6 * len(knee.moving)
    prior = np.eye(size)
    prior[TIBIA_FLEXION, TIBIA_FLEXION] = 1e-3
    unknowns = np.zeros((len(FLEXION_STARTS), size))
    unknowns[:, TIBIA_FLEXION] = FLEXION_STARTS
    for count, iterations, kept in ROUNDS:
        for _ in range(iterations):
            distances, jacobian = _distances(knee, path, unknowns, points[:count], bones[:count])
            noise = np.maximum(1.48 * np.median(np.abs(distances), axis=1, keepdims=True), LEAST_NOISE)
            inliers = np.maximum(1 - (distances / (4.7 * noise)) ** 2, 0) ** 2
            weighted = (jacobian * (inliers / noise**2)[..., None]).transpose(0, 2, 1)
            precision = weighted @ jacobian + prior
            slope = weighted @ distances[..., None] + prior @ unknowns[..., None]
            unknowns = unknowns - np.linalg.solve(precision, slope)[..., 0]
        costs = np.log(0.25 + distances**2).sum(1) + np.einsum("si,ij,sj->s", unknowns, prior, unknowns) / 2
        best = np.argsort(costs)[:kept]
        unknowns, precision, noise, inliers = unknowns[best], precision[best], noise[best], inliers[best]

    # Five standard deviations from the path is no pose that the scanned knee takes.
    if noise[0, 0] > MOST_NOISE or np.abs(unknowns[0]).max() > 5:
        raise InputError(
            "The points fit the bones at no pose of this knee. Give them in mm, in the coordinates of "
            f"the reference scan ({knee.scan_names[0]}), with the femur where it lies in that scan."
        )
    errors = np.linalg.cholesky(np.linalg.inv(precision[0])).T
    coordinates = _coordinates(path, unknowns[0])
    prediction = path.prediction(coordinates, _coordinates(path, unknowns[0] + errors) - coordinates)
    return ProbeFit(prediction, float(noise[0, 0]), int((inliers[0] == 0).sum()))


def _coordinates(path: FlexionPath, unknowns: Array) -> Array:
    mean, deviations = path.coordinates(unknowns[..., TIBIA_FLEXION])
    return mean + np.hypot(deviations, path.laxity) * unknowns


def _distances(knee: Knee, path: FlexionPath, unknowns: Array, points: Array, bones: Array) -> tuple[Array, Array]:
    """For S starts: each point's (S, N) signed distance from its bone, and its (S, N, 6 B) derivatives.

    A point of no named bone belongs to whichever is nearest.
    """
    size = unknowns.shape[1]
    nudged = unknowns[:, None] + np.vstack([np.zeros(size), NUDGE * np.eye(size)])
    bones_from_femur = invert(path.poses_of(_coordinates(path, nudged)))
    distances, jacobian = (np.full((len(unknowns), len(points)), np.inf), np.zeros((len(unknowns), len(points), size)))
    if (unnamed := bones == "").any():
        distances[:, unnamed] = knee.surfaces["femur"].signed_distance(points[unnamed])
    for index, name in enumerate(knee.moving):
        mine = np.flatnonzero(unnamed | (bones == name))
        local = apply(bones_from_femur[:, :, index], points[mine])
        nearest, faces = knee.surfaces[name].nearest(local[:, 0])
        away = local[:, 0] - nearest
        normals = knee.bones[name].face_normals[faces]
        signed = np.copysign(np.linalg.norm(away, axis=-1), np.einsum("snd,snd->sn", away, normals))
        slopes = np.einsum("sknd,snd->snk", local[:, 1:] - local[:, :1], normals) / NUDGE
        nearer = np.abs(signed) < np.abs(distances[:, mine])
        distances[:, mine] = np.where(nearer, signed, distances[:, mine])
        jacobian[:, mine] = np.where(nearer[..., None], slopes, jacobian[:, mine])
    return distances, jacobian
