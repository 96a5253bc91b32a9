"""Numbers with their units. A measure's key ends in its unit."""

import numpy as np


def counted(count: int, noun: str) -> str:
    """Such as `1 frame` or `1,200 frames`."""
    plural = "" if count == 1 else "s"
    return f"{count:,} {noun}{plural}"


def unit_of(key: str) -> str:
    return "°" if key.endswith("_deg") else " mm"


def with_unit(title: str, key: str) -> str:
    """Such as `Flexion (°)`."""
    return f"{title} ({unit_of(key).strip()})"


def qualified(key: str, word: str) -> str:
    """The key with a word before its unit."""
    name, unit = key.rsplit("_", 1)
    return f"{name}_{word}_{unit}"


def digits_of(key: str) -> int:
    return 0 if key.endswith("_deg") else 1


def quantity(key: str, value: float, interval: float = np.nan) -> str:
    """Such as `2.1 ± 0.4 mm`."""
    digits = digits_of(key)
    spread = "" if np.isnan(interval) else f" ± {interval:.{digits}f}"
    return f"{value:z.{digits}f}{spread}{unit_of(key)}"
