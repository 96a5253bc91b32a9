"""Both jobs on the built-in anatomy."""

from dataclasses import replace
from pathlib import Path

from carpalknee_app.io.dicom.projections import write_run
from carpalknee_app.io.files import AnyPath
from carpalknee_app.io.meshes.folders import write_bones
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.simulation.fluoroscopy import SOURCE_TO_DETECTOR, simulate_run
from carpalknee_app.simulation.knee import knee_scans
from carpalknee_app.simulation.population import SyntheticWrist
from carpalknee_app.workflows.export import export_picture, export_report
from carpalknee_app.workflows.knee import add_knee, build_knee, knee_study
from carpalknee_app.workflows.patients import annotate, label_patient
from carpalknee_app.workflows.planning import plan_graft
from carpalknee_app.workflows.runs import add_run, xray_study
from carpalknee_app.workflows.wrist import fit_wrist

DEMO_WRIST = SyntheticWrist(seed=1, dissociation=2.8)  # a dynamic injury, which looks normal in radial deviation
DEMO_FILES = ("knee.h5", "knee.png", "knee.pdf", "knee-scans", "wrist.h5", "wrist.png", "wrist.pdf", "wrist-run.dcm")
DEMO_LABEL = "Demo"
DEMO_NOTE = "A demo on synthetic anatomy. It is no patient."
PICTURED_FLEXION = 60  # degrees: bent enough to show the notch


def knee_demo(progress: Progress = SILENT) -> Project:
    """A new project with the synthetic knee's model, and a graft plan."""
    progress.report("Sculpting the synthetic knee")
    scans = [replace(scan, name=f"synthetic-{scan.name}") for scan in knee_scans()]
    project = build_knee(add_knee(Project(), scans), "right", progress=progress)
    return _marked_as_demo(plan_graft(project, "Plan 1"))


def wrist_demo(progress: Progress = SILENT) -> Project:
    """A new project with a fitted run. Its wrist is not among those of the built-in model."""
    progress.report("Sculpting the synthetic wrist")
    run = simulate_run(DEMO_WRIST.limb, progress=progress).run
    return _marked_as_demo(fit_wrist(add_run(Project(), run), progress=progress))


def write_demo(folder: AnyPath, progress: Progress = SILENT) -> list[Path]:
    """Save each demo's project, its picture, its report, and its inputs as files to try the other commands on."""
    folder = Path(folder)
    knee = knee_demo(progress)
    wrist = wrist_demo(progress)

    progress.report("Writing the demo")
    _write_results(knee, folder / "knee.h5", slider=PICTURED_FLEXION)
    for scan in knee_study(knee).scans:
        write_bones(folder / "knee-scans" / scan.name, scan.meshes)

    run = xray_study(wrist).views[0]
    _write_results(wrist, folder / "wrist.h5", slider=len(run.frames) - 1)
    write_run(folder / "wrist-run.dcm", run, SOURCE_TO_DETECTOR)
    return [folder / name for name in DEMO_FILES]


def _marked_as_demo(project: Project) -> Project:
    return annotate(label_patient(project, DEMO_LABEL), notes=DEMO_NOTE)


def _write_results(project: Project, path: Path, *, slider: float) -> None:
    save_project(project, path)
    export_picture(project, path.with_suffix(".png"), at=[slider])
    export_report(project, path.with_suffix(".pdf"))
