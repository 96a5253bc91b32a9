"""From a fit to a finding: the paper's test of any two bones (section V-C), and the gap that decides."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from carpalknee_app import __version__
from carpalknee_app.arrays import Array
from carpalknee_app.wrist.anatomy.bones import LUNATE, SCAPHOID, Wrist, bone_mesh
from carpalknee_app.wrist.anatomy.measures import DEVIATION, FLEXION, GAP, joint_gaps
from carpalknee_app.wrist.assessment.reference import HealthyReference, Pair
from carpalknee_app.wrist.fitting.result import WristFit

Verdict = Literal["normal", "dissociated", "undetermined"]

# A finding needs a gap on its own side, or within the leeway of it, and an interval short of the other side.
HEALTHY_GAP = 2.0  # mm
DISSOCIATED_GAP = 3.0  # mm
LEEWAY = 0.2  # mm

WIDEST_OPENING = 1.8  # mm through the motion. A real healthy joint changed by 1.3, and the fit adds its own
LEAST_MOTION = 20.0  # degrees of deviation: a dynamic injury looks normal at rest
LEAST_FITTED = 0.8  # of the frames: the widest gap may lie in those that are missing
WORST_SCALE = 0.05  # the share by which lengths may be wrong

# The paper chose both on its own test set.
PAPER_DISTANCE = 2.5  # by Eq. 14
PAPER_RATIO = 0.33  # of the frames, that are normal

LEAST_RATIO = 2 / 3  # a dynamic injury shows at one end of the motion only
RELIABILITY_FLOOR = 0.3  # mm: so that no one frame takes all the weight

BAND_ANGLES = 7  # The healthy band is smooth, so a few angles draw it.
BAND_MARGIN = 1.0  # degrees past each end of the motion, so that a single frame has a band too


@dataclass(frozen=True, eq=False)
class PairTest:
    """Two bones against the healthy reference. Frames that did not fit are NaN."""

    pair: Pair
    gaps: Array  # (F,) mm
    distances: Array  # (F,): Eq. 14
    weighted_distance: float  # their mean, weighted by reliability
    threshold: float  # over which a frame is abnormal
    least_ratio: float  # of normal frames, at or under which the run is abnormal

    @property
    def normal_ratio(self) -> float:
        distances = self.distances[np.isfinite(self.distances)]
        return float(np.mean(distances <= self.threshold))

    @property
    def widest_gap(self) -> float:
        gaps = self.gaps[np.isfinite(self.gaps)]
        return float(steadied(gaps).max())

    @property
    def abnormal(self) -> bool:
        return self.normal_ratio <= self.least_ratio


@dataclass(frozen=True, eq=False)
class Finding:
    """What was found in a fit, with all that it takes to show it again."""

    verdict: Verdict
    reasons: tuple[str, ...]  # why it is undetermined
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


@dataclass(frozen=True, kw_only=True)
class _GapSummary:
    """The scapholunate gap through a run, in mm. All but `widest_single` are of the steadied gaps."""

    key_frame: int
    widest: float
    interval: float
    opening: float
    wide_frames: tuple[int, ...]
    widest_single: float

    @property
    def is_narrow(self) -> bool:
        return self.widest <= HEALTHY_GAP + LEEWAY

    @property
    def is_wide(self) -> bool:
        return self.widest >= DISSOCIATED_GAP - LEEWAY


def diagnose(fit: WristFit, reference: HealthyReference, *, paper_thresholds: bool = False) -> Finding:
    """The gap decides. A reference of real wrists can only withhold `normal`, and a synthetic one not even that."""
    test = compare_pair(fit, reference, (SCAPHOID, LUNATE), paper_thresholds=paper_thresholds)
    gap = _summarise_gap(fit)
    motion = float(np.ptp(fit.measures[DEVIATION][fit.fitted]))

    reasons = [*_reasons_in_run(fit, motion), *_reasons_in_gap(gap)]
    if gap.is_narrow and test.abnormal and not reference.model.synthetic:
        reasons.append("The two bones do not lie as they do in the healthy reference.")

    verdict: Verdict = "dissociated" if gap.is_wide else "normal"
    return Finding(
        verdict="undetermined" if reasons else verdict,
        reasons=tuple(reasons),
        key_frame=gap.key_frame,
        widest_gap=gap.widest,
        interval=gap.interval,
        opening=gap.opening,
        motion=motion,
        wide_frames=gap.wide_frames,
        test=test,
        reference_title=reference.title,
        synthetic_reference=reference.model.synthetic,
        healthy_band=_healthy_band(fit, reference),
        made_by=__version__,
    )


def compare_pair(fit: WristFit, reference: HealthyReference, pair: Pair, *, paper_thresholds: bool = False) -> PairTest:
    """The paper's test of two bones. Its thresholds are the reference's own, unless the paper's are asked for."""
    shapes = fit.wrist.shapes
    poses = fit.wrist.poses[fit.fitted]
    first, second = pair
    gaps = joint_gaps(bone_mesh(shapes[first]), poses[:, first], bone_mesh(shapes[second]), poses[:, second])

    distances, threshold = reference.distances(Wrist(shapes, poses), pair)
    weights = 1 / (fit.reliability[fit.fitted] ** 2 + RELIABILITY_FLOOR**2)
    return PairTest(
        pair=pair,
        gaps=fit.by_frame(gaps),
        distances=fit.by_frame(distances),
        weighted_distance=float(np.average(distances, weights=weights)),
        threshold=PAPER_DISTANCE if paper_thresholds else threshold,
        least_ratio=PAPER_RATIO if paper_thresholds else LEAST_RATIO,
    )


def steadied(gaps: Array) -> Array:
    """Medians of three, so that one stray frame never sets the widest gap. At the ends, by Tukey's end-point rule."""
    steady = ndimage.median_filter(gaps, 3)
    if len(gaps) > 3:
        next_to_ends = steady[[1, -2]]
        extrapolated = 3 * next_to_ends - 2 * steady[[2, -3]]
        steady[[0, -1]] = np.median([gaps[[0, -1]], next_to_ends, extrapolated], axis=0)
    return steady


def _summarise_gap(fit: WristFit) -> _GapSummary:
    frames = np.flatnonzero(fit.fitted)
    single = fit.gaps[frames]
    steady = steadied(single)

    # Of the frames that share the widest steadied gap, the key frame is the one whose own gap is nearest to it.
    order = np.lexsort((-np.abs(single - steady), steady))
    key_frame = int(frames[order[-1]])
    return _GapSummary(
        key_frame=key_frame,
        widest=float(steady.max()),
        interval=float(fit.interval(GAP)[key_frame]),
        opening=float(np.ptp(steady)),
        wide_frames=tuple(frames[steady > HEALTHY_GAP].tolist()),
        widest_single=float(single.max()),
    )


def _reasons_in_run(fit: WristFit, motion: float) -> Iterator[str]:
    """Why the run cannot give a finding, whatever its gap."""
    if fit.fitted.mean() < LEAST_FITTED:
        yield f"Only {fit.fitted.sum()} of {len(fit.fitted)} frames fitted."
    if not fit.sees("front"):
        yield "A view from the side does not show the gap."
    if motion < LEAST_MOTION:
        yield (
            f"The wrist deviates through only {motion:.0f}°, and a dynamic injury can take {LEAST_MOTION:.0f}° to show."
        )
    if fit.scale_uncertainty > WORST_SCALE:
        yield (
            f"The scale is known only to {fit.scale_uncertainty:.0%}. Give the distance to the wrist, or its own bones."
        )


def _reasons_in_gap(gap: _GapSummary) -> Iterator[str]:
    """Why the gap is neither clearly healthy nor clearly dissociated."""
    if np.isnan(gap.interval):
        yield "The paper's method gives the gap no interval."

    if gap.is_narrow:
        if gap.widest + gap.interval >= DISSOCIATED_GAP:
            yield f"The widest gap's interval reaches {DISSOCIATED_GAP:g} mm."
        if gap.widest_single >= DISSOCIATED_GAP:
            yield f"One frame has a gap of {DISSOCIATED_GAP:g} mm or more. Check its fit."
        if gap.opening > WIDEST_OPENING:
            yield f"The gap opens by {gap.opening:.1f} mm, which is more than a healthy one does."
    elif gap.is_wide:
        if gap.widest - gap.interval <= HEALTHY_GAP:
            yield f"The widest gap's interval reaches down to {HEALTHY_GAP:g} mm."
    else:
        yield f"The widest gap lies between a healthy {HEALTHY_GAP:g} mm and a dissociated {DISSOCIATED_GAP:g} mm."


def _healthy_band(fit: WristFit, reference: HealthyReference) -> dict[str, Array]:
    """The healthy range of each measure, along the straight line that best fits the run's flexion and deviation."""
    angles = np.column_stack([fit.measures[key][fit.fitted] for key in (FLEXION, DEVIATION)])
    along = fit.measures[fit.along][fit.fitted]
    centred = along - along.mean()
    slopes = centred @ (angles - angles.mean(0)) / ((centred**2).sum() + 1e-9)

    places = np.linspace(along.min() - BAND_MARGIN, along.max() + BAND_MARGIN, BAND_ANGLES)
    line = angles.mean(0) + np.outer(places - along.mean(), slopes)
    return reference.band(np.radians(line))
