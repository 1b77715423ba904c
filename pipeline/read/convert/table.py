"""CSV and TSV with each row as a line that names its columns, so that any row can be understood alone."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest

from pipeline.core.words import one_line
from pipeline.read.decoding import decode
from pipeline.read.document import Document, assemble
from pipeline.vault.layout import MAX_SOURCE_BYTES

_SAMPLE_ROWS = 50
_VALUE = re.compile(r"(?!(?:19|20)\d\d$)[-+$€£]?\d[\d.,]*%?")
"""A figure that is no year, and so no column's name."""


def convert(data: bytes, suffix: str) -> Document:
    text, warnings = decode(data)
    csv.field_size_limit(MAX_SOURCE_BYTES)
    text = re.sub(r"\Asep=.\n", "", text)  # a hint for Excel, which shows no row for it
    # csv.Sniffer gives up on a title above the header, and takes decimal commas for delimiters.
    delimiter = max("\t;,|", key=lambda delimiter: _regularity(text, delimiter))
    return assemble(_lines(text, delimiter), warnings=warnings)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1):
        if any(cells := [*map(one_line, row)]):
            yield number, cells


def _regularity(text: str, delimiter: str) -> int:
    widths = Counter(len(row) for _, row in islice(_rows(text[:100_000], delimiter), _SAMPLE_ROWS) if row[1:])
    return max(widths.values(), default=0)


def _lines(text: str, delimiter: str) -> Iterator[tuple[str, str]]:
    widest = max((sum(map(bool, row)) for _, row in islice(_rows(text, delimiter), _SAMPLE_ROWS)), default=0)
    names: list[str] | None = None
    for number, row in _rows(text, delimiter):
        if names is None and 2 * sum(map(bool, row)) > widest > 1:  # what stands above this is a title
            names = [] if any(map(_VALUE.fullmatch, row)) else row
            if names:
                continue
        cells = [(name, f"“{cell}”" if ", " in cell else cell) for name, cell in zip_longest(names or (), row) if cell]
        line = ", ".join(f"{name}: {cell}" if name else cell for name, cell in cells)
        stop = "" if line.endswith((".", "!", "?", "。")) else "."
        yield f"row {number}", "\\" * line.startswith(("#", "`", "~")) + f"{line}{stop}\n"
