"""The knee in the 3D viewer, on the patient's own side."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sections import clipped
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import apply, mirror_if_left
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
from carpalknee_app.knee.model import KneeModel, Twist
from carpalknee_app.knee.motion.path import FLEXION_LIMITS
from carpalknee_app.knee.paper.enlargement import Verdict
from carpalknee_app.knee.planning.curves import scanned_range
from carpalknee_app.knee.planning.graft import GraftPlan, graft_lengths, isometry, roof_clearances, tunnels
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.scene import OF_KNEE, Paint, Posture, Scene, Scenes, Slider, counting_slider, mode_sliders

FLEXION = "Knee: flexion"
FEMORAL_SITE = "Knee: femoral site"
TIBIAL_SITE = "Knee: tibial site"

BEYOND_SCANS = 15.0  # degrees that the flexion slider reaches past the scans
EXAMPLES = 200  # rejected poses on offer
ERROR_STRIDE = 20  # One in this many of the tibia's points is enough to give its expected error.
CONDYLE_HEIGHT = 32.0  # mm above the middle of the condyles, where the shaft is cut off
ISOMETRY_CENTRE = (0.4, 0.3)  # the middle of the painted patch, as shares of the femoral grid
ISOMETRY_REACH = 22.0  # mm: that patch's radius
ISOMETRY_LIMIT = 10.0  # mm of length change at the top of the colour scale
CUT_TOLERANCE = 0.01  # mm: a point this near the cut lies on it, and is no part of the bone's surface
MARKER = 1.5  # mm: the radius of a graft site's ball
FOOTPRINT_MARKER = 0.8 * MARKER  # smaller, so that a site at the same place hides it cleanly
ACL_RADIUS = 3.0  # mm
UPRIGHT = (0.0, 0.0, 1.0)


def rejected_title(verdict: Verdict) -> str:
    return f"Knee: poses rejected for {verdict.label}"


def knee_scenes(study: KneeStudy, plan: GraftPlan | None) -> Scenes:
    """A knee has none until its scans are aligned."""
    if study.knee is None:
        return {}
    maker = _SceneMaker(study.knee, study.footprints, plan)

    scenes: Scenes = {}
    if study.model:
        scenes[FLEXION] = partial(maker.flexion, study.model)
    scenes["Knee: as scanned"] = maker.scans
    scenes[FEMORAL_SITE] = partial(maker.femoral_site, study.model)
    scenes[TIBIAL_SITE] = maker.tibial_site
    if study.model:
        scenes |= _enlargement_scenes(maker, study.model)
    return scenes


def _enlargement_scenes(maker: _SceneMaker, model: KneeModel) -> Scenes:
    scenes: Scenes = {
        "Knee: modes after enlargement": lambda: maker.modes(model.enlarged),
        "Knee: modes before enlargement": lambda: maker.modes(model.plain),
    }
    for twist in model.twists:
        scenes[f"Knee: twisting modes at {np.degrees(twist.flexion):z.0f}°"] = partial(maker.twisting_modes, twist)
    for verdict in Verdict:
        is_rejection = bool(verdict)
        if is_rejection and model.enlargement.counts[verdict.label]:
            scenes[rejected_title(verdict)] = partial(maker.rejected, model, verdict)
    return scenes


class _SceneMaker:
    """A knee is held as a right one. This mirrors what is shown of it back to its own side."""

    def __init__(self, knee: Knee, footprints: Footprints | None, plan: GraftPlan | None) -> None:
        self.knee = knee
        self.footprints = footprints
        self.plan = plan
        self.mirror = mirror_if_left(knee.side)
        self.medial = self.mirror[0, 0]  # the sign of x on the medial side
        self.compass = OF_KNEE.mirrored(knee.side)

    def flexion(self, model: KneeModel) -> Scene:
        deepest = min(np.degrees(self.knee.flexions.max()) + BEYOND_SCANS, FLEXION_LIMITS[1])
        slider = Slider("Flexion", low=-BEYOND_SCANS, high=deepest, step=1, unit="°")
        scene = self._whole_knee([slider], partial(self._flexed, model))
        if self.plan:
            scene = replace(scene, meshes=scene.meshes | self._tunnels(self.plan), faded=frozenset(self.knee.bones))
        return replace(scene, follows="flexion")

    def _flexed(self, model: KneeModel, values: Array) -> Posture:
        prediction = model.path.predict(np.radians(values[0]))
        error = prediction.expected_error(TIBIA, self.knee.bones["tibia"].points[::ERROR_STRIDE])

        notes = [] if prediction.within_scans else ["Outside the scanned range."]
        notes.append(f"Predicted to about {error:.1f} mm at the tibia.")
        if self.plan:
            length = graft_lengths(self.plan, prediction.poses)
            clearance = roof_clearances(self.knee, self.plan, prediction.poses)
            notes.append(f"Graft {length:.1f} mm long, roof clearance {clearance:.1f} mm.")

        posture = self._posture(prediction.poses, *notes, ligament=True)
        return replace(posture, doubtful=not prediction.within_scans)

    def _tunnels(self, plan: GraftPlan) -> dict[str, Mesh]:
        meshes = {}
        for name, tunnel in zip(("femoral tunnel", "tibial tunnel"), tunnels(self.knee, plan), strict=True):
            meshes[name] = capsule(np.array([tunnel.entry, tunnel.exit]), plan.diameter / 2, round_ends=False)
        return self._mirrored(meshes)

    def scans(self) -> Scene:
        return self._whole_knee([counting_slider("Scan", len(self.knee.poses))], self._scanned)

    def _scanned(self, values: Array) -> Posture:
        scan = int(values[0]) - 1
        note = f"{self.knee.scan_names[scan]}, at {np.degrees(self.knee.flexions[scan]):z.0f}°."
        return self._posture(self.knee.poses[scan], note, ligament=True)

    def modes(self, modes: GaussianModel) -> Scene:
        return self._whole_knee(mode_sliders(modes), lambda values: self._posture(to_poses(modes.instance(values))))

    def twisting_modes(self, twist: Twist) -> Scene:
        return self.modes(twist.enlargement.model())

    def rejected(self, model: KneeModel, verdict: Verdict) -> Scene:
        rejected = np.flatnonzero(model.enlargement.verdicts == verdict.value)
        examples = np.random.default_rng(0).choice(rejected, min(EXAMPLES, len(rejected)), replace=False)
        return self._whole_knee([counting_slider("Example", len(examples))], partial(self._example, model, examples))

    def _example(self, model: KneeModel, examples: Array, values: Array) -> Posture:
        example = examples[int(values[0]) - 1]
        scan, row, column = map(int, np.unravel_index(example, model.enlargement.verdicts.shape))
        poses = to_poses(model.enlargement.pose_parameters(scan, row, column))
        return self._posture(poses, f"From {self.knee.scan_names[scan]}.")

    def femoral_site(self, model: KneeModel | None) -> Scene:
        """The lateral condyle from the notch, with the medial one cut away."""
        notch_x = self.knee.roof[0, 0]
        condyle = clipped(self.knee.bones["femur"], ((0, notch_x), (2, CONDYLE_HEIGHT)))

        paints = {}
        note = "The Bernard-Hertel grid on the lateral condyle."
        if self.plan and model:
            paints["femur"] = _isometry_paint(model, self.plan, condyle, notch_x)
            note += " The colour is the length change of a graft from the tibial site to each point."

        markers = self._markers(end=0, site=self.plan.femoral_site if self.plan else None)
        return Scene(
            self._mirrored({"femur": condyle} | markers),
            sliders=[],
            posture=lambda _: Posture({}, note, paints=paints),
            viewpoint=((self.medial, 0.0, 0.0), UPRIGHT),
            lines=apply(self.mirror, self.knee.femoral_grid.lines()),
            compass=self.compass,
            clickable="femur",
        )

    def tibial_site(self) -> Scene:
        markers = self._markers(end=1, site=self.plan.tibial_site if self.plan else None)
        _, posterior, proximal = (self.mirror[:3, :3] @ self.knee.bone_axes[TIBIA]).T
        return Scene(
            {"tibia": self.knee.own_bones["tibia"]} | self._mirrored(markers),
            sliders=[],
            posture=lambda _: Posture({}, "The plateau from above, with its front at the top."),
            viewpoint=(tuple(proximal), tuple(-posterior)),
            lines=apply(self.mirror, self.knee.tibial_grid.lines()),
            compass=self.compass,
            clickable="tibia",
        )

    def _markers(self, end: int, site: Array | None) -> dict[str, Mesh]:
        """Balls at a footprint's centre and a graft's site. `end` is 0 on the femur, and 1 on the tibia."""
        markers = {}
        if self.footprints:
            markers["acl"] = _ball(self.footprints.centres[end], FOOTPRINT_MARKER)
        if site is not None:
            markers["graft"] = _ball(site, MARKER)
        return markers

    def _whole_knee(self, sliders: list[Slider], posture: Callable[[Array], Posture]) -> Scene:
        """From the lateral side, and a little from the front and above."""
        viewpoint = ((-self.medial, -0.45, 0.1), UPRIGHT)
        return Scene(self.knee.own_bones, sliders, posture, viewpoint, compass=self.compass)

    def _posture(self, poses: Array, *notes: str, ligament: bool = False) -> Posture:
        collisions = self.knee.collisions(poses)
        if collisions:
            pairs = ", ".join(" and ".join(pair) for pair in collisions)
            notes += (f"Colliding: {pairs}.",)

        own_poses = dict(zip(self.knee.moving, self.mirror @ poses @ self.mirror, strict=True))
        own_poses["tibial tunnel"] = own_poses["tibia"]
        return Posture(
            own_poses,
            " ".join(notes),
            shapes=self._mirrored(self._ligament(poses)) if ligament else {},
            marked=frozenset(second for _, second in collisions),
        )

    def _ligament(self, poses: Array) -> dict[str, Mesh]:
        """The graft, or else the ACL."""
        if self.plan:
            ends = np.array([self.plan.femoral_site, apply(poses[TIBIA], self.plan.tibial_site)])
            return {"graft": capsule(ends, self.plan.diameter / 2)}
        if self.footprints:
            return {"acl": capsule(self.footprints.centres_at(poses), ACL_RADIUS)}
        return {}

    def _mirrored(self, meshes: dict[str, Mesh]) -> dict[str, Mesh]:
        return {name: mesh.moved(self.mirror) for name, mesh in meshes.items()}


def _isometry_paint(model: KneeModel, plan: GraftPlan, condyle: Mesh, cut_x: float) -> Paint:
    """How much a graft from the plan's tibial site to each point near the footprint changes in length."""
    grid = model.knee.femoral_grid
    centre = grid.corner + np.array(ISOMETRY_CENTRE) @ grid.sides
    near = np.linalg.norm(condyle.points - centre, axis=1) < ISOMETRY_REACH
    off_the_cut = condyle.points[:, 0] < cut_x - CUT_TOLERANCE
    painted = near & off_the_cut

    coordinates, _ = model.path.coordinates(scanned_range(model))
    changes = np.full(len(condyle.points), np.nan)
    changes[painted] = isometry(condyle.points[painted], plan.tibial_site, model.path.poses_of(coordinates))
    return Paint(changes, ISOMETRY_LIMIT, "Graft length change (mm)")


def _ball(centre: Array, radius: float) -> Mesh:
    return capsule(np.array([centre, centre]), radius)
