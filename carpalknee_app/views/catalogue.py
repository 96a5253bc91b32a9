"""Every 3D view that a study has."""

from functools import partial

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy
from carpalknee_app.views.knee.scenes import knee_scenes
from carpalknee_app.views.scene import OF_SCANNER, Posture, Scene, Scenes
from carpalknee_app.views.tracking.scenes import track_scenes
from carpalknee_app.views.wrist.scenes import fit_scenes, model_scenes


def scenes_of(project: Project, study: Study, plan: GraftPlan | None) -> Scenes:
    """The scenes of one study. A tracked knee's own follow those of its run."""
    match study:
        case WristStudy():
            return _wrist_scenes(study)
        case TrackStudy():
            return _tracking_scenes(study, project.tracked_knee(study), plan)
        case KneeStudy():
            return knee_scenes(study, plan)
        case ModelStudy():
            return _research_scenes(study)
    return {}


def _wrist_scenes(study: WristStudy) -> Scenes:
    scenes: Scenes = {}
    if study.fit:
        scenes |= fit_scenes(study.fit)
    if study.model:
        scenes |= model_scenes(study.model)
    return scenes


def _tracking_scenes(study: TrackStudy, knee: KneeStudy | None, plan: GraftPlan | None) -> Scenes:
    scenes: Scenes = {}
    if study.track:
        scenes |= track_scenes(study.track, knee, plan)
    if knee:
        scenes |= knee_scenes(knee, plan)
    return scenes


def _research_scenes(study: ModelStudy) -> Scenes:
    scenes: Scenes = {}
    if study.model:
        scenes |= model_scenes(study.model)
    if study.segmentation and study.segmentation.surfaces:
        scenes["The segmented scan"] = partial(_still_scene, study.segmentation.surfaces)
    if study.loose_meshes:
        scenes["The opened meshes"] = partial(_still_scene, study.loose_meshes)
    return scenes


def _still_scene(meshes: dict[str, Mesh]) -> Scene:
    """Meshes as they lay in the scanner."""
    return Scene(
        meshes,
        sliders=[],
        posture=lambda _: Posture({}),
        viewpoint=OF_SCANNER.viewpoint_from("Anterior"),
        compass=OF_SCANNER,
    )
