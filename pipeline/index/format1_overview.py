"""The overview page: what the wiki is about, what is new in it, and what is unsettled."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

from pipeline.core.data_model import Claim
from pipeline.core.markup import plain
from pipeline.core.phrasing import shorten
from pipeline.link.linker import Linked
from pipeline.link.topics import Topic
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter, Style
from pipeline.pages.names import PageRef
from pipeline.pages.page import Page
from pipeline.pages.templating import fill

_LISTED, _REVERSALS = 10, 4
_CANDIDATES, _MAPPED, _LINES_EACH = 60, 14, 2
_DESCRIPTION = "The main topics, recent changes, open contradictions and gaps"


def overview_page(
    path: str, linked: Linked, pages: Sequence[Page], gaps: Sequence[Topic], questions: Sequence[str], style: Style
) -> Page:
    """No clock feeds a build, so "recent" goes by the dates of the sources."""
    writer = CitationWriter(path, style, {source: named for source, (_, named) in linked.sources.items()})
    described = {page.path: str(page.front["description"]) for page in pages}
    topics = sorted(linked.pages, key=lambda topic: (-topic.weight, linked.pages[topic].path))
    main = [
        _entry(writer.link(named), described[named.path]) for named in map(linked.pages.__getitem__, topics[:_LISTED])
    ]
    conflicts = sorted(linked.standing.conflicts_of(linked.standing.conflicts), key=lambda pair: pair[1].order)[::-1]
    disputes = [
        f"{_home(one, linked, writer)}: {_quoted(one, writer)} / {_quoted(other, writer)}"
        for one, other in conflicts[:_LISTED]
    ]
    asked = [safe.at_line_start(safe.inline(shorten(question, 200))) for question in questions[::-1][:_LISTED]]
    unexplained = [
        (writer.link(page) if (page := linked.pages.get(topic)) else safe.at_line_start(safe.inline(topic.names[0])))
        + f" - {writer.label('named often, and never explained')}"
        for topic in gaps[:_LISTED]
    ]
    lists = [
        ("Recent changes", [line for _, line in sorted(_recent(linked, described, writer), reverse=True)], 0),
        ("Open contradictions", disputes, len(conflicts) - len(disputes)),
        ("Gaps", asked + unexplained, len(questions) + len(gaps) - len(asked + unexplained)),
    ]
    body = fill("overview", label=writer.label, main=main, map=_map(linked, topics[:_CANDIDATES]), lists=lists)
    title, description = (style.labels.get(words, words) for words in ("Overview", _DESCRIPTION))
    return Page(path, {"type": "overview", "title": title, "description": description}, body)


def _entry(link: str, description: str) -> str:
    return f"{link} - {safe.inline(description)}" if description else link


def _recent(linked: Linked, described: Mapping[str, str], writer: CitationWriter) -> Iterator[tuple[str, str]]:
    """The latest sources and reversals, each with its date."""
    dated = [
        (day, named.path, named)
        for source, named in linked.sources.values()
        if (day := max([source.header.date, *(claim.date for claim in source.claims)]))
    ]
    for day, _, named in sorted(dated, key=lambda item: item[:2])[-_LISTED:]:
        yield day, f"**{day}** {_entry(writer.link(named), described[named.path])}"
    endings = {claim.id: claim for claim in linked.standing.ended_by.values()}
    for later in sorted(endings.values(), key=lambda claim: claim.order)[-_REVERSALS:]:
        said = safe.inline(shorten(later.text, 200))
        yield later.date, f"**{later.date}** {writer.label('Settled')}, {_home(later, linked, writer)}: {said}"


def _home(claim: Claim, linked: Linked, writer: CitationWriter) -> str:
    pages = (linked.pages[topic] for topic in linked.topics.of(claim) if topic in linked.pages)
    return writer.link(next(pages, linked.sources[claim.source][1]))


def _quoted(claim: Claim, writer: CitationWriter) -> str:
    return f"“{safe.inline(shorten(plain(claim.quote), 200))}” ({writer.source(claim)})"


def _map(linked: Linked, topics: Sequence[Topic]) -> list[str]:
    """Mermaid lines: the most connected topics, each joined to its closest. A shared claim counts as three sources."""
    number = {topic: index for index, topic in enumerate(topics)}
    ties = Counter({(number[a], number[b]): len(a.sources & b.sources) for a, b in combinations(topics, 2)})
    for claim in {claim.id: claim for topic in topics for claim in topic.claims}.values():
        for pair in combinations(sorted(number[t] for t in linked.topics.of(claim) if t in number), 2):
            ties[pair] += 3
    connected = Counter[int]()
    for pair, strength in (+ties).items():
        connected.update(dict.fromkeys(pair, strength))
    shown = sorted(node for node, _ in connected.most_common(_MAPPED))
    # Measured against the topics' own weight, or every line would lead to the largest.
    closeness = {(a, b): ties[a, b] ** 2 / (topics[a].weight * topics[b].weight) for a, b in combinations(shown, 2)}
    closest = sorted((pair for pair in closeness if closeness[pair]), key=lambda pair: -closeness[pair])
    lines = sorted({pair for node in shown for pair in [pair for pair in closest if node in pair][:_LINES_EACH]})
    return [*(_node(node, linked.pages[topics[node]]) for node in shown), *(f"t{a} --- t{b}" for a, b in lines)]


def _node(number: int, named: PageRef) -> str:
    """Anything but letters, digits and spaces is written as a code, so that no title is read as Mermaid or HTML."""
    label = "".join(char if char.isalnum() or char == " " else f"#{ord(char)};" for char in shorten(named.title, 40))
    return f't{number}(["{label}"])'
