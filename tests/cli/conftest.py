import pydicom
import pytest

from carpalknee_app.cli.main import main
from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.project import save_project
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.population import SyntheticWrist
from tests.cli.support import ANNA, BORIS


@pytest.fixture
def run(capsys):
    """Runs a command and checks its status. It returns standard output, or standard error if the command fails."""

    def command(*words, status=0):
        got = main([str(word) for word in words])
        said = capsys.readouterr()
        assert got == status, said.err
        return said.err if status else said.out

    return command


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    """A folder with a short run of each of two patients, `a.dcm` and `b.dcm`, whose tags name them."""
    folder = tmp_path_factory.mktemp("films")
    simulated = simulate_run(SyntheticWrist(seed=5).limb, seed=5, frames=3, size=384)
    for name, identity in (("a.dcm", ANNA), ("b.dcm", BORIS)):
        write_run(folder / name, simulated.run, SOURCE_TO_DETECTOR)
        tags = pydicom.dcmread(folder / name)
        tags.update(identity)
        tags.save_as(folder / name)
    return folder


@pytest.fixture
def knee_file(knee_project, tmp_path):
    save_project(knee_project, tmp_path / "knee.h5")
    return tmp_path / "knee.h5"


@pytest.fixture
def wrist_file(wrist_project, tmp_path):
    save_project(wrist_project, tmp_path / "wrist.h5")
    return tmp_path / "wrist.h5"
