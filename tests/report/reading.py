"""The text of a report."""

from pypdf import PdfReader


def pages_of(path):
    """Each page's text, with every run of white space as one space."""
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def fonts_used_for(path, characters):
    """The names of the fonts in which any of these characters is written."""
    names = set()

    def note_font(text, _matrix, _text_matrix, font, _size):
        if set(text) & set(characters):
            names.add(font["/BaseFont"].partition("+")[2])

    for page in PdfReader(path).pages:
        page.extract_text(visitor_text=note_font)
    return names
