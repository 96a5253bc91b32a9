"""Bones' names as people type them."""

import re
from collections.abc import Collection

from carpalknee_app.geometry.transforms import Side

# A run of capitals, or a word in lower case that may start with one. So `RightTIBIA_30` has two words.
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
SIDE_WORDS: dict[Side, set[str]] = {
    "left": {"left", "l", "lt"},
    "right": {"right", "r", "rt"},
}
ALIASES = {
    "femur": {"fem", "femoral", "fmb"},
    "tibia": {"tib", "tibial", "tbb"},
    "patella": {"pat", "patellar", "kneecap", "ptb"},
    "acl": {"lca", "vkb"},
    "radius": {"rad"},
    "ulna": {"uln"},
    "scaphoid": {"sca", "scaph", "scaphoideum"},
    "lunate": {"lun", "lunatum"},
    "triquetrum": {"trq", "triq", "triquetral"},
    "pisiform": {"pis", "pisiforme"},
    "trapezoid": {"tpd", "trd", "trapezoideum"},
    "trapezium": {"tpm", "trm"},
    "capitate": {"cap", "capitatum"},
    "hamate": {"ham", "hamatum"},
    "background": {"bg", "other"},
}
ACL_PHRASES = ({"anterior", "cruciate"}, {"acl", "ligament"})
# The rest of a structure's full name, as in `os lunatum`.
QUALIFIERS = {"os", "anterior", "cruciate", "ligament"}
# `femur_cartilage` names a bone, and is not one.
OTHER_TISSUES = {
    "cartilage",
    "cart",
    "tendon",
    "ligament",
    "meniscus",
    "artery",
    "vein",
    "nerve",
    "muscle",
    "fat",
    "femoris",
}


def structure_named(text: str, choices: Collection[str]) -> str | None:
    """The one of `choices` that a file's or a label's name means, if it means exactly one."""
    words = _words(text)
    if "acl" in choices and any(phrase <= words for phrase in ACL_PHRASES):
        return "acl"
    if words & OTHER_TISSUES:
        return None

    # In `scaphoid_rad_dev` the whole name outranks what only looks like a short one.
    found = [name for name in choices if name in words]
    if not found:
        found = [name for name in choices if words & ALIASES[name]]
    return found[0] if len(found) == 1 else None


def without_structure(text: str, name: str) -> str:
    """What is left of a file's name to say which scan it is from."""
    structure_words = {name} | ALIASES[name] | QUALIFIERS
    rest = WORD.sub(lambda word: "" if word[0].casefold() in structure_words else word[0], text)
    singly_parted = re.sub(r"([ _.-])[ _.-]+", r"\1", rest)
    return singly_parted.strip(" _.")


def side_named(text: str) -> Side | None:
    """The side that a name such as `wrist_L` or `RightKnee` gives, if it gives one alone."""
    words = _words(text)
    sides: list[Side] = [side for side, side_words in SIDE_WORDS.items() if words & side_words]
    return sides[0] if len(sides) == 1 else None


def _words(text: str) -> set[str]:
    return {word.casefold() for word in WORD.findall(text)}
