"""From each older format to the next. A step works on the file's tree, so it never depends on today's classes."""

from collections.abc import Callable
from dataclasses import replace

from carpalknee_app.io.project.hdf5 import Tree
from carpalknee_app.io.project.schema import VERSION
from carpalknee_app.studies.assessment import finding_for
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import Study, WristStudy
from carpalknee_app.wrist.fitting.result import WristFit, measure_frames

# The columns of a fit's `deviations` in format 1.
FORMAT_1_MEASURES = (
    "scapholunate_gap_mm",
    "flexion_deg",
    "ulnar_deviation_deg",
    "scapholunate_mid_joint_mm",
    "scapholunate_point_distance_mm",
    "lunotriquetral_gap_mm",
    "scapholunate_angle_deg",
    "radiolunate_angle_deg",
    "capitolunate_angle_deg",
    "ulnar_variance_mm",
)
FORMAT_1_SOURCES = {"Pixel size": "pixel", "Distance to the detector": "detector", "Distance to the bones": "depth"}


def migrated(tree: Tree, version: int) -> Tree:
    steps: dict[int, Callable[[Tree], Tree]] = {1: _from_format_1}
    for older in range(version, VERSION):
        tree = steps[older](tree)
    return tree


def with_results(project: Project) -> Project:
    """Format 1 kept no measures and no finding, and worked them out at each opening. So that is done once more."""
    return replace(project, studies=tuple(map(_with_results, project.studies)))


def _with_results(study: Study) -> Study:
    if not isinstance(study, WristStudy):
        return study
    if study.fit:
        fit = _measured(study.fit)
        study = replace(study, fit=fit, finding=finding_for(study, fit) if fit.fitted.any() else None)
    if other := study.outside_wrist:
        fit = _measured(other.fit)
        study = replace(study, outside_wrist=replace(other, fit=fit, finding=finding_for(study, fit)))
    return study


def _measured(fit: WristFit) -> WristFit:
    return replace(fit, measured=measure_frames(fit.bones, fit.poses, fit.fitted, fit.side))


def _from_format_1(old: Tree) -> Tree:
    """Format 1 held one knee, one run and one cohort side by side. Each becomes a study."""
    studies = [study for make in (_model_study, _knee_study, _wrist_study, _track_study) if (study := make(old))]
    notes = old.get("notes", "")
    if notes and not studies:
        studies = [_empty_wrist_study(old)]
    # The notes were printed in the report of either joint, so each study gets them.
    common = {"notes": notes, "conclusion": ""}
    return {
        "patient": {"label": ""},
        "studies": _listed([study | common | {"key": study["kind"]} for study in studies]),
    }


def _model_study(old: Tree) -> Tree | None:
    """A model that came from another project, to be fitted, belongs to the wrist's study alone."""
    is_fitted_here = "own_bones" in old or ("run" in old and "track" not in old)
    keeps_model = bool(old.get("cohort")) or not is_fitted_here
    parts = {
        "segmentation": old.get("segmentation"),
        "cohort": old.get("cohort", {}),
        "model": _wrist_model(old) if keeps_model else None,
        "loose_meshes": old.get("loose_meshes", {}),
    }
    return {"kind": "model", **parts} if any(parts.values()) else None


def _knee_study(old: Tree) -> Tree | None:
    parts = {
        "scans": old.get("knee_scans", {}),
        "aligned": old.get("aligned_knee"),
        "model": old.get("knee_model"),
        "footprints": old.get("footprints"),
        "plans": old.get("plans", {}),
    }
    return {"kind": "knee", **parts} if any(parts.values()) else None


def _wrist_study(old: Tree) -> Tree | None:
    has_run = "run" in old and "track" not in old
    if not (has_run or "own_bones" in old or "other_run" in old):
        return None
    study = _empty_wrist_study(old) | {"own_bones": old.get("own_bones"), "model": _wrist_model(old)}
    if study["model"] and old.get("cohort"):
        study["model"] = _without_names(study["model"])  # The cohort's own study keeps them.
    if "run" in old:
        study["views"] = _views(old)
    if "wrist_fit" in old:
        study["fit"] = _wrist_fit(old["wrist_fit"])
    if other := old.get("other_run"):
        study["outside_wrist"] = {"run": _run(other["run"]), "fit": _wrist_fit(other["fit"]), "relation": "unknown"}
    return study


def _empty_wrist_study(old: Tree) -> Tree:
    return {"kind": "wrist", "views": {}, "paper_thresholds": old.get("paper_thresholds", False)}


def _track_study(old: Tree) -> Tree | None:
    if "track" not in old:
        return None
    track = {"metal": {}, "of_knee": False} | old["track"]
    # A frame that was moved by hand and then unpinned was left marked as matched, though no longer as fitted.
    moved = track["matched"].all(axis=1) & ~track["fitted"]
    track["matched"] = track["matched"] & ~moved[:, None]
    return {"kind": "track", "views": _views(old), "track": track, "knee_key": "knee" if track["of_knee"] else None}


def _views(old: Tree) -> Tree:
    return _listed([_run(old[name]) for name in ("run", "second_run") if name in old])


def _run(old: Tree) -> Tree:
    sources = {FORMAT_1_SOURCES[title]: source for title, source in old.get("sources", {}).items()}
    defaults = {"calibrated": True, "may_hold_text": False}
    return defaults | old | {"depth_uncertainty": old["depth_doubt"], "sources": sources}


def _wrist_model(old: Tree) -> Tree | None:
    return {"healthy": {}} | old["wrist_model"] if "wrist_model" in old else None


def _without_names(model: Tree) -> Tree:
    names = [model["subject_names"][str(index)] for index in range(len(model["subject_names"]))]
    subjects = [f"subject {number}" for number in range(1, len(names) + 1)]
    scans = [f"scan {number}" for number in range(1, len(model["scan_names"]) + 1)]
    healthy = [subject for name, subject in zip(names, subjects, strict=True) if name in model["healthy"].values()]
    return model | {"subject_names": _listed(subjects), "scan_names": _listed(scans), "healthy": _listed(healthy)}


def _wrist_fit(old: Tree) -> Tree:
    """The solver's coefficients, `shared`, are not carried over: the bones that they gave are all there."""
    view = old["view"]
    polarities = [view["polarity"], view.get("second_polarity", 0)]
    return old | {
        "measures": {},
        "deviations": dict(zip(FORMAT_1_MEASURES, old["deviations"].T, strict=True)),
        "scale_uncertainty": old["scale_doubt"],
        "facing": view["rotation"],
        "polarities": _listed(polarities[: old.get("views", 1)]),
    }


def _listed(items: list) -> Tree:
    return {str(index): item for index, item in enumerate(items)}
