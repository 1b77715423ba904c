"""Find a vault's sources, and turn one into a header and sections."""

import unicodedata
from pathlib import PurePosixPath

from bs4.dammit import UnicodeDammit

from pipeline.core.digests import digest
from pipeline.core.markup import conflict_line, without_comments
from pipeline.core.records import Faults, Source
from pipeline.core.secrets import has_unclosed_private, redact, secret_lines
from pipeline.read.decoding import Skipped as Skipped
from pipeline.read.decoding import Unreadable as Unreadable
from pipeline.read.decoding import tidy as _tidy
from pipeline.read.header import NEAR_TOP, Fields, find_fields, make_header
from pipeline.read.outline import Block, markdown_blocks, text_blocks
from pipeline.read.sections import cut_sections
from pipeline.vault.choices import SECTION_CHARS, SOURCE_FORMATS
from pipeline.vault.layout import MAX_SOURCE_BYTES, RAW, Vault


def load_bytes(vault: Vault, path: str) -> bytes:
    file = vault.root / path
    if PurePosixPath(path).suffix.lower() not in SOURCE_FORMATS:
        raise Skipped(f"only {', '.join(SOURCE_FORMATS)} files are read")
    if not path.isprintable() and any(unicodedata.category(char) in ("Cs", "Cc") for char in path):
        raise Skipped("its name has control characters or is not valid Unicode; rename it")
    try:
        if file.is_symlink() and not file.resolve().is_relative_to((vault.root / RAW).resolve()):
            raise Skipped(f"it links to a file outside {RAW}/")
        if not file.is_file():
            raise Skipped("it is not a regular file")
        if file.stat().st_size > MAX_SOURCE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_SOURCE_BYTES // 1_000_000} MB; split it")
        return file.read_bytes()
    except (OSError, RuntimeError) as error:  # a loop of links raises RuntimeError
        raise Unreadable(f"it cannot be read: {getattr(error, 'strerror', error)}") from error


def read_source(path: str, data: bytes, section_chars: int = SECTION_CHARS) -> Source:
    text, fields, secrets = source_text(path, data)
    name = PurePosixPath(path)
    format_ = SOURCE_FORMATS[name.suffix.lower()]
    blocks = markdown_blocks(text) if format_ == "markdown" else text_blocks(text, hash_headings=format_ == "text")
    first = next((block for block in blocks if block.level), Block(0))
    title = first if first.level == 1 and first.start < NEAR_TOP else Block(0)
    header = make_header(fields, title.heading, name.stem)
    top = min((at for at in (fields.start, title.start if title.level else None) if at is not None), default=0)
    sections, is_log = cut_sections(text, blocks, header, top, section_chars)
    if not sections:
        raise Skipped("it has no text")
    faults = Faults(secrets, conflict_line(text))
    return Source(path, header, digest(header.title, text.strip()), sections, is_log, tuple(fields.warnings), faults)


def source_text(path: str, data: bytes) -> tuple[str, Fields, tuple[int, ...]]:
    """The body with each line where it was, the header's fields, and the lines on which a secret stood."""
    decoded = UnicodeDammit(data, user_encodings=["utf-8"])
    if decoded.unicode_markup is None or "\0" in decoded.unicode_markup:
        raise Unreadable("it is not text in a known encoding; save it as UTF-8")
    original = _tidy(decoded.unicode_markup)
    text = redact(original)
    secrets = tuple(secret_lines(original)) if text != original else ()
    fields = find_fields(text)
    if not (decoded.original_encoding or "").startswith("utf"):
        fields.warnings.append(f"it is not UTF-8, and was read as {decoded.original_encoding}; save it as UTF-8")
    if has_unclosed_private(original):
        fields.warnings.append("a `<private>` is never closed, so all that follows it was left out")
    start, stop = fields.hidden
    text = text[:start] + "\n" * text.count("\n", start, stop) + text[stop:]
    is_markdown = SOURCE_FORMATS[PurePosixPath(path).suffix.lower()] == "markdown"
    return without_comments(text) if is_markdown else text, fields, secrets
