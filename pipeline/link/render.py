"""Render the linked wiki as pages, with the links and backlinks between them."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from pipeline.link.answers import LiveAnswer
from pipeline.link.drafts import Draft, answer_draft, by_title, connection_draft, source_draft, topic_draft
from pipeline.link.linker import Linked
from pipeline.link.prose import Prose
from pipeline.link.statements import Statement
from pipeline.link.topics import Topic
from pipeline.pages.names import Named
from pipeline.pages.page import Page
from pipeline.pages.pen import Linkable, Pen, Style, phrase
from pipeline.pages.templating import fill


def render_pages(
    linked: Linked, style: Style, answers: Iterable[LiveAnswer] = ()
) -> tuple[list[Page], dict[str, dict[str, Statement]]]:
    """The pages, and the statements on each by their Markdown."""
    drafts = [(draft, draft.prose.pen.footnotes()) for draft in _drafts(linked, style, answers)]
    backlinks = defaultdict(list)
    for draft, _ in drafts:
        for path in draft.prose.pen.linked:
            backlinks[path].append(draft.named)
    pages = []
    for draft, footnotes in drafts:
        pen = draft.prose.pen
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
    return pages, {draft.named.path: draft.prose.said for draft, _ in drafts}


def _drafts(linked: Linked, style: Style, answers: Iterable[LiveAnswer]) -> Iterator[Draft]:
    source_pages = {path: named for path, (_, named) in linked.sources.items()}
    topics_of = {
        path: Counter(topic for claim in source.claims for topic in linked.topics.of(claim) if topic in linked.pages)
        for path, (source, _) in linked.sources.items()
    }
    names = _linkable(linked, topics_of)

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
    yield from (answer_draft(answer, prose(answer.named)) for answer in answers)


def _linkable(linked: Linked, topics_of: Mapping[str, Iterable[Topic]]) -> dict[str, Linkable]:
    """By source. One plain word links only where the source is about that topic: "set" is seldom the data type."""
    phrases = {
        topic: dict.fromkeys(filter(None, map(phrase, topic.names)), named) for topic, named in linked.pages.items()
    }
    anywhere = {
        words: named
        for found in phrases.values()
        for words, named in found.items()
        if len(words) > 1 or not ((words[0].isalpha() and words[0].islower()) or len(words[0]) < 3)
    }
    anywhere |= {
        phrase(source.header.number): named for source, named in linked.sources.values() if source.header.number
    }
    openers = {words[0] for found in (anywhere, *phrases.values()) for words in found}
    return {
        path: Linkable(
            ChainMap({words: page for topic in topics for words, page in phrases[topic].items()}, anywhere), openers
        )
        for path, topics in topics_of.items()
    }
