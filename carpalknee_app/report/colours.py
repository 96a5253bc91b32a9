"""One colour per bone, in every view. They are Okabe and Ito's and Paul Tol's, chosen for colour-blind readers."""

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
WARNING_COLOUR = "#E0243C"
