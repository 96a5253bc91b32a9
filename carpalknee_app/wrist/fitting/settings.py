"""The wrist solver's tuned values."""

from dataclasses import dataclass
from enum import Enum, auto

# The pyramid levels' pixels in mm. Each passes detail from about one pixel to three.
COARSE = 1.7
MEDIUM = 1.1
FINE = 0.7
FINEST = 0.45
# Flesh and marrow draw a bone's edge outwards less in this level. It is too noisy to judge a match by.
EDGES = 0.36


class Unknowns(Enum):
    """What a step solves for. Each takes in those before it."""

    POSES = auto()  # each frame's state
    OFFSET = auto()  # the person's offset from the mean pose
    SHAPE = auto()  # the bodies' shapes and cortices


@dataclass(frozen=True)
class Stage:
    """Some steps in each of some pyramid levels."""

    pixels: tuple[float, ...]
    steps: int
    unknowns: Unknowns = Unknowns.POSES


@dataclass(frozen=True)
class FitSettings:
    """Lengths are in mm and angles in degrees."""

    # The search, by correlation.
    # The coarsest pixel at which the carpals still show apart.
    search_pixel: float = 1.3
    # Round the radius's end, all that can hold part of the wrist.
    wrist_reach: float = 72.0
    # From the middle of the image, as a share of its longer side: a little past its edge.
    field_share: float = 0.55
    # But no further than the corner of the largest detector.
    widest_field: float = 260.0
    # From a click to the middle of the radius's end. Two starts this near each other are at one place.
    click_uncertainty: float = 18.0
    # Apparent sizes are tried this share apart, over this many standard deviations either way.
    zoom_step: float = 0.09
    zoom_reach: float = 1.6
    # The share of its score that a place loses at one standard deviation of apparent size.
    zoom_cost: float = 0.05
    # With no click, one strong false place must not take every start.
    starts_per_place: int = 3

    # Choosing among the search's starts. In coarse levels a finger's joints can pass for a carpus, so the finest
    # decides. One start in `thinning` is kept after the first stage, and the last takes `judged_at_once` at a time.
    screen_starts: Stage = Stage((COARSE, MEDIUM), 3)
    thinning: int = 3
    rank_starts: Stage = Stage((COARSE, MEDIUM), 2, Unknowns.SHAPE)
    judge_starts: Stage = Stage((MEDIUM, FINE, FINEST), 2, Unknowns.SHAPE)
    judged_at_once: int = 2
    # The margin of correlation at which the search can stop.
    convincing: float = 0.05

    # The search in a second view, along the first one's ray.
    # It reaches this many standard deviations of the distance either way, and a little more, in short steps.
    ray_deviations: float = 3.0
    ray_margin: float = 10.0
    ray_step: float = 2.0
    # A peak is the best of this many steps, and the best few peaks are refined.
    ray_peak_width: int = 5
    ray_starts: int = 4
    join_views: Stage = Stage((COARSE, MEDIUM, FINE), 3, Unknowns.SHAPE)

    # Following a run.
    # Each frame starts near its answer, so it needs no coarse level. After a jump or a gap, it does.
    follow: Stage = Stage((MEDIUM, FINE), 2)
    recover: Stage = Stage((COARSE, MEDIUM, FINE), 3)
    # A frame under this share of the run's usual correlation is lost.
    lost: float = 0.7
    # A search of the whole frame is slow, so it is made in one of this many lost frames.
    search_every: int = 3

    # Refining a run.
    # Spread over the motion, this many frames give the shape: roughly, and then again after a second following.
    key_frames: int = 10
    rough_shape: Stage = Stage((COARSE, MEDIUM, FINE), 3, Unknowns.SHAPE)
    final_shape: Stage = Stage((FINEST, EDGES), 4, Unknowns.SHAPE)
    # Then every frame. The first of these gives the correlations.
    all_frames: Stage = Stage((FINEST,), 2, Unknowns.OFFSET)
    all_edges: Stage = Stage((EDGES,), 2, Unknowns.OFFSET)
    # A single image has nothing to follow, and takes more steps in place of that.
    single_frame: Stage = Stage((FINE, FINEST), 5, Unknowns.SHAPE)
    single_edges: Stage = Stage((EDGES,), 3, Unknowns.SHAPE)
    # A refit learns again the cortex and the metacarpals, which a fit does not keep.
    restore_shape: Stage = Stage((MEDIUM, FINE), 3, Unknowns.SHAPE)
    # A pinned frame does not move, and takes one step only for its correlation.
    score_pin: Stage = Stage((FINE,), 1)

    # Each step.
    # Past this, the image says nothing of where a bone is going.
    longest_step: float = 3.0
    # Levels coarser than this use the model's whole shaft, guessed or not.
    whole_shaft_pixel: float = 1.0
    # Standard deviations of the forearm's turn, in its own axes, about the facing that the search found.
    forearm_turn: tuple[float, float, float] = (8.0, 30.0, 10.0)
    # The same during the search. In one noisy frame the tilt would wander, and be slow to come back.
    search_turn: tuple[float, float, float] = (2.5, 15.0, 10.0)
    # Standard deviations of the forearm's shift, in the camera's axes, and of its turn, from one frame to the next.
    forearm_shift_step: tuple[float, float, float] = (1.0, 1.0, 0.3)
    forearm_turn_step: tuple[float, float, float] = (0.3, 1.0, 0.5)
    # The power of the frames between in a step's variance: motion keeps its direction a while.
    step_growth: float = 1.5
    # The standard deviation of a distance that is held still.
    held_depth: float = 0.2
    # The share by which the distance that known bones' shadows give may be wrong, since their edges are blurred.
    shadow_uncertainty: float = 0.03

    # The prior on joint spaces.
    # The standard deviation of a closed joint's width about its usual one.
    width_scatter: float = 3.0
    # Bones segmented from CT overlap a little, so even touching is only unlikely.
    touching: float = 0.2
    overlap_scatter: float = 0.4

    # Judging the result.
    # Fits to other body parts and to noise stay under these correlations. From the side the bones pile up, and can
    # mimic far more.
    least_frontal: float = 0.49
    least_lateral: float = 0.68
    least_second_view: float = 0.5
    # Noise moves single frames, so the run as a whole must pass, and each frame come within this of passing.
    slack: float = 0.05
    # The percentile that gives the run's correlation as a whole, however many frames are lost.
    usual_percentile: float = 90.0
    # Of the model's size: from a child's wrist to the largest.
    size_limits: tuple[float, float] = (0.65, 1.4)
    # Of the scaphoid and the lunate, whose joint is what is measured.
    least_in_view: float = 0.9


DEFAULT_SETTINGS = FitSettings()
