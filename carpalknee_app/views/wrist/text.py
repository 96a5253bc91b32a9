"""A finding and its measures, in words."""

import numpy as np

from carpalknee_app.views.summaries import counted
from carpalknee_app.views.units import digits_of, quantity
from carpalknee_app.views.wrist.review import WristReview, matching_frame
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, MEASURES
from carpalknee_app.wrist.assessment.finding import HEALTHY_GAP, Finding, PairTest

HEADLINES = {
    "normal": "Normal scapholunate gap",
    "dissociated": "Scapholunate dissociation",
    "undetermined": "Undetermined",
}
POORLY_SEEN = (
    "* One view sees this along the beam, so it leans on the model. "
    "The angles are between 3D axes: cut-offs for radiographs do not apply to them."
)


def describe_finding(finding: Finding) -> list[str]:
    """What lies behind its headline."""
    wide = f"{counted(len(finding.wide_frames), 'frame')} over" if finding.wide_frames else "No frame is over"
    gap = (
        f"The gap is {quantity(GAP, finding.widest_gap, finding.interval)} at its widest, in frame "
        f"{finding.key_frame}, and changes by {finding.opening:.1f} mm through {finding.motion:.0f}° of deviation. "
        f"{wide} {HEALTHY_GAP:g} mm{frame_spans(finding.wide_frames)}."
    )
    alone = " A synthetic reference does not decide the finding." * finding.synthetic_reference
    return [*finding.reasons, gap, f"{describe_test(finding.test, finding.reference_title)}{alone}"]


def describe_other(review: WristReview) -> list[str]:
    if review.other is None:
        return []
    side, found = review.other.fit.side, review.other.finding
    gap = quantity(GAP, found.widest_gap, found.interval)
    return [f"The other run, of a {side} wrist, is {found.verdict}, with a widest gap of {gap}."]


def describe_test(test: PairTest, reference: str) -> str:
    return (
        f"The {'-'.join(BONES[bone] for bone in test.pair)} Mahalanobis distance from {reference} averages "
        f"{test.weighted_distance:.1f}. It is under {test.threshold:.1f} in {test.normal_ratio:.0%} of frames, "
        f"where a healthy wrist needs over {test.least_ratio:.0%}."
    )


def frame_spans(frames: tuple[int, ...]) -> str:
    runs = np.split(np.array(frames), np.flatnonzero(np.diff(frames) > 1) + 1) if frames else []
    return ": " * bool(runs) + ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)


def finding_facts(finding: Finding) -> dict[str, object]:
    """For JSON and for tables."""
    numbers = {
        "widest_gap_mm": finding.widest_gap,
        "widest_gap_interval_mm": finding.interval,
        "gap_change_mm": finding.opening,
        "deviation_range_deg": finding.motion,
        "weighted_mahalanobis": finding.test.weighted_distance,
        "normal_frame_ratio": finding.test.normal_ratio,
        "mahalanobis_threshold": finding.test.threshold,
    }
    return {
        "finding": finding.verdict,
        "reasons": list(finding.reasons),
        "reference": finding.reference_title,
        "key_frame": finding.key_frame,
        "wide_frames": list(finding.wide_frames),
        **{key: None if np.isnan(value) else round(value, 3) for key, value in numbers.items()},
    }


def measure_table(review: WristReview, frame: int) -> list[list[str]]:
    """Headings, then each measure's value in a frame, the healthy range there, and any other run's at that angle."""
    rows = [[f"In frame {frame}", "With 95% interval", "Healthy range", *["Other run"] * bool(review.other)]]
    for key, kind in MEASURES.items():
        row = [kind.title + " *" * review.seen_poorly(key), _reading(review, key, frame), ""]
        if review.fit.fitted[frame] and key not in (FLEXION, DEVIATION):
            row[2] = " to ".join(f"{edge:z.{digits_of(key)}f}" for edge in review.healthy_range(key, frame))
        rows.append(
            row
            + (
                [_reading(review.other, key, matching_frame(review.fit, review.other.fit, frame))]
                if review.other
                else []
            )
        )
    return rows


def _reading(review: WristReview, key: str, frame: int) -> str:
    fit = review.fit
    return quantity(key, fit.measures[key][frame], fit.interval(key)[frame]) if fit.fitted[frame] else ""
