"""Every feature, and how to reach it through the API, the command line and the window.

A job's features run in order, each on what those before it made. A route that lacks a feature has None.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.workflows import (
    batch,
    corrections,
    demo,
    detection,
    export,
    findings,
    knee,
    knee_validation,
    patients,
    planning,
    runs,
    segmenting,
    simulating,
    tracking,
    wrist,
    wrist_validation,
)
from carpalknee_app.workflows.views import View


class Feature(NamedTuple):
    title: str
    api: Callable[[Project], object] | None  # a project that it returns is passed on
    command: str | None
    window: Callable[..., object] | None  # given an `Operator`


def chain(*steps):
    def in_turn(project):
        for step in steps:
            project = step(project)
        return project

    return in_turn


def reading(title, name, load, layout, button):
    return Feature(
        f"Read {title}",
        lambda _: load(Project(), Path(name)),
        f"info {name}",
        lambda user: user.afresh(layout).click(button, name),
    )


def exporting(title, write, words, menu):
    """`words` end with the name of what is written."""
    name = words.split()[-1]
    return Feature(title, lambda p: write(p, Path(name)), f"export {words}", lambda user: user.menu(menu, name))


def picture(title, project, view):
    name = f"{view}.png".replace(" ", "-").replace(":", "")
    return Feature(
        title,
        lambda p: View(p, view).export_picture(Path(name)),
        f"export {project} --view '{view}' --picture {name}",
        lambda user: user.view(view).save(user.window.viewer.picture_action, name),
    )


def animation(project, view):
    name = f"{project}.gif"
    return Feature(
        "Animation",
        lambda p: View(p, view).export_animation(Path(name)),
        f"export {project} --view '{view}' --animation {name}",
        lambda user: user.view(view).save(user.window.viewer.animation_action, name),
    )


def saving(name):
    """Each command opens and saves by itself."""
    return [
        Feature("Save", lambda p: save_project(p, Path(name)), None, lambda user: user.menu("Save as…", name)),
        Feature("Open", lambda _: open_project(Path(name)), f"info {name}", lambda user: user.menu("Open…", name)),
        Feature(
            "Save an anonymous copy",
            lambda p: save_project(patients.anonymous_copy(p), Path(f"anonymous-{name}")),
            f"export {name} --anonymous-copy anonymous-{name}",
            None,
        ),
    ]


def results(name):
    return [
        exporting("Report", export.export_report, f"{name}.h5 --report {name}.pdf", "Report…"),
        exporting("Export the measures", export.export_table, f"{name}.h5 --csv {name}.csv", "Measures, as CSV…"),
        exporting("Export the motion", export.export_motion, f"{name}.h5 --mot {name}.mot", "Motion, for OpenSim…"),
        exporting(
            "Export the meshes", export.export_meshes, f"{name}.h5 --meshes {name}", "Meshes of every frame or scan…"
        ),
    ]


def poses(name):
    words = f"{name}.h5 --poses {name}-poses"
    return exporting("Export the poses", export.export_poses, words, "Poses, for Autoscoper or JointTrack…")


TOUR = Feature("Show every view and plot", None, None, lambda user: user.tour())


def loading_run(name):
    return lambda project: runs.load_run(project, Path(name))


MESHES = {"PLY": "knee/flexion-00", "STL": "stl", "OBJ": "obj", "VTK": "vtk", "VTP": "vtp", "IV": "iv"}
RUNS = {"DICOM": "run.dcm", "RLE DICOM": "rle.dcm", "TIFF": "run.tif", "MP4": "run.mp4"}
SCANS = {"NRRD": "ct.nrrd", "NIfTI": "ct.nii.gz", "MHA": "ct.mha", "Analyze": "ct.hdr"}
FILES = [
    *(reading(f"{kind} meshes", name, knee.load_knee_scans, "Knee", "Load scans…") for kind, name in MESHES.items()),
    reading("a label map", "label-map", knee.load_knee_scans, "Knee", "Load scans…"),
    *(reading(f"a run: {kind}", name, runs.load_run, "Wrist", "Load run…") for kind, name in RUNS.items()),
    reading("a run: DICOM frames", "dicom-frames", runs.load_run, "Wrist", "Folder…"),
    reading("a run: PNG frames", "png", runs.load_run, "Wrist", "Folder…"),
    *(reading(f"a CT: {kind}", name, segmenting.load_image, "Segment", "Load scan…") for kind, name in SCANS.items()),
    reading("a CT: DICOM slices", "ct-dicom", segmenting.load_image, "Segment", "DICOM folder…"),
    reading("a Brown subject", "brown", lambda p, path: wrist.load_cohort(p, [path]), "Models", "Load cohort…"),
]

KNEE = [
    Feature(
        "Read, and find the axes",
        lambda p: knee.align_knee(knee.load_knee_scans(p, Path("knee/flexion-00")), "right"),
        "knee inspect knee/flexion-00 --side right",
        lambda user: user.afresh("Knee").click("Load scans…", "knee/flexion-00").click("Inspect"),
    ),
    Feature(
        "Read, align and enlarge",
        lambda p: knee.build_knee(knee.load_knee_scans(p, Path("knee")), "right"),
        "knee build knee --side right -o k.h5",
        lambda user: user.afresh("Knee").click("Load scans…", "knee").click("Build"),
    ),
    Feature(
        "Pose at an angle",
        lambda p: knee.pose_at_flexion(p, 60),
        "knee pose k.h5 --flexion 60",
        lambda user: user.window.viewer.sliders[0].set_value(60),
    ),
    Feature(
        "Fit probed points",
        lambda p: knee.pose_from_points(p, Path("probe.csv")),
        "knee pose k.h5 --points probe.csv",
        lambda user: user.click("Probed points…", "probe.csv"),
    ),
    Feature(
        "Footprints from the grid",
        planning.footprints_from_grids,
        "knee footprints k.h5 --grid",
        lambda user: user.click("Grid"),
    ),
    Feature(
        "Footprints from the scans",
        planning.footprints_from_scans,
        "knee footprints k.h5 --scans",
        lambda user: user.click("Scans"),
    ),
    Feature(
        "Plan and measure a graft",
        lambda p: (planned := planning.plan_graft(p, "A"), planning.review_plan(planned, "A"))[0],
        "knee plan k.h5",
        lambda user: user.click("New plan"),
    ),
    picture("Isometry map", "k.h5", "Knee: femoral site"),
    animation("k.h5", "Knee: flexion"),
    Feature(
        "Validate",
        lambda p: knee_validation.validate_knees({"knee": p}),
        "knee validate k.h5",
        lambda user: user.window.validation.knee_button.click(),
    ),
    TOUR,
    *results("k"),
    *saving("k.h5"),
    Feature(
        "Track it in one view",
        chain(loading_run("knee.dcm"), lambda p: tracking.place_knee(p, Path("start.tra")), tracking.track_meshes),
        "track knee.dcm --knee k.h5 --start start.tra -o tracked.h5",
        lambda user: (
            user.layout("Track")
            .click("Load run…", "knee.dcm")
            .click("This knee")
            .click("Load starts…", "start.tra")
            .click("Track")
        ),
    ),
    Feature("Plan a graft on the tracked knee", None, None, lambda user: user.layout("Knee").click("New plan")),
]

TRACKING = [
    Feature(
        "Read an Autoscoper trial",
        lambda p: tracking.load_trial(p, Path("trial/trial.cfg")),
        "info trial/trial.cfg",
        lambda user: user.menu("Import files…", ["trial/trial.cfg"]),
    ),
    Feature(
        "Track three meshes in two views",
        tracking.track_meshes,
        "track trial/trial.cfg -o t.h5",
        lambda user: user.click("Track"),
    ),
    exporting("Export the measures", export.export_table, "t.h5 --csv t.csv", "Measures, as CSV…"),
    poses("t"),
    TOUR,
]

WRIST = [
    Feature(
        "Fit a tenth of the run by the paper's method",
        chain(loading_run("short.dcm"), lambda p: wrist.fit_wrist(p, method="paper")),
        "wrist fit short.dcm --method paper -o paper.h5",
        lambda user: user.afresh("Wrist").click("Load run…", "short.dcm").fit(paper=True),
    ),
    Feature(
        "Fit the patient's own bones",
        chain(loading_run("run.dcm"), lambda p: wrist.load_own_bones(p, Path("subject/neutral")), wrist.fit_wrist),
        "wrist fit run.dcm --bones subject/neutral -o own.h5",
        lambda user: user.afresh("Wrist").click("Load run…", "run.dcm").click("Own bones…", "subject/neutral").fit(),
    ),
    Feature(
        "Fit the built-in model",
        chain(loading_run("run.dcm"), wrist.fit_wrist),
        "wrist fit run.dcm -o w.h5",
        lambda user: user.afresh("Wrist").click("Load run…", "run.dcm").fit(),
    ),
    *saving("w.h5"),
    Feature("Measures and finding", lambda p: findings.review_wrist(p).band, "wrist finding w.h5", None),
    picture("Joint-space map", "w.h5", "Wrist: joint spaces"),
    animation("w.h5", "Wrist: the fitted run"),
    TOUR,
    *results("w"),
    poses("w"),
    Feature(
        "Compare with another run",
        lambda p: findings.review_wrist(findings.compare_with(p, Path("w.h5"))),
        "wrist finding w.h5 --compare w.h5",
        lambda user: user.click("Compare…", "w.h5"),
    ),
    Feature(
        "Refit from a pinned frame",
        lambda p: corrections.refit(corrections.nudge(p, 0, None)),
        None,
        lambda user: user.click("Pin").click("Refit"),
    ),
    Feature(
        "Validate against CT",
        lambda p: wrist_validation.against_ct(p, Path("subject")),
        "wrist validate --real w.h5 subject",
        None,
    ),
    Feature(
        "ROC study of four fits",
        lambda _: detection.study_fits([Path("w.h5")] * 2, [Path("w.h5")] * 2),
        "wrist roc --healthy w.h5 w.h5 --injured w.h5 w.h5",
        None,
    ),
]

SEGMENTING = [
    Feature(
        "Read, grow the strokes and save",
        chain(
            lambda p: segmenting.load_image(p, Path("ct.nrrd")),
            lambda p: segmenting.grow_strokes(segmenting.load_strokes(p, Path("strokes.nrrd"))),
            lambda p: segmenting.save_labels(p, Path("labels.nrrd")) or p,
        ),
        "segment ct.nrrd --strokes strokes.nrrd -o labels.nrrd",
        lambda user: (
            user.afresh("Segment")
            .click("Load scan…", "ct.nrrd")
            .click("Load strokes…", "strokes.nrrd")
            .click("Grow")
            .click("Save labels…", "labels.nrrd")
        ),
    ),
    Feature("Make the surfaces", segmenting.find_surfaces, None, None),
    Feature("Paint a stroke, and undo it", None, None, lambda user: user.paint().menu("Undo")),
    Feature(
        "Carry the labels to another pose",
        lambda p: segmenting.segment_like(p, Path("ct-radial.nrrd")),
        "segment ct-radial.nrrd --like ct.nrrd labels.nrrd -o carried.nrrd",
        lambda user: user.click("Next pose…", "ct-radial.nrrd"),
    ),
]

MODELS = [
    Feature(
        "Read, correspond and train",
        lambda p: wrist.train_wrist(wrist.load_cohort(p, [Path("cohort")])),
        "wrist train cohort -o m.h5",
        lambda user: user.afresh("Models").click("Load cohort…", "cohort").click("Train"),
    ),
    picture("Picture of a mode", "m.h5", "Wrist model: change from the mean"),
    exporting(
        "Export the shape model", export.export_shape_model, "m.h5 --statismo s.h5", "Shape model, for statismo…"
    ),
    TOUR,
    *saving("m.h5"),
    Feature(
        "Leave one out, of a tenth of the cohort",
        lambda _: wrist_validation.leave_one_out([Path("few")], wrist_validation.Study(1, 0)),
        "wrist validate few --subjects 1 --paper-subjects 0",
        None,
    ),
]

BATCH = [
    Feature(
        "A knee and a run, with reports",
        lambda _: batch.run_batch(Path("cases"), Path("done"), batch.Settings(reports=True)),
        "batch cases --reports -o done",
        lambda user: user.menu("Run a batch…", "cases", "done"),
    )
]

# These take no input, so they have one size.
BUILT_IN = [
    Feature("Help", None, "--help", None),
    Feature(
        "Both demos",
        lambda _: demo.write_demo(Path("demo")),
        "demo -o demo",
        lambda user: user.menu("Knee demo").menu("Wrist demo"),
    ),
    Feature(
        "Simulate a run",
        lambda _: simulating.simulate(Path("simulated.dcm")),
        "wrist simulate -o simulated.dcm",
        lambda user: user.menu("Simulate a wrist's run…"),
    ),
    Feature(
        "Make 25 wrists", lambda _: simulating.write_population(Path("made"), 25), "wrist population -o made", None
    ),
    Feature(
        "Validate on the phantom",
        lambda _: knee_validation.validate_knees(*knee_validation.synthetic_phantom()),
        "knee validate --phantom",
        lambda user: user.window.validation.phantom_button.click(),
    ),
    Feature("Self-test", None, "selftest", None),
]

JOBS = {
    "files": FILES,
    "knee": KNEE,
    "tracking": TRACKING,
    "wrist": WRIST,
    "segmenting": SEGMENTING,
    "models": MODELS,
    "batch": BATCH,
    "built-in": BUILT_IN,
}
