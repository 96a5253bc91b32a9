"""One colour per bone, in every view. They are Okabe and Ito's and Paul Tol's, chosen for colour-blind readers."""

from zlib import crc32

from carpalknee_app.io.names import ALIASES, structure_named

BONE_COLOURS = {
    "radius": "#E8DCC0",
    "ulna": "#B5A88F",
    "scaphoid": "#E69F00",
    "lunate": "#56B4E9",
    "triquetrum": "#009E73",
    "pisiform": "#CC79A7",
    "trapezoid": "#44BB99",
    "trapezium": "#D55E00",
    "capitate": "#F0E442",
    "hamate": "#9F8FEF",
    "femur": "#E8DCC0",
    "tibia": "#56B4E9",
    "patella": "#E69F00",
    "background": "#5566AA",
    "acl": "#009E73",
    "graft": "#F25CA2",
    "femoral tunnel": "#9F8FEF",
    "tibial tunnel": "#9F8FEF",
}
UNPAINTED = "#E4E0D6"  # where a colour map has no value
WARNING_COLOUR = "#E0243C"
VERDICT_COLOURS = {"normal": "#00845F", "dissociated": "#D0263B", "undetermined": "#A86A00"}
SPARE_COLOURS = list(BONE_COLOURS.values())[2:10]  # the carpals', which are the most distinct


def colour_of(name: str) -> str:
    """A name that holds a bone's, such as `lunate axis` or `KR_7_fem`, gets that bone's. Others get one of theirs."""
    if name in BONE_COLOURS:
        return BONE_COLOURS[name]
    if bone := structure_named(name, BONE_COLOURS.keys() & ALIASES.keys()):
        return BONE_COLOURS[bone]
    # Unlike `hash`, a checksum gives a name the same colour at every start.
    return SPARE_COLOURS[crc32(name.encode()) % len(SPARE_COLOURS)]
