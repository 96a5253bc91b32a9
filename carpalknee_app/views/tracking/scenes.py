"""A track in the 3D viewer."""

from functools import partial

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.sphere import capsule
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.views.knee.scenes import ACL_RADIUS
from carpalknee_app.views.scene import OF_CAMERA, Posture, Scene, Scenes, frame_slider
from carpalknee_app.xray.result import Track


def track_scenes(track: Track, knee: KneeStudy | None, plan: GraftPlan | None) -> Scenes:
    """`knee` is the one whose bones are tracked, if they are a knee's."""
    title = "Knee: the tracked run" if knee else "Meshes: the tracked run"
    return {title: partial(_run_scene, track, knee, plan)}


def _run_scene(track: Track, knee: KneeStudy | None, plan: GraftPlan | None) -> Scene:
    return Scene(
        track.bones,
        sliders=[frame_slider(len(track.poses))],
        posture=partial(_posture, track, knee, plan),
        viewpoint=OF_CAMERA.viewpoint_from("Source"),
        follows="frame",
        compass=OF_CAMERA,
    )


def _posture(track: Track, knee: KneeStudy | None, plan: GraftPlan | None, values: Array) -> Posture:
    frame = int(values[0])
    poses = dict(zip(track.bones, track.poses[frame], strict=True))
    shapes = _ligament(knee, plan, poses) if knee else {}

    missed = [name for name, matched in zip(track.bones, track.matched[frame], strict=True) if not matched]
    if track.is_start or not missed:
        return Posture(poses, shapes=shapes)
    note = f"Not matched in this frame: {', '.join(missed)}."
    return Posture(poses, note, shapes=shapes, marked=frozenset(missed), doubtful=True)


def _ligament(study: KneeStudy, plan: GraftPlan | None, poses: dict[str, Array]) -> dict[str, Mesh]:
    """The graft, or else the ACL, between the tracked bones."""
    if study.knee is None:
        return {}
    scan_from_femur = invert(study.knee.femur_from_scans[0])
    if plan:
        sites = apply(scan_from_femur, np.array([plan.femoral_site, plan.tibial_site]))
        return {"graft": _cord(sites, poses, plan.diameter / 2)}
    if study.footprints:
        sites = apply(scan_from_femur, study.footprints.centres)
        return {"acl": _cord(sites, poses, ACL_RADIUS)}
    return {}


def _cord(sites: Array, poses: dict[str, Array], radius: float) -> Mesh:
    on_femur, on_tibia = sites
    ends = np.array([apply(poses["femur"], on_femur), apply(poses["tibia"], on_tibia)])
    return capsule(ends, radius)
