"""Whatever a user types is printed as it is, and can be searched."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from matplotlib.font_manager import fontManager
from pypdf import PdfReader

from carpalknee_app.notes import collected_notes
from carpalknee_app.report import DISCLAIMER, fonts
from carpalknee_app.report.blocks import BODY, paragraph
from carpalknee_app.report.outlines import shaped
from carpalknee_app.report.page import TEXT_WIDTH, Header, write_report
from carpalknee_app.report.text import Text
from tests.report.reading import fonts_used_for, pages_of

CHINESE = "前交叉韧带方案"
UNASSIGNED = "\u0378"  # No installed font has it.


def printed(folder, text):
    path = folder / "report.pdf"
    write_report(path, Header("Title", label="Case ABCDE"), [[paragraph(text)]])
    return path


@pytest.fixture
def cff_font(tmp_path, monkeypatch):
    """Newly installs a font that ReportLab cannot embed. It draws `UNASSIGNED` as a triangle, half its size wide."""
    pen = T2CharStringPen(600, None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 0))
    pen.lineTo((250, 700))
    pen.closePath()
    glyphs = {".notdef": T2CharStringPen(600, None).getCharString(), "triangle": pen.getCharString()}

    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(UNASSIGNED): "triangle"})
    builder.setupCFF("Triangle", {}, glyphs, {})
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangle", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "triangle.otf")

    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: [str(tmp_path / "triangle.otf")])
    caches = (fonts.font_for, fonts._installed, fonts._list_new_fonts)
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


def test_markup_is_only_text_and_line_breaks_stay(tmp_path):
    lines = ["<b>bold</b> & &amp; <font name='x'> $x^2$ (a\\b", "    indented", "Müller, Łódź, Ελλάδα, Россия"]
    text = PdfReader(printed(tmp_path, "\r\n".join(lines))).pages[0].extract_text()
    assert "\n".join(lines) in text


def test_long_text_flows_whole_over_numbered_pages(tmp_path):
    words = [f"word{number}" for number in range(3000)]
    pages = pages_of(printed(tmp_path, " ".join(words)))

    assert len(pages) > 2
    assert [word for word in " ".join(pages).split() if word.startswith("word")] == words
    for number, page in enumerate(pages, 1):
        assert all(part in page for part in ("Case ABCDE", f"Page {number} of {len(pages)}", DISCLAIMER))


def test_a_word_longer_than_a_line_is_wrapped():
    lines = [line.text for line in paragraph("W" * 500).lines]
    letter = BODY.size * fonts.advance("W", fonts.first_choice(bold=False))

    assert "".join(lines) == "W" * 500
    assert TEXT_WIDTH - letter < len(lines[0]) * letter <= TEXT_WIDTH


def test_no_line_of_chinese_starts_with_a_stop():
    for width in range(40, 80, 3):
        lines = Text.of("方案\N{IDEOGRAPHIC FULL STOP}" * 10, BODY, width).lines
        assert len(lines) > 1
        assert not any(line.text.startswith("\N{IDEOGRAPHIC FULL STOP}") for line in lines)


def test_an_endless_label_leaves_room_for_the_report(tmp_path):
    write_report(tmp_path / "report.pdf", Header("Title", label="label " * 5000), [[paragraph("The finding.")]])
    (page,) = pages_of(tmp_path / "report.pdf")
    assert "The finding." in page and "…" in page


def test_chinese_is_written_in_a_font_that_has_it(tmp_path):
    if fonts.font_for(CHINESE[0], bold=False) is None:
        pytest.skip("No Chinese font is installed.")
    with collected_notes() as notes:
        path = printed(tmp_path, f"Plan {CHINESE} 2")

    assert f"Plan{CHINESE}2" in pages_of(path)[0].replace(" ", "")
    assert not any("DejaVu" in name for name in fonts_used_for(path, CHINESE))
    assert not notes


@pytest.mark.parametrize("words", ["ألم في المعصم", "כאב בשורש כף היד"])
def test_right_to_left_text_can_be_searched(tmp_path, words):
    assert words in pages_of(printed(tmp_path, words))[0]


def test_arabic_letters_join():
    def width(text):
        return np.ptp(shaped(text, 10, bold=False, right_to_left=True).vertices[:, 0])

    letter = "\N{ARABIC LETTER BEH}"
    assert width(5 * letter) < 0.6 * 5 * width(letter)


def test_a_right_to_left_line_starts_at_the_right():
    outlines = shaped("ש" + 20 * " " + ".", 10, bold=False, right_to_left=True)
    x, y = outlines.vertices.T
    is_letter = y > 3  # The stop is lower.
    assert x[is_letter].min() > 0.8 * x.max()


@pytest.mark.usefixtures("cff_font")
def test_a_font_that_cannot_be_embedded_is_drawn_as_outlines(tmp_path):
    with collected_notes() as notes:
        path = printed(tmp_path, f"a{UNASSIGNED}b")
    triangle = shaped(UNASSIGNED, 10, bold=False, right_to_left=False).get_extents()

    assert f"a{UNASSIGNED}b" in pages_of(path)[0]
    assert (triangle.width, triangle.height) == pytest.approx((5, 7), abs=0.01)
    assert not notes


def test_a_character_that_no_font_has_is_noted_and_kept(tmp_path):
    with collected_notes() as notes:
        path = printed(tmp_path, f"a{UNASSIGNED}b \x00 \udc80\n\N{ZERO WIDTH JOINER}")

    assert f"a{UNASSIGNED}b" in pages_of(path)[0]
    assert len(notes) == 1 and "No installed font" in notes[0]


def test_a_full_disk_raises_one_plain_error(tmp_path):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large") as caught:
            printed(tmp_path, "The finding.")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    # Nothing but the last write failed.
    assert caught.traceback[-1].name == "write_bytes"
