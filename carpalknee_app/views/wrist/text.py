"""A finding and its measures, in words."""

import numpy as np

from carpalknee_app.views.units import counted, digits_of, quantity
from carpalknee_app.views.wrist.review import WristReview, matching_frame
from carpalknee_app.wrist.anatomy.bones import BONES
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, MEASURES
from carpalknee_app.wrist.assessment.finding import HEALTHY_GAP, Finding, PairTest
from carpalknee_app.wrist.fitting.result import WristFit

HEADLINES = {
    "normal": "Normal scapholunate gap",
    "dissociated": "Scapholunate dissociation",
    "undetermined": "Undetermined",
}
POORLY_SEEN = (
    "* One view sees this along the beam, so it leans on the model. "
    "The angles are between 3D axes: cut-offs for radiographs do not apply to them."
)
OUTDATED = "Frames were moved since this finding was made, so the run should be refitted."


def describe_finding(finding: Finding, fit: WristFit) -> list[str]:
    """What lies behind its headline."""
    lines = [OUTDATED] if finding.is_outdated(fit) else []
    lines += finding.reasons
    lines.append(_describe_gap(finding))

    test = describe_test(finding.test, finding.reference_title)
    if finding.synthetic_reference:
        test += " A synthetic reference does not decide the finding."
    lines.append(test)
    return lines


def _describe_gap(finding: Finding) -> str:
    widest = quantity(GAP, finding.widest_gap, finding.interval)
    wide = f"{counted(len(finding.wide_frames), 'frame')} over" if finding.wide_frames else "No frame is over"
    return (
        f"The gap is {widest} at its widest, in frame {finding.key_frame}, "
        f"and changes by {finding.opening:.1f} mm through {finding.motion:.0f}° of deviation. "
        f"{wide} {HEALTHY_GAP:g} mm{frame_spans(finding.wide_frames)}."
    )


def describe_other(review: WristReview) -> list[str]:
    other = review.other
    if other is None:
        return []
    finding = other.finding
    gap = quantity(GAP, finding.widest_gap, finding.interval)

    sentences = [review.comparison_label] if review.comparison_label else []
    sentences.append(f"The other run, of a {other.fit.side} wrist, is {finding.verdict}, with a widest gap of {gap}.")
    if finding.is_outdated(other.fit):
        sentences.append("Its frames were moved since that finding was made.")
    return [" ".join(sentences)]


def describe_test(test: PairTest, reference: str) -> str:
    pair = "-".join(BONES[bone] for bone in test.pair)
    return (
        f"The {pair} Mahalanobis distance from {reference} averages {test.weighted_distance:.1f}. "
        f"It is under {test.threshold:.1f} in {test.normal_ratio:.0%} of frames, "
        f"where a healthy wrist needs over {test.least_ratio:.0%}."
    )


def frame_spans(frames: tuple[int, ...]) -> str:
    """Such as `: 0 to 4, 7`, or nothing if there are no frames."""
    if not frames:
        return ""
    breaks = np.flatnonzero(np.diff(frames) > 1) + 1
    spans = [f"{span[0]} to {span[-1]}" if len(span) > 1 else f"{span[0]}" for span in np.split(frames, breaks)]
    return f": {', '.join(spans)}"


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


def measure_title(review: WristReview, key: str) -> str:
    """A star refers the reader to `POORLY_SEEN`."""
    title = MEASURES[key].title
    return f"{title} *" if review.seen_poorly(key) else title


def measure_table(review: WristReview, frame: int) -> list[list[str]]:
    """Headings, then each measure's value in a frame, the healthy range there, and any other run's at that angle."""
    headings = [f"In frame {frame}", "With 95% interval", "Healthy range"]
    rows = [
        [measure_title(review, key), _reading(review.fit, key, frame), _healthy_range(review, key, frame)]
        for key in MEASURES
    ]
    if review.other:
        headings.append(review.other_name)
        other_frame = matching_frame(review.fit, review.other.fit, frame)
        for row, key in zip(rows, MEASURES, strict=True):
            row.append(_reading(review.other.fit, key, other_frame))
    return [headings, *rows]


def _reading(fit: WristFit, key: str, frame: int) -> str:
    if not fit.fitted[frame]:
        return ""
    return quantity(key, fit.measures[key][frame], fit.interval(key)[frame])


def _healthy_range(review: WristReview, key: str, frame: int) -> str:
    # The wrist's own angles are what the ranges are given at.
    if key in (FLEXION, DEVIATION) or not review.fit.fitted[frame]:
        return ""
    low, high = review.healthy_range(key, frame)
    digits = digits_of(key)
    return f"{low:z.{digits}f} to {high:z.{digits}f}"
