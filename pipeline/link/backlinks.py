"""Render the linked wiki as pages, with the links and backlinks between them."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from pipeline.link.drafts import Draft, LaidOutPage, answer_draft, by_title, connection_draft, source_draft, topic_draft
from pipeline.link.linker import Linked
from pipeline.link.live_answers import LiveAnswer
from pipeline.link.prose import Prose
from pipeline.link.statements import Statement
from pipeline.link.topics import Topic
from pipeline.pages.citations import CitationWriter, Linkable, Phrase, Style, is_distinct, phrase
from pipeline.pages.names import PageRef
from pipeline.pages.page import Page
from pipeline.pages.templating import fill


class _TopicsOf(dict[str, Counter[Topic]]):
    """Maps a source's path to its number of claims per topic that has a page. Computed lazily."""

    def __init__(self, linked: Linked) -> None:
        self._linked = linked

    def __missing__(self, path: str) -> Counter[Topic]:
        linked = self._linked
        topics = (topic for claim in linked.sources[path][0].claims for topic in linked.topics.of(claim))
        return self.setdefault(path, Counter(filter(linked.pages.__contains__, topics)))


class Vocabulary:
    """The names that become links. A single ordinary word, like "set", links only in sources on that topic."""

    def __init__(self, linked: Linked) -> None:
        self.topics_of = _TopicsOf(linked)
        self.phrases = {
            topic: dict.fromkeys(filter(None, map(phrase, topic.names)), named) for topic, named in linked.pages.items()
        }
        self.anywhere = {
            words: named for found in self.phrases.values() for words, named in found.items() if is_distinct(words)
        }
        self.anywhere |= {
            phrase(source.header.number): named for source, named in linked.sources.values() if source.header.number
        }
        self._openers = {words[0] for found in (self.anywhere, *self.phrases.values()) for words in found}
        self._by_source: dict[str, Linkable] = {}

    def __getitem__(self, source: str) -> Linkable:
        if source not in self._by_source:
            own = {words: page for topic in self.topics_of[source] for words, page in self.phrases[topic].items()}
            pages: Mapping[Phrase, PageRef] = ChainMap(own, self.anywhere)
            self._by_source[source] = Linkable(pages, self._openers)
        return self._by_source[source]


class Drafter:
    """Lays out any one page on demand."""

    def __init__(
        self, linked: Linked, vocabulary: Vocabulary, style: Style, answers: Iterable[LiveAnswer] = ()
    ) -> None:
        self._linked, self._vocabulary, self._style = linked, vocabulary, style
        self._source_pages = {path: named for path, (_, named) in linked.sources.items()}
        self.connections: dict[Topic, list[PageRef]] = defaultdict(list)
        for connection, named in linked.connections:
            for end in connection.ends:
                self.connections[end].append(named)
        makers: list[tuple[PageRef, Callable[[Prose], Draft]]] = [
            *((named, partial(self._source, path)) for path, named in self._source_pages.items()),
            *(
                (named, partial(connection_draft, connection, named, linked))
                for connection, named in linked.connections
            ),
            *((named, partial(self._topic, topic)) for topic, named in linked.pages.items()),
            *((answer.named, partial(answer_draft, answer)) for answer in answers),
        ]
        self.pages = {named.path: named for named, _ in makers}
        self._makers = {named.path: make for named, make in makers}

    def draft(self, path: str) -> Draft:
        return self._makers[path](Prose(CitationWriter(path, self._style, self._source_pages), self._vocabulary))

    def _source(self, path: str, prose: Prose) -> Draft:
        topics = [self._linked.pages[topic] for topic, _ in self._vocabulary.topics_of[path].most_common()]
        return source_draft(*self._linked.sources[path], topics, prose)

    def _topic(self, topic: Topic, prose: Prose) -> Draft:
        return topic_draft(topic, self._linked, by_title(self.connections[topic]), prose)


def backlinks(pages: Mapping[str, PageRef], links: Mapping[str, Sequence[str]]) -> dict[str, list[PageRef]]:
    """For each page in `links`, the pages that link to it, except those that it already links to."""
    inbound: dict[str, list[PageRef]] = {path: [] for path in links}
    for page in by_title(map(pages.__getitem__, links)):
        for target in links[page.path]:
            if target in inbound:
                inbound[target].append(page)
    outbound = {path: set(links[path]) for path in links if inbound[path]}
    return {path: [page for page in found if page.path not in outbound[path]] for path, found in inbound.items()}


def finish(draft: Draft, linked_from: Sequence[PageRef]) -> Page:
    return with_foot(LaidOutPage.of(draft), draft.prose.writer, linked_from)


def with_foot(laid: LaidOutPage, writer: CitationWriter, linked_from: Sequence[PageRef]) -> Page:
    backlinks = [*map(writer.link, linked_from)]
    foot = fill("foot", label=writer.label, backlinks=backlinks, remarks=laid.remarks, footnotes=laid.footnotes)
    return Page(laid.named.path, laid.front, f"{laid.body}\n{foot}".rstrip() + "\n")


def render_pages(linked: Linked, style: Style) -> tuple[list[Page], dict[str, dict[str, Statement]]]:
    """Render every page whose content is ready. Also returns each page's statements, keyed by their Markdown."""
    drafter = Drafter(linked, Vocabulary(linked), style)
    unwritten = {named.path for topic, named in linked.pages.items() if topic not in linked.articles}
    drafts = {path: drafter.draft(path) for path in drafter.pages if path not in unwritten}
    inbound = backlinks(drafter.pages, {path: draft.links for path, draft in drafts.items()})
    return [finish(draft, inbound[path]) for path, draft in drafts.items()], {
        p: d.prose.said for p, d in drafts.items()
    }
