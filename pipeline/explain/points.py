"""Present claims and statements to a model as numbered points, and check the statements that it writes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pipeline.core.data_model import Claim
from pipeline.core.digests import digest_texts
from pipeline.core.phrasing import one_line, shorten
from pipeline.core.split import Rank, cut_into_runs
from pipeline.core.words import figures, terms
from pipeline.explain.figures import unfounded
from pipeline.link import tables
from pipeline.link.statements import MAX_STATEMENT_CHARS, Statement
from pipeline.model.build_requests import Request
from pipeline.model.format2_requests import Point, TakeNotes
from pipeline.model.replies import DraftStatement
from pipeline.store.queries import Node

_MOST_CITED = 5
_WEIGHED = ("opinion", "second-hand")
"""The source kinds that are flagged to the writing model."""
_CORRECTED = "corrected by the wiki's owner: tell it as what holds"
_RELATED_CHARS = 24
_SLACK_CHARS = 1_400


@dataclass(frozen=True)
class Sizes:
    part: int
    """The `part` setting under [sizes]."""
    room_in: Callable[[Request[Any]], int]

    def room(self, empty: Request[Any], parts: float) -> int:
        """The characters available for a request's points: `parts` times `part`, or less if the prompt is long."""
        return max(min(int(parts * self.part), self.room_in(empty) - _SLACK_CHARS), 1_000)


def sizes_of(node: Node) -> Sizes:
    return Sizes(node.one(tables.PART_CHARS), node.room_in)


@dataclass(frozen=True)
class Shown:
    """A point before it has its number."""

    statement: Statement
    origin: str
    kind: str = "fact"
    when: str = ""
    marks: tuple[str, ...] = ()

    @property
    def claim(self) -> Claim:
        return self.statement.claims[0]

    @property
    def size(self) -> int:
        """The characters that the point adds to a request, not counting its origin."""
        return 12 + len(self.statement.text) + sum(len(mark) + 2 for mark in self.marks)

    def marked(self, *marks: str) -> "Shown":
        return replace(self, marks=(*self.marks, *marks))


def told(claim: Claim) -> Statement:
    """A claim as a statement, with its speaker appended unless the text already names them."""
    is_named = not claim.by or terms(claim.by) & terms(claim.text)
    return Statement(claim.text if is_named else f"{claim.text} ({claim.by})", (claim,), claim.maker, TakeNotes.name)


def show(claim: Claim) -> Shown:
    """Present a claim as a point. Omits the source's path and short name, so that neither can change a request."""
    weight = claim.source_kind if claim.source_kind in _WEIGHED or claim.trust else ""
    day = f"{claim.date} {claim.time}".strip() or "undated"
    origin = _origin(claim.title, claim.outlet, day, claim.status, claim.project, weight)
    marks = (
        claim.kind if claim.kind != "fact" else "",
        claim.by and f"by {claim.by}",
        claim.when if claim.when != claim.date else "",
        claim.replaces and f"replaces {claim.replaces}",
        _CORRECTED * claim.is_corrected,
    )
    statement = Statement(claim.text, (claim,), claim.maker, TakeNotes.name)
    return Shown(statement, origin, claim.kind, claim.when, tuple(filter(None, marks)))


@lru_cache(maxsize=1 << 12)
def _origin(title: str, *facts: str) -> str:
    return f"{shorten(title, 100) or 'A note'} ({'; '.join(shorten(fact, 60) for fact in facts if fact)})"


def size_of(shown: Iterable[Shown]) -> int:
    total, origin = 0, ""
    for each in shown:
        total += each.size + (len(each.origin) + 4) * (each.origin != origin)
        origin = each.origin
    return total


def in_runs(shown: Sequence[Shown], room: int) -> list[Sequence[Shown]]:
    """Split points, which come oldest first, into runs that fit `room`, at the largest changes of date or source."""

    def rank(before: Shown, after: Shown) -> Rank:
        a, b = before.claim, after.claim
        gaps = a.date[:4] != b.date[:4], a.date[:7] != b.date[:7], before.origin != after.origin, a.place != b.place
        return sum(gaps), digest_texts(b.document, b.date, b.time, b.place, "" if any(gaps) else b.id)

    opens = {id(after) for before, after in zip([None, *shown], shown) if not before or before.origin != after.origin}  # noqa: B905
    return cut_into_runs(shown, lambda s: s.size + (len(s.origin) + 4) * (id(s) in opens), rank, room - 400)


def numbered(
    shown: Sequence[Shown], related: Mapping[str, Sequence[tuple[str, Claim]]] | None = None
) -> tuple[Point, ...]:
    """Number the points. `related` maps a claim id to its relations; only those to other shown claims are marked."""
    numbers = {each.claim.id: number for number, each in enumerate(shown, 1)}
    points, room = [], 40 * _RELATED_CHARS
    for number, each in enumerate(shown, 1):
        others = related.get(each.claim.id, ()) if related else ()
        ties = [f"{how} [{numbers[other.id]}]" for how, other in others if other.id in numbers][: 2 * (room > 0)]
        room -= _RELATED_CHARS * len(ties)
        points.append(Point(number, each.statement.text, each.origin, each.kind, each.when, (*each.marks, *ties)))
    return tuple(points)


@dataclass(frozen=True)
class Checker:
    """Validates the statements of one reply and attaches their claims."""

    shown: Sequence[Shown]
    title: str
    maker: str
    prompt: str

    def named(self, numbers: Iterable[int]) -> list[Shown]:
        return [self.shown[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(self.shown)]

    def check(self, draft: DraftStatement, more: str = "") -> Statement | None:
        """Validate a draft. None if it cites no shown point, or has a number that neither its claims nor `more` has."""
        text, named = one_line(draft.text), self.named(draft.claims)
        claims = list({claim.id: claim for each in named for claim in each.statement.claims}.values())
        if not claims or not 0 < len(text) <= MAX_STATEMENT_CHARS or self.has_own_figure(text, claims, more):
            return None
        is_second_hand = any(each.statement.prompt != TakeNotes.name for each in named)
        cited = _enough_for(text, claims) if is_second_hand or len(claims) > 2 * _MOST_CITED else claims
        return Statement(text, tuple(cited), self.maker, self.prompt)

    def all(self, drafts: Iterable[DraftStatement]) -> list[Statement]:
        return list(filter(None, map(self.check, drafts)))

    def has_own_figure(self, text: str, claims: Sequence[Claim], more: str = "") -> bool:
        if not figures(text):
            return False
        names = {self.title, *(mention.name for each in self.shown for mention in each.claim.topics)}
        return bool(unfounded(text, " ".join([more, *map(_evidence, claims)]), names))


def _evidence(claim: Claim) -> str:
    quote = "" if claim.is_corrected else claim.quote
    return " ".join((claim.text, quote, claim.by, claim.when, claim.title, claim.date, claim.time, claim.status))


def _enough_for(text: str, claims: Sequence[Claim]) -> list[Claim]:
    """A small subset of `claims` that covers all the numbers in `text` and most of its words."""
    said = {claim: (figures(_evidence(claim)), terms(f"{claim.text} {claim.by}")) for claim in claims}
    numbers, meaning = figures(text), terms(text)
    chosen: list[Claim] = []

    def is_near(claim: Claim) -> bool:
        """Whether the claim shares a main topic or a source with a chosen one. If not, its words count for less."""
        return any(claim.topics[:1] == other.topics[:1] or claim.source == other.source for other in chosen)

    def merit(claim: Claim) -> float:
        return 2 * len(said[claim][0] & numbers) + len(said[claim][1] & meaning) * (1 if is_near(claim) else 0.6)

    while said:
        best = max(said, key=merit)
        is_telling = merit(best) >= 1 and len(chosen) <= _MOST_CITED
        has_numbers, has_meaning = said.pop(best)
        if not chosen or has_numbers & numbers or is_telling:
            chosen.append(best)
            numbers, meaning = numbers - has_numbers, meaning - has_meaning
    return [claim for claim in claims if claim in chosen]
