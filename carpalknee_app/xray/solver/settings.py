"""The rigid solver's tuned values."""

from dataclasses import dataclass


@dataclass(frozen=True)
class RigidSettings:
    """Lengths are in mm and angles in degrees."""

    # The pyramid.
    # Its levels' pixels, from the coarsest, for meshes the size of a knee's.
    pixels: tuple[float, float, float, float] = (2.6, 1.6, 1.0, 0.6)
    # The root mean square radius of such a mesh.
    knee_radius: float = 35.0
    # The pixels follow the meshes' size within these factors, since an image's detail does not follow it for ever.
    pixel_scale_limits: tuple[float, float] = (0.6, 1.3)

    # Each step.
    # Standard deviations of a pose about where it is expected, along and about the camera's axes.
    expected_shift: tuple[float, float, float] = (15.0, 15.0, 8.0)
    expected_turn: tuple[float, float, float] = (12.0, 12.0, 20.0)
    # In the level's pixels, across the beam. The image says nothing of what lies further off.
    longest_step: float = 2.0
    # In standard deviations, for the cortex and the swelling.
    longest_appearance_step: float = 1.0

    # Settling a rough start.
    # How far from its start a mesh is looked for, in the level's pixels.
    search_reach: int = 9
    # Turns in the image to try, since a correlation over shifts finds none.
    search_spins: tuple[float, ...] = (0.0, -12.0, 12.0)
    # The best of those trials are refined, since the coarsest level may rank them wrongly.
    search_starts: int = 4
    settling_steps: int = 4
    # For bone against metal: enough for each to reach its own best pose.
    material_steps: int = 3
    # The correlation at which no other polarity need be tried.
    convincing: float = 0.7

    # Following a run.
    # For each frame in one view. Each further view makes a step surer, and saves one.
    following_steps: int = 3
    # A frame that falls under this share of the starts' correlation is searched afresh.
    search_below: float = 0.9
    # A frame that stays under this share is lost.
    lost: float = 0.7
    # The cortex is fitted to this many images, over all views. A run no longer than this gets two last steps a level.
    key_frames: int = 6
    appearance_steps: int = 2

    # Judging the result.
    # A mesh laid on the wrong bone stays under this correlation.
    least_correlation: float = 0.45
    # The percentile that gives a mesh's usual correlation, however many frames are lost.
    usual_percentile: float = 90.0
    # Of the distance that one view gives, since the size of a shadow is all that tells it.
    depth_uncertainty: float = 0.008
    # The share of that variance which bodies that a prior links have in common.
    linked_share: float = 0.98
    # A factor on the posterior's standard deviations, which leave out the faults of the model.
    inflation: float = 2.0


DEFAULT_SETTINGS = RigidSettings()
