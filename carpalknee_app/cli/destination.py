"""Where a command's new study goes: into a new project, or into one that is there."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from carpalknee_app.cli.options import OUTPUT, Force, at_most_one, exactly_one

if TYPE_CHECKING:
    from carpalknee_app.cli.projects import ProjectFile

NEW_PROJECT = Parameter(metavar="PROJECT.h5", help="Save a new project.")
SAME_PROJECT = Parameter(metavar="PROJECT.h5", help="Add the study to this project, which is the same patient's.")
REQUIRED = Parameter(group=exactly_one("Project"))
OPTIONAL = Parameter(group=at_most_one("Project"))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Destination:
    """The project that a new study is saved in, and the words that go with it."""

    output: Annotated[Path | None, OUTPUT, NEW_PROJECT, REQUIRED] = None
    add_to: Annotated[Path | None, SAME_PROJECT, REQUIRED] = None
    label: Annotated[
        str | None, Parameter(metavar="TEXT", help="Stands for the patient on reports. By default a random code.")
    ] = None
    notes: Annotated[str | None, Parameter(metavar="TEXT", help="The study's notes, which its report prints.")] = None
    force: Force = False

    def open(self, source: Path | None = None) -> ProjectFile:
        """The project that the study is to join, under its label. `source` is one to start a new project from."""
        from carpalknee_app.cli import projects

        if self.add_to:
            file = projects.open_to_add_to(self.add_to)
        else:
            projects.check_outputs(self.output, force=self.force)
            file = projects.start_project(self.output, source)
        return file.labelled(self.label)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class OptionalDestination(Destination):
    """For a command that is worth running for what it prints."""

    output: Annotated[Path | None, OUTPUT, NEW_PROJECT, OPTIONAL] = None
    add_to: Annotated[Path | None, SAME_PROJECT, OPTIONAL] = None
