"""What the tests of the command line share."""

import csv


def commands_of(app):
    """Each command's function, by its words."""
    found = {}
    for name in app:
        if name.startswith("-"):
            continue
        if app[name].default_command:
            found[name] = app[name].default_command
        else:
            found |= {f"{name} {rest}": function for rest, function in commands_of(app[name]).items()}
    return found


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
