"""The options that several commands share, and how their words are read."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter, Token
from cyclopts.validators import LimitedChoice

from carpalknee_app.progress import Progress

# The papers' own values, repeated here because their modules are slow to import.
PAPER_STEP = 3.0  # standard deviations
PAPER_FRAMES = 39


def exactly_one(title: str) -> Group:
    return Group(f"{title} (give one)", validator=LimitedChoice(min=1, max=1))


def at_most_one(title: str) -> Group:
    return Group(title, validator=LimitedChoice(min=0, max=1))


def several(metavar: str, *, at_least: int = 1) -> Parameter:
    """An option that takes all the words up to the next option, and may be repeated."""
    return Parameter(metavar=f"{metavar}...", consume_multiple=at_least)


def numbers(metavar: str, *, example: str, counts: Sequence[int]) -> Parameter:
    """An option that takes numbers parted by commas, in one word."""

    def convert(_type: type, tokens: Sequence[Token]) -> tuple[float, ...]:
        try:
            values = tuple(float(part) for part in tokens[-1].value.split(","))
        except ValueError:
            values = ()
        if len(values) not in counts:
            raise ValueError(f"Give numbers parted by commas, such as {example}.")
        return values

    return Parameter(metavar=metavar, converter=convert, n_tokens=1)


def _whole_number(_type: type, tokens: Sequence[Token]) -> int:
    """Cyclopts would round a fraction, and so choose a study or a series that nobody asked for."""
    try:
        return int(tokens[-1].value)
    except ValueError:
        raise ValueError("Give a whole number.") from None


def _label_values(_type: type, tokens: Sequence[Token]) -> dict[str, int]:
    labels = {}
    for pair in tokens[-1].value.split(","):
        name, _, value = pair.partition("=")
        try:
            labels[name.strip()] = int(value)
        except ValueError:
            raise ValueError("Give names and whole numbers, such as femur=1,tibia=2,patella=3.") from None
    return labels


WHOLE = Parameter(metavar="N", converter=_whole_number)
OUTPUT = Parameter(alias="-o")
COMPARISON = at_most_one("Comparison")

# Cyclopts reads these as it runs, so they are plain aliases.
Side = Literal["left", "right"]
Whole = Annotated[int, WHOLE]
OptionalWhole = Annotated[int | None, WHOLE]
File = Annotated[Path | None, Parameter(metavar="FILE")]
Millimetres = Annotated[float | None, Parameter(metavar="MM")]
ProgressBar = Annotated[Progress, Parameter(parse=False)]  # `main` gives it.

Force = Annotated[bool, Parameter(help="Replace what is already there.")]
AsJson = Annotated[bool, Parameter(name="--json", help="Print JSON alone.")]
Identify = Annotated[
    bool, Parameter(help="Keep the patient's name, ID and birth date from DICOM, in the project and its reports.")
]
PaperThresholds = Annotated[bool, Parameter(help="Use the paper's thresholds for the Mahalanobis distance.")]
StudyNumber = Annotated[
    int | None, WHOLE, Parameter(help="Which study, in a project that has several. `carpalknee info` lists them.")
]
Series = Annotated[int | None, WHOLE, Parameter(help="Which series, in a DICOM folder that holds several.")]
Step = Annotated[float, Parameter(metavar="SD", help="The enlargement's step, in standard deviations.")]
Model = Annotated[
    Path | None,
    Parameter(metavar="MODEL.h5", help="The wrist model to fit. By default the project's last, or the synthetic one."),
]
Labels = Annotated[
    dict[str, int] | None,
    Parameter(
        metavar="BONE=1,...",
        help="For label maps that do not name theirs.",
        converter=_label_values,
        n_tokens=1,
        accepts_keys=False,
    ),
]
Pair = Annotated[
    tuple[str, str] | None, Parameter(metavar="BONE BONE", help="Test these two, such as lunate triquetrum.")
]
