"""Shape models in statismo's format 0.9, which Scalismo reads too."""

from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path

import h5py
import numpy as np

from carpalknee_app.arrays import Array
from carpalknee_app.stats.gaussian import GaussianModel


def write_statismo(path: Path, model: GaussianModel, triangles: Array) -> None:
    """The model is of the points' coordinates, in the order x1 y1 z1 x2."""
    contents = BytesIO()
    with h5py.File(contents, "w") as file:
        file["version/majorVersion"] = np.int32(0)
        file["version/minorVersion"] = np.int32(9)
        _write_representer(file.create_group("representer"), model.mean.reshape(-1, 3), triangles)
        _write_model(file.create_group("model"), model)
        _write_provenance(file.create_group("modelinfo"))
    path.write_bytes(contents.getvalue())


def _write_representer(group: h5py.Group, points: Array, triangles: Array) -> None:
    group.attrs["name"] = np.bytes_("itkStandardMeshRepresenter")
    group.attrs["datasetType"] = np.bytes_("POLYGON_MESH")
    group["points"] = points.T.astype(np.float32)
    group["cells"] = triangles.T.astype(np.int32)


def _write_model(group: h5py.Group, model: GaussianModel) -> None:
    group["mean"] = model.mean.astype(np.float32)
    group["pcaBasis"] = model.modes.T.astype(np.float32)
    group["pcaVariance"] = model.variances.astype(np.float32)
    group["noiseVariance"] = np.zeros(1, np.float32)


def _write_provenance(group: h5py.Group) -> None:
    now = np.bytes_(datetime.now(UTC).ctime())
    group["build-time"] = now

    builder = group.create_group("modelBuilder-0")
    builder["buildTime"] = now
    builder["builderName"] = np.bytes_("CarpalKnee")
    builder.create_group("parameters")
    builder.create_group("dataInfo")
