"""The project: one HDF5 file that holds its inputs and its results. docs/project-file.md gives the layout."""

from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import h5py

from carpalknee_app import __version__
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.mesh import Mesh
from carpalknee_app.io.files import existing_file, replacing
from carpalknee_app.io.hdf5 import read_fields, write_fields
from carpalknee_app.knee.anatomy.footprints import Footprints
from carpalknee_app.knee.anatomy.scans import Knee, KneeScan
from carpalknee_app.knee.model import KneeModel
from carpalknee_app.knee.planning.graft import GraftPlan
from carpalknee_app.wrist.anatomy.bones import Subject, WristScan
from carpalknee_app.wrist.fitting.result import WristFit
from carpalknee_app.wrist.training.model import WristModel
from carpalknee_app.wrist.training.segmentation import Segmentation
from carpalknee_app.xray.acquisition.run import Run
from carpalknee_app.xray.result import Fit, Track

FORMAT = "CarpalKnee project"
# The names of these fields, and of those within them, are the format: a rename needs a new version and a migration.
FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class OtherRun:
    """The other wrist's, or the same wrist's at another time."""

    run: Run
    fit: WristFit


@dataclass(frozen=True, eq=False)
class Project:
    knee_scans: tuple[KneeScan, ...] = ()
    aligned_knee: Knee | None = None  # only while there is no model, which holds its own
    knee_model: KneeModel | None = None
    footprints: Footprints | None = None
    plans: tuple[GraftPlan, ...] = ()
    segmentation: Segmentation | None = None
    cohort: tuple[Subject, ...] = ()
    wrist_model: WristModel | None = None
    run: Run | None = None
    second_run: Run | None = None  # another view of the same motion
    own_bones: WristScan | None = None
    wrist_fit: WristFit | None = None
    track: Track | None = None  # A run has this or a wrist's fit, and never both.
    other_run: OtherRun | None = None
    loose_meshes: dict[str, Mesh] = field(default_factory=dict)  # opened only to be looked at
    paper_thresholds: bool = False  # for the Mahalanobis distance
    notes: str = ""

    @property
    def fit(self) -> Fit | None:
        return self.wrist_fit or self.track

    @property
    def knee(self) -> Knee | None:
        return self.knee_model.knee if self.knee_model else self.aligned_knee


def save_project(project: Project, path: Path) -> None:
    # HDF5 does not survive a write that fails, as on a full disk. So it writes to memory.
    with h5py.File(image := BytesIO(), "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION, written_by=__version__)
        write_fields(file, project)
    with replacing(path) as draft:
        draft.write_bytes(image.getbuffer())


def is_project(path: Path) -> bool:
    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return bool(file.attrs.get("format") == FORMAT)
    return False


def open_project(path: Path) -> Project:
    """Read the whole project. The file is not held open, and is never changed."""
    existing_file(path)
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not a CarpalKnee project. Choose a .h5 file that CarpalKnee saved.")
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != FORMAT:
                raise InputError(f"{path} is another program's HDF5 file. Choose one that CarpalKnee saved.")
            if file.attrs["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path} was saved by a newer CarpalKnee ({file.attrs['written_by']}). Update to open it."
                )
            return read_fields(file, Project)
    except (OSError, KeyError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise InputError(f"{path} is damaged and cannot be opened. Use a backup, or build it again.") from error
