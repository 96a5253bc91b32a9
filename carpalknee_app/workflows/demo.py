"""Both jobs on the built-in anatomy."""

from dataclasses import replace
from pathlib import Path

from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.knee import knee_scans
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows.export import export_report
from carpalknee_app.workflows.knee import build_knee
from carpalknee_app.workflows.planning import plan_graft
from carpalknee_app.workflows.runs import with_run
from carpalknee_app.workflows.views import View
from carpalknee_app.workflows.wrist import fit_wrist

DEMO_WRIST = SyntheticWrist(seed=1, dissociation=2.8)  # a dynamic injury, which looks normal in radial deviation
DEMO_FILES = ("knee.h5", "knee.png", "knee.pdf", "knee-scans", "wrist.h5", "wrist.png", "wrist.pdf", "wrist-run.dcm")
DEMO_NOTE = "A demo on synthetic anatomy. It is no patient."


def knee_demo(project: Project, progress: Progress = SILENT) -> Project:
    progress.report("Sculpting the synthetic knee")
    scans = tuple(replace(scan, name=f"synthetic-{scan.name}") for scan in knee_scans())
    return plan_graft(
        build_knee(replace(project, knee_scans=scans, notes=DEMO_NOTE), "right", progress=progress), "Plan 1"
    )


def wrist_demo(project: Project, progress: Progress = SILENT) -> Project:
    """The demo's wrist is not among those of the built-in model."""
    progress.report("Sculpting the synthetic wrist")
    simulated = simulate_run(DEMO_WRIST.limb, progress=progress)
    return fit_wrist(with_run(replace(project, notes=DEMO_NOTE), simulated.run), progress=progress)


def write_demo(folder: Path, progress: Progress = SILENT) -> list[Path]:
    """Save each demo's project, its picture, its report, and its inputs as files to try the other commands on."""
    knee, wrist = knee_demo(Project(), progress), wrist_demo(Project(), progress)
    assert knee.knee_model and wrist.wrist_fit and wrist.run
    progress.report("Writing the demo")
    save_project(knee, folder / "knee.h5")
    save_project(wrist, folder / "wrist.h5")
    for name, project, value in (("knee", knee, 60), ("wrist", wrist, len(wrist.run.frames) - 1)):
        View(project, values=[value]).export_picture(folder / f"{name}.png")
        export_report(project, folder / f"{name}.pdf")
    for scan in knee.knee_scans:
        write_bones(folder / "knee-scans" / scan.name, scan.meshes)
    write_run(folder / "wrist-run.dcm", wrist.run, SOURCE_TO_DETECTOR)
    return [folder / name for name in DEMO_FILES]
