"""From a fit to a finding: the paper's test of any two bones (section V-C), and the gap that decides."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from carpalknee_app import __version__
from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.bones import LUNATE, SCAPHOID, Wrist, bone_mesh
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, joint_gaps
from carpalknee_app.wrist.assessment.reference import HealthyReference, Pair
from carpalknee_app.wrist.fitting.result import WristFit

Verdict = Literal["normal", "dissociated", "undetermined"]

# In mm. A finding needs a gap on its own side, or within the leeway of it, and an interval short of the other side.
HEALTHY_GAP, DISSOCIATED_GAP, LEEWAY = 2.0, 3.0, 0.2
WIDEST_OPENING = 1.8  # mm through the motion. A real healthy joint changed by 1.3, and the fit adds its own
LEAST_MOTION = 20.0  # degrees of deviation: a dynamic injury looks normal at rest
LEAST_FITTED = 0.8  # of the frames
WORST_SCALE = 0.05
PAPER_DISTANCE, PAPER_RATIO = 2.5, 0.33  # the paper chose both on its own test set
LEAST_RATIO = 2 / 3  # a dynamic injury shows at one end of the motion only
RELIABILITY_FLOOR = 0.3  # mm: so that no one frame takes all the weight
BAND_ANGLES = 7
BAND_MARGIN = 1.0


@dataclass(frozen=True, eq=False)
class PairTest:
    """Two bones against the healthy reference. Frames that did not fit are NaN."""

    pair: Pair
    gaps: Array  # (F,) mm
    distances: Array  # (F,): Eq. 14
    weighted_distance: float  # their mean, weighted by reliability
    threshold: float  # over which a frame is abnormal
    least_ratio: float

    @property
    def normal_ratio(self) -> float:
        return float(np.mean(self.distances[np.isfinite(self.distances)] <= self.threshold))

    @property
    def widest_gap(self) -> float:
        return float(steadied(self.gaps[np.isfinite(self.gaps)]).max())

    @property
    def abnormal(self) -> bool:
        return self.normal_ratio <= self.least_ratio


@dataclass(frozen=True, eq=False)
class Finding:
    verdict: Verdict
    reasons: tuple[str, ...]
    key_frame: int  # where the gap is widest
    widest_gap: float  # mm
    interval: float  # mm either way, for 95%
    opening: float  # mm: the widest gap less the narrowest
    motion: float  # degrees of deviation
    wide_frames: tuple[int, ...]  # whose gap is over a healthy one
    test: PairTest
    reference_title: str
    synthetic_reference: bool
    healthy_band: dict[str, Array]  # each measure's healthy range, as (2, N), over the run's own motion
    made_by: str  # the version of this program

    def is_outdated(self, fit: WristFit) -> bool:
        """Whether the frames that it rests on are no longer the fitted ones."""
        return not np.array_equal(np.isfinite(self.test.gaps), fit.fitted)


def compare_pair(fit: WristFit, reference: HealthyReference, pair: Pair, *, paper_thresholds: bool = False) -> PairTest:
    wrist = Wrist(fit.wrist.shapes, fit.wrist.poses[fit.fitted])
    own, threshold = reference.distances(wrist, pair)
    first, second = ((bone_mesh(wrist.shapes[bone]), wrist.poses[:, bone]) for bone in pair)
    weighted = np.average(own, weights=1 / (fit.reliability[fit.fitted] ** 2 + RELIABILITY_FLOOR**2))
    limits = (PAPER_DISTANCE, PAPER_RATIO) if paper_thresholds else (threshold, LEAST_RATIO)
    return PairTest(pair, fit.by_frame(joint_gaps(*first, *second)), fit.by_frame(own), float(weighted), *limits)


def steadied(gaps: Array) -> Array:
    """Medians of three, so that one stray frame never sets the widest gap. At the ends, by Tukey's end-point rule."""
    steady = ndimage.median_filter(gaps, 3)
    if len(gaps) > 3:
        inner = steady[[1, -2]]
        steady[[0, -1]] = np.median([gaps[[0, -1]], inner, 3 * inner - 2 * steady[[2, -3]]], axis=0)
    return steady


def diagnose(fit: WristFit, reference: HealthyReference, *, paper_thresholds: bool = False) -> Finding:
    """The gap decides. A reference of real wrists can only withhold `normal`, and a synthetic one not even that."""
    test = compare_pair(fit, reference, (SCAPHOID, LUNATE), paper_thresholds=paper_thresholds)
    frames = np.flatnonzero(fit.fitted)
    gaps = steadied(fit.gaps[frames])
    key_frame = int(frames[np.lexsort((-np.abs(fit.gaps[frames] - gaps), gaps))[-1]])
    widest, interval, opening = float(gaps.max()), float(fit.intervals[key_frame, 0]), float(np.ptp(gaps))
    motion = float(np.ptp(fit.measures[DEVIATION][frames]))

    narrow, wide = widest <= HEALTHY_GAP + LEEWAY, widest >= DISSOCIATED_GAP - LEEWAY
    doubts = {
        f"Only {len(frames)} of {len(fit.fitted)} frames fitted.": fit.fitted.mean() < LEAST_FITTED,
        "A view from the side does not show the gap.": not fit.sees("front"),
        f"The wrist deviates through only {motion:.0f}°, and a dynamic injury can take {LEAST_MOTION:.0f}° to show.": (
            motion < LEAST_MOTION
        ),
        f"The scale is known only to {fit.scale_uncertainty:.0%}. Give the distance to the wrist, or its own bones.": (
            fit.scale_uncertainty > WORST_SCALE
        ),
        "The paper's method gives the gap no interval.": np.isnan(interval),
        f"The widest gap lies between a healthy {HEALTHY_GAP:g} mm and a dissociated {DISSOCIATED_GAP:g} mm.": not (
            narrow or wide
        ),
        f"The widest gap's interval reaches {DISSOCIATED_GAP:g} mm.": narrow and widest + interval >= DISSOCIATED_GAP,
        f"The widest gap's interval reaches down to {HEALTHY_GAP:g} mm.": wide and widest - interval <= HEALTHY_GAP,
    }
    if narrow:
        doubts[f"One frame has a gap of {DISSOCIATED_GAP:g} mm or more. Check its fit."] = bool(
            fit.gaps[frames].max() >= DISSOCIATED_GAP
        )
        doubts[f"The gap opens by {opening:.1f} mm, which is more than a healthy one does."] = opening > WIDEST_OPENING
        doubts["The two bones do not lie as they do in the healthy reference."] = (
            test.abnormal and not reference.model.synthetic
        )
    reasons = tuple(reason for reason, holds in doubts.items() if holds)
    verdict: Verdict = "undetermined" if reasons else "dissociated" if wide else "normal"
    over = tuple(frames[gaps > HEALTHY_GAP].tolist())
    return Finding(
        verdict=verdict,
        reasons=reasons,
        key_frame=key_frame,
        widest_gap=widest,
        interval=interval,
        opening=opening,
        motion=motion,
        wide_frames=over,
        test=test,
        reference_title=reference.title,
        synthetic_reference=reference.model.synthetic,
        healthy_band=_healthy_band(fit, reference),
        made_by=__version__,
    )


def _healthy_band(fit: WristFit, reference: HealthyReference) -> dict[str, Array]:
    """The healthy range of each measure, along the straight line that best fits the run's flexion and deviation."""
    angles = np.column_stack([fit.measures[key][fit.fitted] for key in (FLEXION, DEVIATION)])
    along = fit.measures[fit.along][fit.fitted]
    centred = along - along.mean()
    slopes = centred @ (angles - angles.mean(0)) / ((centred**2).sum() + 1e-9)

    places = np.linspace(along.min() - BAND_MARGIN, along.max() + BAND_MARGIN, BAND_ANGLES)
    line = angles.mean(0) + np.outer(places - along.mean(), slopes)
    return reference.band(np.radians(line))
