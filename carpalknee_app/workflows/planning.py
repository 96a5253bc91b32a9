"""Footprints for a torn ACL, and graft plans. Points are in the reference scan's coordinates, and angles in degrees."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.knee.anatomy import footprints
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.knee.planning.review import PlanReview, review
from carpalknee_app.workflows.knee import knee_model_of, knee_of

USUAL_DIAMETER = 8.0
DIAMETER_LIMITS = (4.0, 14.0)
# Starting aims only, which reach the lateral cortex of the femur and the anteromedial of the tibia.
USUAL_FEMORAL_AIM, USUAL_TIBIAL_AIM = np.radians([45.0, 25.0]), np.radians([25.0, 30.0])
SHORTEST_ROOF = 8.0  # mm


def footprints_from_scans(project: Project) -> Project:
    found = footprints.from_scans(knee_of(project), project.knee_scans)
    if found is None:
        raise InputError("The scans have no ACL that reaches both bones. Use the grid, points, or the other knee.")
    return replace(project, footprints=found)


def footprints_from_grids(project: Project) -> Project:
    return replace(project, footprints=footprints.from_grids(knee_of(project)))


def footprints_from_file(project: Project, path: Path) -> Project:
    """From a CSV file of one or more points on each of the femur and the tibia."""
    knee, given = knee_of(project), read_points(path)
    if set(given.bones) != {"femur", "tibia"}:
        raise InputError(
            f"{path} must have points on both bones, each with `femur` or `tibia` in a column headed bone."
        )
    points, on_femur = apply(knee.femur_from_scans[0], given.points), np.array(given.bones) == "femur"
    return replace(
        project, footprints=footprints.from_points(knee, points[on_femur], points[~on_femur], "imported points")
    )


def footprints_from_other_knee(project: Project, path: Path) -> Project:
    knee, other = knee_of(project), open_project(path)
    if other.knee is None or other.footprints is None:
        raise InputError(f"{path} has no ACL footprints. Build it from scans in which the ACL is segmented.")
    if other.knee.side == knee.side:
        raise InputError(f"{path} is a {knee.side} knee too. Choose the project of the patient's other knee.")
    return replace(project, footprints=footprints.from_other_knee(knee, other.knee, other.footprints))


def pick_footprint(project: Project, bone: str, point: Sequence[float]) -> Project:
    """Move the footprint on one bone to a point. The other stays, or starts at its grid position."""
    knee = knee_of(project)
    before = project.footprints or footprints.from_grids(knee)
    picked, centres = _site(project, bone, point), before.centres.copy()
    centres[int(bone == "tibia")] = picked
    femur, tibia = (picked[None], before.tibia) if bone == "femur" else (before.femur, picked[None])
    source = before.source if before.source.startswith("picked") else f"picked points, starting from {before.source}"
    return replace(project, footprints=footprints.Footprints(femur, tibia, centres, source))


def move_roof_end(project: Project, point: Sequence[float]) -> Project:
    """Correct Blumensaat's line, which is seldom quite straight, by moving its nearer end to a point."""
    knee = knee_of(project)
    roof, place = knee.roof.copy(), apply(knee.femur_from_scans[0], np.array(point, float))
    roof[np.linalg.norm(roof[:, 1:] - place[1:], axis=1).argmin(), 1:] = place[1:]
    if not (
        roof[0, 1] - roof[1, 1] > SHORTEST_ROOF
        and abs(knee.surfaces["femur"].signed_distance(roof)).max() < footprints.OFF_BONE
    ):
        raise InputError("That point is not on the roof of the notch. Click near the roof's front or back end.")
    knee = replace(knee, roof=roof)
    if project.knee_model:
        return replace(project, knee_model=replace(project.knee_model, knee=knee))
    return replace(project, aligned_knee=knee)


def plan_graft(
    project: Project,
    name: str,
    *,
    femoral_site: Sequence[float] | None = None,
    tibial_site: Sequence[float] | None = None,
    diameter: float | None = None,
    femoral_aim_deg: Sequence[float] | None = None,
    tibial_aim_deg: Sequence[float] | None = None,
) -> Project:
    """Change the plan of this name, or start it at the footprints, or at the grid positions if there are none.

    A site is a point, or two percentages of its bone's grid.
    """
    knee = knee_model_of(project).knee
    plans = {plan.name: plan for plan in project.plans}
    if name not in plans:
        femur, tibia = (project.footprints or footprints.from_grids(knee)).centres
        femur, tibia = knee.surfaces["femur"].nearest(femur)[0], knee.surfaces["tibia"].nearest(tibia)[0]
        plans[name] = GraftPlan(name, femur, tibia, USUAL_DIAMETER, USUAL_FEMORAL_AIM, USUAL_TIBIAL_AIM)
    plan = plans[name]
    if diameter is not None and not DIAMETER_LIMITS[0] <= diameter <= DIAMETER_LIMITS[1]:
        raise InputError(f"No graft is {diameter:g} mm across. Give {DIAMETER_LIMITS[0]:g} to {DIAMETER_LIMITS[1]:g}.")
    plans[name] = GraftPlan(
        name,
        plan.femoral_site if femoral_site is None else _site(project, "femur", femoral_site),
        plan.tibial_site if tibial_site is None else _site(project, "tibia", tibial_site),
        float(diameter or plan.diameter),
        plan.femoral_aim if femoral_aim_deg is None else _aim(femoral_aim_deg),
        plan.tibial_aim if tibial_aim_deg is None else _aim(tibial_aim_deg),
    )
    return replace(project, plans=tuple(plans.values()))


def delete_plan(project: Project, name: str) -> Project:
    return replace(project, plans=tuple(plan for plan in project.plans if plan.name != name))


def plan_of(project: Project, name: str | None) -> GraftPlan | None:
    """With no name, the first if there is one."""
    plan = next((plan for plan in project.plans if name in (None, plan.name)), None)
    if name is not None and plan is None:
        raise InputError(f"This project has no plan named {name}.")
    return plan


def review_plan(project: Project, name: str) -> PlanReview:
    model, plan = knee_model_of(project), plan_of(project, name)
    assert plan
    return review(model, project.footprints, plan)


def _site(project: Project, bone: str, given: Sequence[float]) -> Array:
    knee, values = knee_of(project), np.array(given, float)
    if len(values) == 2:
        return (knee.femoral_grid if bone == "femur" else knee.tibial_grid).site(knee.bones[bone], values / 100)
    return footprints.on_bone(knee, bone, apply(knee.femur_from_scans[0], values))


def _aim(degrees: Sequence[float]) -> Array:
    if not (np.abs(degrees) <= 90).all():
        raise InputError("A tunnel's aim is two angles of at most 90 degrees: towards the side, and forwards.")
    return np.radians(np.array(degrees, float))
