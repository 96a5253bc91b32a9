import pytest

from carpalknee_app.cache import source_digest


@pytest.mark.parametrize(
    ("changed", "matters"),
    [
        ("app/gui/shell/main_window.py", False),
        ("app/cli/main.py", False),
        ("app/wrist/anatomy/bones.py", True),
        ("app/cache.py", True),
        ("resources/wrist.toml", True),
    ],
)
def test_the_digest_follows_everything_but_the_interfaces(tmp_path, changed, matters):
    # A folder above the package must not be taken for one of its own.
    root = tmp_path / "gui"
    path = root / changed
    path.parent.mkdir(parents=True)

    digests = []
    for text in ("before", "after"):
        path.write_text(text)
        digests.append(source_digest(root / "app", root / "resources"))

    assert (digests[0] != digests[1]) == matters
