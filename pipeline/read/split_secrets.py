"""Find the credentials that a converter's Markdown splits: by emphasis inside one, or from its name by a cell.

Only converted text is given these rules. It is kept in the cache, so they change no request that was paid for.
"""

import re

from pipeline.core.secrets import REDACTED, redact

_EMPHASIS = re.compile(r"(?<!\\)(\*{1,3}|~~)(?![\s*])(.{1,400}?)(?<![\s\\])\1")
_NAME_CHARS = 80
_CELL_EDGE = re.compile(r"(?<!\\)\|")


def expose_secrets(markdown: str) -> str:
    """Less the emphasis on each line where it would hide a credential, or a part of one, from `redact`."""

    def exposed(line: str) -> str:
        bare = _unstressed(line)
        return bare if bare != line and bare != redact(bare) != _unstressed(redact(line)) else line

    return "\n".join(map(exposed, markdown.split("\n")))


def redact_cells(markdown: str) -> str:
    lines, header = [], list[str]()
    for line in markdown.split("\n"):
        cells = _CELL_EDGE.split(line) if line.startswith("|") else []
        lines.append("|".join(_redacted_row(cells, header)) or line)
        header = (header or cells) if cells else []
    return "\n".join(lines)


def _redacted_row(cells: list[str], header: list[str]) -> list[str]:
    """A cell is named by the head of its column, or by the cell to its left."""
    return [
        f" {REDACTED} " if any(_is_secret(name, cell) for name in (*header[at : at + 1], *cells[at - 1 : at])) else cell
        for at, cell in enumerate(cells)
    ]


def _is_secret(name: str, cell: str) -> bool:
    """By the rule for `name: value` in prose, which spares a description such as "Required"."""
    if len(value := cell.split()) != 1 or REDACTED in cell or not re.search(r"\w", cell):
        return False
    label = _unstressed(name[-_NAME_CHARS:]).strip(" :")
    return redact(f"{label}: {_unstressed(value[0])}").startswith(f"{label}: {REDACTED}")


def _unstressed(text: str) -> str:
    bare = _EMPHASIS.sub(r"\2", text)
    return text if bare == text else _unstressed(bare)
