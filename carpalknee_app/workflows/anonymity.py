"""Taking out of a project, or of a part of one, whatever could tell whose it is."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from carpalknee_app.io.names import structure_named
from carpalknee_app.knee.anatomy.scans import STRUCTURES, Knee
from carpalknee_app.notes import note
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, ModelStudy, Study, TrackStudy, WristStudy, XrayStudy
from carpalknee_app.wrist.anatomy.bones import BONES, Subject
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit, Track


def anonymous_copy(project: Project) -> Project:
    """The project under a new label, without its identity, check value, dates, notes and conclusions.

    Scans, subjects, meshes and plans are numbered in place of their names. Where an image may hold burned-in text,
    all but the part round the fitted bones is blacked out. Every result stays as it is.
    """
    copy = Project.of(*map(_anonymous_study, project.studies))
    return replace(copy, chosen_key=project.chosen_key)


def anonymous_model(model: WristModel) -> WristModel:
    """With its subjects and their scans numbered, for the project of someone who is not among them."""
    if model.synthetic:
        return model
    subjects = _numbered("subject", model.subject_names)
    healthy = tuple(new for old, new in zip(model.subject_names, subjects, strict=True) if old in model.healthy)
    return replace(model, subject_names=subjects, scan_names=_numbered("scan", model.scan_names), healthy=healthy)


def without_margins(run: Run, fit: Fit, first: Run) -> Run:
    """Black out all but the part round the bones, if the run may hold text. The fit is in the `first` run's camera."""
    if not run.may_hold_text:
        return run
    poses = run.camera_from(first) @ fit.poses[fit.fitted]
    corners = run.bounds(fit.bones.values(), poses)
    (left, top), (right, bottom) = np.clip(corners, 0, run.frames.shape[:0:-1]).astype(int)
    frames = np.full_like(run.frames, run.frames.min())
    frames[:, top:bottom, left:right] = run.frames[:, top:bottom, left:right]
    return replace(run, frames=frames)


def _anonymous_study(study: Study) -> Study:
    study = replace(study, added_on=None, taken_on=None, notes="", conclusion="")
    if isinstance(study, XrayStudy):
        study = replace(study, views=_anonymous_views(study))
    match study:
        case WristStudy():
            return _anonymous_wrist(study)
        case TrackStudy(track=Track() as track):
            return replace(study, track=_anonymous_track(track))
        case KneeStudy():
            return _anonymous_knee(study)
        case ModelStudy():
            return _anonymous_research(study)
    return study


def _anonymous_views(study: XrayStudy) -> tuple[Run, ...]:
    fit = study.result
    if fit and fit.fitted.any():
        return tuple(without_margins(run, fit, study.views[0]) for run in study.views)
    if any(run.may_hold_text for run in study.views):
        note(f"{study.title}: no bones are fitted, so its images are whole. Look for burned-in text before sharing.")
    return study.views


def _anonymous_wrist(study: WristStudy) -> WristStudy:
    if study.model:
        study = replace(study, model=anonymous_model(study.model))
    if study.own_bones:
        study = replace(study, own_bones=replace(study.own_bones, name="the CT scan"))
    if other := study.outside_wrist:
        study = replace(study, outside_wrist=replace(other, run=without_margins(other.run, other.fit, other.run)))
    return study


def _anonymous_track(track: Track) -> Track:
    names = _mesh_names(track.bones)
    return replace(
        track,
        bones={names[name]: mesh for name, mesh in track.bones.items()},
        metal=tuple(names[name] for name in track.metal),
    )


def _anonymous_knee(study: KneeStudy) -> KneeStudy:
    old_names = [scan.name for scan in study.scans] or (study.knee.scan_names if study.knee else ())
    names = dict(zip(old_names, _numbered("scan", old_names), strict=True))

    def renamed(knee: Knee) -> Knee:
        return replace(knee, scan_names=tuple(names[name] for name in knee.scan_names))

    return replace(
        study,
        scans=tuple(replace(scan, name=names[scan.name]) for scan in study.scans),
        aligned=renamed(study.aligned) if study.aligned else None,
        model=replace(study.model, knee=renamed(study.model.knee)) if study.model else None,
        plans=tuple(replace(plan, name=f"Plan {number}") for number, plan in enumerate(study.plans, 1)),
    )


def _anonymous_research(study: ModelStudy) -> ModelStudy:
    cohort = []
    scan_count = 0
    for number, subject in enumerate(study.cohort, 1):
        scans = [replace(scan, name=f"scan {index}") for index, scan in enumerate(subject.scans, scan_count + 1)]
        cohort.append(Subject(f"subject {number}", tuple(scans)))
        scan_count += len(scans)
    mesh_names = _mesh_names(study.loose_meshes)
    return replace(
        study,
        cohort=tuple(cohort),
        model=anonymous_model(study.model) if study.model else None,
        segmentation=replace(study.segmentation, name=f"scan {scan_count + 1}") if study.segmentation else None,
        loose_meshes={mesh_names[name]: mesh for name, mesh in study.loose_meshes.items()},
    )


def _mesh_names(old_names: Iterable[str]) -> dict[str, str]:
    """The bone that each name means, or else a number."""
    names: dict[str, str] = {}
    for number, old in enumerate(old_names, 1):
        bone = structure_named(old, (*STRUCTURES, *BONES))
        names[old] = bone if bone and bone not in names.values() else f"mesh {number}"
    return names


def _numbered(noun: str, items: Iterable[object]) -> tuple[str, ...]:
    return tuple(f"{noun} {number}" for number, _ in enumerate(items, 1))
