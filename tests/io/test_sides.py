"""A side in a file's name is checked against the bones."""

import pytest

from carpalknee_app.errors import InputError
from carpalknee_app.io.meshes.folders import read_cohort
from carpalknee_app.io.meshes.formats import write_mesh
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.notes import collected_notes
from carpalknee_app.simulation.wrist import wrist_template
from carpalknee_app.workflows.knee import align_knee, load_knee_scans
from carpalknee_app.wrist.training.registration import register_subject


def written(folder, scan, pattern):
    for name, mesh in scan.meshes.items():
        write_mesh(folder / pattern.format(name), mesh)
    return (folder / pattern).parent


@pytest.mark.parametrize("pattern", ["scan/{}_L.ply", "Left knee/{}.ply"])
def test_a_right_knee_named_left_needs_its_side_chosen(knee_case, tmp_path, pattern):
    save_project(load_knee_scans(Project(), written(tmp_path, knee_case.scans[0], pattern)), tmp_path / "k.h5")
    project = open_project(tmp_path / "k.h5")
    with pytest.raises(InputError, match="named as a left knee's, but the bones are shaped like a right"):
        align_knee(project, None)
    with collected_notes() as notes:
        assert align_knee(project, "right").study.side == "right"
    assert "named as a left" in notes[0]


def test_a_right_knee_named_right_needs_nothing(knee_case, tmp_path):
    project = load_knee_scans(Project(), written(tmp_path, knee_case.scans[0], "left over/R_{}.ply"))
    assert align_knee(project, None).study.side == "right"


@pytest.mark.parametrize(("pattern", "warned"), [("a/{}_L.ply", True), ("a/Sample1_R_{}_Mesh.ply", False)])
def test_a_right_wrist_named_left_gets_a_note(wrist_case, tmp_path, pattern, warned):
    (subject,) = read_cohort([written(tmp_path, wrist_case.own_bones, pattern)])
    with collected_notes() as notes:
        assert register_subject(subject, wrist_template()).side == "right"
    assert any("named as a left wrist" in each for each in notes) == warned
