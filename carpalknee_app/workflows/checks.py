"""Checks of the words that a script passes. The window and the command line offer only the right ones."""

from collections.abc import Collection

from carpalknee_app.errors import InputError


def check_choice(what: str, given: object, choices: Collection[str]) -> None:
    if given not in choices:
        raise InputError(f"There is no {what} named {given}.", f"Choose from {', '.join(choices)}.")


def check_side(side: object) -> None:
    """A side that is misspelt would be taken as the right."""
    if side is not None:
        check_choice("side", side, ("left", "right"))
