"""What `carpalknee knee` does."""

import json
from argparse import Namespace

import numpy as np

from carpalknee_app.cli.output import check_outputs, save_and_describe
from carpalknee_app.io.project import Project, open_project, save_project
from carpalknee_app.progress import Progress
from carpalknee_app.views.knee import text as knee_text
from carpalknee_app.views.tables import curve_columns, trial_columns
from carpalknee_app.workflows import knee, knee_validation, planning


def build(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    project = knee.load_knee_scans(Project(), arguments.scans, arguments.labels, progress)
    project = knee.build_knee(project, arguments.side, step=arguments.step, progress=progress)
    save_and_describe(project, arguments.output)


def inspect(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.output)
    project = knee.load_knee_scans(Project(), arguments.scans, arguments.labels, progress)
    project = knee.align_knee(project, arguments.side, progress)
    save_and_describe(project, arguments.output)
    print(*knee_text.describe_axes(knee.knee_of(project)), sep="\n")


def pose(arguments: Namespace, progress: Progress) -> None:
    project = open_project(arguments.project)
    if arguments.scan is not None:
        found = knee.pose_of_scan(project, arguments.scan)
    elif arguments.flexion is not None:
        found = knee.pose_at_flexion(project, arguments.flexion)
    else:
        found = knee.pose_from_points(project, arguments.points)
    if arguments.json:
        arrays = {name: array.tolist() for name, array in (found.matrices | found.footprints).items()}
        print(
            json.dumps(
                arrays | found.measures | {"within_scans": found.within_scans, "expected_error_mm": found.doubts}
            )
        )
        return
    if not found.within_scans:
        print("This is outside the scanned range.")
    for key, value in found.measures.items():
        print(f"{key:24}{value:z7.1f}")
    for name, array in (found.matrices | found.footprints).items():
        print(f"{name}, to about {found.doubts[name]:.1f} mm:" if name in found.doubts else f"{name}:")
        print(np.array2string(array, precision=4, suppress_small=True))


def footprints(arguments: Namespace, progress: Progress) -> None:
    project = open_project(arguments.project)
    if arguments.points:
        project = planning.footprints_from_file(project, arguments.points)
    elif arguments.mirror:
        project = planning.footprints_from_other_knee(project, arguments.mirror)
    else:
        project = (planning.footprints_from_grids if arguments.grid else planning.footprints_from_scans)(project)
    save_and_describe(project, arguments.project)


def plan(arguments: Namespace, progress: Progress) -> None:
    project = planning.plan_graft(
        open_project(arguments.project),
        arguments.name,
        femoral_site=arguments.femoral_site,
        tibial_site=arguments.tibial_site,
        diameter=arguments.diameter,
        femoral_aim_deg=arguments.femoral_aim,
        tibial_aim_deg=arguments.tibial_aim,
    )
    review = planning.review_plan(project, arguments.name)
    save_project(project, arguments.project)
    if not arguments.json:
        for title, text in knee_text.describe_plan(review).items():
            print(f"{title}: {text}.")
        return
    ends = {
        "femoral": (review.femoral_shares, review.femoral_tunnel),
        "tibial": (review.tibial_shares, review.tibial_tunnel),
    }
    facts = {
        end: {
            "grid_percent": (100 * shares).tolist(),
            "tunnel_length_mm": tunnel.length,
            "wall_mm": None if np.isnan(tunnel.wall) else tunnel.wall,
            "leaves_scan": tunnel.leaves_scan,
        }
        for end, (shares, tunnel) in ends.items()
    }
    print(json.dumps({**facts, **curve_columns(review.curves)}))


def validate(arguments: Namespace, progress: Progress) -> None:
    check_outputs(arguments, arguments.csv, arguments.report)
    settings = knee_validation.Settings(arguments.step, arguments.modes, arguments.clamp)
    if arguments.phantom:
        knees, blind = knee_validation.synthetic_phantom(progress)
    else:
        knees, blind = knee_validation.read_knees(arguments.knees, arguments.labels, progress), []
    validation = knee_validation.validate_knees(knees, arguments.blind or blind, settings, progress)
    for path, write in (
        (arguments.csv, knee_validation.export_trials),
        (arguments.report, knee_validation.export_report),
    ):
        if path:
            write(validation, path)
    if arguments.json:
        print(json.dumps(trial_columns(validation)))
        return
    print(*knee_text.describe_validation(validation), "", sep="\n")
    for name, each in validation.knees.items():
        print(f"{name}: {knee_text.describe_linearity(each)}")
