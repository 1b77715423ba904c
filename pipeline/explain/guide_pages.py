"""Lay out the timeline and disagreements pages, splitting them into sub-pages when they are long."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, TypeVar

from pipeline.core.digests import digest_texts
from pipeline.core.phrasing import shorten
from pipeline.core.split import Rank, cut_into_runs
from pipeline.explain.blocks import inference_block
from pipeline.explain.differences import DIFFERENCES, IS_UNJUDGED, Difference
from pipeline.explain.events import EVENT_SIZES, EVENTS, Event
from pipeline.explain.link_targets import prose_for
from pipeline.explain.plan import Wiki, guide_page
from pipeline.explain.subjects import Subject
from pipeline.link import tables
from pipeline.link.drafts import Draft, remarks_on
from pipeline.link.prose import Prose
from pipeline.link.view import View, add_draft
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.templating import fill
from pipeline.store.queries import ONCE, Node, Table, query

T = TypeVar("T")
_PROSE_CHARS = 24_000
_GROUPS = {
    "conflict": ("Conflicts", "The sources give different accounts of one matter."),
    "update": ("Later changes", "A later source overtakes a forecast, a plan or a figure. The last one is the newest."),
    "reversal": ("Reversed decisions", "The last one holds."),
}
_DESCRIPTIONS = {
    "timeline": "Each dated event once, oldest first",
    "disagreements": "Where the sources conflict, and what a later one changed, with the quotes",
}


# By a page's path.
_TIMELINE_PAGE = Table[tuple[PageRef, list[tuple[str, int]], bool, bool]]("timeline page")
"""The page, each event as (period, index), whether any reply is missing, and whether to show project names."""
DISPUTES_PAGE = Table[tuple[PageRef, list[Difference]]]("disputes page")
DISPUTES_ON = Table[tuple[Any, Difference, PageRef]]("disputes on")  # by subject id; the first item is a sort key
_CONTENTS = Table[tuple[str, list[PageRef], bool]]("contents")  # by kind: its sub-pages, and whether a reply is missing


@query(ONCE)
def page_timeline(node: Node) -> None:
    periods = sorted(node.every(EVENT_SIZES), key=lambda period: period[1][0])
    events = [(*event, key, number) for key, (_, _, found) in periods for number, event in enumerate(found)]
    events.sort(key=itemgetter(0))
    waiting, has_projects = any(period[1] for _, period in periods), len({event[2] for event in events} - {""}) > 1
    for named, run in _paged(node, "timeline", events, itemgetter(0), itemgetter(1), waiting):
        node.add(_TIMELINE_PAGE, named.path, (named, [event[3:] for event in run], waiting, has_projects))


@query(ONCE)
def page_disputes(node: Node) -> None:
    """Assign the differences to pages, leaving out completed tasks."""

    def size(difference: Difference) -> int:
        return sum(len(side.text) + 40 for side in difference.sides) + len(difference.question)

    shown = [difference for difference in node.one(DIFFERENCES) if difference.kind in _GROUPS]
    for named, run in _paged(node, "disagreements", shown, lambda d: d.claims[0].date, size, node.has(IS_UNJUDGED)):
        node.add(DISPUTES_PAGE, named.path, (named, [*run]))


@query(_TIMELINE_PAGE)
def lay_out_timeline(node: Node) -> None:
    named, places, waiting, has_projects = node.one(_TIMELINE_PAGE, node.key)

    def line(event: Event, prose: Prose) -> str:
        project = event.statement.claims[0].project if has_projects else ""
        return f"- **{event.when}:** {f'({safe.inline(project)}) ' * bool(project)}{prose.statement(event.statement)}"

    def blocks(prose: Prose) -> Iterator[str]:
        for year, found in groupby((node.one(EVENTS, key)[n] for key, n in places), lambda event: event.when[:4]):
            yield f"## {year}"
            yield "\n".join(line(event, prose) for event in found)

    _lay_out(Wiki(node), "timeline", named, blocks, waiting)


@query(DISPUTES_PAGE)
def lay_out_disputes(node: Node) -> None:
    wiki, (named, differences) = Wiki(node), node.one(DISPUTES_PAGE, node.key)

    def blocks(prose: Prose) -> Iterator[str]:
        for kind, (heading, remark) in _GROUPS.items():
            if found := [difference for difference in differences if difference.kind == kind]:
                yield from (f"## {prose.writer.label(heading)}", prose.writer.label(remark))
                yield from (block for difference in found for block in _difference(difference, wiki, prose))

    _lay_out(wiki, "disagreements", named, blocks, node.has(IS_UNJUDGED))
    for difference in differences:
        for subject in _concerned(difference, wiki):
            node.add(DISPUTES_ON, subject.id, ((difference.claims[0].order, difference.question), difference, named))


@query(_CONTENTS)
def lay_out_contents(node: Node) -> None:
    kind, pages, waiting = node.one(_CONTENTS, node.key)
    named = guide_page(node, kind.capitalize())
    _lay_out(
        Wiki(node), kind, named, lambda prose: ["\n".join(f"- {prose.writer.link(page)}" for page in pages)], waiting
    )


def _concerned(difference: Difference, wiki: Wiki) -> Iterable[Subject]:
    """The subjects whose pages list this difference: those that most of its sides are about."""
    firsts = [side.claims[0] for side in difference.sides]
    if any(claim.id in wiki.standing.ended_by for claim in firsts):  # already listed in the page's History
        return ()
    homes = [*filter(None, map(wiki.home, firsts))]
    near = dict.fromkeys((*homes, *(subject for claim in firsts for subject in wiki.about(claim)[:2])))
    return [s for s in near if 2 * sum(s in wiki.about(c) for c in firsts) > len(firsts)] or dict.fromkeys(homes)


def _difference(difference: Difference, wiki: Wiki, prose: Prose) -> Iterator[str]:
    writer = prose.writer
    yield f"### {safe.heading(difference.question)}"
    for side in difference.sides:
        claim = side.claims[0]
        quote = safe.inline(shorten(claim.quote, 600))
        is_quote = side.text.rstrip(".") in claim.quote
        said = f"- **{writer.source(claim)}:** {prose.statement(side)}"
        is_said = claim.is_corrected or (is_quote and len(side.text) + 1 >= len(claim.quote))
        yield said if is_said else f"{said}\n  > “{quote}”"
    if difference.inference:
        yield inference_block(difference.inference, prose)
    if homes := dict.fromkeys(filter(None, (wiki.home(side.claims[0]) for side in difference.sides))):
        yield f"*{writer.label('More')}:* {' · '.join(writer.link(wiki.pages[home]) for home in homes)}"


def _paged(
    node: Node, kind: str, items: Sequence[T], when: Callable[[T], str], size: Callable[[T], int], waiting: bool
) -> list[tuple[PageRef, Sequence[T]]]:
    """Split `items`, which come oldest first, into pages. If there are several, the main page lists them."""

    def rank(before: T, after: T) -> Rank:
        a, b = when(before), when(after)
        return (a[:4] != b[:4]) + (a[:7] != b[:7]) + (a[:10] != b[:10]), digest_texts(b)

    # Cutting between days first gives the same pages, and ranks far fewer gaps.
    named, days = guide_page(node, kind.capitalize()), [[*day] for _, day in groupby(items, when)]
    stretches = cut_into_runs(
        days, lambda day: sum(map(size, day)), lambda a, b: rank(a[-1], b[0]), _PROSE_CHARS, are_groups=True
    )
    runs = [run for stretch in stretches for run in cut_into_runs([*chain(*stretch)], size, rank, _PROSE_CHARS)]
    if len(runs) < 2:
        return [(named, items)]
    pages: dict[str, tuple[PageRef, Sequence[T]]] = {}
    for run in runs:
        ends = [when(item) or node.one(tables.STYLE).words("undated") for item in (run[0], run[-1])]
        path = View(node).free_path(f"{named.path.removesuffix('.md')}/{when(run[0]) or 'undated'}", pages)
        pages[path] = PageRef(path, f"{named.title}: {' – '.join(dict.fromkeys(ends))}"), run
    node.add(_CONTENTS, kind, (kind, [page for page, _ in pages.values()], waiting))
    return list(pages.values())


def _lay_out(wiki: Wiki, kind: str, named: PageRef, blocks: Callable[[Prose], Iterable[str]], waiting: bool) -> None:
    main, prose = guide_page(wiki.node, kind.capitalize()), prose_for(wiki)(named.path)
    label, description = prose.writer.label, wiki.node.one(tables.STYLE).words(_DESCRIPTIONS[kind])
    up = [f"*{label('Part of')}:* {prose.writer.link(main)}"] if named != main else []
    found = [*up, *blocks(prose)] or [label("None has been found.")]
    body = fill("topic", title=safe.heading(named.title), label=label, blocks=found, conflicts=[], lists=[])
    makers = sorted({statement.maker for statement in prose.said.values()})
    front = {"type": kind, "title": named.title, "description": description, "written_by": ", ".join(makers)}
    add_draft(wiki.node, Draft(named, {**front}, body, prose, remarks_on(makers, waiting)), has_backlinks=False)
