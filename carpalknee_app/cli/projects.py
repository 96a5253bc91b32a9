"""Opening, saving and describing a command's project. This loads the science, so commands import it as they run."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from carpalknee_app.errors import Action, InputError
from carpalknee_app.io.files import refuse_overwrite, with_ending
from carpalknee_app.io.pictures import PICTURE_ENDINGS
from carpalknee_app.io.project.file import FileStamp, open_project, save_project
from carpalknee_app.notes import note
from carpalknee_app.studies.project import Project
from carpalknee_app.studies.study import KneeStudy, Study, WristStudy
from carpalknee_app.views.summaries import describe_project, describe_study
from carpalknee_app.workflows.patients import annotate, label_patient


@dataclass(frozen=True)
class ProjectFile:
    """A project as a command starts with it, and where it is to be saved, if anywhere."""

    project: Project
    path: Path | None
    stamp: FileStamp | None = None  # of a file that is changed in place, from before it was read

    def labelled(self, label: str | None) -> Self:
        if label is None:
            return self
        project = label_patient(self.project, label)
        before = self.project.patient.label
        if before and before != project.patient.label:
            note(f"The project's label changes from {before} to {project.patient.label}, for all of its studies.")
        return replace(self, project=project)

    def save(self, project: Project, *, notes: str | None = None) -> None:
        """`notes` go to the chosen study."""
        if self.path is None:
            return
        if notes is not None:
            project = annotate(project, notes=notes)
        try:
            save_project(project, self.path, unchanged_since=self.stamp)
        except InputError as error:
            if error.action is not Action.OVERWRITE:
                raise
            # No option overwrites another program's changes, since running again keeps both.
            raise InputError(error.cause, "Nothing was saved. Give the command again.") from None


def open_file(path: Path) -> ProjectFile:
    stamp = FileStamp.of(path)
    return ProjectFile(open_project(path), path, stamp)


def open_knee(path: Path, study: int | None) -> ProjectFile:
    file = open_file(path)
    return replace(file, project=choose(file.project, study, KneeStudy))


def open_wrist(path: Path, study: int | None) -> ProjectFile:
    file = open_file(path)
    return replace(file, project=choose(file.project, study, WristStudy))


def open_to_add_to(path: Path) -> ProjectFile:
    file = open_file(path)
    if file.project.is_research:
        raise InputError(
            f"{path} is a research project, which holds other people's bones.",
            "Start a new project for this patient.",
            action=Action.START_PROJECT,
        )
    return file


def start_project(path: Path | None, source: Path | None = None) -> ProjectFile:
    """An empty project, or a copy of the one at `source`, to be saved at `path`."""
    if source is None:
        return ProjectFile(Project(), path)
    file = open_file(source)
    return file if path and is_same_file(path, source) else ProjectFile(file.project, path)


def is_same_file(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()


def choose(project: Project, number: int | None, kind: type[Study] = Study) -> Project:
    """A workflow would pass over a study of another kind, but one that was asked for by number must be the one used."""
    if number is None:
        return project
    project = project.choose(number)
    if not isinstance(project.study, kind):
        raise InputError(f"Study {number} is not a {kind.subject} study.", "`carpalknee info` lists the studies.")
    return project


def check_outputs(*paths: Path | None, force: bool) -> None:
    """Called before the job, so that nobody waits for a refusal."""
    for path in paths:
        if path and not force:
            refuse_overwrite(path)


def check_picture(path: Path | None, *, force: bool) -> None:
    check_outputs(path, force=force)
    if path:
        with_ending(path, *PICTURE_ENDINGS)


def print_study(project: Project, study: Study | None = None) -> None:
    """The patient, and one study: by default the chosen one. Among several, its number is given."""
    study = study or project.study
    if study is None or len(project.studies) == 1:
        print(*describe_project(project), sep="\n")
        return
    patient = [str(part) for part in (project.patient.label, project.patient.identity) if part]
    heading = f"{project.studies.index(study) + 1}. {study.summary}"
    print(*patient, heading, *describe_study(project, study), sep="\n")
