"""Working out on a job's thread what the window would otherwise wait for. It is all cached on the results."""

from collections.abc import Iterable

from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.geometry.resampling import sketch
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, TrackStudy, WristStudy
from carpalknee_app.views.tracking.measures import knee_measures
from carpalknee_app.workflows.planning import plan_of
from carpalknee_app.xray.result import Track


def prepared(project: Project) -> Project:
    """The same project, now quick to show."""
    for study in project.studies:
        match study:
            case WristStudy() if study.fit:
                _prepare_meshes(study.fit.surfaces.values())
            case TrackStudy() if study.track:
                _prepare_track(study.track, project.tracked_knee(study))
            case KneeStudy():
                _prepare_knee(study)
            case ModelStudy():
                _prepare_meshes(study.loose_meshes.values())
                _prepare_meshes(study.segmentation.surfaces.values() if study.segmentation else ())
    return project


def _prepare_track(track: Track, knee: KneeStudy | None) -> None:
    _prepare_meshes(track.bones.values())
    for mesh in track.bones.values():
        sketch(mesh)
    if knee and track.fitted.any():
        knee_measures(knee, track, plan_of(knee, None))


def _prepare_knee(study: KneeStudy) -> None:
    if knee := study.knee:
        _prepare_meshes(knee.own_bones.values())
        _cache(knee.solids, knee.cut_ends, knee.roof_surface, knee.femoral_grid, knee.tibial_grid)
    if model := study.model:
        _cache(model.enlarged, model.enlargement.counts)


def _prepare_meshes(meshes: Iterable[Mesh]) -> None:
    for mesh in meshes:
        _cache(mesh.point_normals)


def _cache(*_properties: object) -> None:
    """Reading a cached property is all that it takes."""
