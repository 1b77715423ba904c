"""A Word document's text, headings, lists, tables and footnotes. Comments and deleted text are left out."""

import io
import re

import mammoth  # type: ignore[import-untyped]

from pipeline.read.convert.packed import dublin_core, markdown_of, open_archive, xml_in
from pipeline.read.document import Document, assemble

_PROPERTIES = "docProps/core.xml"
_DEFAULT_TITLE = re.compile(r"(?i)(?:word )?document ?\d*|untitled.*|title")


def convert(data: bytes, suffix: str) -> Document:
    archive = open_archive(data)
    styles = "p[style-name='Title'] => h1.title:fresh"
    html = mammoth.convert_to_html(io.BytesIO(data), style_map=styles, convert_image=lambda image: []).value
    # Its dates are those of the file, and often of the template that it was made from.
    about = xml_in(archive, _PROPERTIES) if _PROPERTIES in archive.namelist() else None
    fields = {
        field: ", ".join(dublin_core(about, name))
        for field, name in (("title", "title"), ("author", "creator"))
        if about is not None
    }
    # The title that a reader sees comes before the one in the properties, which a template often sets.
    if 'class="title"' in html[:2_000] or _DEFAULT_TITLE.fullmatch(fields.get("title", "")):
        fields.pop("title", None)
    return assemble([("", markdown_of(html))], fields)
