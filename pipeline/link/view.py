"""A node's lazy view of the linked wiki. Each read goes to the store, which records it as a dependency."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, TypeVar, cast

from pipeline.core.data_model import Claim, Mention
from pipeline.link import tables
from pipeline.link.articles import Article
from pipeline.link.claim_statuses import ClaimStatuses
from pipeline.link.drafts import Draft, LaidOutPage
from pipeline.link.linker import Linked
from pipeline.link.topics import Topic, TopicMap
from pipeline.pages.citations import Phrase
from pipeline.pages.names import PageRef
from pipeline.store.queries import Node, Table
from pipeline.store.results import SAID, WAITING
from pipeline.vault.layout import numbered
from pipeline.vault.settings import Topics as TopicSettings

K = TypeVar("K")
V = TypeVar("V")
_UNASKED: Any = object()


class Lookup(Mapping[K, V]):
    """A lazy mapping; `find` returns None for a missing key. Iterating depends on every key, so prefer lookups."""

    def __init__(self, find: Callable[[K], V | None], keys: Callable[[], Iterable[K]] = tuple) -> None:
        self._find, self._keys = find, keys
        self._found: dict[K, V | None] = {}

    def get(self, key: K, default: Any = None) -> Any:
        if (value := self._found.get(key, _UNASKED)) is _UNASKED:  # a key may be slow to hash
            value = self._found[key] = self._find(key)
        return default if value is None else value

    def __getitem__(self, key: K) -> V:
        if (value := self.get(key)) is None:
            raise KeyError(key)
        return cast("V", value)

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None

    def __iter__(self) -> Iterator[K]:
        return (key for key in self._keys() if key in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


def by_key(node: Node, table: Table[V]) -> Lookup[str, V]:
    return Lookup(lambda key: node.get(table, key), lambda: node.keys(table))


class StoredTopic(Topic):
    """A topic that loads its claims lazily, so that a page does not depend on its neighbours' claims."""

    _node: Node

    def __init__(self, node: Node, id_: str) -> None:
        vars(self).update(_node=node, id=id_)

    def __getattr__(self, name: str) -> Any:
        if name in ("claims", "sources"):
            claims, sources = self._node.one(tables.CLAIMS_ON, self.id)
            vars(self).update(claims=claims, sources=frozenset(sources))
        else:
            card = vars(self._node.one(tables.TOPIC, self.id))
            vars(self).update({field: card[field] for field in card.keys() - {"claims", "sources"}})
        return object.__getattribute__(self, name)

    @property
    def counts(self) -> tuple[int, int]:
        return self._node.one(tables.COUNTS, self.id)


class _Topics(TopicMap):
    def __init__(self, node: Node, topic: Callable[[str], Topic], ids: Sequence[str] | None) -> None:
        def find(mention: Mention) -> Topic | None:
            return None if (id_ := node.get(tables.TOPIC_OF, mention_key(mention))) is None else topic(id_)

        def every() -> list[Topic]:
            return [*map(topic, node.keys(tables.COUNTS) if ids is None else ids)]

        vars(self).update(by_mention=Lookup(find), _of={}, _every=every)

    def __getattr__(self, name: str) -> list[Topic]:
        """Supply the `topics` attribute lazily."""
        return cast("list[Topic]", vars(self)["_every"]())


class View(Linked):
    """`Linked`, backed by the store. `topics` and `sources` limit what is iterated, but not what can be looked up.

    Its lookups do not refer back to it, so that all which a node has loaded is freed without the garbage collector.
    """

    topic_type = StoredTopic

    def __init__(
        self, node: Node, *, topics: Sequence[str] | None = None, sources: Sequence[str] | None = None
    ) -> None:
        def source(path: str) -> Any:
            return (found, source_pages[path]) if (found := node.get(tables.HINTED, path)) else None

        def by_topic(table: Table[V]) -> Lookup[Topic, V]:
            return Lookup(lambda topic: node.get(table, topic.id), lambda: topic_map.topics)

        self.node, self.connections = node, []
        self.topic: Callable[[str], Topic] = Lookup(partial(self.topic_type, node)).get
        self.topics = topic_map = _Topics(node, self.topic, topics)
        self.source_pages = source_pages = by_key(node, tables.SOURCE_PAGES.names)
        self.statuses = statuses = by_key(node, tables.STATUS)
        parts: Any = (
            Lookup(source, lambda: node.keys(tables.HINTED) if sources is None else sources),
            by_topic(tables.TOPIC_PAGES.names),
            by_topic(tables.ARTICLE),
            self.by_claim("ended_by", lambda: statuses),
            self.by_claim("conflicts", lambda: node.get(tables.IN_CONFLICT) or ()),
            self.by_claim("is_unjudged"),
        )
        self.sources, self.pages, self.articles, *standing = parts
        self.standing = ClaimStatuses(*standing)

    def by_claim(self, field: str, ids: Callable[[], Iterable[str]] = tuple) -> Lookup[str, Any]:
        statuses = self.statuses
        return Lookup(lambda id_: getattr(statuses.get(id_), field, None) or None, ids)

    @cached_property
    def folder(self) -> str:
        return self.node.one(tables.FOLDER)

    def free_path(self, stem: str, taken: Container[str] = ()) -> str:
        """The first path from `stem` that neither the user nor `taken` occupies. For pages without name records."""
        paths = numbered(stem, ".md")
        return next(path for path in paths if path not in taken and not self.node.one(tables.IS_USERS, path))


class NamesAnywhere(dict[Phrase, PageRef | None]):
    """The names that may be linked in any source. `choose` picks one of the pages that share a name."""

    def __init__(self, node: Node, choose: Callable[[list[PageRef | None]], PageRef | None]) -> None:
        self._node, self._choose = node, choose
        self.openers = Lookup[str, bool](lambda word: node.has(tables.OPENER, word) or None)

    def __contains__(self, words: Any) -> bool:
        return bool(self._node.rows(tables.NAME, "\n".join(words)))

    def __missing__(self, words: Phrase) -> PageRef | None:
        if not (rows := sorted(self._node.rows(tables.NAME, "\n".join(words)), key=lambda row: row[:2])):
            raise KeyError(words)
        return rows[-1][2] if rows[-1][0] else self._choose([page for _, _, page in rows])


def add_name(node: Node, words: Phrase, page: PageRef | None, *, is_number: bool = False) -> None:
    node.add(tables.NAME, "\n".join(words), (is_number, node.key, page))
    add_openers(node, words)


def add_openers(node: Node, words: Phrase) -> None:
    for opener in {words[0], "\n".join(words[:2])}:
        node.add(tables.OPENER, opener, True)


def add_topic(node: Node, topic: Topic) -> None:
    card = replace(topic, claims=(), sources=cast("frozenset[str]", ()), keys=dict.fromkeys(topic.keys, 1))
    node.add(tables.TOPIC, topic.id, card)
    node.add(tables.CLAIMS_ON, topic.id, (topic.claims, sorted(topic.sources)))
    node.add(tables.COUNTS, topic.id, topic.counts)


def add_article(node: Node, article: Article, named: PageRef) -> None:
    node.add(tables.ARTICLE, node.key, replace(article, makers=cast("set[str]", sorted(article.makers))))
    if article.waiting:
        node.add(WAITING, named.path, "its claims changed")


def add_standing(node: Node, standing: ClaimStatuses, ties: Mapping[str, list[tuple[str, Claim]]]) -> None:
    for id_ in {*standing.ended_by, *standing.conflicts, *standing.unjudged, *ties}:
        ended_by, conflicts = standing.ended_by.get(id_), standing.conflicts.get(id_, [])
        node.add(
            tables.STATUS, id_, tables.ClaimStatus(ended_by, conflicts, id_ in standing.unjudged, ties.get(id_, []))
        )
    node.add(tables.IN_CONFLICT, "", [*standing.conflicts])


def add_draft(node: Node, draft: Draft, *, has_backlinks: bool = True) -> None:
    """Store a draft. Without `has_backlinks`, the page neither shows backlinks nor appears in those of others."""
    path, front = draft.named.path, draft.front
    node.add(tables.DRAFT, path, (LaidOutPage.of(draft), has_backlinks))
    node.add(tables.HEADING, path, (str(front["type"]), str(front["title"]), str(front["description"])))
    add_said(node, draft)
    for target in draft.links if has_backlinks else ():
        node.add(tables.LINKED_FROM, target, draft.named)


def add_said(node: Node, draft: Draft) -> None:
    node.add(SAID, draft.named.path, [(text, *vars(said).values()) for text, said in draft.prose.said.items()])


@lru_cache(maxsize=1 << 16)
def mention_key(mention: Mention) -> str:
    return "\0".join((mention.name, mention.kind, mention.sort, mention.gloss, mention.part_of, *mention.other_names))


def topic_settings(node: Node) -> TopicSettings:
    return _parsed(node.one(tables.TOPIC_SETTINGS))


_parsed = lru_cache(maxsize=4)(TopicSettings.model_validate_json)
