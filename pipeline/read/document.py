"""A converter's output (text, metadata and each line's locator), and the redaction of secrets from it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import one_line
from pipeline.core.secrets import REDACTED, has_unclosed_private, redact, secret_lines
from pipeline.read.decoding import Unreadable, tidy
from pipeline.vault.layout import MAX_SOURCE_BYTES

_EMPHASIS = on_first_use(r"(?<!\\)(\*{1,3}|~~)(?![\s*])(.{1,400}?)(?<![\s\\])\1")
_NAME_CHARS = 80
_CELL_EDGE = on_first_use(r"(?<!\\)\|")
UNCLOSED_PRIVATE = "a `<private>` is never closed, so all that follows it was left out"


def expose_secrets(markdown: str) -> str:
    """Remove emphasis from each line where it would hide a credential, or a part of one, from `redact`."""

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
    """Redact the cells that their column header, or the cell to their left, labels as a secret."""
    return [
        f" {REDACTED} " if any(_is_secret(name, cell) for name in (*header[at : at + 1], *cells[at - 1 : at])) else cell
        for at, cell in enumerate(cells)
    ]


def _is_secret(name: str, cell: str) -> bool:
    """Whether a cell is a secret, by the rule for `name: value` in prose, which spares a word such as "Required"."""
    if len(value := cell.split()) != 1 or REDACTED in cell or not re.search(r"\w", cell):
        return False
    label = _unstressed(name[-_NAME_CHARS:]).strip(" :")
    return redact(f"{label}: {_unstressed(value[0])}").startswith(f"{label}: {REDACTED}")


def _unstressed(text: str) -> str:
    bare = _EMPHASIS.sub(r"\2", text)
    return text if bare == text else _unstressed(bare)


@dataclass(frozen=True)
class Document:
    """A converted file. It is stored in the committed cache, so a new field needs a default."""

    lines: list[str]
    """Markdown, or else source code in `language`."""
    marks: list[tuple[int, str]] = field(default_factory=list)
    """The page, time, row, cell or definition in force from each index of `lines` on."""
    fields: dict[str, str] = field(default_factory=dict)
    """Metadata, with the same keys as front matter."""
    language: str = ""
    unread: list[int] = field(default_factory=list)
    """The pages, from 1, that hold a picture and no text."""
    transcriber: str = ""
    warnings: list[str] = field(default_factory=list)
    secret_lines: list[int] = field(default_factory=list)
    edition: int = 0
    """The edition of the conversion rules. Editions 1 and 2 share theirs, and leave it 0."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def assemble(
    pieces: Iterable[tuple[str, str]], fields: dict[str, str] | None = None, warnings: Iterable[str] = ()
) -> Document:
    """Build a document from (locator, text) pairs. Each text starts a new line."""
    lines: list[str] = []
    marks: list[tuple[int, str]] = []
    size = 0
    for place, text in pieces:
        if (size := size + len(text)) > MAX_SOURCE_BYTES:
            raise Unreadable(f"its text is over the limit of {MAX_SOURCE_BYTES // 1_000_000} MB; split it")
        if place != (marks[-1][1] if marks else ""):
            marks.append((len(lines), place))
        lines += tidy(text).split("\n")
    stated = {name: one_line(tidy(value)) for name, value in (fields or {}).items() if value.strip()}
    return Document(lines, marks, stated, warnings=list(warnings))


def without_secrets(document: Document, *, is_public: bool = False) -> Document:
    """Redact secrets. In a public page `<private>` is only a word, so it is defused for later readers too."""

    def meant(text: str) -> str:
        return re.sub("(?i)<(?=private>)", "<\u2060", text) if is_public else text

    original = meant(document.text if document.language else expose_secrets(document.text))
    text = redact(original)
    lines = (text if document.language else redact_cells(text)).split("\n")
    in_cells = [number for number, (old, new) in enumerate(zip(text.split("\n"), lines, strict=True), 1) if old != new]
    return replace(
        document,
        lines=lines,
        fields={name: redact(meant(value)) for name, value in document.fields.items()},
        warnings=[*document.warnings, *[UNCLOSED_PRIVATE] * has_unclosed_private(original)],
        secret_lines=sorted({*(secret_lines(original) if text != original else document.secret_lines), *in_cells}),
    )
