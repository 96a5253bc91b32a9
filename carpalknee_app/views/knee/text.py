"""The knee's anatomy, a graft plan and a validation, in words and tables."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import Knee
from carpalknee_app.knee.paper.linearity import linearity
from carpalknee_app.knee.paper.validation import PREDICTION, REPRESENTATION, Validation
from carpalknee_app.knee.planning.curves import Curves
from carpalknee_app.knee.planning.graft import Tunnel
from carpalknee_app.knee.planning.review import PlanReview
from carpalknee_app.stats.gaussian import INTERVAL

PLAN_FINDINGS = (
    "Femoral site",
    "Tibial site",
    "Length change",
    "Roof clearance",
    "Notch clearance",
    "Femoral tunnel",
    "Tibial tunnel",
)


def describe_femoral_site(shares: Array) -> str:
    return f"{shares[0]:.0%} from the back, {shares[1]:.0%} from the roof"


def describe_tibial_site(shares: Array) -> str:
    return f"{shares[0]:.0%} from the front, {shares[1]:.0%} from the medial edge"


def describe_footprints(knee: Knee, footprints: Footprints | None) -> str:
    if footprints is None:
        return "No ACL footprints yet."
    femur, tibia = footprints.centres
    return (
        f"Footprints from {footprints.source}. Femur: {describe_femoral_site(knee.femoral_grid.shares(femur))}. "
        f"Tibia: {describe_tibial_site(knee.tibial_grid.shares(tibia))}."
    )


def describe_axes(knee: Knee) -> list[str]:
    """The femur's and the tibia's, in the reference scan's coordinates."""
    scan_from_femur = invert(knee.femur_from_scans[0])
    lines = [f"Middle of the condyles: {_triple(scan_from_femur[:3, 3], 1)} mm."]
    for bone, axes in (("Femur", np.eye(3)), ("Tibia", knee.bone_axes[-1])):
        medial, posterior, proximal = (_triple(axis, 3) for axis in (scan_from_femur[:3, :3] @ axes).T)
        lines.append(f"{bone}: medial {medial}, posterior {posterior}, proximal {proximal}.")
    return lines


def describe_plan(review: PlanReview) -> dict[str, str]:
    values = review.curves.values
    flexion, lengths = values["flexion_deg"], values["graft_length_mm"]
    doubt = INTERVAL * np.hypot(*review.curves.deviations["graft_length_mm"][[lengths.argmin(), lengths.argmax()]])
    findings = (
        describe_femoral_site(review.femoral_shares),
        describe_tibial_site(review.tibial_shares),
        f"{np.ptp(lengths):.1f} ± {doubt:.1f} mm, from {lengths.max():.1f} at {_angle(flexion[lengths.argmax()])} "
        f"to {lengths.min():.1f} at {_angle(flexion[lengths.argmin()])}",
        _describe_clearance(flexion, values["roof_clearance_mm"]),
        _describe_clearance(flexion, values["notch_clearance_mm"]),
        _describe_tunnel(review.femoral_tunnel, review.curves, "femoral_bend_deg"),
        _describe_tunnel(review.tibial_tunnel, review.curves, "tibial_bend_deg"),
    )
    return dict(zip(PLAN_FINDINGS, findings, strict=True))


def _describe_clearance(flexion: Array, clearances: Array) -> str:
    least = f"{clearances.min():.1f} mm at {_angle(flexion[clearances.argmin()])}"
    pressed = flexion[clearances < 0]
    return (
        f"{least}; it presses on the graft from {_angle(pressed[0])} to {_angle(pressed[-1])}"
        if len(pressed)
        else least
    )


def _describe_tunnel(tunnel: Tunnel, curves: Curves, bend: str) -> str:
    if not tunnel.length:
        return "aimed away from the bone"
    length = f"over {tunnel.length:.0f} mm (it leaves the scan)" if tunnel.leaves_scan else f"{tunnel.length:.0f} mm"
    wall = (
        "too short to hold a graft"
        if np.isnan(tunnel.wall)
        else "breaks out of the bone"
        if tunnel.wall < 0
        else f"{tunnel.wall:.1f} mm of bone round it"
    )
    return f"{length}, {wall}; the graft bends {curves.values[bend].min():.0f} to {curves.values[bend].max():.0f}°"


def describe_linearity(knee: Knee) -> str:
    found = linearity(knee)
    parts = [
        f"the {bone} by {miss:.1f} mm (its centre moves most by {PARAMETER_NAMES[moves.argmax()]})"
        for bone, miss, moves in zip(knee.moving, found.misses, found.over_range, strict=True)
    ]
    return (
        f"Carried on to the last scan, the motion to {knee.scan_names[found.middle_scan]} misses {' and '.join(parts)}."
    )


def describe_validation(validation: Validation) -> list[str]:
    """Tables for a font of fixed width."""
    lines = [
        "Representation: the method is shown the pose, as in the paper. Prediction: it is told only the angle.",
        "Errors are medians in mm, over the bones (Eq. 16) and at the tibial ACL footprint (Eq. 17).",
        "p is Kruskal-Wallis, against the enlarged PCA.",
    ]
    questions = (REPRESENTATION, PREDICTION)
    for test in validation.tests:
        trials = {question: validation.select(test, question) for question in questions}
        odds = {question: validation.against_enlarged(test, question) for question in questions}
        count = len(next(iter(trials[PREDICTION].values())))
        lines += [
            "",
            f"{f'{test}, n = {count}':24}{'Representation':>24}{'Prediction':>24}",
            " " * 24 + f"{'bones':>8}{'ACL':>8}{'p':>8}" * 2,
        ]
        for method in trials[PREDICTION]:
            cells = ""
            for question in questions:
                own = trials[question].get(method, [])
                for errors in ([trial.surface_error for trial in own], [trial.acl_error for trial in own]):
                    known = [error for error in errors if np.isfinite(error)]
                    cells += f"{np.median(known):8.2f}" if known else f"{'-':>8}"
                cells += f"{odds[question][method]:8.3f}" if method in odds[question] else f"{'-':>8}"
            lines.append(f"{method:24}{cells}")
    if validation.normality:
        passed = sum(p > 0.05 for p in validation.normality)
        lines += [
            "",
            f"Kolmogorov-Smirnov at 5%: {passed} of {len(validation.normality)} training parameters pass as normal.",
        ]
        lines.append("With so few scans, that test can hardly fail.")
    return lines


def _angle(degrees: float) -> str:
    return f"{round(degrees)}°"


def _triple(values: Array, digits: int) -> str:
    return f"({', '.join(f'{value:.{digits}f}' for value in values)})"
