"""Format an answer for use outside the wiki: as text, as Markdown with footnotes, or as Marp slides."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar
from urllib.parse import quote

from pipeline.ask.answer_checks import Citation, Said
from pipeline.ask.long_answer import Document
from pipeline.ask.short_answer import Outcome
from pipeline.backends import is_offline
from pipeline.core.data_model import Claim
from pipeline.core.digests import digest
from pipeline.core.phrasing import one_line, shorten
from pipeline.core.words import words
from pipeline.explain.blocks import inference_block, text_blocks
from pipeline.explain.composition import Composed
from pipeline.explain.points import told
from pipeline.explain.reports import GAPS
from pipeline.explain.texts import Chapter, Text
from pipeline.link.drafts import remarks_on
from pipeline.link.prose import Prose
from pipeline.link.statements import Statement
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter, Linkable, Style

T = TypeVar("T")
_SLIDE_CHARS, _SLIDE_POINTS, _SLIDE_TABLE_CHARS, _SLIDE_ROWS = 600, 5, 700, 6
_MARP = """---
marp: true
paginate: true
style: |
  section { font-size: 24px; }
  table { font-size: 18px; }
  h6 { font-size: 13px; font-weight: normal; }
---"""


class _NoLinks:
    def __getitem__(self, source: str) -> Linkable:
        return Linkable({}, ())


class _Prose(Prose):
    def __init__(self, writer: CitationWriter) -> None:
        super().__init__(writer, _NoLinks())

    def alone(self, claim: Claim) -> Statement:
        return told(claim)


class _ExternalCitations(CitationWriter):
    """Cites a source by its URL or, if it has none, by its file. Claims on one passage share a footnote."""

    def __init__(self, style: Style, addresses: Mapping[str, str]) -> None:
        super().__init__("", style)
        self._addresses = addresses
        self._by_passage: dict[tuple[str, str], Claim] = {}

    def cite(self, claim: Claim) -> str:
        return super().cite(self._by_passage.setdefault((claim.source, claim.quote), claim))

    def source(self, claim: Claim) -> str:
        title, address = safe.inline(shorten(claim.title, 120)), self._addresses.get(claim.source, "")
        if re.match(r"(?i)https?://", address):
            named = f"[{title}]({quote(address, ':/?#@&=+,;%')})"
        else:
            named = f"{title} ({safe.escape(one_line(address or claim.source))})"
        return named + f", {claim.date}" * bool(claim.date)


class _SlideCitations(_ExternalCitations):
    """Cites by source number, and lists the sources on each slide, because Marp has no footnotes."""

    def __init__(self, style: Style, addresses: Mapping[str, str]) -> None:
        super().__init__(style, addresses)
        self._numbers: dict[str, int] = {}
        self._on_slide: dict[int, Claim] = {}

    def cite(self, claim: Claim) -> str:
        number = self._numbers.setdefault(claim.source, len(self._numbers) + 1)
        self._on_slide.setdefault(number, claim)
        return rf" \[{number}\]"

    def end_slide(self) -> str:
        cited, self._on_slide = sorted(self._on_slide.items()), {}
        return "###### " * bool(cited) + " · ".join(rf"\[{number}\] {self.source(claim)}" for number, claim in cited)


class _TextCitations(CitationWriter):
    def __init__(self, style: Style, number_of: Callable[[Claim], int]) -> None:
        super().__init__("", style)
        self._number_of = number_of

    def cite(self, claim: Claim) -> str:
        return f" [{self._number_of(claim)}]"

    def source(self, claim: Claim) -> str:
        return ", ".join(filter(None, (safe.inline(shorten(claim.title, 80)), claim.date)))


def statements_of(document: Document) -> list[Said]:
    """Every statement, table row and inference, in the order in which they are printed."""
    prose = _Prose(_ExternalCitations(Style(wikilinks=False, labels={}), {}))
    text_blocks(document.composed.text, None, prose)
    return [
        Said(said.text, tuple(dict.fromkeys(document.citations[claim.id] for claim in said.claims)), said.is_inference)
        for said in prose.said.values()
    ]


def short_document(outcome: Outcome) -> Document:
    """Wrap a short answer as a `Document`, so that it can be formatted like a long one."""
    claims = {cited: _as_claim(cited) for said in outcome.statements for cited in said.citations}
    statements = [
        Statement(s.text, tuple(map(claims.__getitem__, s.citations)), outcome.model, "") for s in outcome.statements
    ]
    text = Text(statements, [], outcome.model)
    if is_offline(outcome.model):
        text = Text([], [Chapter("", [[each] for each in statements])], outcome.model)
    composed = Composed(text, [outcome.missing] * bool(outcome.missing))
    return Document(outcome.question, "briefing", composed, {claim.id: cited for cited, claim in claims.items()})


def as_text(document: Document, style: Style, numbers: Mapping[Citation, int]) -> str:
    """Plain text with numbered citation marks. The caller prints the list that they refer to."""
    writer = _TextCitations(style, lambda claim: numbers[document.citations[claim.id]])
    return "\n\n".join(block if block[:3] == "```" else safe.unescape(block) for block in _blocks(document, writer))


def as_markdown(document: Document, style: Style, addresses: Mapping[str, str]) -> str:
    """Markdown with footnotes. Marks derive from passages, so several answers can be pasted into one draft."""
    writer = _ExternalCitations(style, addresses)
    blocks = [f"# {safe.heading(document.title)}", *_blocks(document, writer), *_remarks(document, writer)]
    return "\n\n".join(filter(None, [*blocks, writer.footnotes()]))


def as_marp(document: Document, style: Style, addresses: Mapping[str, str]) -> str:
    writer = _SlideCitations(style, addresses)
    slides = ["\n\n".join([f"# {safe.heading(document.title)}", *_remarks(document, writer)])]
    for heading, block in _slides(document, _Prose(writer)):
        slides.append("\n\n".join(filter(None, (heading and f"## {heading}", block, writer.end_slide()))))
    return f"{_MARP}\n\n" + "\n\n---\n\n".join(slides)


def _blocks(document: Document, writer: CitationWriter) -> list[str]:
    blocks = text_blocks(document.composed.text, None, _Prose(writer))
    gaps = _gaps(document)
    return [
        *(blocks or [writer.label("The sources have nothing on this.")]),
        *[f"## {writer.label(GAPS)}", gaps] * bool(gaps),
    ]


def _slides(document: Document, prose: Prose) -> Iterator[tuple[str, str]]:
    """Yield each slide's heading and body. Lazy, so that the citation writer sees one slide's sources at a time."""
    text, label = document.composed.text, prose.writer.label

    def points(heading: str, statements: Sequence[Statement]) -> Iterator[tuple[str, str]]:
        for some in _split_evenly(statements, lambda each: len(each.text), _SLIDE_CHARS, _SLIDE_POINTS):
            lines = (inference_block(s, prose)[2:] if s.is_inference else prose.paragraph([s]) for s in some)
            yield heading, "\n\n".join(["\n".join(f"- {line}" for line in lines), *prose.snippets(some)])

    yield from points(label("In short"), text.lead)
    for chapter in text.chapters:
        heading = safe.heading(chapter.heading or shorten(document.title, 60))
        said = [statement for paragraph in chapter.paragraphs for statement in paragraph]
        yield from points(heading, said if chapter.rows else [*said, *chapter.inferences])
        for rows in _split_evenly(chapter.rows, lambda row: len(row.statement.text), _SLIDE_TABLE_CHARS, _SLIDE_ROWS):
            table = Text([], [Chapter("", [], chapter.columns, rows)], text.maker)
            yield heading, "\n\n".join(text_blocks(table, None, prose))
        yield from points(heading, chapter.inferences if chapter.rows else [])
    yield from points(label("Further points"), [*map(told, text.listed)])
    if gaps := _gaps(document):
        yield label(GAPS), gaps


def _split_evenly(items: Sequence[T], size: Callable[[T], int], chars: int, most: int) -> Iterator[list[T]]:
    """Split `items` over as few slides as hold them, about equally full."""
    total = sum(map(size, items))
    slides = max(-(-total // chars), -(-len(items) // most), 1)
    slide: list[T] = []
    for item in items:
        filled = sum(map(size, slide))
        if slide and (len(slide) == most or filled >= total / slides or filled + size(item) > 1.2 * chars):
            yield slide
            slide = []
        slide.append(item)
    yield from [slide] * bool(slide)


def _gaps(document: Document) -> str:
    return "\n".join(f"- {safe.at_line_start(safe.inline(gap))}" for gap in document.composed.missing)


def _remarks(document: Document, writer: CitationWriter) -> list[str]:
    return [f"*{writer.label(remark)}*" for remark in remarks_on([document.composed.text.maker], waiting=False)]


def _as_claim(cited: Citation) -> Claim:
    hit = cited.hit
    return Claim(
        id=digest(words(cited.quote), hit.source, length=16),
        text=cited.quote,
        quote=cited.quote,
        kind="fact",
        aspect="overview",
        topics=(),
        replaces="",
        project=hit.project,
        date=hit.date,
        time="",
        source=hit.source,
        title=hit.title,
        status=hit.status,
        place=hit.place,
        line=cited.line,
        document="",
        position=(0, 0),
        maker="",
    )
