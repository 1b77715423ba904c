"""The queries that find the pairs of subjects whose relation may need a page, and ask for it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from pipeline.core.data_model import Claim, oldest_first
from pipeline.explain.plan import Wiki
from pipeline.explain.points import numbered, show, sizes_of
from pipeline.explain.subjects import LATEST, Subject, is_owners_theme
from pipeline.explain.texts import Text, text_of
from pipeline.link import tables
from pipeline.model.format2_requests import WriteRelation
from pipeline.model.jobs import Job, ask
from pipeline.pages.names import NameRequest
from pipeline.store.queries import Node, Table, query

_LEAST_CLAIMS, _LEAST_SOURCES = 4, 2


@dataclass(frozen=True)
class Relation:
    ends: tuple[Subject, Subject]
    text: Text


# By the ids of the two subjects.
_SHARED = Table[Claim]("shared claims")
_CANDIDATE = Table[list[Claim]]("candidate")
RELATION = Table[tuple[Text, Any]]("relation")  # with the sort key of its first claim


@query(LATEST)
def pair_subjects(node: Node) -> None:
    wiki = Wiki(node)
    for claim in node.one(LATEST, node.key):
        things = [subject for subject in wiki.about(claim) if subject.sort not in ("story", "theme")][:2]
        if things[1:] and claim.kind not in ("task", "snippet") and claim.id not in wiki.standing.ended_by:
            node.add(_SHARED, json.dumps([s.id for s in sorted(things, key=lambda s: wiki.pages[s].path)]), claim)


@query(_SHARED)
def weigh_pair(node: Node) -> None:
    """Keep a pair with enough claims, unless they dominate one subject's page or a story or theme covers them."""
    claims = node.rows(_SHARED, node.key)
    if len(claims) >= _LEAST_CLAIMS and len({claim.source for claim in claims}) >= _LEAST_SOURCES:
        wiki = Wiki(node)
        told = Counter(s for claim in claims for s in wiki.about(claim) if s.sort in ("story", "theme"))
        is_told = 3 * max((n for s, n in told.items() if not is_owners_theme(s)), default=0) > 2 * len(claims)
        if not is_told and all(2 * len(claims) < end.counts[0] for end in ends_of(wiki)):
            node.add(_CANDIDATE, node.key, claims)


@query(_CANDIDATE)
def write_relation(node: Node) -> Job[None]:
    wiki, claims = Wiki(node), node.one(_CANDIDATE, node.key)
    ends, room = ends_of(wiki), sizes_of(node).room(WriteRelation("", "", (), about=""), 0.5)
    if relation := (yield from _write(ends, claims, wiki, room)):
        keys = {f"pair {sorted(keys)}": 1 for keys in product(*map(_plain_keys, ends))}
        title = " and ".join(wiki.pages[end].title for end in ends)
        node.add(RELATION, node.key, (relation.text, min(map(oldest_first, claims))))
        node.add(tables.CONNECTION_PAGES.requests, node.key, NameRequest("connections", keys, (title,)))


def ends_of(wiki: Wiki) -> tuple[Subject, Subject]:
    """The two subjects of a node whose key is a pair of ids."""
    one, other = map(wiki.subject, json.loads(wiki.node.key))
    return one, other


def _plain_keys(subject: Subject) -> list[str]:
    """The subject's keys as format 1 spells them, so that a page keeps its path through an upgrade."""
    return [key.removeprefix("topic ") for key in subject.keys if key.startswith("topic ")] or [min(subject.keys)]


def _write(ends: tuple[Subject, Subject], claims: Sequence[Claim], wiki: Wiki, room: int) -> Job[Relation | None]:
    """Write a relation from a sample of its claims. Both subjects' pages already cover them all."""
    ranked = map(show, sorted(claims, key=lambda claim: (not claim.is_key, claim.id)))
    sample = [each for each in ranked if (room := room - each.size - len(each.origin) - 4) >= 0]
    shown = sorted(sample, key=lambda each: oldest_first(each.claim))
    first, second = (wiki.pages[end] for end in ends)
    if not shown:
        return None
    [answer] = yield from ask([WriteRelation(first.title, second.title, numbered(shown), about=first.path)])
    if not answer:
        return None
    text = text_of(answer, shown, f"{first.title} {second.title}", WriteRelation.name)
    sources = {claim.source for statement in text.statements() for claim in statement.claims}
    return Relation(ends, text) if text.lead and len(sources) >= _LEAST_SOURCES else None
