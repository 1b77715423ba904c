"""Write and lay out the overview, which summarizes the wiki from the openings of its main pages."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from pipeline.backends import is_offline
from pipeline.core.phrasing import shorten
from pipeline.explain.blocks import text_blocks
from pipeline.explain.differences import MAIN_DIFFERENCES
from pipeline.explain.plan import Sizes, Wiki, guide_page
from pipeline.explain.points import Shown, numbered, size_of
from pipeline.explain.subjects import Subject
from pipeline.explain.texts import Text, text_of
from pipeline.link import tables
from pipeline.link.drafts import Draft, remarks_on
from pipeline.link.prose import Prose
from pipeline.model.format2_requests import WriteOverview
from pipeline.model.jobs import Job, ask
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.templating import fill
from pipeline.store.queries import ONCE, Node, Table, query

_MOST_PAGES = 60
_DISPUTES_SHARE = 1 / 6
RANKED = Table[tuple[str, int, str]]("ranked")  # most central first: a subject's id, its overview weight and its area
_MAIN = Table[list[str]]("main subjects")
_LISTED, _RECENT = 10, 5
_DESCRIPTION = "What the sources add up to, and where to start"
CARD = Table[tuple[str, str, str]]("card")  # by source path: its kind, its site or author, and its date


def add_rank(node: Node, subject: Subject, path: str, area: str) -> None:
    """Rank a subject for the overview. Stories and themes weigh triple, because they sum up the sources."""
    weight = subject.weight * (3 if subject.sort in ("story", "theme") else 1)
    node.add(RANKED, f"{10**9 - subject.weight:010} {path}", (subject.id, weight, area))


@query(ONCE)
def choose_main(node: Node) -> None:
    """Choose the overview's subjects by weight, spread across areas."""
    turns, ranks = Counter[str](), {}
    for _, (id_, weight, area) in sorted(node.every(RANKED, 20 * _MOST_PAGES), key=lambda row: -row[1][1]):
        turns[area] += 1
        ranks[id_] = -weight / turns[area]
    node.add(_MAIN, "", sorted(ranks, key=ranks.__getitem__)[:_MOST_PAGES])


def main_subjects(wiki: Wiki) -> list[Subject]:
    return [*map(wiki.subject, wiki.node.one(_MAIN))]


def write_overview(wiki: Wiki, openings_of: Callable[[Subject], Text], sizes: Sizes, path: str) -> Job[Text]:
    whole = sizes.room(WriteOverview((), about=""), 1.5)
    disputes = _disputes(wiki, int(whole * _DISPUTES_SHARE))
    room, openings = whole - size_of(disputes), {}
    for subject in main_subjects(wiki):
        text, title = openings_of(subject), wiki.pages[subject].title
        if text.waiting:
            return Text(waiting=True)
        origin = f"{title} ({subject.sort})"
        opening = [Shown(statement, origin) for statement in text.lead]
        opening += (Shown(s, origin, marks=("inference",)) for each in text.chapters for s in each.inferences[:1])
        if (room := room - size_of(opening)) < 0:
            break
        openings[title, wiki.pages[subject].path] = opening
    # Sort by title, so that a change of rank alone needs no new call.
    shown = [each for key in sorted(openings) for each in openings[key]]
    if all(is_offline(each.statement.maker) for each in shown):  # offline sentences cannot be summarized
        return Text()
    [answer] = yield from ask([WriteOverview(numbered(shown := shown + disputes), about=path)])
    return text_of(answer, shown, "", WriteOverview.name) if answer else Text(waiting=True)


def _disputes(wiki: Wiki, room: int) -> list[Shown]:
    shown: list[Shown] = []
    for difference in wiki.node.one(MAIN_DIFFERENCES):
        origin = f"{difference.question} ({'disputed' if difference.kind == 'conflict' else 'changed'})"
        sides = [
            Shown(replace(side, text=shorten(side.text, 400)), origin, marks=(f"as of {side.claims[0].date}",))
            for side in difference.sides
            if side.claims[0].id not in wiki.standing.ended_by
        ]
        if len(sides) > 1 and size_of(shown + sides) <= room:
            shown += sides
    return shown


@dataclass(frozen=True)
class _Tally:
    """Statistics on the sources for the overview: count, kinds, sites and authors, and dates."""

    number: int
    kinds: list[tuple[str, int]]
    outlets: list[tuple[str, int]]
    days: list[str]
    newest: list[str]


_TALLY = Table[_Tally]("tally of sources")


def overview_draft(named: PageRef, text: Text, wiki: Wiki, prose: Prose) -> Draft:
    """Lay out the overview. With no text it lists the main pages. The open questions come from questions.md."""
    node, writer, main = wiki.node, prose.writer, main_subjects(wiki)
    questions, style = node.one(tables.QUESTIONS), node.one(tables.STYLE)

    def entry(page: PageRef) -> str:
        return f"{writer.link(page)} - {safe.inline(node.one(tables.HEADING, page.path)[2])}"

    blocks = text_blocks(text, wiki, prose)
    ways = [entry(guide_page(node, title)) for title in ("Timeline", "Disagreements")]
    if not blocks:
        pages = (wiki.pages[subject] for subject in main[: 2 * _LISTED])
        blocks = ["\n".join(f"- {entry(page)}" for page in pages)] * bool(main)
        main = []
    for heading, sorts in (("Stories", ("story",)), ("Themes", ("theme",)), ("Main subjects", ())):
        found = [s for s in main if s.sort in sorts or not (sorts or s.sort in ("story", "theme"))][:_LISTED]
        links = " · ".join(writer.link(wiki.pages[subject]) for subject in found)
        ways += [f"**{writer.label(heading)}:** {links}"] * bool(found)
    asked = [safe.at_line_start(safe.inline(shorten(question, 200))) for question in questions[::-1][:_LISTED]]
    lists = [("Where to go next", ways), ("The sources", list(_sources(wiki, prose))), ("Open questions", asked)]
    body = fill("topic", title=safe.heading(named.title), label=writer.label, blocks=blocks, conflicts=[], lists=lists)
    front = {
        "type": "overview",
        "title": named.title,
        "description": style.words(_DESCRIPTION),
        "written_by": text.maker,
    }
    return Draft(named, {**front}, body, prose, remarks_on([text.maker], text.waiting))


@query(ONCE)
def tally_sources(node: Node) -> None:
    cards = node.every(CARD)
    dated = sorted((date, path) for path, (_, _, date) in cards if date)

    def commonest(column: int) -> list[tuple[str, int]]:
        found = Counter(card[column] for _, card in cards if card[column])
        return sorted(found.items(), key=lambda item: (-item[1], item[0]))[:_RECENT]

    days, newest = [day for day, _ in dated[:1] + dated[-1:]], [path for _, path in dated[::-1][:_RECENT]]
    node.add(_TALLY, "", _Tally(len(cards), commonest(0), commonest(1), [*dict.fromkeys(days)], newest))


def _sources(wiki: Wiki, prose: Prose) -> Iterator[str]:
    writer, tally = prose.writer, wiki.node.one(_TALLY)
    facts = {
        "Number": f"{tally.number:,}",
        "Kinds": ", ".join(f"{writer.label(kind)} ({number:,})" for kind, number in tally.kinds),
        "Sites and authors": ", ".join(f"{safe.inline(name)} ({number:,})" for name, number in tally.outlets),
        "Dates": " – ".join(tally.days),
        "Newest": " · ".join(writer.link(wiki.source_pages[path]) for path in tally.newest),
    }
    return (f"**{writer.label(name)}:** {value}" for name, value in facts.items() if value)
