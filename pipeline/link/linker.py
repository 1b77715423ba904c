"""The job of the whole stage: from summarized sources to everything that the pages show."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

from pipeline.link.articles import Article, write_article
from pipeline.link.connections import Connection, explain, relating_claims
from pipeline.link.reconcile import Standing, reconcile
from pipeline.link.topics import Topic, TopicMap, gather_topics
from pipeline.model.jobs import Job, together
from pipeline.pages.names import Named, NameRecords, Wish
from pipeline.summarize.summaries import Summarized
from pipeline.vault.settings import Topics as TopicSettings

_FOLDERS = {"concept": "concepts", "entity": "entities"}


@dataclass
class Linked:
    sources: dict[str, tuple[Summarized, Named]]
    """By the source's path."""
    topics: TopicMap
    standing: Standing
    pages: dict[Topic, Named]
    """The topics that earned a page."""
    articles: dict[Topic, Article] = field(default_factory=dict)
    connections: list[tuple[Connection, Named]] = field(default_factory=list)


def plan_pages(sources: Sequence[Summarized], settings: TopicSettings, records: NameRecords) -> Job[Linked]:
    """Decide which source and topic pages there are, and where."""
    topics = yield from gather_topics([claim for source in sources for claim in source.claims], settings)
    standing = yield from reconcile(topics.topics)
    # A conflict or a reversal needs a page to be seen on, however few the claims.
    earned = [
        topic
        for topic in topics.topics
        if len(topic.claims) >= settings.min_claims
        or (topic.claims[1:] and any(map(standing.is_contested, topic.claims)))
    ]
    wishes = [
        Wish(
            _FOLDERS[t.kind],
            {f"topic {key}": uses for key, uses in t.keys.items()},
            t.names[:1] if t.pinned else t.names,
        )
        for t in earned
    ]
    source_names = records.assign(_source_wishes(sources))
    return Linked(
        sources={source.path: (source, named) for source, named in zip(sources, source_names, strict=True)},
        topics=topics,
        standing=standing,
        pages=dict(zip(earned, records.assign(wishes), strict=True)),
    )


def write_pages(linked: Linked, records: NameRecords) -> Job[None]:
    """Fill in the articles and the connections."""
    pages, standing = linked.pages, linked.standing
    connections: list[Connection] = []

    def article(topic: Topic) -> Job[None]:
        linked.articles[topic] = yield from write_article(
            pages[topic].title, pages[topic].path, topic.claims, standing
        )

    def connection(ends: tuple[Topic, Topic]) -> Job[None]:
        first, second = pages[ends[0]], pages[ends[1]]
        found = yield from explain(ends, (first.title, second.title), first.path, related[ends], standing)
        connections.extend([found] if found else [])

    related = relating_claims(linked.topics, pages, standing)
    yield from together([*map(article, pages), *map(connection, related)])
    wishes = [
        Wish(
            "connections",
            {f"pair {sorted(keys)}": 1 for keys in product(found.ends[0].keys, found.ends[1].keys)},
            (" and ".join(pages[end].title for end in found.ends),),
        )
        for found in connections
    ]
    linked.connections = list(zip(connections, records.assign(wishes), strict=True))


def _source_wishes(sources: Sequence[Summarized]) -> list[Wish]:
    """A page follows its source's text through a rename, and its path through an edit."""
    copies = Counter(source.text_digest for source in sources)
    wishes = []
    for source in sources:
        keys = {f"path {source.path}": 1}
        if copies[source.text_digest] == 1:
            keys[f"text {source.text_digest}"] = 2
        wishes.append(Wish("sources", keys, (source.name,)))
    return wishes
