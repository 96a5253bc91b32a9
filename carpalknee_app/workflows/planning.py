"""Footprints for a torn ACL, and graft plans. Points are in the reference scan's coordinates, and angles in degrees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import apply, invert
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.interchange.points import read_points
from carpalknee_app.io.project import Project, open_project
from carpalknee_app.knee.anatomy import footprints
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.planning.graft import GraftPlan, Tunnel
from carpalknee_app.knee.planning.review import PlanReview, review
from carpalknee_app.notes import note
from carpalknee_app.studies.study import KneeStudy
from carpalknee_app.workflows.knee import aligned_knee, knee_study, modelled_knee

__all__ = [
    "PlanResult",
    "TunnelResult",
    "footprints_from_file",
    "footprints_from_grids",
    "footprints_from_other_knee",
    "measure_plan",
    "plan_graft",
]

USUAL_DIAMETER = 8.0  # mm
DIAMETER_LIMITS = (4.0, 14.0)  # mm
# Starting aims only, which reach the lateral cortex of the femur and the anteromedial of the tibia.
USUAL_FEMORAL_AIM = np.radians([45.0, 25.0])
USUAL_TIBIAL_AIM = np.radians([25.0, 30.0])
SHORTEST_ROOF = 8.0  # mm


@dataclass(frozen=True, eq=False)
class TunnelResult:
    """One tunnel of a plan.

    `site` and `exit` are its ends, in the reference scan. `grid_percent` and `aim_deg` are as `plan_graft` takes them.
    `wall_mm` is the least bone round it: negative where it breaks out, and NaN if it is too short to have a wall.
    If it `leaves_scan`, the real tunnel is longer than `length_mm`.
    """

    site: Array
    exit: Array
    grid_percent: Array
    aim_deg: Array
    length_mm: float
    wall_mm: float
    leaves_scan: bool


@dataclass(frozen=True, eq=False)
class PlanResult:
    """A plan's `diameter_mm`, its `femoral` and `tibial` tunnels, and its `measures` over the scanned range.

    Each key of `measures` ends in its unit: `flexion_deg`, `graft_length_mm`, `roof_clearance_mm` and so on.
    `deviations` has their standard deviations.
    """

    diameter_mm: float
    femoral: TunnelResult
    tibial: TunnelResult
    measures: dict[str, Array]
    deviations: dict[str, Array]


def footprints_from_scans(project: Project) -> Project:
    study, knee = aligned_knee(project)
    found = footprints.from_scans(knee, study.scans)
    if found is None:
        raise InputError("The scans have no ACL that reaches both bones.", "Use the grid, points, or the other knee.")
    return _with_footprints(project, study, found)


def footprints_from_grids(project: Project) -> Project:
    """Put the ACL's footprints at the published grid positions."""
    study, knee = aligned_knee(project)
    return _with_footprints(project, study, footprints.from_grids(knee))


def footprints_from_file(project: Project, path: AnyPath) -> Project:
    """Take the ACL's footprints from a file of one or more points on each of the femur and the tibia."""
    study, knee = aligned_knee(project)
    given = read_points(Path(path))
    if set(given.bones) != {"femur", "tibia"}:
        raise InputError(
            f"{path} must have points on both bones.", "Give each `femur` or `tibia`, in a column headed bone."
        )
    points = apply(knee.femur_from_scans[0], given.points)
    on_femur = np.array(given.bones) == "femur"
    found = footprints.from_points(knee, points[on_femur], points[~on_femur], "imported points")
    return _with_footprints(project, study, found)


def footprints_from_other_knee(project: Project, path: AnyPath | None = None) -> Project:
    """Mirror the footprints of the patient's other knee, from this project or from the one at `path`.

    Of several studies of that knee, the last is taken.
    """
    study, knee = aligned_knee(project)
    holder = project if path is None else open_project(path)
    subject = path or "This project"
    relation = project.patient.relation_to_patient(holder.patient) if path else "same patient"
    if relation == "another patient":
        raise InputError(f"{path} is another patient's project.", "Choose the project of the patient's other knee.")
    sources = [other for other in holder.all_of(KneeStudy) if other.footprints and other is not study]
    if not sources:
        raise InputError(
            f"{subject} has no ACL footprints of another knee.",
            "Build the other knee from scans in which the ACL is segmented.",
        )
    for other in reversed(sources):
        if other.knee and other.footprints and other.side != knee.side:
            if relation == "unknown":
                note("There is no patient ID to check that project by. Its knee is taken as this patient's, as asked.")
            return _with_footprints(project, study, footprints.from_other_knee(knee, other.knee, other.footprints))
    raise InputError(f"{subject} is a {knee.side} knee too.", "Choose the project of the patient's other knee.")


def pick_footprint(project: Project, bone: str, point: Sequence[float]) -> Project:
    """Move the footprint on one bone to a point. The other stays, or starts at its grid position."""
    study, knee = aligned_knee(project)
    before = study.footprints or footprints.from_grids(knee)
    picked = _site(knee, bone, point)
    femoral, tibial = before.centres
    if bone == "femur":
        after = replace(before, femur=picked[None], centres=np.array([picked, tibial]))
    else:
        after = replace(before, tibia=picked[None], centres=np.array([femoral, picked]))
    if not before.source.startswith("picked"):
        after = replace(after, source=f"picked points, starting from {before.source}")
    return _with_footprints(project, study, after)


def move_roof_end(project: Project, point: Sequence[float]) -> Project:
    """Correct Blumensaat's line, which is seldom quite straight, by moving its nearer end to a point."""
    study, knee = aligned_knee(project)
    # The line stays in its sagittal plane, so only y and z count.
    place = apply(knee.femur_from_scans[0], np.array(point, float))[1:]
    roof = knee.roof.copy()
    nearer = np.linalg.norm(roof[:, 1:] - place, axis=1).argmin()
    roof[nearer, 1:] = place

    is_long_enough = roof[0, 1] - roof[1, 1] > SHORTEST_ROOF
    is_on_bone = np.abs(knee.surfaces["femur"].signed_distance(roof)).max() < footprints.OFF_BONE
    if not (is_long_enough and is_on_bone):
        raise InputError("That point is not on the roof of the notch.", "Click near the roof's front or back end.")
    knee = replace(knee, roof=roof)
    if study.model:
        return project.with_study(replace(study, model=replace(study.model, knee=knee)))
    return project.with_study(replace(study, aligned=knee))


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

    `femoral_site` and `tibial_site` are each a point, or two percentages of the bone's grid. `diameter` is in mm.
    `femoral_aim_deg` and `tibial_aim_deg` are each two angles from the bone's shaft: towards the side (lateral in the
    femur, medial in the tibia), and then forwards.
    """
    study, model = modelled_knee(project)
    knee = model.knee
    plans = {plan.name: plan for plan in study.plans}
    plan = plans.get(name) or _new_plan(name, knee, study.footprints)
    if diameter is not None:
        plan = replace(plan, diameter=_diameter(diameter))
    if femoral_site is not None:
        plan = replace(plan, femoral_site=_site(knee, "femur", femoral_site))
    if tibial_site is not None:
        plan = replace(plan, tibial_site=_site(knee, "tibia", tibial_site))
    if femoral_aim_deg is not None:
        plan = replace(plan, femoral_aim=_aim(femoral_aim_deg))
    if tibial_aim_deg is not None:
        plan = replace(plan, tibial_aim=_aim(tibial_aim_deg))
    plans[name] = plan
    return project.with_study(replace(study, plans=tuple(plans.values())))


def delete_plan(project: Project, name: str) -> Project:
    study = knee_study(project)
    return project.with_study(replace(study, plans=tuple(plan for plan in study.plans if plan.name != name)))


def measure_plan(project: Project, name: str) -> PlanResult:
    """The tunnels of the plan of this name, and its graft's length and clearances as the knee bends."""
    found = review_plan(project, name)
    _, knee = aligned_knee(project)
    plan = found.plan
    return PlanResult(
        diameter_mm=plan.diameter,
        femoral=_tunnel_result(knee, found.femoral_tunnel, found.femoral_shares, plan.femoral_aim),
        tibial=_tunnel_result(knee, found.tibial_tunnel, found.tibial_shares, plan.tibial_aim),
        measures=found.curves.values,
        deviations=found.curves.deviations,
    )


def review_plan(project: Project, name: str) -> PlanReview:
    study, model = modelled_knee(project)
    plan = plan_of(study, name)
    assert plan
    return review(model, study.footprints, plan)


def plan_of(study: KneeStudy | None, name: str | None) -> GraftPlan | None:
    """With no name, the first if there is one."""
    plans = study.plans if study else ()
    plan = next((plan for plan in plans if name in (None, plan.name)), None)
    if name is not None and plan is None:
        remedy = f"Choose from {', '.join(plan.name for plan in plans)}." if plans else "Start one first."
        raise InputError(f"This project has no plan named {name}.", remedy)
    return plan


def _with_footprints(project: Project, study: KneeStudy, found: Footprints) -> Project:
    return project.with_study(replace(study, footprints=found))


def _new_plan(name: str, knee: Knee, known: Footprints | None) -> GraftPlan:
    femoral, tibial = (known or footprints.from_grids(knee)).centres
    return GraftPlan(
        name=name,
        femoral_site=knee.surfaces["femur"].nearest(femoral)[0],
        tibial_site=knee.surfaces["tibia"].nearest(tibial)[0],
        diameter=USUAL_DIAMETER,
        femoral_aim=USUAL_FEMORAL_AIM,
        tibial_aim=USUAL_TIBIAL_AIM,
    )


def _tunnel_result(knee: Knee, tunnel: Tunnel, shares: Array, aim: Array) -> TunnelResult:
    scan_from_femur = invert(knee.femur_from_scans[0])
    return TunnelResult(
        site=apply(scan_from_femur, tunnel.entry),
        exit=apply(scan_from_femur, tunnel.exit),
        grid_percent=100 * shares,
        aim_deg=np.degrees(aim),
        length_mm=tunnel.length,
        wall_mm=tunnel.wall,
        leaves_scan=tunnel.leaves_scan,
    )


def _diameter(given: float) -> float:
    least, most = DIAMETER_LIMITS
    if not least <= given <= most:
        raise InputError(f"No graft is {given:g} mm across.", f"Give {least:g} to {most:g}.")
    return float(given)


def _site(knee: Knee, bone: str, given: Sequence[float]) -> Array:
    values = np.array(given, float)
    if values.shape == (2,):
        grid = knee.femoral_grid if bone == "femur" else knee.tibial_grid
        return grid.site(knee.bones[bone], values / 100)
    if values.shape == (3,):
        return footprints.on_bone(knee, bone, apply(knee.femur_from_scans[0], values))
    raise InputError(f"The site on the {bone} has {values.size} numbers.", "Give two percentages, or a point.")


def _aim(degrees: Sequence[float]) -> Array:
    angles = np.array(degrees, float)
    if angles.shape != (2,) or not (np.abs(angles) <= 90).all():
        raise InputError("A tunnel's aim is two angles of at most 90 degrees: towards the side, and forwards.")
    return np.radians(angles)
