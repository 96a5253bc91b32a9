"""The project file. docs/project-file.md gives its layout."""

from carpalknee_app.io.project.file import FileStamp, open_project, save_project
from carpalknee_app.studies.project import Project

__all__ = ["FileStamp", "Project", "open_project", "save_project"]
