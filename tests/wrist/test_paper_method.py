from dataclasses import replace

import numpy as np
import pytest

from carpalknee_app.cli.main import main
from carpalknee_app.geometry.transforms import shift, turn
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.workflows.runs import add_run
from carpalknee_app.workflows.wrist import fit_wrist
from carpalknee_app.wrist.anatomy.bones import SCAPHOID, Wrist
from carpalknee_app.wrist.paper.enhancement import enhanced
from carpalknee_app.wrist.paper.line_search import sweep
from carpalknee_app.wrist.paper.validation import fit_errors
from tests.support import in_plane_error, remeasured


@pytest.mark.parametrize(
    ("cost", "moved_to", "is_minimum"),
    [
        (lambda x: (x[0] - 1.5) ** 2, 1.5, True),
        (lambda x: -((x[0] - 0.2) ** 2), -1, False),
        (lambda x: (x[0] - 9) ** 2, 1, False),
    ],
)
def test_the_papers_three_cases_of_a_parabola(cost, moved_to, is_minimum):
    values, all_minima = sweep(cost, np.zeros(1), [0], np.ones(1))
    assert (values[0], all_minima) == (pytest.approx(moved_to), is_minimum)


def test_diffusion_smooths_noise_and_keeps_an_edge():
    image = (np.arange(60) >= 30) + np.random.default_rng(0).normal(0, 0.05, (60, 60))
    smooth = enhanced(image)
    assert smooth[:, :28].std() < 0.5 * 0.1
    assert (smooth[:, 30] - smooth[:, 29]).mean() == pytest.approx(2, abs=0.1)


def test_the_papers_method_follows_a_run_to_about_its_own_accuracy(wrist_case):
    run = replace(wrist_case.run, frames=wrist_case.run.frames[:3])
    fit = fit_wrist(add_run(Project(), run), wrist_case.radius_at, method="paper").wrist_fit
    assert (fit.method, fit.fitted.all(), np.isnan(fit.intervals).all()) == ("paper", True, True)
    assert in_plane_error(fit, wrist_case.poses[:3]) < 1.0


def test_table_ones_errors_by_hand(wrist_case, wrist_project):
    shapes, poses = wrist_case.wrist.neutral.shapes, wrist_case.poses
    exact = replace(wrist_project.wrist_fit, bones=Wrist(shapes, np.array([np.eye(4)] * 10)).meshes)
    errors = fit_errors(remeasured(exact, poses=shift(np.array([3.0, -4, 12])) @ poses), shapes, poses)
    assert errors.vertices == pytest.approx(np.tile([13, 3, 12, 4], (8, 1)))
    assert np.array(list(errors.measures.values())) == pytest.approx(0, abs=1e-6)
    flexed = poses.copy()
    flexed[:, SCAPHOID] = turn(np.radians(7) * poses[:, 0, :3, 0], poses[:, SCAPHOID, :3, 3]) @ poses[:, SCAPHOID]
    assert fit_errors(remeasured(exact, poses=flexed), shapes, poses).measures[
        "scapholunate_angle_deg"
    ] == pytest.approx(-7)


def test_both_tables_from_the_command_line(wrist_case, wrist_project, tmp_path, capsys):
    words = ["wrist", "validate", wrist_case.folder / "cohort", "--subjects", 1, "--frames", 1, "--paper-subjects", 1]
    assert main([str(word) for word in words]) == 0
    said = capsys.readouterr().out
    assert [line.split(":")[0] for line in said.splitlines() if "1 of 1 subjects" in line] == [
        "Default",
        "Paper",
        "Paper, no local scale",
    ]

    save_project(wrist_project, tmp_path / "fit.h5")
    for scan in wrist_case.wrist.subject().scans:
        write_bones(tmp_path / "ct" / scan.name, scan.meshes)
    assert (
        main(
            [
                str(word)
                for word in (
                    "wrist",
                    "validate",
                    "--real",
                    tmp_path / "fit.h5",
                    tmp_path / "ct",
                    "--plot",
                    tmp_path / "p.png",
                )
            ]
        )
        == 0
    )
    assert float(capsys.readouterr().out.split("Average: ")[1].split("±")[0]) < 0.93
    assert (tmp_path / "p.png").stat().st_size > 5000
