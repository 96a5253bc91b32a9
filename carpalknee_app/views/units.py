"""Numbers with their units. A measure's key ends in its unit."""

import numpy as np


def unit_of(key: str) -> str:
    return "°" if key.endswith("_deg") else " mm"


def qualified(key: str, word: str) -> str:
    """The key with a word before its unit."""
    return f"_{word}_".join(key.rsplit("_", 1))


def digits_of(key: str) -> int:
    return 0 if key.endswith("_deg") else 1


def quantity(key: str, value: float, interval: float = np.nan) -> str:
    digits = digits_of(key)
    return f"{value:z.{digits}f}{'' if np.isnan(interval) else f' ± {interval:.{digits}f}'}{unit_of(key)}"
