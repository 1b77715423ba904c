"""The format-1 queries. One query gathers all topics, because the result depends on the order of all claims."""

from collections import ChainMap, Counter

from pipeline.backends import is_offline
from pipeline.core.data_model import Claim
from pipeline.link import tables
from pipeline.link.articles import write_article
from pipeline.link.claim_statuses import Pair, Verdict, batches_of, judge_pairs, standing_from
from pipeline.link.clashes import candidate_pairs
from pipeline.link.connections import Connection, explain, relating_to
from pipeline.link.drafts import answer_draft, by_title, connection_draft, source_draft, topic_draft
from pipeline.link.linker import connection_name_request, earns_page, main_topic, topic_name_request
from pipeline.link.prose import Prose
from pipeline.link.shared_queries import ANSWER, IS_WITNESS, add_number, add_summary, synonyms_of
from pipeline.link.statements import Statement
from pipeline.link.topics import Topic, gather_topics
from pipeline.link.view import (
    NamesAnywhere,
    View,
    add_article,
    add_draft,
    add_name,
    add_standing,
    add_topic,
    mention_key,
    topic_settings,
)
from pipeline.model.jobs import Job
from pipeline.pages.citations import CitationWriter, Linkable, is_distinct, phrase
from pipeline.pages.names import NameRequest
from pipeline.store.queries import ONCE, Node, Table, query
from pipeline.summarize.summaries import summarize_source

_NAME_REQUEST = Table[NameRequest]("name request if earned")
_IS_MAIN = Table[bool]("is main")
_PAIRS = Table[list[Pair]]("pairs")
_PAIRED_IN = Table[str]("paired in")
_VERDICTS = Table[list[Verdict]]("verdicts")
_RELATED = Table[tuple[str, str, list[Claim]]]("related")
_CONNECTION = Table[tuple[str, str, list[Statement], str]]("connection")


@query(tables.SOURCE)
def summarize(node: Node) -> Job[None]:
    add_summary(node, (yield from summarize_source(node.one(tables.SOURCE, node.key), node.one(tables.PART_CHARS))))


@query(ONCE)
def gather(node: Node) -> Job[None]:
    evidence = set(node.keys(IS_WITNESS))
    witnesses = [source for path, source in node.every(tables.HINTED) if path in evidence]
    claims = [claim for source in witnesses for claim in source.claims]
    topics = yield from gather_topics(claims, topic_settings(node), synonyms_of(node))
    for topic in topics.topics:
        add_topic(node, topic)
        node.add(_NAME_REQUEST, topic.id, topic_name_request(topic))
    for mention, topic in topics.by_mention.items():
        node.add(tables.TOPIC_OF, mention_key(mention), topic.id)
    if any(is_offline(topic.claims[0].maker) for topic in topics.topics):
        for topic in filter(None, {main_topic(source, topics) for source in witnesses}):
            node.add(_IS_MAIN, topic.id, True)


@query(tables.TOPIC)
def pair_claims(node: Node) -> None:
    topic = View(node).topic(node.key)
    if pairs := candidate_pairs(topic.claims, topic.names):
        node.add(_PAIRS, node.key, pairs)
    for one, other in pairs:
        node.add(_PAIRED_IN, one.id + other.id, node.key)


@query(_PAIRS)
def judge(node: Node) -> Job[None]:
    """Judge a topic's claim pairs. A pair shared by several topics is judged only under the first."""
    pairs = [(a, b) for a, b in node.one(_PAIRS, node.key) if min(node.rows(_PAIRED_IN, a.id + b.id)) == node.key]
    verdicts = yield from judge_pairs(batches_of(pairs, node.one(tables.PART_CHARS)))
    if telling := [verdict for verdict in verdicts if verdict[2] != "none"]:
        node.add(_VERDICTS, node.key, telling)


@query(ONCE)
def settle(node: Node) -> None:
    add_standing(node, standing_from(verdict for _, found in node.every(_VERDICTS) for verdict in found), {})


@query(tables.TOPIC)
def earn_page(node: Node) -> None:
    view = View(node)
    if earns_page(view.topic(node.key), view.standing, topic_settings(node).min_claims, node.has(_IS_MAIN, node.key)):
        node.add(tables.TOPIC_PAGES.requests, node.key, node.one(_NAME_REQUEST, node.key))


@query(tables.TOPIC_PAGES.names)
def name_topic(node: Node) -> None:
    view = View(node)
    topic = view.topic(node.key)
    for words in filter(None, map(phrase, topic.names)):
        node.add(tables.OPENER, words[0], True)
        if is_distinct(words):
            add_name(node, words, view.pages[topic])
    for (_, other), claims in relating_to(topic, view.topics, view.pages, view.standing).items():
        node.add(_RELATED, f"{topic.id}\0{other.id}", (topic.id, other.id, claims))


@query(tables.HINTED)
def name_source(node: Node) -> None:
    """Record the topic names that link in this source. An ordinary word like "set" links only in sources on it."""
    view = View(node)
    own = {words: view.pages[t] for t in _topics_of(view, node.key) for words in map(phrase, t.names) if words}
    node.add(tables.SOURCE_NAMES, node.key, own)
    add_number(node, view)


@query(tables.TOPIC_PAGES.names)
def write(node: Node) -> Job[None]:
    view = View(node)
    named, limit = view.pages[topic := view.topic(node.key)], node.one(tables.PART_CHARS)
    article = yield from write_article(named.title, named.path, topic.claims, view.standing, limit)
    add_article(node, article, named)


@query(_RELATED)
def connect(node: Node) -> Job[None]:
    view, (one, other, claims) = View(node), node.one(_RELATED, node.key)
    first, second = (view.pages[view.topic(end)] for end in (one, other))
    ends, titles = (view.topic(one), view.topic(other)), (first.title, second.title)
    if found := (yield from explain(ends, titles, first.path, claims, view.standing, node.one(tables.PART_CHARS))):
        node.add(_CONNECTION, node.key, (one, other, found.statements, found.maker))
        node.add(tables.CONNECTION_PAGES.requests, node.key, connection_name_request(ends, view.pages))


@query(_CONNECTION)
def lay_out_connection(node: Node) -> None:
    view, named = View(node), node.one(tables.CONNECTION_PAGES.names, node.key)
    one, other, statements, maker = node.one(_CONNECTION, node.key)
    connection = Connection((view.topic(one), view.topic(other)), statements, maker)
    add_draft(node, connection_draft(connection, named, view, _prose(view, named.path)))
    for end in (one, other):
        node.add(tables.CONNECTED, end, (0, named))


@query(tables.TOPIC_PAGES.names)
def lay_out_topic(node: Node) -> None:
    view = View(node)
    topic, connections = view.topic(node.key), by_title(named for _, named in node.rows(tables.CONNECTED, node.key))
    add_draft(node, topic_draft(topic, view, connections, _prose(view, view.pages[topic].path)))


@query(tables.HINTED)
def lay_out_source(node: Node) -> None:
    view = View(node)
    source, named = view.sources[node.key]
    topics = [view.pages[topic] for topic, _ in _topics_of(view, node.key).most_common()]
    add_draft(node, source_draft(source, named, topics, _prose(view, named.path)))


@query(ANSWER)
def lay_out_answer(node: Node) -> None:
    answer = node.one(ANSWER, node.key)
    add_draft(node, answer_draft(answer, _prose(View(node), answer.named.path)))


def _topics_of(view: View, path: str) -> Counter[Topic]:
    """The source's number of claims per topic that has a page."""
    return Counter(t for claim in view.sources[path][0].claims for t in view.topics.of(claim) if t in view.pages)


class _Names:
    def __init__(self, node: Node) -> None:
        self._node, self._anywhere = node, NamesAnywhere(node, lambda pages: pages[-1])

    def __getitem__(self, source: str) -> Linkable:
        return Linkable(ChainMap(self._node.one(tables.SOURCE_NAMES, source), self._anywhere), self._anywhere.openers)


def _prose(view: View, path: str) -> Prose:
    return Prose(CitationWriter(path, view.node.one(tables.STYLE), view.source_pages), _Names(view.node))
