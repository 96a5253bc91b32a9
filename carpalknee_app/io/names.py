"""Bones' names as people type them."""

import re
from collections.abc import Collection

ALIASES = {
    "femur": "fem femoral fmb",
    "tibia": "tib tibial tbb",
    "patella": "pat patellar kneecap ptb",
    "acl": "lca vkb",
    "radius": "rad",
    "ulna": "uln",
    "scaphoid": "sca scaph scaphoideum",
    "lunate": "lun lunatum",
    "triquetrum": "trq triq triquetral",
    "pisiform": "pis pisiforme",
    "trapezoid": "tpd trd trapezoideum",
    "trapezium": "tpm trm",
    "capitate": "cap capitatum",
    "hamate": "ham hamatum",
    "background": "bg other",
}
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
    words = {word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", text)}
    if "acl" in choices and ({"anterior", "cruciate"} <= words or words >= {"acl", "ligament"}):
        return "acl"
    if words & OTHER_TISSUES:
        return None
    # In `scaphoid_rad_dev` the whole name outranks what only looks like a short one.
    found = [name for name in choices if name in words] or [
        name for name in choices if words & set(ALIASES[name].split())
    ]
    return found[0] if len(found) == 1 else None
