"""Results on standard output, in words or as JSON. The JSON never holds a patient's identity."""

import json

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.cli.projects import print_study
from carpalknee_app.knee.planning.graft import Tunnel
from carpalknee_app.knee.planning.review import PlanReview
from carpalknee_app.studies.assessment import reference_of
from carpalknee_app.studies.project import Project
from carpalknee_app.views import tables
from carpalknee_app.views.knee.text import describe_plan
from carpalknee_app.views.wrist import text as wrist_text
from carpalknee_app.views.wrist.review import WristReview
from carpalknee_app.workflows.findings import compare_bones, review_wrist
from carpalknee_app.workflows.knee import KneePose
from carpalknee_app.workflows.planning import plan_of
from carpalknee_app.workflows.tracking import placed_study
from carpalknee_app.workflows.wrist import fitted_wrist


def print_pose(pose: KneePose, *, as_json: bool) -> None:
    arrays = pose.matrices | pose.footprints
    errors = pose.expected_error_mm
    if as_json:
        lists = {name: array.tolist() for name, array in arrays.items()}
        print(json.dumps({**lists, **pose.measures, "within_scans": pose.within_scans, "expected_error_mm": errors}))
        return

    if not pose.within_scans:
        print("This is outside the scanned range.")
    for key, value in pose.measures.items():
        print(f"{key:24}{value:z7.1f}")
    for name, array in arrays.items():
        print(f"{name}, to about {errors[name]:.1f} mm:" if name in errors else f"{name}:")
        print(np.array2string(array, precision=4, suppress_small=True))


def print_plan(review: PlanReview, *, as_json: bool) -> None:
    if as_json:
        femoral = _tunnel_facts(review.femoral_tunnel, review.femoral_shares)
        tibial = _tunnel_facts(review.tibial_tunnel, review.tibial_shares)
        print(json.dumps({"femoral": femoral, "tibial": tibial, **tables.curve_columns(review.curves)}))
        return
    for title, text in describe_plan(review).items():
        print(f"{title}: {text}.")


def print_finding(project: Project, *, as_json: bool) -> None:
    review = review_wrist(project)
    if as_json:
        print(json.dumps(_review_facts(review)))
        return

    study, fit = fitted_wrist(project)
    finding = review.finding
    print_study(project, study)
    print(f"\n{wrist_text.HEADLINES[finding.verdict]}.")
    print(*wrist_text.describe_finding(finding, fit), *wrist_text.describe_other(review), "", sep="\n")
    for title, *cells in wrist_text.measure_table(review, finding.key_frame):
        values = "".join(f"{cell:20}" for cell in cells)
        print(f"{title:38}{values}".rstrip())
    print(wrist_text.POORLY_SEEN)


def print_pair_test(project: Project, first: str, second: str, *, as_json: bool) -> None:
    test = compare_bones(project, first, second)
    if as_json:
        print(json.dumps(tables.pair_facts(test)))
        return
    study, _ = fitted_wrist(project)
    print(wrist_text.describe_test(test, reference_of(study).title))
    print(f"Their gap runs from {np.nanmin(test.gaps):.1f} to {np.nanmax(test.gaps):.1f} mm.")


def print_track(project: Project, *, as_json: bool) -> None:
    study, _ = placed_study(project)
    if as_json:
        knee = project.tracked_knee(study)
        print(json.dumps(tables.track_columns(study, knee, plan_of(knee, None))))
    else:
        print_study(project, study)


def _tunnel_facts(tunnel: Tunnel, grid_shares: Array) -> dict[str, object]:
    return {
        "grid_percent": (100 * grid_shares).tolist(),
        "tunnel_length_mm": tunnel.length,
        "wall_mm": None if np.isnan(tunnel.wall) else tunnel.wall,
        "leaves_scan": tunnel.leaves_scan,
    }


def _review_facts(review: WristReview) -> dict[str, object]:
    facts = {"side": review.fit.side, **_finding_facts(review), "may_hold_text": review.run.may_hold_text}
    if review.other:
        facts["other_run"] = {**_finding_facts(review.other), "relation": review.relation}
    return {**facts, **tables.fit_columns(review.fit, review.run, review.finding.test.distances)}


def _finding_facts(review: WristReview) -> dict[str, object]:
    finding = review.finding
    return {
        **wrist_text.finding_facts(finding),
        "made_by": finding.made_by,
        "outdated": finding.is_outdated(review.fit),
    }
