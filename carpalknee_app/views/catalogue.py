"""Every 3D view that a project has."""

from functools import partial

from carpalknee_app.io.project import Project
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.views.knee.scenes import knee_scenes
from carpalknee_app.views.scene import OF_SCANNER, Posture, Scene, Scenes
from carpalknee_app.views.tracking.scenes import track_scenes
from carpalknee_app.views.wrist.scenes import fit_scenes, model_scenes


def scenes_of(project: Project, plan: GraftPlan | None) -> Scenes:
    scenes = fit_scenes(project.wrist_fit) if project.wrist_fit else {}
    scenes |= track_scenes(project, plan) if project.track else {}
    scenes |= knee_scenes(project, plan) if project.knee else {}
    scenes |= model_scenes(project.wrist_model) if project.wrist_model else {}
    surfaces = project.segmentation.surfaces if project.segmentation else {}
    for title, meshes in (("The segmented scan", surfaces), ("The opened meshes", project.loose_meshes)):
        if meshes:
            scenes[title] = partial(
                Scene, meshes, [], lambda _: Posture({}), OF_SCANNER.viewpoint(3), compass=OF_SCANNER
            )
    return scenes
