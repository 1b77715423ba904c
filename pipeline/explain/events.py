"""The queries that turn dated claims into deduplicated events."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from pipeline.core.data_model import Claim, oldest_first
from pipeline.core.digests import digest_texts
from pipeline.core.split import Rank, cut_into_runs
from pipeline.explain.figures import as_date
from pipeline.explain.plan import guide_page
from pipeline.explain.points import Checker, Shown, numbered, show, sizes_of, told
from pipeline.explain.subjects import LATEST
from pipeline.link.statements import Statement
from pipeline.model.format2_requests import WriteTimeline
from pipeline.model.jobs import Job, ask
from pipeline.model.replies import DraftStatement
from pipeline.store.queries import Node, Table, query


@dataclass(frozen=True)
class Event:
    when: str
    statement: Statement


_Dated = tuple[str, Any, str, int]
"""A claim's `when`, `oldest_first`, id and size."""
_DATED = Table[_Dated]("dated")  # by `when`
_DATE_SIZES = Table[tuple[str, int]]("date sizes")
_STRETCH = Table[list[str]]("stretch")  # dates that are cut into periods together, by the first of them
_DATED_CLAIM = Table[Claim]("dated claim")  # by claim id
# By the id of a period's first claim.
_PERIOD = Table[list[str]]("period")
EVENTS = Table[list[Event]]("events")
EVENT_SIZES = Table[tuple[Any, bool, list[tuple[str, int, str]]]]("event sizes")
"""A period's sort key, whether its reply is missing, and each event's date, size and project."""


@query(LATEST)
def list_dated(node: Node) -> None:
    for claim in node.one(LATEST, node.key):
        if claim.when and claim.kind not in ("task", "snippet"):
            node.add(_DATED, claim.when, (claim.when, oldest_first(claim), claim.id, _show(claim).size + 12))
            node.add(_DATED_CLAIM, claim.id, claim)


@query(_DATED)
def size_date(node: Node) -> None:
    node.add(_DATE_SIZES, "", (node.key, sum(size for *_, size in node.rows(_DATED, node.key))))


@query(_DATE_SIZES)
def cut_stretches(node: Node) -> None:
    """Make the cuts between dates first, so that an edit reads the claims of one stretch and not all."""
    for run in cut_into_runs(sorted(node.rows(_DATE_SIZES)), itemgetter(1), _rank, _room(node), are_groups=True):
        node.add(_STRETCH, run[0][0], [when for when, _ in run])


@query(_STRETCH)
def cut_periods(node: Node) -> None:
    dated = sorted(row for when in node.one(_STRETCH, node.key) for row in node.rows(_DATED, when))
    for run in cut_into_runs(dated, itemgetter(3), _rank, _room(node)):
        node.add(_PERIOD, run[0][2], [id_ for _, _, id_, _ in run])


@query(_PERIOD)
def find_events(node: Node) -> Job[None]:
    run = [_show(node.one(_DATED_CLAIM, id_)) for id_ in node.one(_PERIOD, node.key)]
    [answer] = yield from ask([WriteTimeline(numbered(run), about=guide_page(node, "Timeline").path)])
    events = [] if answer else [Event(each.when, told(each.claim)) for each in run if each.claim.is_key]
    checker = Checker(run, "", answer.maker if answer else "", WriteTimeline.name)
    for draft in answer.reply.events if answer else ():
        if named := checker.named(draft.claims):
            statement = checker.check(DraftStatement(text=draft.text, claims=draft.claims))
            dates = [each.when for each in named]
            when = as_date(draft.when) if draft.when.strip() in dates else max(dates, key=len)
            events.append(Event(when, statement or told(named[0].claim)))
    node.add(EVENTS, node.key, events := [*dict.fromkeys(events)])
    sizes = [(event.when, len(event.statement.text) + 20, event.statement.claims[0].project) for event in events]
    node.add(EVENT_SIZES, node.key, ((run[0].when, oldest_first(run[0].claim)), not answer, sizes))


def _show(claim: Claim) -> Shown:
    """Present a claim without its source, so that more reports of one event fit in the same request."""
    shown = show(claim)
    return replace(shown, origin="", marks=tuple(mark for mark in shown.marks if mark != claim.when))


def _room(node: Node) -> int:
    return sizes_of(node).room(WriteTimeline((), about=""), 1)


def _rank(before: tuple[Any, ...], after: tuple[Any, ...]) -> Rank:
    """Rank the gap between two dates, or between two dated claims."""
    a, b = before[0], after[0]
    return (a[:4] != b[:4]) + (a[:7] != b[:7]) + (a != b), digest_texts(b, "" if a != b else after[2])
