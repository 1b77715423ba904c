"""The queries that decide which pages exist, which page covers each claim in full, and each page's area."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast

from pipeline.backends import is_offline
from pipeline.core.data_model import Claim, oldest_first
from pipeline.core.words import CJK
from pipeline.explain.curation import OWNERS
from pipeline.explain.differences import DIFFERENCES, Difference
from pipeline.explain.points import Sizes as Sizes
from pipeline.explain.senses import folded
from pipeline.explain.subjects import LATEST, RECORD_KEYS, UNMERGED, Subject, gather_areas
from pipeline.link import tables
from pipeline.link.linker import titles_of
from pipeline.link.topics import Topic, TopicMap
from pipeline.link.view import Lookup, StoredTopic, View, by_key, mention_key, topic_settings
from pipeline.model.jobs import Job
from pipeline.pages.names import NameRequest, PageRef
from pipeline.store.queries import ONCE, Node, Table, query

_OWN_SOURCES = 3
"""A variant or a division gets its own page once this many sources mention it."""

# By a source's path.
_RAW_AREA = Table[tuple[bool, str]]("raw area")  # (is a project, the project's name or the card's area)
_AREA = Table[str]("area")
_CARD_AREAS = Table[tuple[Any, str, str]]("card areas")
_AREA_NAME = Table[str]("area name")  # by the area's name on a card: its canonical name
# By a subject's id.
_WHOLE = Table[str]("whole")
_PARTS = Table[str]("parts")
_LEADS = Table[str]("leads")  # the ids of the claims that name it first
_IS_COMMONEST = Table[bool]("is commonest")  # the commonest subject of a source that was read offline


class _StoredSubject(StoredTopic, Subject):
    pass


class Wiki(View):
    topic_type = _StoredSubject

    def __init__(
        self, node: Node, *, topics: Sequence[str] | None = None, sources: Sequence[str] | None = None
    ) -> None:
        super().__init__(node, topics=topics, sources=sources)
        self.areas = by_key(node, _AREA)
        """Each source's area, keyed by source path."""
        self.ties = self.by_claim("ties")
        whole_of, pages = partial(_whole_of, node, self.topic), self.pages
        self.whole_of = whole_of
        self.wholes: Lookup[Subject, Subject] = Lookup(lambda part: w if (w := whole_of(part)) and w in pages else None)
        """Maps a minor part to the whole on whose page it is covered."""

    @cached_property
    def claims(self) -> list[Claim]:
        """All distinct claims, oldest first. A node that reads this or the next two properties reruns on any edit."""
        return sorted((claim for _, claims in self.node.every(LATEST) for claim in claims), key=oldest_first)

    @cached_property
    def differences(self) -> list[Difference]:
        return self.node.one(DIFFERENCES)

    @cached_property
    def subjects(self) -> list[Subject]:
        """The subjects that have a page, most central first."""
        return sorted(cast("Iterable[Subject]", self.pages), key=lambda s: (-s.weight, self.pages[s].path))

    def subject(self, id_: str) -> Subject:
        return cast("Subject", self.topic(id_))

    def parts_of(self, whole: Subject) -> list[Subject]:
        return [] if self.node.has(_WHOLE, whole.id) else [*map(self.subject, sorted(self.node.rows(_PARTS, whole.id)))]

    def about(self, claim: Claim) -> list[Subject]:
        """The claim's subjects that have pages, the main one first."""
        named = (self.wholes.get(subject, subject) for subject in subjects_of(self.topics, claim))
        return [subject for subject in dict.fromkeys(named) if subject in self.pages]

    def home(self, claim: Claim) -> Subject | None:
        """The subject whose page covers the claim in full. A story is preferred, and a theme is the last resort."""
        return min(self.about(claim), key=lambda s: (s.sort != "story") + (s.sort == "theme"), default=None)

    def area_of(self, claims: Iterable[Claim]) -> str:
        areas = Counter(filter(None, (self.areas.get(claim.source) for claim in claims)))
        return min(areas, key=lambda area: (-areas[area], area), default="")


def _whole_of(node: Node, topic: Callable[[str], Topic], part: Subject) -> Subject | None:
    """The subject that `part` belongs to, whether or not that has a page."""
    whole = node.get(_WHOLE, part.id)
    return cast("Subject", topic(whole)) if whole and not node.has(_WHOLE, whole) else None


def view_of(node: Node, *, topics: Sequence[str] | None = None) -> View:
    """The view for the vault's format, for queries that both formats share."""
    return (Wiki if node.has(DIFFERENCES) else View)(node, topics=topics)


def guide_page(node: Node, title: str) -> PageRef:
    """The path and title of the overview, timeline or disagreements page."""
    view = View(node)
    return PageRef(view.free_path(f"{view.folder}/{title.lower()}"), node.one(tables.STYLE).words(title))


def subjects_of(topics: TopicMap, claim: Claim) -> list[Subject]:
    return cast("list[Subject]", topics.of(claim))


@query(tables.HINTED)
def propose_area(node: Node) -> None:
    """Record a source's provisional area: its main project if it has one, else the area on its card."""
    source = node.one(tables.HINTED, node.key)
    if projects := Counter(claim.project for claim in source.claims if claim.project):
        node.add(_RAW_AREA, node.key, (True, projects.most_common(1)[0][0]))
    elif source.claims and source.card.area:
        node.add(_RAW_AREA, node.key, (False, source.card.area))
        node.add(_CARD_AREAS, "", (oldest_first(source.claims[0]), source.card.area, source.claims[0].document))


@query(ONCE)
def name_areas(node: Node) -> Job[None]:
    card_areas = [(area, document) for _, area, document in sorted(node.rows(_CARD_AREAS))]
    names = yield from gather_areas(node, card_areas)
    sizes = Counter(names.get(area, "") for area, _ in card_areas)
    by_ending = {folded(area, "concept"): area for area in sorted(sizes)}

    def broadest(area: str) -> str:
        """ "Civil law" goes under "Law", unless few sources are filed there."""
        endings = (by_ending.get(folded(area.split(" ", n)[-1], "concept")) for n in range(area.count(" "), 0, -1))
        return next((wide for wide in endings if wide and 3 * sizes[wide] >= sizes[area]), area)

    for area in dict(card_areas):
        node.add(_AREA_NAME, area, broadest(names.get(area, "")))


@query(_RAW_AREA)
def file_source(node: Node) -> None:
    is_project, name = node.one(_RAW_AREA, node.key)
    node.add(_AREA, node.key, name if is_project else node.one(_AREA_NAME, name))


@query(LATEST)
def count_leads(node: Node) -> None:
    topics, claims = View(node).topics, node.one(LATEST, node.key)
    for claim in claims:
        for subject in topics.of(claim)[:1]:
            node.add(_LEADS, subject.id, claim.id)
    # Count as if there were no settings, or a merge or a theme would cost another subject its page.
    uses = Counter(use for claim in claims if is_offline(claim.maker) for use in _unmerged(node, topics, claim))
    for (subject, _), _ in uses.most_common(1):
        node.add(_IS_COMMONEST, subject.id, True)


def _unmerged(node: Node, topics: TopicMap, claim: Claim) -> list[tuple[Topic, str | None]]:
    named = (mention for mention in claim.topics if (mention.gloss, mention.sort) != (OWNERS, "theme"))
    found = ((topics.by_mention.get(mention), node.get(UNMERGED, mention_key(mention))) for mention in named)
    return [*dict.fromkeys((topic, root) for topic, root in found if topic)]


@query(tables.TOPIC)
def find_whole(node: Node) -> None:
    """Attach a minor variant or division to its parent subject, if all its claims also mention the parent."""
    wiki = Wiki(node)
    part = wiki.subject(node.key)
    if part.whole and not part.pinned and len({claim.source for claim in part.claims}) < _OWN_SOURCES:
        shared = Counter(other for claim in part.claims for other in subjects_of(wiki.topics, claim))
        for other, claims in reversed(shared.items()):
            is_named = part.whole in map(folded, (*other.names, *other.other_names))
            if is_named and other.sort == part.sort and claims == len(part.claims) < other.counts[0]:
                node.add(_WHOLE, node.key, other.id)
                node.add(_PARTS, other.id, node.key)
                return


@query(tables.TOPIC)
def earn_page(node: Node) -> None:
    wiki, subject = Wiki(node), cast("Subject", node.one(tables.TOPIC, node.key))
    if _earns_page(wiki.subject(node.key), wiki):
        node.add(tables.TOPIC_PAGES.requests, node.key, _name_request(subject, node.one(RECORD_KEYS, node.key)))


def _earns_page(subject: Subject, wiki: Wiki) -> bool:
    if not subject.is_settled or wiki.whole_of(subject):
        return False
    # A decision that was reversed, or a task that was closed, needs a page for its history.
    return _has_enough(subject, wiki) or (
        subject.counts[0] > 1 and any(id_ in wiki.standing.ended_by for id_ in wiki.node.rows(_LEADS, subject.id))
    )


def _has_enough(subject: Subject, wiki: Wiki) -> bool:
    """Whether the subject has enough claims for a page. Passing mentions are not enough."""
    node, least = wiki.node, topic_settings(wiki.node).min_claims
    size, sources = len(subject.claims), len({claim.source for claim in subject.claims})

    def leading(whole: Subject) -> int:
        return sum(len(node.rows(_LEADS, each.id)) for each in (whole, *wiki.parts_of(whole)))

    def shared() -> Iterable[tuple[Subject, int]]:
        return Counter(
            s for claim in subject.claims for s in subjects_of(wiki.topics, claim) if s is not subject
        ).items()

    def is_all_of_one_thing() -> bool:
        """Whether this story is most of what is known about a product or organisation, whose page then covers it."""
        things = ((s, n) for s, n in shared() if s.sort in ("product", "organisation") and not wiki.whole_of(s))
        return any(4 * n >= 3 * size and 2 * n > thing.counts[0] and leading(thing) >= least for thing, n in things)

    def is_within_a_story() -> bool:
        return any(_earns_page(story, wiki) for story, n in shared() if story.sort == "story" and n == size)

    if subject.is_asked or size < least:
        return subject.is_asked
    if subject.pinned or least == 1:
        return True
    if is_offline(subject.claims[0].maker):  # a key phrase needs more if it is one word, or of one source
        is_word = subject.kind == "concept" and not re.search(f" |[{CJK}]{{4}}", subject.names[0])
        return size >= 2 * least or node.has(_IS_COMMONEST, subject.id) or (sources > 1 and not is_word)
    if subject.sort == "theme":
        return sources > 1 and size >= 2 * least
    if sources == 1 and subject.sort == "story":
        return size >= 2 * least and not is_all_of_one_thing()
    if sources == 1:
        return leading(subject) >= least and not (subject.sort == "person" and is_within_a_story())
    return subject.sort != "place" or leading(subject) > 0


def _name_request(subject: Subject, keys: dict[str, int]) -> NameRequest:
    folder = "stories" if subject.sort == "story" else "entities" if subject.kind == "entity" else "concepts"
    titles = titles_of(replace(subject, names=subject.titles))
    if subject.kind == "concept" and not subject.pinned:
        titles = tuple(
            t[0].upper() + t[1:] if re.match(r"[^\W\d_]+ ", t) and t.split()[0].islower() else t for t in titles
        )
    return NameRequest(folder, keys, titles)
