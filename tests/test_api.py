"""The public surface is short, and every name and argument of it is explained."""

import inspect
import pkgutil
import re
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import pytest

from carpalknee_app import workflows
from carpalknee_app.io import project

MANUAL = (Path(__file__).parents[1] / "docs/api.md").read_text("utf-8")
MODULES = [import_module(f"{workflows.__name__}.{each.name}") for each in pkgutil.iter_modules(workflows.__path__)]
PUBLIC = {name: getattr(module, name) for module in [project, *MODULES] for name in getattr(module, "__all__", ())}
# The manual explains these once for all steps, or their names say it all.
PLAIN = {"project", "progress", "path", "paths", "folder", "name", "names", "label", "frame", "flexion_deg"}


def test_the_manual_lists_the_public_names_and_no_others():
    tables = MANUAL[MANUAL.index("## Projects") : MANUAL.index("## Results")]
    rows = "\n".join(line for line in tables.splitlines() if line.startswith("|"))
    modules = {module.__name__.rpartition(".")[2] for module in MODULES}
    attributes = {"patient", "studies", "wrist_fit"}
    assert set(re.findall(r"`(\w+)`", rows)) - modules - attributes == set(PUBLIC)


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"Project"}))
def test_every_argument_and_field_is_explained(name):
    public = PUBLIC[name]
    parts = [each.name for each in fields(public)] if is_dataclass(public) else inspect.signature(public).parameters
    explanation = inspect.getdoc(public)
    assert explanation
    assert [part for part in parts if part not in PLAIN and f"`{part}`" not in explanation] == []
