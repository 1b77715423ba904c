"""CSV and TSV with each row as a line that names its columns, so that any row can be understood alone."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise, zip_longest

from pipeline.core.phrasing import one_line
from pipeline.core.secrets import REDACTED
from pipeline.read.decoding import Unreadable, decode
from pipeline.read.document import Document, assemble
from pipeline.vault.layout import MAX_SOURCE_BYTES

_SAMPLE_ROWS = 50
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)[-+$€£]?\d[\d.,]*%?")
"""A figure that is no year, and so no column's name."""
_SECRET_COLUMN = re.compile(r"(?i)(?:passw(?:or)?d|passphrase|[_ -]secret|(?:api|access|secret|private)[_ -]?key)$")


def convert(data: bytes, suffix: str) -> Document:
    text, warnings = decode(data)
    csv.field_size_limit(MAX_SOURCE_BYTES)
    text = re.sub(r"\Asep=.\n", "", text)  # a hint for Excel, which shows no row for it
    # csv.Sniffer gives up on a title above the header, and takes decimal commas for delimiters.
    delimiter = max("\t;,|", key=lambda delimiter: _regularity(text, delimiter))
    [(number, last)] = deque(enumerate(_reader(f"{text}\n\n", delimiter), 1), maxlen=1)
    if last:  # and not the blank line
        raise Unreadable(f"a quotation mark in row {number} is never closed")
    document = assemble(_lines(text, delimiter), warnings=warnings)
    hidden = f": {REDACTED}"
    return replace(document, secret_lines=[1] * (hidden in document.text and REDACTED not in text))


def _reader(text: str, delimiter: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(_reader(text, delimiter), 1):
        if any(cells := [*map(one_line, row)]):
            yield number, cells


def _regularity(text: str, delimiter: str) -> int:
    widths = Counter(len(row) for _, row in islice(_rows(text[:100_000], delimiter), _SAMPLE_ROWS) if row[1:])
    return max(widths.values(), default=0)


def _lines(text: str, delimiter: str) -> Iterator[tuple[str, str]]:
    sample = islice((row for _, row in _rows(text, delimiter) if not row[0].startswith("#")), _SAMPLE_ROWS)
    widest = max((sum(map(bool, row)) for row in sample), default=0)
    names: list[str] | None = None
    for (number, row), (_, below) in pairwise(chain(_rows(text, delimiter), [(0, [""])])):
        # An instrument writes remarks above the header. A header may start with `#` too, and has figures below it.
        is_remark = row[0].startswith("#") and (below[0].startswith("#") or not any(map(_VALUE.fullmatch, below)))
        if names is None and not is_remark and 2 * sum(map(bool, row)) > widest > 1:  # what stands above is a title
            names = [] if any(map(_VALUE.fullmatch, row)) else row
            if names:
                continue
        line = ", ".join(_cell(name, cell) for name, cell in zip_longest(names or (), row, fillvalue="") if cell)
        stop = "" if line.endswith((".", "!", "?", "。")) else "."
        yield f"row {number}", "\\" * line.startswith(("#", "`", "~")) + f"{line}{stop}\n"


def _cell(name: str, value: str) -> str:
    """A column of passwords says what no pattern could tell from one of them."""
    shown = REDACTED if _SECRET_COLUMN.search(name) else f"“{value}”" if ", " in value else value
    return f"{name}: {shown}" if name else shown
