"""Gauss-Newton steps for any rigid bodies, all at once, in one view or two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.cut_end import cut_end
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import clustered, evenly_meshed, smooth_fields
from carpalknee_app.geometry.transforms import apply, invert, shift, to_twists, unit, with_twists
from carpalknee_app.progress import Progress
from carpalknee_app.threads import fan_out
from carpalknee_app.xray.rendering.body import CORTEX, Body, all_changed, rigid_parameters
from carpalknee_app.xray.rendering.pyramid import Band
from carpalknee_app.xray.rendering.silhouette import Silhouette
from carpalknee_app.xray.solver.chain import Chain
from carpalknee_app.xray.solver.image_term import Comparison, Evidence, of_all_views, repeats
from carpalknee_app.xray.solver.view import CutEnd, Sight

TRIANGLES = 5000  # enough for a projection
CORTEX_MODES, CORTEX_SCATTER = 5, 0.6  # mm
SWELLING = 0.1  # mm by which a mesh may be too large or too small all round
# For a face to be a cut: its area in mm^2, its share of the last 2 mm, and the mesh's length in radii.
LEAST_END, LEAST_FLAT, LEAST_LENGTH = 50.0, 0.3, 1.25
# Standard deviations of a pose about where it is expected: shifts along the camera's axes in mm, and turns.
EXPECTED = np.r_[15.0, 15.0, 8.0, np.radians([12.0, 12.0, 20.0])]
LONGEST_STEP = 2.0  # of the band's pixels, across the beam
NUDGE = 1e-4

# From (..., B, 4, 4) poses of the meshes, residuals in standard deviations.
JointPrior = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Part:
    """A mesh, and the bodies that may stand for it. Those are about its centroid."""

    mesh: Mesh

    @cached_property
    def radius(self) -> float:
        return float(
            np.sqrt(np.average(((self.mesh.face_centres - self.mesh.centroid) ** 2).sum(1), weights=self.mesh.areas))
        )

    @cached_property
    def centred(self) -> Mesh:
        return self.mesh.moved(shift(-self.mesh.centroid))

    @cached_property
    def bone(self) -> Body:
        mesh = evenly_meshed(self.centred, np.sqrt(4 * self.mesh.areas.sum() / TRIANGLES))
        cortex, fields = np.full(len(mesh.points), CORTEX), CORTEX_SCATTER * smooth_fields(mesh, CORTEX_MODES)
        return Body(mesh, SWELLING * mesh.point_normals[None], cortex, fields, zooms=True)

    @cached_property
    def metal(self) -> Body:
        return Silhouette.rigid(clustered(self.centred, self.radius / 35))

    @cached_property
    def end(self) -> CutEnd | None:
        mesh = self.bone.mesh
        faces = cut_end(mesh)
        outwards = mesh.areas[faces] @ mesh.face_normals[faces]
        # A cut face is flat, with a sharp rim, and at the far end of its bone.
        flat = mesh.areas[faces] @ (mesh.face_normals[faces] @ unit(outwards) > 0.985)
        long = np.ptp(mesh.points @ unit(outwards)) > LEAST_LENGTH * self.radius
        if long and flat > max(LEAST_FLAT * mesh.areas[faces].sum(), LEAST_END):
            return mesh.face_centres[faces][::4], unit(outwards)
        return None


@dataclass(frozen=True, eq=False)
class Scene:
    """How the parts look. Poses here are `camera_from_body`."""

    sights: list[Sight]
    polarities: list[int]
    parts: list[Part]
    metal: list[bool]
    prior: JointPrior | None
    progress: Progress
    looks: Array = field(default_factory=lambda: np.zeros(0))  # the bodies' coefficients, if they have been fitted

    @cached_property
    def bodies(self) -> list[Body]:
        bodies = [part.metal if metal else part.bone for part, metal in zip(self.parts, self.metal, strict=True)]
        return all_changed(bodies, self.looks)

    @cached_property
    def centres(self) -> Array:
        """(B, 4, 4) `mesh_from_body`."""
        return shift(np.array([part.mesh.centroid for part in self.parts]))

    def bands(self, frame: int, poses: Array, pixel: float, reach: float = 0.0) -> list[Band]:
        """One for each view. `reach` adds mm all round."""
        points = np.vstack([apply(pose, body.mesh.points[::16]) for body, pose in zip(self.bodies, poses, strict=True)])
        points = np.vstack([points - reach, points + reach])
        ends = [
            (apply(pose, part.end[0]), pose[:3, :3] @ part.end[1])
            for part, pose, metal in zip(self.parts, poses, self.metal, strict=True)
            if not metal and part.end
        ]
        return [
            sight.band(frame, points, ends, pixel, polarity)
            for sight, polarity in zip(self.sights, self.polarities, strict=True)
        ]

    def comparisons(self, bands: Sequence[Band], poses: Array) -> list[Comparison]:
        return [
            Comparison(band, self.bodies, sight.camera_from_first @ poses, range(len(poses)))
            for band, sight in zip(bands, self.sights, strict=True)
        ]

    def refine(self, frame: int, poses: Array, expected: Array, pixels: Array, steps: int) -> Step:
        for pixel in pixels:
            self.progress.check()
            bands = self.bands(frame, poses, pixel)
            for _ in range(steps):
                comparisons = self.comparisons(bands, poses)
                found = self._evidence(comparisons, poses, expected, looks=False)
                poses = self._stepped(poses, np.linalg.solve(found.precision, found.pull), pixel)
        return Step(poses, comparisons, found.precision)

    def with_looks(self, frames: Array, poses: Array, pixels: Array, steps: int) -> tuple[Scene, Array]:
        """Fit the bones' cortices and swelling, which all frames share, together with (F, B, 4, 4) poses."""
        rigid = rigid_parameters(self.bodies, shapes=True)
        scene, expected, size = replace(self, looks=np.zeros((~rigid).sum())), poses, rigid.sum()
        for pixel in pixels if len(scene.looks) else ():
            bands = fan_out(lambda each: self.bands(*each, pixel), zip(frames, poses, strict=True), self.progress)  # noqa: B023
            for _ in range(steps):
                found = fan_out(scene._evidence_with_looks, zip(bands, poses, expected, strict=True), self.progress)
                precisions, pulls = (
                    np.array([each.precision for each in found]),
                    np.array([each.pull for each in found]),
                )
                weight = repeats(len(frames))
                chain = Chain(
                    precisions[:, rigid][..., rigid],
                    np.zeros((len(frames) - 1, size, size)),
                    precisions[:, rigid][..., ~rigid],
                    precisions.sum(0)[np.ix_(~rigid, ~rigid)] + weight * np.eye(len(scene.looks)),
                )
                twists, change = chain.solve(
                    pulls[:, rigid, None], (pulls[:, ~rigid].sum(0) - weight * scene.looks)[:, None]
                )
                poses = np.array([self._stepped(*each, pixel) for each in zip(poses, twists[..., 0], strict=True)])
                scene = replace(scene, looks=scene.looks + change[:, 0].clip(-1, 1))
        return scene, poses

    def _evidence_with_looks(self, frame: tuple[list[Band], Array, Array]) -> Evidence:
        return self._evidence(self.comparisons(*frame[:2]), *frame[1:], looks=True)

    def _evidence(self, comparisons: Sequence[Comparison], poses: Array, expected: Array, *, looks: bool) -> Evidence:
        seen = [comparison.evidence(shapes=looks) for comparison in comparisons]
        precision, pull = of_all_views(seen)
        rows = block_diag(*(np.kron(np.eye(2), pose[:3, :3]) / EXPECTED[:, None] for pose in poses))
        residuals = rows @ -to_twists(invert(poses) @ expected).ravel()
        if self.prior:
            nudges = np.vstack([np.zeros(len(rows)), NUDGE * np.eye(len(rows))]).reshape(-1, len(poses), 6)
            values = self.prior(with_twists(poses, nudges) @ invert(self.centres))
            rows, residuals = np.vstack([rows, (values[1:] - values[0]).T / NUDGE]), np.r_[residuals, values[0]]
        rigid = rigid_parameters(self.bodies, shapes=looks)
        precision[np.ix_(rigid, rigid)] += rows.T @ rows
        pull[rigid] -= residuals @ rows
        return Evidence(precision, pull)

    def _stepped(self, poses: Array, twists: Array, pixel: float) -> Array:
        twists = twists.reshape(-1, 6)
        shifts, turns = (poses[:, :3, :3] @ twists[:, :3, None])[..., 0], np.linalg.norm(twists[:, 3:], axis=1)
        across = np.linalg.norm(np.cross(shifts, unit(poses[:, :3, 3])), axis=1)
        reach = (across + turns * [part.radius for part in self.parts] / 2).max()
        return with_twists(poses, twists * min(LONGEST_STEP * pixel / (reach + 1e-9), 1))


@dataclass(frozen=True, eq=False)
class Step:
    """Poses, with the comparisons and the precision from just before the last step to them."""

    poses: Array
    comparisons: list[Comparison]
    precision: Array

    @property
    def correlation(self) -> float:
        return float(np.mean([each.correlation for each in self.comparisons]))

    def by_body(self) -> Array:
        return np.mean([each.by_body() for each in self.comparisons], axis=0)
