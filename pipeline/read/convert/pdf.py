"""A PDF's text by page, and pictures of the pages that have none."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import replace

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

from pipeline.read.convert.layout import Line, Word, lines_of, without_furniture
from pipeline.read.convert.reflow import reflow
from pipeline.read.decoding import Unreadable
from pipeline.read.document import Document, assemble

MAX_PAGES = 5_000
_SCAN_CHARS = 40
"""A scan may still have a stamp or a page number as text."""
_DRAWN_OBJECTS = 200
"""A page of this many shapes and no text has its letters as outlines."""
_BROKEN_WORD = (0x02, 0xAD, 0xFFFE)


def convert(data: bytes, suffix: str) -> Document:
    pdf = _open(data)
    pages, pictured = [], []
    for page in pdf:
        _, bottom, _, top = page.get_bbox()
        pages.append(lines_of(list(_words(page)), bottom, top))
        pictured.append(_is_pictured(page, pages[-1]))
        page.close()
    pages = without_furniture(pages)
    about = pdf.get_metadata_dict()
    title, pieces = reflow(pages)
    # Programs fill the title in with the name of a file.
    stated = about["Title"] if " " in about["Title"] and "." not in about["Title"][-5:] else ""
    author = about["Author"] if about["Author"].lower() not in ("anonymous", "unknown") else ""
    document = assemble(pieces, {"title": title or stated, "author": author})
    return replace(document, unread=[number for number, is_picture in enumerate(pictured, 1) if is_picture])


def pictures(data: bytes, pages: list[int]) -> Iterator[tuple[str, bytes]]:
    from pipeline.read.convert.image import LONG_EDGE, encode

    pdf = _open(data)
    for number in pages:
        page = pdf[number - 1]
        yield encode(page.render(scale=LONG_EDGE / max(page.get_size())).to_pil())
        page.close()


def _open(data: bytes) -> pypdfium2.PdfDocument:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable("it is encrypted; save a copy without a password") from error
        raise Unreadable("it is damaged, or not a PDF") from error
    if len(pdf) > MAX_PAGES:
        raise Unreadable(f"it is over the limit of {MAX_PAGES:,} pages; split it")
    return pdf


def _is_pictured(page: pypdfium2.PdfPage, lines: list[Line]) -> bool:
    if sum(len(line.text) for line in lines) >= _SCAN_CHARS:
        return False
    kinds = [found.type for found in page.get_objects()]
    return raw.FPDF_PAGEOBJ_IMAGE in kinds or len(kinds) >= _DRAWN_OBJECTS


def _words(page: pypdfium2.PdfPage) -> Iterator[Word]:
    """In the order in which they are drawn. PDFium marks a hyphen at the end of a line, and drops the line end."""
    text_page = page.get_textpage()
    handle, total = text_page.raw, text_page.count_chars()
    x, y, box, matrix = ctypes.c_double(), ctypes.c_double(), raw.FS_RECTF(), raw.FS_MATRIX()
    font = ctypes.create_string_buffer(128)
    letters: list[str] = []
    for index in range(total + 1):
        code = raw.FPDFText_GetUnicode(handle, index) if index < total else 0
        is_letter = (code > 0x20 and code != 0xA0) or code in _BROKEN_WORD
        if is_letter:
            letters.append("-" if code in _BROKEN_WORD else chr(min(code, 0x10FFFF)))
        if letters and (not is_letter or code in _BROKEN_WORD):
            last = index if is_letter else index - 1
            first = last - len(letters) + 1
            raw.FPDFText_GetCharOrigin(handle, first, x, y)
            raw.FPDFText_GetLooseCharBox(handle, last, box)
            raw.FPDFText_GetMatrix(handle, first, matrix)
            raw.FPDFText_GetFontInfo(handle, first, font, len(font), None)
            size = abs(raw.FPDFText_GetFontSize(handle, first)) * math.hypot(matrix.c, matrix.d)
            text = "".join(letters).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
            is_bold = any(mark in font.value for mark in (b"Bold", b"CMBX", b"-Medi"))
            yield Word(text, x.value, box.right, y.value, size or 1, is_bold, abs(matrix.b) > abs(matrix.a))
            letters = []
    text_page.close()
