"""OpenSim's motion files."""

from pathlib import Path

import numpy as np

from carpalknee_app.arrays import Array


def write_motion(path: Path, title: str, seconds: Array, columns: dict[str, Array]) -> None:
    """Angles are in degrees, and lengths in metres."""
    header = [title, "version=1", f"nRows={len(seconds)}", f"nColumns={len(columns) + 1}", "inDegrees=yes", "endheader"]
    header.append("\t".join(["time", *columns]))
    np.savetxt(path, np.column_stack([seconds, *columns.values()]), "%.8f", "\t", header="\n".join(header), comments="")
