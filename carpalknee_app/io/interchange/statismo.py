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
    now = np.bytes_(datetime.now(UTC).ctime())
    with h5py.File(image := BytesIO(), "w") as file:
        file["version/majorVersion"], file["version/minorVersion"] = np.int32(0), np.int32(9)
        file["representer/points"] = model.mean.reshape(-1, 3).T.astype(np.float32)
        file["representer/cells"] = triangles.T.astype(np.int32)
        file["representer"].attrs.update(
            name=np.bytes_("itkStandardMeshRepresenter"), datasetType=np.bytes_("POLYGON_MESH")
        )
        file["model/mean"] = model.mean.astype(np.float32)
        file["model/pcaBasis"] = model.modes.T.astype(np.float32)
        file["model/pcaVariance"] = model.variances.astype(np.float32)
        file["model/noiseVariance"] = np.zeros(1, np.float32)
        file["modelinfo/build-time"] = file["modelinfo/modelBuilder-0/buildTime"] = now
        file["modelinfo/modelBuilder-0/builderName"] = np.bytes_("CarpalKnee")
        for name in ("parameters", "dataInfo"):
            file.create_group(f"modelinfo/modelBuilder-0/{name}")
    path.write_bytes(image.getbuffer())
