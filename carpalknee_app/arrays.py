"""The array type of every signature. Shapes and units are given in docstrings."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
