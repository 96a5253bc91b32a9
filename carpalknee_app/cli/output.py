"""Where the commands' results go."""

from argparse import Namespace
from pathlib import Path

from carpalknee_app.io.files import refuse_overwrite, with_ending
from carpalknee_app.io.pictures import PICTURE_ENDINGS
from carpalknee_app.io.project import Project, save_project
from carpalknee_app.views.summaries import describe_project


def check_outputs(arguments: Namespace, *paths: Path | None) -> None:
    """Called before the job, so that nobody waits for a refusal."""
    for path in paths:
        if path and not arguments.force:
            refuse_overwrite(path)


def check_picture(path: Path | None) -> None:
    if path:
        with_ending(path, *PICTURE_ENDINGS)


def save_and_describe(project: Project, path: Path | None) -> None:
    if path:
        save_project(project, path)
    print(*describe_project(project), sep="\n")
