"""The knee in the 3D viewer, on the patient's own side."""

from dataclasses import replace
from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sections import clipped
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import apply, mirror_if_left
from carpalknee_app.io.project import Project
from carpalknee_app.knee.anatomy.parameters import to_poses
from carpalknee_app.knee.anatomy.scans import TIBIA
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.motion.path import FLEXION_LIMITS
from carpalknee_app.knee.paper.enlargement import Verdict
from carpalknee_app.knee.planning.curves import scanned_range
from carpalknee_app.knee.planning.graft import GraftPlan, graft_lengths, isometry, roof_clearances, tunnels
from carpalknee_app.stats.gaussian import GaussianModel
from carpalknee_app.views.scene import OF_KNEE, Paint, Posture, Scene, Scenes, Slider, mode_sliders

FLEXION, FEMORAL_SITE, TIBIAL_SITE = "Knee: flexion", "Knee: femoral site", "Knee: tibial site"
BEYOND_SCANS = 15.0  # degrees that the flexion slider reaches past the scans
EXAMPLES = 200  # rejected poses on offer
ISOMETRY_REACH, ISOMETRY_LIMIT = 22.0, 10.0  # mm
MARKER = 1.5  # mm


def rejected_title(verdict: Verdict) -> str:
    return f"Knee: poses rejected for {verdict.label}"


def knee_scenes(project: Project, plan: GraftPlan | None) -> Scenes:
    stage, model = _Stage(project, plan), project.knee_model
    scenes: Scenes = {FLEXION: partial(stage.flexion, model)} if model else {}
    scenes |= {
        "Knee: as scanned": stage.scans,
        FEMORAL_SITE: partial(stage.femoral_site, model),
        TIBIAL_SITE: stage.tibial_site,
    }
    if model:
        scenes["Knee: modes after enlargement"] = lambda: stage.modes(model.enlarged)
        scenes["Knee: modes before enlargement"] = lambda: stage.modes(model.plain)
        for twist in model.twists:
            title = f"Knee: twisting modes at {np.degrees(twist.flexion):z.0f}°"
            scenes[title] = partial(lambda enlargement: stage.modes(enlargement.model()), twist.enlargement)
        for verdict in Verdict:
            if verdict and model.enlargement.counts[verdict.label]:
                scenes[rejected_title(verdict)] = partial(stage.rejected, model, verdict)
    compass = OF_KNEE.mirrored(stage.knee.side)
    return {title: partial(lambda make: replace(make(), compass=compass), make) for title, make in scenes.items()}


class _Stage:
    def __init__(self, project: Project, plan: GraftPlan | None) -> None:
        assert project.knee
        self.knee, self.footprints, self.plan = project.knee, project.footprints, plan
        self.mirror = mirror_if_left(self.knee.side)
        self.outside = ((-self.mirror[0, 0], -0.45, 0.1), (0.0, 0.0, 1.0))

    def flexion(self, model: KneeModel) -> Scene:
        knee, plan = self.knee, self.plan

        def posture(values: Array) -> Posture:
            prediction = model.path.predict(np.radians(values[0]))
            doubt = prediction.expected_error(TIBIA, knee.bones["tibia"].points[::20])
            notes = [] if prediction.within_scans else ["Outside the scanned range."]
            notes.append(f"Predicted to about {doubt:.1f} mm at the tibia.")
            if plan:
                length, clearance = (
                    graft_lengths(plan, prediction.poses),
                    roof_clearances(knee, plan, prediction.poses),
                )
                notes.append(f"Graft {length:.1f} mm long, roof clearance {clearance:.1f} mm.")
            return replace(self._posture(prediction.poses, *notes, ligament=True), doubtful=not prediction.within_scans)

        meshes = {}
        if plan:
            for end, tunnel in zip(("femoral", "tibial"), tunnels(knee, plan), strict=True):
                meshes[f"{end} tunnel"] = capsule(
                    np.array([tunnel.entry, tunnel.exit]), plan.diameter / 2, round_ends=False
                )
        slider = Slider(
            "Flexion", -BEYOND_SCANS, min(np.degrees(knee.flexions.max()) + BEYOND_SCANS, FLEXION_LIMITS[1]), 1, "°"
        )
        faded = frozenset(knee.bones if plan else ())
        return Scene(
            knee.own_bones | self._mirrored(meshes), [slider], posture, self.outside, follows="flexion", faded=faded
        )

    def scans(self) -> Scene:
        def posture(values: Array) -> Posture:
            scan = int(values[0]) - 1
            note = f"{self.knee.scan_names[scan]}, at {np.degrees(self.knee.flexions[scan]):z.0f}°."
            return self._posture(self.knee.poses[scan], note, ligament=True)

        return Scene(self.knee.own_bones, [Slider("Scan", 1, len(self.knee.poses), 1, "")], posture, self.outside)

    def modes(self, modes: GaussianModel) -> Scene:
        return Scene(
            self.knee.own_bones,
            mode_sliders(modes),
            lambda values: self._posture(to_poses(modes.instance(values))),
            self.outside,
        )

    def rejected(self, model: KneeModel, verdict: Verdict) -> Scene:
        verdicts = model.enlargement.verdicts
        examples = np.flatnonzero(verdicts == verdict.value)
        examples = np.random.default_rng(0).choice(examples, min(EXAMPLES, len(examples)), replace=False)

        def posture(values: Array) -> Posture:
            scan, row, column = map(int, np.unravel_index(examples[int(values[0]) - 1], verdicts.shape))
            return self._posture(
                to_poses(model.enlargement.pose_parameters(scan, row, column)), f"From {self.knee.scan_names[scan]}."
            )

        return Scene(self.knee.own_bones, [Slider("Example", 1, len(examples), 1, "")], posture, self.outside)

    def femoral_site(self, model: KneeModel | None) -> Scene:
        """The lateral condyle from the notch, with the medial one cut away."""
        knee, plan = self.knee, self.plan
        condyle = clipped(knee.bones["femur"], ((0, knee.roof[0, 0]), (2, 32.0)))
        paints, note = {}, "The Bernard-Hertel grid on the lateral condyle."
        if plan and model:
            grid, poses = knee.femoral_grid, model.path.poses_of(model.path.coordinates(scanned_range(model))[0])
            near = np.linalg.norm(condyle.points - grid.corner - [0.4, 0.3] @ grid.sides, axis=1) < ISOMETRY_REACH
            painted, changes = near & (condyle.points[:, 0] < knee.roof[0, 0] - 0.01), np.full(len(near), np.nan)
            changes[painted] = isometry(condyle.points[painted], plan.tibial_site, poses)
            paints = {"femur": Paint(changes, ISOMETRY_LIMIT, "Graft length change (mm)")}
            note += " The colour is the length change of a graft from the tibial site to each point."
        meshes = {"femur": condyle} | self._markers(0, plan.femoral_site if plan else None)
        lines, viewpoint = (
            apply(self.mirror, knee.femoral_grid.lines()),
            ((self.mirror[0, 0], 0.0, 0.0), (0.0, 0.0, 1.0)),
        )
        return Scene(
            self._mirrored(meshes),
            [],
            lambda _: Posture({}, note, paints=paints),
            viewpoint,
            lines=lines,
            clickable="femur",
        )

    def tibial_site(self) -> Scene:
        markers = self._markers(1, self.plan.tibial_site if self.plan else None)
        meshes = {"tibia": self.knee.own_bones["tibia"]} | self._mirrored(markers)
        _, back, up = (self.mirror[:3, :3] @ self.knee.bone_axes[TIBIA]).T
        posture, lines = (
            Posture({}, "The plateau from above, with its front at the top."),
            apply(self.mirror, self.knee.tibial_grid.lines()),
        )
        return Scene(meshes, [], lambda _: posture, (tuple(up), tuple(-back)), lines=lines, clickable="tibia")

    def _markers(self, end: int, site: Array | None) -> dict[str, Mesh]:
        markers = {}
        if self.footprints:
            markers["acl"] = capsule(self.footprints.centres[[end, end]], 0.8 * MARKER)
        if site is not None:
            markers["graft"] = capsule(np.array([site, site]), MARKER)
        return markers

    def _posture(self, poses: Array, *notes: str, ligament: bool = False) -> Posture:
        hits = self.knee.collisions(poses)
        if hits:
            notes += (f"Colliding: {', '.join(' and '.join(pair) for pair in hits)}.",)
        shapes = {}
        if ligament and self.plan:
            ends = np.array([self.plan.femoral_site, apply(poses[TIBIA], self.plan.tibial_site)])
            shapes["graft"] = capsule(ends, self.plan.diameter / 2)
        elif ligament and self.footprints:
            shapes["acl"] = capsule(self.footprints.centres_at(poses), 2 * MARKER)
        matrices = dict(zip(self.knee.moving, self.mirror @ poses @ self.mirror, strict=True))
        matrices["tibial tunnel"] = matrices["tibia"]
        return Posture(matrices, " ".join(notes), self._mirrored(shapes), frozenset(pair[1] for pair in hits))

    def _mirrored(self, meshes: dict[str, Mesh]) -> dict[str, Mesh]:
        return {name: mesh.moved(self.mirror) for name, mesh in meshes.items()}
