"""An installed font for each character. ReportLab has no fallback of its own, and cannot embed every font."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from matplotlib import get_data_path
from matplotlib.font_manager import FontEntry, FontPath, findSystemFonts, fontManager, get_font, weight_dict
from matplotlib.ft2font import FT2Font, LoadFlags
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFError, TTFont

BUNDLED = Path(get_data_path(), "fonts", "ttf")  # matplotlib's own, so every computer has them
# The systems' own fonts for running text. They are tried before the rest, many of which are ornamental.
USUAL_FAMILIES = (
    "Segoe UI",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
    "Arial Unicode MS",
    "Noto Sans",
    "WenQuanYi Micro Hei",
)
PLACEHOLDER_FAMILIES = ("lastresort", "last resort", "adobe blank")  # They claim every character, and draw none.


@dataclass(frozen=True)
class Font:
    path: str
    index: int = 0  # within a collection, which is a .ttc file

    @property
    def location(self) -> FontPath:
        return FontPath(self.path, self.index)


def first_choice(*, bold: bool) -> Font:
    return Font(str(BUNDLED / ("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")))


@cache
def font_for(character: str, *, bold: bool) -> Font | None:
    """The first font that draws a character, or None if no font does."""
    if ord(character) in _code_points(first_choice(bold=bold)):
        return first_choice(bold=bold)
    return next((font for font in _installed(bold=bold) if ord(character) in _code_points(font)), None)


@cache
def advance(character: str, font: Font) -> float:
    """A character's width, as a share of the font's size."""
    face = get_font(font.location)
    return face.load_char(ord(character), LoadFlags.NO_SCALE).horiAdvance / face.units_per_EM


@cache
def embedded_name(font: Font) -> str | None:
    """Its name to ReportLab, or None if it has CFF outlines or a licence that forbids embedding."""
    name = f"{font.path}:{font.index}"
    try:
        registerFont(TTFont(name, font.path, subfontIndex=font.index, shapable=False))
    except TTFError:
        return None
    return name


@cache
def _code_points(font: Font) -> frozenset[int]:
    # A font may be damaged, or have been removed since matplotlib listed it.
    with suppress(OSError, RuntimeError):
        face = FT2Font(font.path, face_index=font.index)
        if face.scalable:
            return frozenset(face.get_charmap())
    return frozenset()


@cache
def _installed(*, bold: bool) -> list[Font]:
    """One upright font of each family, in the order in which they are tried."""
    _list_new_fonts()
    entries = [entry for entry in fontManager.ttflist if _is_for_text(entry)]
    entries.sort(key=lambda entry: _preference(entry, bold=bold))

    by_family: dict[str, Font] = {}
    for entry in entries:
        by_family.setdefault(entry.name, Font(entry.fname, entry.index))
    return list(by_family.values())


@cache
def _list_new_fonts() -> None:
    """matplotlib keeps its list on disk, so it lacks any font that was installed since its first run."""
    listed = {entry.fname for entry in fontManager.ttflist}
    for path in findSystemFonts():
        if path not in listed:
            with suppress(OSError, RuntimeError, ValueError):
                fontManager.addfont(path)


def _is_for_text(entry: FontEntry) -> bool:
    is_placeholder = any(name in entry.name.casefold() for name in PLACEHOLDER_FAMILIES)
    # The other bundled fonts are for mathematics, and some keep symbols in the places of letters.
    is_for_mathematics = Path(entry.fname).is_relative_to(BUNDLED) and entry.name != "DejaVu Sans"
    return entry.style == "normal" and not is_placeholder and not is_for_mathematics


def _preference(entry: FontEntry, *, bold: bool) -> tuple[int, str, int, bool]:
    """The lower, the better."""
    ranks = (rank for rank, family in enumerate(USUAL_FAMILIES) if entry.name.startswith(family))
    weight = weight_dict[entry.weight] if isinstance(entry.weight, str) else entry.weight
    wanted = weight_dict["bold" if bold else "normal"]
    return next(ranks, len(USUAL_FAMILIES)), entry.name, abs(weight - wanted), entry.stretch != "normal"
