import re
import shlex
from pathlib import Path

import pytest

from carpalknee_app.cli.general import window
from carpalknee_app.cli.parsing import parse
from carpalknee_app.io.project import open_project

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_api_examples_run(knee_case, wrist_case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, source in (("scans", knee_case.folder), ("run.dcm", wrist_case.folder / "run.dcm")):
        Path(name).symlink_to(source)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert "normal" in capsys.readouterr().out
    assert open_project(Path("knee.h5")).plans[0].diameter == 9
    assert Path("wrist.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_and_files_exist(page):
    text = page.read_text("utf-8")
    for line in re.findall(r"^carpalknee (.*)", text.replace("\\\n", ""), re.MULTILINE):
        assert parse(shlex.split(line, comments=True)).function is not window, line
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for module in re.findall(r"`(\w+/\w+\.py)`", text):
        assert (ROOT / "carpalknee_app" / module).exists() or (ROOT / module).exists(), module
