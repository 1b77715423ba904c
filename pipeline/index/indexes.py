"""Build index.md and, for a wiki too large for it, sub-indexes by first letters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter

from pipeline.core.digests import digest
from pipeline.core.page_kinds import PAGE_KINDS
from pipeline.core.phrasing import shorten
from pipeline.core.split import Rank, cut_into_runs
from pipeline.link.tables import HEADING
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter, Style
from pipeline.pages.names import PageRef, slug
from pipeline.pages.page import Page
from pipeline.pages.templating import fill
from pipeline.store.queries import Node

MAX_INDEX_CHARS = 8_000
_SUB_INDEX_CHARS = 7_200
_RANGES_ON_ROOT_CHARS = 4_800
"""Beyond this the longest list moves a level down. The main topics get the rest of the root."""
_MAIN_TOPICS = 24
Measured = tuple[str, str, str, int]
"""An index line's path, the sort keys of the first and the last title that it covers, and its characters."""
_hashed = lru_cache(maxsize=1 << 16)(digest)
_KINDS = {kind: PAGE_KINDS[kind].heading for kind in ("concept", "entity", "connection", "answer", "source")}
"""The index's headings in format 1."""


@dataclass(frozen=True)
class IndexEntry:
    """A line of an index: a page, or a sub-index that stands for a range of pages."""

    named: PageRef
    description: str
    first: str
    last: str
    """The first and the last title that it covers."""
    samples: tuple[tuple[int, str], ...]
    """The weights and titles of the pages that best tell a reader what it covers."""

    def line(self, pen: CitationWriter) -> str:
        return f"* {pen.link(self.named)}{self._tail}"

    @cached_property
    def _tail(self) -> str:
        return f" - {safe.inline(self.description)}" if self.description else ""


def index_pages(
    pages: Sequence[Page], weights: Mapping[str, int], style: Style, overview: Page | None = None
) -> list[Page]:
    """`weights` says, by path, how much of the wiki bears on each topic."""
    kinds: dict[str, list[IndexEntry]] = {kind: [] for kind in _KINDS}
    for page in in_title_order(pages):
        kinds[str(page.front["type"])].append(entry_for(page, weights.get(page.path, 0)))
    writer = CitationWriter(style.index, style)
    intro = " · ".join(
        f"{writer.label(_KINDS[kind])}: {len(kinds[kind]):,}" for kind in kinds if kinds[kind] or kind != "answer"
    )
    if overview:
        title = str(overview.front["title"])
        intro += "\n\n" + IndexEntry(
            PageRef(overview.path, title), str(overview.front["description"]), title, title, ()
        ).line(writer)

    def root(main: Sequence[IndexEntry]) -> Page | None:
        sections = [("Main topics", main), *((_KINDS[kind], entries) for kind, entries in kinds.items())]
        listed = [(writer.label(heading), [entry.line(writer) for entry in entries]) for heading, entries in sections]
        page = Page(
            style.index,
            {"okf_version": "0.2"},
            fill("index", title=writer.label("Index"), intro=intro, sections=listed),
        )
        return page if len(page.own_text) <= MAX_INDEX_CHARS else None

    if sum(map(len, kinds.values())) < MAX_INDEX_CHARS // 10 and (whole := root([])):
        return [whole]
    main = sorted(kinds["concept"] + kinds["entity"], key=lambda entry: -entry.samples[0][0])[:_MAIN_TOPICS]
    subs: list[Page] = []
    levels = dict.fromkeys(_KINDS, 0)

    def size(kind: str) -> int:
        """The characters of a list, from its start alone: a list longer than that moves down in any case."""
        return (
            sum(len(entry.line(writer)) for entry in kinds[kind][: _RANGES_ON_ROOT_CHARS // 8])
            if kinds[kind][1:]
            else 0
        )

    sizes = {kind: size(kind) for kind in _KINDS}
    while sum(sizes.values()) > _RANGES_ON_ROOT_CHARS:
        kind = max(_KINDS, key=sizes.__getitem__)
        filed = list(sub_indexes(_KINDS[kind], levels[kind], kinds[kind], style))
        kinds[kind], levels[kind] = [entry for entry, _ in filed], levels[kind] + 1
        sizes[kind] = size(kind)
        subs += (page for _, page in filed)
    while not (top := root(main)):
        main.pop()
    return [top, *subs]


def heading_of(node: Node, path: str) -> Page:
    """A page, with no more than an index shows of it."""
    return Page(path, dict(zip(("type", "title", "description"), node.one(HEADING, path), strict=True)), "")


def in_title_order(pages: Iterable[Page]) -> list[Page]:
    return sorted(pages, key=lambda page: (sort_key(str(page.front["title"])), page.path))


def entry_for(page: Page, weight: int = 0) -> IndexEntry:
    title, description = shorten(str(page.front["title"]), 100), str(page.front["description"])
    return IndexEntry(PageRef(page.path, title), description, title, title, ((weight, shorten(title, 40)),))


def sub_indexes(
    kind: str, level: int, entries: Sequence[IndexEntry], style: Style, below: str = ""
) -> Iterator[tuple[IndexEntry, Page]]:
    """The pages that list `entries` by range, each with its own line for the level above."""
    stem = range_stem(kind, level, below or f"{style.folder}/index")
    writer, by_path = CitationWriter(stem, style), {entry.named.path: entry for entry in entries}
    for path, listed in cut_ranges(stem, [measured(entry, writer) for entry in entries]).items():
        yield range_page(path, kind, [*map(by_path.__getitem__, listed)], style)


def range_stem(kind: str, level: int, below: str) -> str:
    return f"{below}/{slug(kind)}{'-ranges' * level}"


def measured(entry: IndexEntry, writer: CitationWriter) -> Measured:
    return entry.named.path, sort_key(entry.first), sort_key(entry.last), len(entry.line(writer)) + 1


def cut_ranges(stem: str, lines: Sequence[Measured]) -> dict[str, list[str]]:
    """The path of each sub-index, with the paths that it lists.

    Ranges break where neighbouring titles differ earliest, so a new page moves no other range.
    """

    def rank(before: Measured, after: Measured) -> Rank:
        start = _start_of_range(before[2], after[1])
        return -len(start), _hashed(start)

    runs = cut_into_runs(lines, itemgetter(3), rank, _SUB_INDEX_CHARS)
    ranges: dict[str, list[str]] = {}
    for before, run in zip([None, *runs], runs, strict=False):
        path = f"{stem}-{_start_of_range(before[-1][2], run[0][1]).rstrip('-')}.md" if before else f"{stem}.md"
        while path in ranges:  # a range of pages that all have one title
            path = f"{stem}-{digest(run[0][0], path, length=6)}.md"
        ranges[path] = [line[0] for line in run]
    return ranges


def range_page(path: str, kind: str, run: Sequence[IndexEntry], style: Style) -> tuple[IndexEntry, Page]:
    writer, span = CitationWriter(path, style), f"{shorten(run[0].first, 24)} – {shorten(run[-1].last, 24)}"
    title, up = f"{style.words(kind)}: {span}", writer.link(PageRef(style.index, style.words("Index")))
    samples = sorted((sample for entry in run for sample in entry.samples), key=lambda sample: -sample[0])[:4]
    description = ", ".join(name for weight, name in samples if weight)
    body = fill("index", title=safe.inline(title), intro=up, sections=[("", [entry.line(writer) for entry in run])])
    entry = IndexEntry(PageRef(path, span), description, run[0].first, run[-1].last, tuple(samples))
    return entry, Page(path, {"type": "index", "title": title}, body)


@lru_cache(maxsize=1 << 16)
def sort_key(title: str) -> str:
    """Numbers sort by value, and punctuation in front of a name is passed over."""
    return "-".join(part.zfill(6) if part.isdigit() else part for part in slug(title).strip("_").split("-"))[:40]


def _start_of_range(before: str, key: str) -> str:
    """The shortest start of a sort key that sets it apart from the one before."""
    return next((key[:stop] for stop in range(1, len(key)) if not before.startswith(key[:stop])), key)
