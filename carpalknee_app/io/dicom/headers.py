"""A DICOM image's header: its values, and the times of its frames."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.valuerep import DT, TM

from carpalknee_app.arrays import Array

# A longer value, such as the pixels, stays in the file until it is asked for.
DEFERRED_BYTES = 4096
SECONDS_IN_DAY = 86_400
# The most specific comes first.
TIME_KEYWORDS: dict[str, type[DT | TM]] = {"FrameAcquisitionDateTime": DT, "ContentTime": TM, "AcquisitionTime": TM}

# pydicom would quote a malformed value, which may be the patient's name.
warnings.filterwarnings("ignore", module="pydicom")
pydicom.config.logger.disabled = True


def image_tags(path: Path) -> Dataset | None:
    """The header, if the file is a DICOM image."""
    # Any file may be tried, and pydicom fails on others in ways that it does not list.
    with suppress(Exception):
        tags = pydicom.dcmread(path, stop_before_pixels=True, force=True, defer_size=DEFERRED_BYTES)
        if tags.get("Rows") and tags.get("Columns"):
            return tags
    return None


def frame_count(tags: Dataset) -> int:
    return int(tags.get("NumberOfFrames") or 1)


def tag_text(tags: Dataset, keyword: str) -> str:
    """A value as one line that can be printed. It is empty if the value is missing, or cannot be read."""
    try:
        text = _as_text(tags.get(keyword) or "")
    except Exception:  # pydicom decodes a value when it is first asked for, and fails in ways that it does not list.
        return ""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(printable.split())


def _as_text(value: object) -> str:
    match value:
        case bytes():
            return value.decode(errors="replace")
        case MultiValue():
            # A backslash parts values, and some systems write one inside a name or an ID.
            return "\\".join(map(str, value))
        case _:
            return str(value)


def tag_value(tags: Dataset, *keywords: str, frame: int = 0) -> Any:
    """The first value that any of `keywords` has, or None."""
    for dataset in _datasets_of_frame(tags, frame):
        for keyword in keywords:
            value = dataset.get(keyword)
            if value is not None and value != "":
                return value
    return None


def _datasets_of_frame(tags: Dataset, frame: int) -> Iterator[Dataset]:
    """An enhanced file keeps a value in the frame's functional groups, or in the shared ones."""
    own_groups = tags.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    shared_groups = tags.get("SharedFunctionalGroupsSequence", [])
    for group in (*own_groups, *shared_groups):
        for element in group:
            if element.VR == "SQ":
                yield from element.value
    yield tags


def time_of_day(tags: Dataset, frame: int = 0) -> float:
    """Seconds into the day at which a frame was taken, or NaN. Only their differences are kept."""
    for keyword, parse in TIME_KEYWORDS.items():
        with suppress(ValueError, TypeError):
            if time := parse(tag_value(tags, keyword, frame=frame)):
                return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6
    return np.nan


def frame_times(headers: Sequence[Dataset], count: int) -> Array | None:
    """Each of `count` frames' seconds from the first, by the best source in which they rise."""
    tags = headers[0]
    frames = np.arange(count)
    intervals_ms = np.array(tags.get("FrameTimeVector") or [], float)
    frame_time_ms = float(tags.get("FrameTime") or 0)
    frames_per_second = float(tags.get("CineRate") or np.inf)

    best_first = (
        np.cumsum(intervals_ms) / 1000,
        frame_time_ms / 1000 * frames,
        _stamped_times(headers),
        1 / frames_per_second * frames,
    )
    for times in best_first:
        if count > 1 and len(times) == count and (np.diff(times) > 0).all():
            return times - times[0]
    return None


def _stamped_times(headers: Sequence[Dataset]) -> Array:
    """A run may cross midnight."""
    stamps = np.array([time_of_day(tags, frame) for tags in headers for frame in range(frame_count(tags))])
    return (stamps - stamps[0]) % SECONDS_IN_DAY
