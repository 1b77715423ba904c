"""Render the linked wiki as pages, with the links and backlinks between them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from pipeline.link.drafts import Draft, by_title, connection_draft, source_draft, topic_draft
from pipeline.link.linker import Linked
from pipeline.link.prose import Prose
from pipeline.link.topics import Topic
from pipeline.pages.names import Named
from pipeline.pages.page import Page
from pipeline.pages.pen import Pen, Phrase, Style, phrase
from pipeline.pages.templating import fill
from pipeline.summarize.summaries import Summarized

_NUMBERED = re.compile(r"\b[A-Z]{3,4} \d+")


def render_pages(linked: Linked, style: Style) -> list[Page]:
    drafts = list(_drafts(linked, style))
    backlinks = defaultdict(list)
    for draft in drafts:
        for path in draft.pen.linked:
            backlinks[path].append(draft.named)
    pages = []
    for draft in drafts:
        pen = draft.pen
        footnotes = pen.footnotes()
        # A page that this one links to is already in reach.
        unseen = [page for page in by_title(backlinks[draft.named.path]) if page.path not in pen.linked]
        foot = fill(
            "foot",
            label=pen.label,
            backlinks=[*map(pen.link, unseen)],
            remarks=draft.remarks,
            footnotes=footnotes,
        )
        pages.append(Page(draft.named.path, draft.front, f"{draft.body}\n{foot}".rstrip() + "\n"))
    return pages


def _drafts(linked: Linked, style: Style) -> Iterator[Draft]:
    source_pages = {path: named for path, (_, named) in linked.sources.items()}
    numbered = {source.header.number: named for source, named in linked.sources.values() if source.header.number}
    topics_of: dict[str, Counter[Topic]] = {}
    names: dict[str, dict[Phrase, Named]] = {}
    for path, (source, _) in linked.sources.items():
        topics_of[path] = Counter(t for claim in source.claims for t in linked.topics.of(claim) if t in linked.pages)
        names[path] = {phrase(number): numbered[number] for number in _numbers_in(source) if number in numbered}
        names[path] |= {phrase(name): linked.pages[topic] for topic in topics_of[path] for name in topic.names}

    def prose(named: Named) -> Prose:
        return Prose(Pen(named.path, style, source_pages), names)

    for path, (source, named) in linked.sources.items():
        topics = [linked.pages[topic] for topic, _ in topics_of[path].most_common()]
        yield source_draft(source, named, topics, prose(named))
    connections = defaultdict(list)
    for connection, named in linked.connections:
        for end in connection.ends:
            connections[end].append(named)
        yield connection_draft(connection, named, linked, prose(named))
    for topic in linked.articles:
        yield topic_draft(topic, linked, by_title(connections[topic]), prose(linked.pages[topic]))


def _numbers_in(source: Summarized) -> list[str]:
    """The documents of a series that a source refers to, such as "RFC 2119"."""
    texts = [
        *source.summary,
        *(value for _, value in source.header.facts),
        *(claim.text for claim in source.claims),
    ]
    return _NUMBERED.findall(" ".join(texts))
