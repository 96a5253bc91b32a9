"""OpenSim's motion files."""

from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array


def write_motion(path: Path, title: str, seconds: Array, columns: dict[str, Array]) -> None:
    """Angles are in degrees, and lengths in metres."""
    headings = ["time", *columns]
    table = np.column_stack([seconds, *columns.values()])
    header = [
        title,
        "version=1",
        f"nRows={len(seconds)}",
        f"nColumns={len(headings)}",
        "inDegrees=yes",
        "endheader",
        "\t".join(headings),
    ]
    np.savetxt(path, table, fmt="%.8f", delimiter="\t", header="\n".join(header), comments="")
