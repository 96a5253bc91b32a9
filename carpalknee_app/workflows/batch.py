"""A folder of runs or knees, to a project for each and one summary table."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app import __version__
from carpalknee_app.errors import Action, InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import AnyPath, entries, replacing
from carpalknee_app.io.meshes.folders import holds_knee_scans
from carpalknee_app.io.names import side_named
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.views.tables import write_table
from carpalknee_app.views.units import qualified
from carpalknee_app.views.wrist.text import finding_facts
from carpalknee_app.workflows import export, findings, knee, runs, wrist
from carpalknee_app.workflows.checks import check_side
from carpalknee_app.workflows.processes import in_processes

__all__ = ["Settings", "run_batch"]

SUMMARY = "summary.csv"
RECORDS = ".done"  # the folder that says which cases are finished, and from which inputs
NOT_CASES = (".txt", ".csv", ".json", ".md", ".pdf", ".xlsx", ".h5", ".ini", ".db")

type Row = dict[str, float | str | None]


@dataclass(frozen=True)
class Settings:
    """How a batch treats each of its cases.

    `side` is "left" or "right", for the runs whose tags and names give none. `model` is the path of a project whose
    wrist model is fitted in place of the built-in one. `camera` is the path of a MayaCam 2 or JointTrack file that
    serves every run. `reports` writes a PDF beside each project. `identify` keeps each patient's name, ID and birth
    date in their project and report, but never in the summary.
    """

    side: Side | None = None
    model: AnyPath | None = None
    camera: AnyPath | None = None
    reports: bool = False
    identify: bool = False


@dataclass(frozen=True)
class _Case:
    source: Path
    output: Path
    settings: Settings

    @property
    def project(self) -> Path:
        return self.output / f"{self.source.name}.h5"

    @property
    def report(self) -> Path:
        return self.project.with_suffix(".pdf")

    @property
    def record(self) -> Path:
        return self.output / RECORDS / f"{self.source.name}.json"

    @property
    def was_done(self) -> bool:
        return self.record.is_file() and self.project.is_file()

    def fingerprint(self) -> str:
        """It changes with any input or setting, so that a resumed batch holds no stale result."""
        settings = self.settings
        shared = [Path(path) for path in (settings.model, settings.camera) if path]
        files = [self.source, *sorted(self.source.rglob("*")), *shared]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in files if file.is_file()]
        inputs = (stamps, settings.side, settings.reports, settings.identify, __version__)
        return hashlib.sha256(repr(inputs).encode()).hexdigest()


def run_batch(
    folder: AnyPath,
    output: AnyPath,
    settings: Settings | None = None,
    progress: Progress = SILENT,
    *,
    force: bool = False,
    explain: Callable[[InputError], str] = str,
) -> list[Row]:
    """Fit every run and build every knee in a folder, on every core. Return the rows of `summary.csv`.

    Each file or folder in `folder` is a case. `output` is the folder that gets a project for each, and the summary.
    Cases that an earlier batch finished there are kept. `settings` apply to all of them. `force` redoes the cases whose
    input or settings have changed, and allows an `output` that holds other files. A case that fails stops no other:
    `explain` puts its error into words, for its row's `reasons`.

    A script that calls this needs an `if __name__ == "__main__"` guard.
    """
    settings = settings or Settings()
    check_side(settings.side)
    output = Path(output)
    cases = _cases_in(Path(folder), output, settings)
    _prepare_output(output, force=force)

    results = {case: _earlier_result(case, force=force) for case in cases}
    waiting = [case for case in cases if results[case] is None]
    results.update(zip(waiting, in_processes(_process, waiting, progress, "Working on the cases"), strict=True))

    rows = [_summary_row(case, result, explain) for case, result in results.items()]
    _write_summary(output / SUMMARY, rows)
    return rows


def _cases_in(folder: Path, output: Path, settings: Settings) -> list[_Case]:
    sources = [path for path in entries(folder) if path.resolve() != output.resolve()]
    cases = [_Case(path, output, settings) for path in sources if path.is_dir() or path.suffix.lower() not in NOT_CASES]
    if not cases:
        raise InputError(f"{folder} holds no runs and no knees.", "Give a folder with a file or a folder for each.")
    return cases


def _prepare_output(output: Path, *, force: bool) -> None:
    is_in_other_use = output.exists() and entries(output) and not (output / RECORDS).is_dir()
    if is_in_other_use and not force:
        raise InputError(
            f"{output} holds other files.", "Choose a new folder, or write among them.", action=Action.OVERWRITE
        )
    (output / RECORDS).mkdir(parents=True, exist_ok=True)


def _earlier_result(case: _Case, *, force: bool) -> Row | BaseException | None:
    """None if the case is to be worked on."""
    if not case.was_done:
        return None
    record = json.loads(case.record.read_text("utf-8"))
    if record.get("fingerprint") == case.fingerprint():
        return record["row"]
    if force:
        return None
    # The user may have corrected that project since, so it is not replaced unasked.
    return InputError("Its input or a setting has changed.", "Redo it, or use a new folder.", action=Action.OVERWRITE)


def _summary_row(case: _Case, result: Row | BaseException | None, explain: Callable[[InputError], str]) -> Row:
    if isinstance(result, dict):
        return {"case": case.source.name, **result}
    reasons = explain(result) if isinstance(result, InputError) else str(result)
    return {"case": case.source.name, "status": "failed", "reasons": reasons}


def _write_summary(path: Path, rows: list[Row]) -> None:
    headings = dict.fromkeys(key for row in rows for key in row)
    columns = {key: [row.get(key) for row in rows] for key in headings}
    with replacing(path) as draft:
        write_table(draft, columns)


def _process(case: _Case) -> Row:
    fingerprint = case.fingerprint()
    is_knee = case.source.is_dir() and holds_knee_scans(case.source)
    project = _build_knee(case) if is_knee else _fit_wrist(case)
    if case.was_done:
        case.report.unlink(missing_ok=True)  # It is of the earlier input, which may have been another patient's.
    save_project(project, case.project)
    if case.settings.reports:
        export.export_report(project, case.report)

    measures = _knee_measures(project) if is_knee else _wrist_measures(project)
    row: Row = {"status": "done", "label": project.patient.label, **measures}
    with replacing(case.record) as draft:
        draft.write_text(json.dumps({"fingerprint": fingerprint, "row": row}), "utf-8")
    return row


def _fit_wrist(case: _Case) -> Project:
    settings = case.settings
    project = runs.load_run(
        Project(), case.source, settings.camera, calibration=runs.Calibration(), identify=settings.identify
    )
    if settings.model:
        project = wrist.load_wrist_model(project, settings.model)

    tagged = runs.xray_study(project).side
    named = side_named(case.source.name)
    if tagged and named and tagged != named:
        raise InputError(
            "Its name and its DICOM tags give different sides.", "Rename it, or fit it alone and give its side."
        )
    return wrist.fit_wrist(project, side=tagged or named or settings.side)


def _wrist_measures(project: Project) -> Row:
    review = findings.review_wrist(project)
    facts = finding_facts(review.finding) | {"reasons": " ".join(review.finding.reasons)}
    cells = {key: value for key, value in facts.items() if isinstance(value, str | float | int)}
    return {"joint": "wrist", "side": review.fit.side, "frames_fitted": int(review.fit.fitted.sum()), **cells}


def _build_knee(case: _Case) -> Project:
    project = knee.load_knee_scans(Project(), case.source)
    return knee.build_knee(project, side_named(case.source.name))


def _knee_measures(project: Project) -> Row:
    study, model = knee.modelled_knee(project)
    values = curves(model, study.footprints).values
    ranges = {qualified(key, "range"): round(float(np.ptp(curve)), 2) for key, curve in values.items()}
    return {"joint": "knee", "side": study.side, "scans": len(study.scans), **ranges}
