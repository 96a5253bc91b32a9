"""A folder of runs or knees, to a project for each and one summary table."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from carpalknee_app import __version__
from carpalknee_app.errors import InputError
from carpalknee_app.geometry.transforms import Side
from carpalknee_app.io.files import entries, replacing
from carpalknee_app.io.meshes.folders import holds_knee_scans
from carpalknee_app.io.names import side_named
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.knee.planning.curves import curves
from carpalknee_app.progress import SILENT, Progress
from carpalknee_app.views.tables import write_table
from carpalknee_app.views.units import qualified
from carpalknee_app.views.wrist.text import finding_facts
from carpalknee_app.workflows import export, findings, knee, wrist
from carpalknee_app.workflows.processes import in_processes
from carpalknee_app.workflows.runs import Calibration, load_run

SUMMARY, RECORDS = "summary.csv", ".done"
NOT_CASES = (".txt", ".csv", ".json", ".md", ".pdf", ".xlsx", ".h5", ".ini", ".db")
Row = dict[str, float | str | None]


@dataclass(frozen=True)
class Settings:
    side: Side | None = None  # for the runs whose file and name give none
    model: Path | None = None
    camera: Path | None = None
    reports: bool = False


@dataclass(frozen=True)
class _Case:
    source: Path
    output: Path
    settings: Settings

    @property
    def project(self) -> Path:
        return self.output / f"{self.source.name}.h5"

    @property
    def record(self) -> Path:
        return self.output / RECORDS / f"{self.source.name}.json"

    def fingerprint(self) -> str:
        """It changes with any input or setting, so that a resumed batch holds no stale result."""
        files = [self.source, *sorted(self.source.rglob("*")), self.settings.model, self.settings.camera]
        stamps = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in files if file and file.is_file()]
        return hashlib.sha256(
            repr((stamps, self.settings.side, self.settings.reports, __version__)).encode()
        ).hexdigest()

    def finished(self) -> Row | None:
        record = json.loads(self.record.read_text("utf-8")) if self.record.is_file() and self.project.is_file() else {}
        return record["row"] if record.get("fingerprint") == self.fingerprint() else None


def run_batch(
    folder: Path, output: Path, settings: Settings, progress: Progress = SILENT, *, force: bool = False
) -> list[Row]:
    """Each file or folder in `folder` is a case. Those that an earlier batch finished in `output` are kept."""
    sources = [path for path in entries(folder) if path.resolve() != output.resolve()]
    cases = [_Case(path, output, settings) for path in sources if path.is_dir() or path.suffix.lower() not in NOT_CASES]
    if not cases:
        raise InputError(f"{folder} holds no runs and no knees. Give a folder with a file or a folder for each.")
    if output.exists() and entries(output) and not (output / RECORDS).is_dir() and not force:
        raise InputError(f"{output} holds other files. Choose a new folder, or add --force.")
    (output / RECORDS).mkdir(parents=True, exist_ok=True)
    rows = {case: case.finished() for case in cases}
    for case in cases:
        # The user may have corrected that project since.
        if rows[case] is None and case.record.exists() and case.project.exists() and not force:
            rows[case] = {"status": "failed", "reasons": "Its input or a setting has changed. Add --force to redo it."}
    waiting = [case for case in cases if rows[case] is None]
    for case, result in zip(waiting, in_processes(_process, waiting, progress, "Working on the cases"), strict=True):
        rows[case] = result if isinstance(result, dict) else {"status": "failed", "reasons": str(result)}
    table: list[Row] = [{"case": case.source.name, **(row or {})} for case, row in rows.items()]
    with replacing(output / SUMMARY) as draft:
        write_table(draft, {key: [row.get(key) for row in table] for each in table for key in each})
    return table


def _process(case: _Case) -> Row:
    fingerprint = case.fingerprint()
    project, row = (_knee if case.source.is_dir() and holds_knee_scans(case.source) else _wrist)(case)
    save_project(project, case.project)
    if case.settings.reports:
        export.export_report(project, case.project.with_suffix(".pdf"))
    with replacing(case.record) as draft:
        draft.write_text(json.dumps({"fingerprint": fingerprint, "row": {"status": "done", **row}}), "utf-8")
    return {"status": "done", **row}


def _wrist(case: _Case) -> tuple[Project, Row]:
    project = load_run(Project(), case.source, case.settings.camera, calibration=Calibration())
    if case.settings.model:
        project = wrist.load_wrist_model(project, case.settings.model)
    assert project.run
    sides = {project.run.side, side_named(case.source.name)} - {None}
    if len(sides) > 1:
        raise InputError("Its name and its DICOM tags give different sides. Rename it, or fit it alone with --side.")
    project = wrist.fit_wrist(project, side=sides.pop() if sides else case.settings.side)
    review = findings.review_wrist(project)
    facts = finding_facts(review.finding) | {"reasons": " ".join(review.finding.reasons)}
    row: Row = {"joint": "wrist", "side": review.fit.side, "frames_fitted": int(review.fit.fitted.sum())}
    return project, row | {key: value for key, value in facts.items() if isinstance(value, str | float | int)}


def _knee(case: _Case) -> tuple[Project, Row]:
    project = knee.build_knee(knee.load_knee_scans(Project(), case.source), side_named(case.source.name))
    values = curves(knee.knee_model_of(project), project.footprints).values
    ranges = {qualified(key, "range"): round(float(np.ptp(own)), 2) for key, own in values.items()}
    return project, {"joint": "knee", "side": knee.knee_of(project).side, "scans": len(project.knee_scans), **ranges}
