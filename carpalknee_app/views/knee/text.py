"""The knee's anatomy, a graft plan and a validation, in words and tables."""

import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.geometry.transforms import invert
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.parameters import PARAMETER_NAMES
from carpalknee_app.knee.anatomy.scans import TIBIA, Knee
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

VALIDATION_LEGEND = (
    "Representation: the method is shown the pose, as in the paper. Prediction: it is told only the angle.",
    "Errors are medians in mm, over the bones (Eq. 16) and at the tibial ACL footprint (Eq. 17).",
    "p is Kruskal-Wallis, against the enlarged PCA.",
)
ERROR_HEADINGS = ("bones", "ACL", "p")  # once for representation, and again for prediction
SIGNIFICANCE = 0.05


def describe_femoral_site(shares: Array) -> str:
    return f"{shares[0]:.0%} from the back, {shares[1]:.0%} from the roof"


def describe_tibial_site(shares: Array) -> str:
    return f"{shares[0]:.0%} from the front, {shares[1]:.0%} from the medial edge"


def describe_footprints(knee: Knee, footprints: Footprints | None) -> str:
    if footprints is None:
        return "No ACL footprints yet."
    femoral_centre, tibial_centre = footprints.centres
    femur = describe_femoral_site(knee.femoral_grid.shares(femoral_centre))
    tibia = describe_tibial_site(knee.tibial_grid.shares(tibial_centre))
    return f"Footprints from {footprints.source}. Femur: {femur}. Tibia: {tibia}."


def describe_axes(knee: Knee) -> list[str]:
    """The femur's and the tibia's, in the reference scan's coordinates."""
    scan_from_femur = invert(knee.femur_from_scans[0])
    lines = [f"Middle of the condyles: {_triple(scan_from_femur[:3, 3], digits=1)} mm."]
    for bone, axes in (("Femur", np.eye(3)), ("Tibia", knee.bone_axes[TIBIA])):
        in_scan = scan_from_femur[:3, :3] @ axes
        medial, posterior, proximal = (_triple(axis, digits=3) for axis in in_scan.T)
        lines.append(f"{bone}: medial {medial}, posterior {posterior}, proximal {proximal}.")
    return lines


def describe_plan(review: PlanReview) -> dict[str, str]:
    """Each of `PLAN_FINDINGS`."""
    values = review.curves.values
    findings = (
        describe_femoral_site(review.femoral_shares),
        describe_tibial_site(review.tibial_shares),
        _describe_length_change(review.curves),
        _describe_clearance(values["flexion_deg"], values["roof_clearance_mm"]),
        _describe_clearance(values["flexion_deg"], values["notch_clearance_mm"]),
        _describe_tunnel(review.femoral_tunnel, values["femoral_bend_deg"]),
        _describe_tunnel(review.tibial_tunnel, values["tibial_bend_deg"]),
    )
    return dict(zip(PLAN_FINDINGS, findings, strict=True))


def _describe_length_change(curves: Curves) -> str:
    flexion = curves.values["flexion_deg"]
    lengths = curves.values["graft_length_mm"]
    deviations = curves.deviations["graft_length_mm"]
    longest = lengths.argmax()
    shortest = lengths.argmin()
    interval = INTERVAL * np.hypot(deviations[shortest], deviations[longest])
    return (
        f"{np.ptp(lengths):.1f} ± {interval:.1f} mm, from {lengths[longest]:.1f} at {_angle(flexion[longest])} "
        f"to {lengths[shortest]:.1f} at {_angle(flexion[shortest])}"
    )


def _describe_clearance(flexion: Array, clearances: Array) -> str:
    text = f"{clearances.min():.1f} mm at {_angle(flexion[clearances.argmin()])}"
    pressed = flexion[clearances < 0]
    if len(pressed):
        text += f"; it presses on the graft from {_angle(pressed[0])} to {_angle(pressed[-1])}"
    return text


def _describe_tunnel(tunnel: Tunnel, bends: Array) -> str:
    if not tunnel.length:
        return "aimed away from the bone"
    length = f"{tunnel.length:.0f} mm"
    if tunnel.leaves_scan:
        length = f"over {length} (it leaves the scan)"
    return f"{length}, {_describe_wall(tunnel.wall)}; the graft bends {bends.min():.0f} to {bends.max():.0f}°"


def _describe_wall(thickness: float) -> str:
    if np.isnan(thickness):
        return "too short to hold a graft"
    if thickness < 0:
        return "breaks out of the bone"
    return f"{thickness:.1f} mm of bone round it"


def describe_linearity(knee: Knee) -> str:
    result = linearity(knee)
    misses = [
        f"the {bone} by {miss:.1f} mm (its centre moves most by {PARAMETER_NAMES[moves.argmax()]})"
        for bone, miss, moves in zip(knee.moving, result.misses, result.over_range, strict=True)
    ]
    middle_scan = knee.scan_names[result.middle_scan]
    return f"Carried on to the last scan, the motion to {middle_scan} misses {' and '.join(misses)}."


def describe_validation(validation: Validation) -> list[str]:
    """Tables for a font of fixed width."""
    lines = list(VALIDATION_LEGEND)
    for test in validation.tests:
        lines.append("")
        lines.append(f"{counted_test(validation, test):24}{'Representation':>24}{'Prediction':>24}")
        for method, *cells in [["", *ERROR_HEADINGS, *ERROR_HEADINGS], *error_rows(validation, test)]:
            lines.append(f"{method:24}" + "".join(f"{cell:>8}" for cell in cells))
    if validation.normality:
        lines += ["", *describe_normality(validation)]
    return lines


def counted_test(validation: Validation, test: str) -> str:
    """A test's name, with the number of scans that it tried."""
    trials = next(iter(validation.select(test, PREDICTION).values()))
    return f"{test}, n = {len(trials)}"


def error_rows(validation: Validation, test: str) -> list[list[str]]:
    """Each method's name, and its `ERROR_HEADINGS` for representation and for prediction."""
    rows = {method: [method] for method in validation.select(test, PREDICTION)}
    for question in (REPRESENTATION, PREDICTION):
        trials_by_method = validation.select(test, question)
        p_values = validation.against_enlarged(test, question)
        for method, row in rows.items():
            trials = trials_by_method.get(method, [])
            row.append(_median([trial.surface_error for trial in trials]))
            row.append(_median([trial.acl_error for trial in trials]))
            row.append(f"{p_values[method]:.3f}" if method in p_values else "-")
    return list(rows.values())


def describe_normality(validation: Validation) -> list[str]:
    passed = sum(p_value > SIGNIFICANCE for p_value in validation.normality)
    return [
        f"Kolmogorov-Smirnov at {SIGNIFICANCE:.0%}: "
        f"{passed} of {len(validation.normality)} training parameters pass as normal.",
        "With so few scans, that test can hardly fail.",
    ]


def _median(errors: list[float]) -> str:
    known = [error for error in errors if np.isfinite(error)]
    return f"{np.median(known):.2f}" if known else "-"


def _angle(degrees: float) -> str:
    return f"{round(degrees)}°"


def _triple(values: Array, digits: int) -> str:
    numbers = ", ".join(f"{value:.{digits}f}" for value in values)
    return f"({numbers})"
