"""The link stage as one job: from summarized sources to everything that the pages show."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from pipeline.backends import is_offline
from pipeline.core.page_kinds import PAGE_KINDS
from pipeline.core.words import CJK
from pipeline.link.articles import Article, write_article
from pipeline.link.claim_statuses import ClaimStatuses, reconcile
from pipeline.link.connections import Connection, explain, relating_claims
from pipeline.link.hints import synonyms, with_hints, without_copies
from pipeline.link.topics import Topic, TopicMap, gather_topics
from pipeline.model.jobs import Job, together
from pipeline.pages.names import NameRecords, NameRequest, PageRef
from pipeline.summarize.summaries import Summarized
from pipeline.vault.choices import PART_CHARS
from pipeline.vault.settings import Topics as TopicSettings


@dataclass
class Linked:
    sources: dict[str, tuple[Summarized, PageRef]]
    """Keyed by source path."""
    topics: TopicMap
    standing: ClaimStatuses
    pages: dict[Topic, PageRef]
    """The topics that qualify for a page."""
    articles: dict[Topic, Article] = field(default_factory=dict)
    connections: list[tuple[Connection, PageRef]] = field(default_factory=list)


def plan_pages(
    sources: Sequence[Summarized], settings: TopicSettings, records: NameRecords, limit: int = PART_CHARS
) -> Job[Linked]:
    """Decide which source and topic pages exist, and their paths. A build does the same, one topic at a time."""
    sources = with_hints(sources)
    witnesses = without_copies(sources)
    topics = yield from gather_topics([c for source in witnesses for c in source.claims], settings, synonyms(sources))
    standing = yield from reconcile(topics.topics, limit)
    main = {main_topic(source, topics) for source in witnesses}
    earned = [topic for topic in topics.topics if earns_page(topic, standing, settings.min_claims, topic in main)]
    source_names = records.assign(source_wishes(sources))
    return Linked(
        sources={source.path: (source, named) for source, named in zip(sources, source_names, strict=True)},
        topics=topics,
        standing=standing,
        pages=dict(zip(earned, records.assign([*map(topic_name_request, earned)]), strict=True)),
    )


def write_pages(linked: Linked, records: NameRecords, limit: int = PART_CHARS) -> Job[None]:
    """Fill in all the articles and the connections."""
    pages, standing = linked.pages, linked.standing
    yield from write_articles(linked, pages, limit)
    explained = yield from together(
        explain(ends, (pages[ends[0]].title, pages[ends[1]].title), pages[ends[0]].path, claims, standing, limit)
        for ends, claims in relating_claims(linked.topics, pages, standing).items()
    )
    connections = list(filter(None, explained))
    named = records.assign([connection_name_request(found.ends, pages) for found in connections])
    linked.connections = list(zip(connections, named, strict=True))


def write_articles(linked: Linked, topics: Iterable[Topic], limit: int) -> Job[None]:
    def write(topic: Topic) -> Job[None]:
        named = linked.pages[topic]
        linked.articles[topic] = yield from write_article(named.title, named.path, topic.claims, linked.standing, limit)

    yield from together(map(write, topics))


def earns_page(topic: Topic, standing: ClaimStatuses, least: int, is_main: bool) -> bool:
    """Whether a topic gets a page. An offline key phrase needs twice the claims if it is one word or in one source."""
    size, is_word = len(topic.claims), topic.kind == "concept" and not re.search(f" |[{CJK}]{{4}}", topic.names[0])
    is_slight = is_word or len({claim.source for claim in topic.claims}) == 1
    is_doubtful = is_offline(topic.claims[0].maker) and not is_main and is_slight
    # A conflict or a reversal needs a page to be seen on, however few the claims.
    return size >= least * (1 + is_doubtful) or (size > 1 and any(map(standing.is_contested, topic.claims)))


def main_topic(source: Summarized, topics: TopicMap) -> Topic | None:
    uses = Counter([topic for claim in source.claims for topic in topics.of(claim)])
    return max(uses, key=uses.__getitem__, default=None)


def topic_name_request(topic: Topic) -> NameRequest:
    keys = {f"topic {key}": uses for key, uses in topic.keys.items()}
    return NameRequest(PAGE_KINDS[topic.kind].folder, keys, titles_of(topic))


def connection_name_request(ends: tuple[Topic, Topic], pages: Mapping[Topic, PageRef]) -> NameRequest:
    keys = {f"pair {sorted(keys)}": 1 for keys in product(ends[0].keys, ends[1].keys)}
    return NameRequest("connections", keys, (" and ".join(pages[end].title for end in ends),))


def titles_of(topic: Topic) -> tuple[str, ...]:
    if topic.pinned:
        return topic.names[:1]
    is_words = topic.kind == "concept"  # an entity such as `pip` keeps its own case
    return tuple(
        name.capitalize() if is_words and name.islower() and not re.search("[_.]", name) else name
        for name in topic.names
    )


def source_wishes(sources: Sequence[Summarized]) -> list[NameRequest]:
    copies = Counter(source.text_digest for source in sources)
    return [source_name_request(source, copies[source.text_digest]) for source in sources]


def source_name_request(source: Summarized, copies: int) -> NameRequest:
    """The name request for a source's page. Keyed by text and by path, so it survives either a rename or an edit."""
    by_text = {f"text {source.text_digest}": 2} if copies == 1 else {}
    return NameRequest("sources", {f"path {source.path}": 1} | by_text, (source.name,))
