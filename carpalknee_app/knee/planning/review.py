"""Everything that is measured of a graft plan."""

from dataclasses import dataclass

from carpalknee_app.arrays import Array
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.curves import Curves, curves
from carpalknee_app.knee.planning.graft import GraftPlan, Tunnel, tunnels


@dataclass(frozen=True, eq=False)
class PlanReview:
    plan: GraftPlan
    femoral_shares: Array  # of the Bernard-Hertel grid: from the back, and from the roof
    tibial_shares: Array  # of the plateau: from the front, and from the medial edge
    femoral_tunnel: Tunnel
    tibial_tunnel: Tunnel
    curves: Curves


def review(model: KneeModel, footprints: Footprints | None, plan: GraftPlan) -> PlanReview:
    knee = model.knee
    femoral_tunnel, tibial_tunnel = tunnels(knee, plan)
    return PlanReview(
        plan=plan,
        femoral_shares=knee.femoral_grid.shares(plan.femoral_site),
        tibial_shares=knee.tibial_grid.shares(plan.tibial_site),
        femoral_tunnel=femoral_tunnel,
        tibial_tunnel=tibial_tunnel,
        curves=curves(model, footprints, plan),
    )
