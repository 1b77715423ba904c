"""The queries that make the index of a format-2 wiki: by area and, within one, by kind of page.

An edit lays out only the root, the pages of the areas, and the ranges that list a changed page.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pipeline.core.page_kinds import PAGE_KINDS
from pipeline.core.phrasing import shorten
from pipeline.explain.page_queries import FILING, OVERVIEW, Filing
from pipeline.explain.plan import guide_page
from pipeline.index.indexes import (
    MAX_INDEX_CHARS,
    IndexEntry,
    Measured,
    cut_ranges,
    entry_for,
    heading_of,
    in_title_order,
    measured,
    range_page,
    range_stem,
    sort_key,
    sub_indexes,
)
from pipeline.link import tables
from pipeline.link.shared_queries import add_page
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter, Style
from pipeline.pages.names import PageRef, slug
from pipeline.pages.page import Page
from pipeline.pages.templating import fill
from pipeline.store.queries import ONCE, Node, Table, query
from pipeline.vault.layout import numbered

_MOST_AREAS, _MOST_DESCRIBED, _MOST_NAMED = 12, 24, 72
_DECLARED_CHARS = 2_500
_IS_A = re.compile(r"(?i) (?:\([^()]*\) )?(?:is|are|was|were) (?=(?:an?|the) )")
_TOPIC_HEADINGS = {
    "story": PAGE_KINDS["story"].heading,
    "theme": "Themes",
    "organisation": "Organisations",
    "person": "People",
    "product": "Products and works",
    "place": "Places",
    "entity": PAGE_KINDS["entity"].heading,
    "concept": PAGE_KINDS["concept"].heading,
}
_DECLARED_SORTS = ("report", "kind")
_HEADINGS = {
    **{sort: PAGE_KINDS[sort].heading for sort in _DECLARED_SORTS},
    **_TOPIC_HEADINGS,
    **{sort: kind.heading for sort, kind in PAGE_KINDS.items() if sort != "source"},
    "part": "Sub-pages",
    "pointer": "Moved pages",
    "source": PAGE_KINDS["source"].heading,
    "own": "Your own pages",
}
"""The index's heading for each sort of page, in order."""

# By an area's name, which is empty for pages that have none.
_IN_AREA = Table[str]("in area")
_AREA_SIZE = Table[int]("area size")
_WEIGHED = Table[tuple[int, str]]("weighed")  # a subject's weight, negated, and its path
_HEAVIEST = Table[list[tuple[int, str]]]("heaviest")
_AREA_PAGE = Table[PageRef]("area page")
_AREAS = Table[list[str]]("areas")  # one row: those with a page, the largest first
_DECLARED = Table[str]("declared pages")
_AT_TOP = Table[list[str]]("at top")  # one row: the declared pages that the root lists first
# By a list, which is an area and a sort with a line break between them.
_LINES = Table[tuple[str, Measured]]("index lines")  # each after its sort key
_LIST = Table[tuple[int, int, list[str]]]("index list")  # its pages, the level of its entries, and their paths
# By a page's path.
_ENTRY = Table[tuple[str, str, IndexEntry]]("index entry")  # after its list and its sort key
_RANGE = Table[tuple[str, list[str]]]("index range")  # its heading, and the paths that it lists
_RANGE_ENTRY = Table[IndexEntry]("range entry")


@dataclass(frozen=True)
class _Area:
    name: str
    named: PageRef
    size: int
    kinds: dict[str, list[IndexEntry]]
    """Its entries by heading, in order."""
    levels: dict[str, int]
    """By heading: 0 if its entries are pages, and 1 if they are ranges of pages."""


@query(FILING, tables.OWN_PAGE)
def count_page(node: Node) -> None:
    filing = _filing(node)
    node.add(*((_DECLARED, "") if filing.sort in _DECLARED_SORTS else (_IN_AREA, filing.area)), node.key)
    if filing.weight:
        node.add(_WEIGHED, filing.area, (-filing.weight, node.key))


@query(_IN_AREA)
def count_area(node: Node) -> None:
    node.add(_AREA_SIZE, node.key, len(node.rows(_IN_AREA, node.key)))


@query(_WEIGHED)
def rank_area(node: Node) -> None:
    node.add(_HEAVIEST, node.key, sorted(node.rows(_WEIGHED, node.key))[:_MOST_NAMED])


@query(ONCE)
def choose_areas(node: Node) -> None:
    """Choose the twelve largest areas, and file the rest together. Declared pages stand at the top while they fit."""
    style, sizes = node.one(tables.STYLE), dict(node.every(_AREA_SIZE))
    declared = [*map(entry_for, in_title_order(heading_of(node, path) for path in node.rows(_DECLARED)))]
    ends = accumulate(len(entry.line(CitationWriter(style.index, style))) for entry in declared)
    top = [entry.named.path for entry, end in zip(declared, ends, strict=True) if end <= _DECLARED_CHARS]
    kept = sorted(filter(None, sizes), key=lambda area: (-sizes[area], area))[:_MOST_AREAS]
    areas, taken = kept + [""] * (len(sizes) > len(kept) or len(declared) > len(top)), set[str]()
    for area in sorted(areas):
        paths = numbered(f"{style.folder}/index/{slug(area or 'other')}", ".md")
        path = next(path for path in paths if path.casefold() not in taken)
        taken.add(path.casefold())
        node.add(_AREA_PAGE, area, PageRef(path, shorten(area, 60) or style.words("Other pages" if kept else "Pages")))
    node.add(_AREAS, "", areas)
    node.add(_AT_TOP, "", top)


@query(FILING, tables.OWN_PAGE)
def list_page(node: Node) -> None:
    filing, page = _filing(node), heading_of(node, node.key)
    if filing.sort in _DECLARED_SORTS and node.key in node.one(_AT_TOP):
        return
    entry, key = entry_for(page, filing.weight), sort_key(str(page.front["title"]))
    entry = replace(entry, description="" if filing.sort == "part" else _without_title(entry))
    list_ = f"{filing.area if node.has(_AREA_PAGE, filing.area) else ''}\n{filing.sort}"
    node.add(_ENTRY, node.key, (list_, key, replace(entry)))  # a copy, without the line that is cached below
    node.add(_LINES, list_, (key, measured(entry, CitationWriter(_stem_of(node, list_), node.one(tables.STYLE)))))


@query(_LINES)
def cut_list(node: Node) -> None:
    """A list that is far too long for its area's page is cut into ranges here. Others are, if need be, on that page."""
    lines = [line for _, line in sorted(node.rows(_LINES, node.key))]
    if sum(line[3] for line in lines[1:]) <= 2 * MAX_INDEX_CHARS:
        node.add(_LIST, node.key, (len(lines), 0, [line[0] for line in lines]))
        return
    ranges = cut_ranges(_stem_of(node, node.key), lines)
    node.add(_LIST, node.key, (len(lines), 1, [*ranges]))
    for path, listed in ranges.items():
        node.add(_RANGE, path, (_heading_of_list(node.key), listed))


@query(_RANGE)
def lay_out_range(node: Node) -> None:
    heading, paths = node.one(_RANGE, node.key)
    entry, page = range_page(node.key, heading, [node.one(_ENTRY, path)[2] for path in paths], node.one(tables.STYLE))
    node.add(_RANGE_ENTRY, node.key, entry)
    add_page(node, page, tables.GUIDE)


@query(ONCE)
def index_areas(node: Node) -> None:
    """Lay out the root index and the areas' pages. None is over MAX_INDEX_CHARS."""
    style, (path, title, description) = node.one(tables.STYLE), node.one(OVERVIEW)
    writer, areas = CitationWriter(style.index, style), [_area(node, name) for name in node.one(_AREAS)]
    first = [*(guide_page(node, title).path for title in ("Timeline", "Disagreements")), *node.one(_AT_TOP)]
    guides = [Page(path, {"title": title, "description": description}, ""), *(heading_of(node, p) for p in first)]
    intro = "\n".join(entry_for(page).line(writer) for page in guides)

    def root(sections: Sequence[tuple[str, Sequence[str]]]) -> Page | None:
        body = fill("index", title=writer.label("Index"), intro=intro, sections=sections)
        page = Page(style.index, {"okf_version": "0.2"}, body)
        return page if len(page.own_text) <= MAX_INDEX_CHARS else None

    def in_full(area: _Area) -> tuple[str, list[str]]:
        lines = (
            f"### {writer.label(kind)}\n\n" + "\n".join(e.line(writer) for e in found)
            for kind, found in area.kinds.items()
        )
        return safe.heading(area.named.title), ["\n\n".join(lines)]

    is_small = sum(area.size for area in areas) < MAX_INDEX_CHARS // 20
    if is_small and not any(any(area.levels.values()) for area in areas) and (whole := root([*map(in_full, areas)])):
        add_page(node, whole, tables.GUIDE)
        return
    main = _main(node)
    entries: dict[tuple[str, str], list[IndexEntry]] = defaultdict(list)
    for list_, _, entry in sorted((node.one(_ENTRY, path) for path in main), key=lambda e: (e[1], e[2].named.path)):
        entries[list_.rpartition("\n")[0], _heading_of_list(list_)].append(entry)

    def in_short(area: _Area, described: set[str], named: set[str]) -> tuple[str, list[str]]:
        blocks = []
        for kind in area.kinds:
            found = entries[area.name, kind]
            lines = "\n".join(entry.line(writer) for entry in found if entry.named.path in described)
            links = " · ".join(writer.link(entry.named) for entry in found if entry.named.path in named - described)
            blocks += [f"### {writer.label(kind)}", lines, links] if lines or links else []
        blocks.append(f"{writer.link(area.named, style.words('All pages'))}: {area.size:,}")
        return safe.heading(area.named.title), ["\n\n".join(filter(None, blocks))]

    for named in range(len(main), -1, -1):
        described = set(main[: min(_MOST_DESCRIBED, named // 3)])
        if top := root([in_short(area, described, set(main[:named])) for area in areas]):
            for page in (top, *(page for area in areas for page in _area_pages(area, style))):
                add_page(node, page, tables.GUIDE)
            return
    raise AssertionError("the names of the areas alone always fit")


QUERIES = count_page, count_area, rank_area, choose_areas, list_page, cut_list, lay_out_range, index_areas


def _filing(node: Node) -> Filing:
    return node.get(FILING, node.key) or Filing("", "own")


def _heading_of_list(list_: str) -> str:
    return _HEADINGS[list_.rpartition("\n")[2]]


def _stem_of(node: Node, list_: str) -> str:
    area_page = node.one(_AREA_PAGE, list_.rpartition("\n")[0])
    return range_stem(_heading_of_list(list_), 0, area_page.path.removesuffix(".md"))


def _area(node: Node, name: str) -> _Area:
    lists = {heading: found for sort, heading in _HEADINGS.items() if (found := node.get(_LIST, f"{name}\n{sort}"))}
    kinds = {
        heading: [node.one(_RANGE_ENTRY, path) if level else node.one(_ENTRY, path)[2] for path in paths]
        for heading, (_, level, paths) in lists.items()
    }
    levels = {heading: level for heading, (_, level, _) in lists.items()}
    return _Area(name, node.one(_AREA_PAGE, name), sum(size for size, _, _ in lists.values()), kinds, levels)


def _without_title(entry: IndexEntry) -> str:
    """A description less its title, which stands before it: "Acme is a maker of anvils" gives "A maker of anvils"."""
    name, said = entry.named.title.partition(" (")[0], entry.description
    for start in (f"the {name}", name):
        if said[: len(start)].lower() == start.lower() and (verb := _IS_A.match(said, len(start))):
            return said[verb.end()].upper() + said[verb.end() + 1 :]
    return said


def _main(node: Node) -> list[str]:
    """The paths of the main subjects. An area's first counts for more than another's tenth."""
    ranked = (
        (weight / turn, weight, path)
        for _, heaviest in node.every(_HEAVIEST)
        for turn, (weight, path) in enumerate(heaviest, 1)
    )
    return [path for _, _, path in sorted(ranked)[:_MOST_NAMED]]


def _area_pages(area: _Area, style: Style) -> list[Page]:
    """An area's page and its sub-indexes. While the page is too long, its longest list moves a level down."""
    writer, kinds = CitationWriter(area.named.path, style), dict(area.kinds)
    levels = dict(area.levels)
    subs: list[Page] = []
    up = writer.link(PageRef(style.index, style.words("Index")))
    lines = {kind: [entry.line(writer) for entry in found] for kind, found in kinds.items()}
    while True:
        listed = [(writer.label(kind), found) for kind, found in lines.items()]
        body = fill("index", title=safe.heading(area.named.title), intro=up, sections=listed)
        page = Page(area.named.path, {"type": "index", "title": area.named.title}, body)
        longest = max(kinds, key=lambda kind: sum(map(len, lines[kind][1:])))
        if len(page.own_text) <= MAX_INDEX_CHARS or len(kinds[longest]) == 1:
            return [page, *subs]
        filed = list(sub_indexes(longest, levels[longest], kinds[longest], style, area.named.path.removesuffix(".md")))
        kinds[longest], levels[longest] = [entry for entry, _ in filed], levels[longest] + 1
        lines[longest] = [entry.line(writer) for entry in kinds[longest]]
        subs += (sub for _, sub in filed)
