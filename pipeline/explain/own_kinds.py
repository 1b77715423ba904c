"""The owner's kinds of page: find their members, fill in their fields, and lay those out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from pipeline.core.data_model import Claim, oldest_first
from pipeline.core.digests import digest_texts
from pipeline.core.markup import ANY_FENCED
from pipeline.core.phrasing import one_line, shorten
from pipeline.core.split import cut_into_runs
from pipeline.core.words import figures
from pipeline.explain.blocks import cited_cell, table_of
from pipeline.explain.claim_filter import is_named
from pipeline.explain.claim_selection import Sieve
from pipeline.explain.declarations import KIND_KEY, Kind
from pipeline.explain.figures import as_date, numbers_in
from pipeline.explain.plan import Sizes, Wiki
from pipeline.explain.points import Checker, Shown, in_runs, numbered, show
from pipeline.explain.reports import CaselessPaths, FreePath
from pipeline.explain.subject_articles import Ties
from pipeline.explain.subjects import Subject
from pipeline.link.drafts import Draft, front_matter, remarks_on
from pipeline.link.prose import Prose
from pipeline.link.statements import Statement
from pipeline.model.jobs import Job, ask, together
from pipeline.model.replies import DraftStatement
from pipeline.model.report_requests import DraftField, FillFields, FindMembers, ShownField, ShownPage
from pipeline.pages import safe
from pipeline.pages.names import PageRef, slug
from pipeline.pages.page import Value
from pipeline.pages.templating import fill

_PACKED_CHARS = 4_000
"""Requests are kept small, because adding a page repeats the request for every page packed with it."""
_MOST_ITEMS = 30
_SCALES = {3: "k|thousand", 6: "m|mn|million", 9: "b|bn|billion", 12: "tn|trillion"}
_HEADING = re.compile(rf"(?ms){ANY_FENCED}|(?P<heading>^## |\Z)")


@dataclass(frozen=True)
class Fact:
    name: str
    value: Value
    written: str
    """The value, formatted for display."""
    remark: str
    statement: Statement


@dataclass(frozen=True)
class Member:
    named: PageRef
    facts: Sequence[Fact]
    waiting: bool


@dataclass(frozen=True)
class Roll:
    """The list page of one owner-defined kind, with its members."""

    kind: Kind
    named: PageRef
    members: Sequence[Member]
    unmatched: Sequence[str]
    """The names in `include` and `exclude` that no page has."""
    waiting: bool


@dataclass(frozen=True)
class _Candidate:
    named: PageRef
    card: ShownPage
    claims: Sequence[Claim]
    subject: Subject | None = None

    def goes_by(self, name: str) -> bool:
        return name.casefold() == self.named.title.casefold() or bool(self.subject and is_named(self.subject, name))


def fill_kinds(
    wiki: Wiki, kinds: Sequence[Kind], ties: Ties, sizes: Sizes, folder: str, free_path: FreePath
) -> Job[list[Roll]]:
    """Find each kind's members and fill their fields. `folder` is the output folder. A page gets its first kind."""
    paths, candidates = CaselessPaths(), [*_candidates(wiki)] if kinds else []
    names = [PageRef(paths.take(free_path(f"{folder}/kinds/{slug(kind.name)}", paths)), kind.title) for kind in kinds]
    found = yield from together(_members(k, candidates, named.path) for k, named in zip(kinds, names, strict=True))
    owners = {
        each.named.path: kind for kind, (members, _) in [*zip(kinds, found, strict=True)][::-1] for each in members
    }
    filled = yield from together(
        together([_fill(wiki, kind, each, ties, sizes) for each in members if owners[each.named.path] is kind])
        for kind, (members, _) in zip(kinds, found, strict=True)
    )
    return [
        Roll(kind, named, members, _unmatched(kind, candidates), waiting or any(each.waiting for each in members))
        for kind, named, members, (_, waiting) in zip(kinds, names, filled, found, strict=True)
    ]


def _candidates(wiki: Wiki) -> Iterator[_Candidate]:
    """The subject and source pages. A subject uses its oldest gloss, so that few edits change a request."""
    for subject in wiki.subjects:
        mentions = (m for claim in subject.claims for m in claim.topics if wiki.topics.by_mention.get(m) is subject)
        named, gloss = wiki.pages[subject], next((mention.gloss for mention in mentions if mention.gloss), "")
        yield _Candidate(named, ShownPage(0, named.title, subject.sort, gloss), subject.claims, subject)
    for source, named in wiki.sources.values():
        gloss = shorten(" ".join(source.summary[:1]), 200)
        card = ShownPage(0, shorten(source.header.title, 150) or "Untitled", "source", gloss)
        yield _Candidate(named, card, sorted(source.claims, key=oldest_first))


def _members(kind: Kind, candidates: Sequence[_Candidate], path: str) -> Job[tuple[list[_Candidate], bool]]:
    """Find a kind's members, and whether a reply is missing. `include` and `exclude` are applied after the call."""

    def is_among(each: _Candidate) -> bool:
        return each.card.sort in kind.among if kind.among else each.subject is not None

    pool = sorted(filter(is_among, candidates), key=lambda each: (each.card.title.casefold(), each.card.gloss))
    runs = cut_into_runs(
        pool,
        lambda each: 25 + len(each.card.title) + len(each.card.gloss),
        lambda _, after: (0, digest_texts(after.card.title)),
        _PACKED_CHARS,
    )
    cards = (tuple(replace(each.card, number=number) for number, each in enumerate(run, 1)) for run in runs)
    answers = yield from ask(FindMembers(kind.name, kind.definition, pages, about=path) for pages in cards)
    chosen = {
        run[number - 1].named
        for run, answer in zip(runs, answers, strict=True)
        for number in (answer.reply.members if answer else ())
        if 1 <= number <= len(run)
    }
    for name in kind.include:  # a source may have the title of its subject
        named = [each for each in candidates if each.goes_by(name)]
        chosen.update(each.named for each in [*filter(is_among, named)] or named)
    members = [each for each in candidates if each.named in chosen and not any(map(each.goes_by, kind.exclude))]
    return sorted(members, key=lambda each: (each.named.title.casefold(), each.named.path)), not all(answers)


def _unmatched(kind: Kind, candidates: Sequence[_Candidate]) -> list[str]:
    return [name for name in (*kind.include, *kind.exclude) if not any(each.goes_by(name) for each in candidates)]


def _fill(wiki: Wiki, kind: Kind, page: _Candidate, ties: Ties, sizes: Sizes) -> Job[Member]:
    title, path = page.card.title, page.named.path
    shown = [show(claim) for claim in page.claims if claim.id not in wiki.standing.ended_by]
    if not kind.fields or not shown:
        return Member(page.named, (), waiting=False)
    room = sizes.room(FillFields(title, kind.name, kind.fields, (), about=path), 2)
    wanted = "; ".join(f"{each.name} ({each.meaning or each.type})" for each in kind.fields)
    narrowed = yield from Sieve(f"One row, for {title}, with: {wanted}", "table", ties, room, path).narrow(shown)
    if not narrowed:
        return Member(page.named, (), waiting=True)
    # The offline backend cannot select claims, so it reads them all. The newest value wins.
    runs: list[Sequence[Shown]] = in_runs(shown, room) if isinstance(narrowed, str) else [narrowed.fitting]
    runs = [run for run in runs if run]
    answers = yield from ask(FillFields(title, kind.name, kind.fields, numbered(run, ties), about=path) for run in runs)
    fields = {each.name.casefold(): each for each in kind.fields}
    facts: dict[str, Fact] = {}
    for run, answer in zip(runs, answers, strict=True):
        for draft in answer.reply.fields if answer else ():
            if answer and (field := fields.get(draft.name.strip().casefold())):
                fact = _fact(field, draft, Checker(run, title, answer.maker, FillFields.name))
                facts |= {field.name: fact} if fact else {}
    return Member(page.named, [facts[each.name] for each in kind.fields if each.name in facts], not all(answers))


def _fact(field: ShownField, draft: DraftField, checker: Checker) -> Fact | None:
    """None if the value is not of the field's type, or has a figure or a date that its claims lack."""
    claims = [claim for each in checker.named(draft.claims) for claim in each.statement.claims]
    texts = [*dict.fromkeys(filter(None, (shorten(value, 200) for value in draft.values)))][:_MOST_ITEMS]
    if field.choices:
        choices = {choice.casefold(): choice for choice in field.choices}
        texts = [choices[text.casefold()] for text in texts if text.casefold() in choices]
    if not claims or not texts or (texts[1:] and field.type not in ("list", "text")):
        return None
    value: Value | None
    written = ", ".join(texts)
    if field.type == "number":
        value = _number(written, claims)
        written = f"{value:,}" if value is not None and abs(value) >= 10_000 else str(value)
    elif field.type == "date":
        value = _date(written, claims)
    elif field.type == "checkbox":
        value = {"true": True, "yes": True, "false": False, "no": False}.get(written.lower())
        written = "Yes" if value else "No"
    elif not field.choices and checker.has_own_figure(written, claims):
        value = None
    else:
        value = texts if field.type == "list" else written
    remark = "" if checker.has_own_figure(draft.remark, claims) else shorten(draft.remark, 200)
    said = one_line(f"{checker.title}, {field.name}: {written}" + f" ({remark})" * bool(remark))
    statement = checker.check(DraftStatement(text=said, claims=draft.claims), more=said)
    return Fact(field.name, value, written, remark, statement) if value is not None and statement else None


def _number(text: str, claims: Sequence[Claim]) -> int | float | None:
    """Parse a number, or return None if the claims do not support it. "6.1 billion" supports 6100000000."""
    if not re.fullmatch(r"-?(?:\d{1,18}|\d{1,3}(?:,\d{3}){1,5})(?:\.\d{1,12})?", text, re.ASCII):
        return None
    number, evidence = Decimal(text.replace(",", "")), " ".join(f"{claim.text} {claim.quote}" for claim in claims)
    stated = {0: numbers_in(evidence)} | {
        power: numbers_in(" ".join(re.findall(rf"(?i)(\d[\d.,]*|[a-z-]+(?= ))[ \u00a0]?(?:{names})\b", evidence)))
        for power, names in _SCALES.items()
    }
    if not any(numbers_in(f"{abs(number).scaleb(-power):f}") <= known for power, known in stated.items()):
        return None
    return int(number) if number == int(number) else float(number)


def _date(text: str, claims: Sequence[Claim]) -> date | str | None:
    """Parse a date that the claims support. A month or a year stays text, since YAML has no type for it."""
    day = as_date(text)
    said = numbers_in(" ".join(f"{claim.text} {claim.quote}" for claim in claims))
    is_known = any(known.startswith(day) for claim in claims for known in (claim.when, claim.date))
    if not day or not (is_known or figures(f"{day[:4]} {day[8:]}") <= said):
        return None
    try:
        return date.fromisoformat(day) if day[8:] else day
    except ValueError:
        return None


def fields_of(roll: Roll, member: Member) -> dict[str, Value]:
    return {KIND_KEY: roll.kind.name} | {fact.name: fact.value for fact in member.facts}


def with_facts(draft: Draft, roll: Roll, member: Member) -> Draft:
    """Add a table of the page's fields below its opening, with the footnotes that front matter cannot hold."""
    prose = draft.prose
    link = prose.writer.link(roll.named, roll.kind.name[0].upper() + roll.kind.name[1:])
    rows = [[_label(fact.name), _cell(fact, prose)] for fact in member.facts]
    block = table_of([link, ""], rows) if rows else f"*{prose.writer.label('Kind')}:* {link}"
    at = next(found.start() for found in _HEADING.finditer(draft.body) if found["heading"] is not None)
    body = f"{draft.body[:at].rstrip()}\n\n{block}\n\n{draft.body[at:]}".rstrip() + "\n"
    remarks = [*dict.fromkeys([*draft.remarks, *remarks_on((), member.waiting)])]
    return replace(draft, body=body, remarks=remarks)


def roll_draft(roll: Roll, prose: Prose) -> Draft:
    writer, kind = prose.writer, roll.kind
    links = [writer.link(member.named) for member in roll.members]
    rows = [
        [link, *_cells(m, [f.name for f in kind.fields], prose)] for link, m in zip(links, roll.members, strict=True)
    ]
    head = [writer.label("Page"), *(_label(field.name) for field in kind.fields)]
    blocks = [table_of(head, rows) if rows else writer.label("None has been found.")]
    title = safe.heading(roll.named.title)
    body = fill("topic", title=title, label=writer.label, blocks=blocks, conflicts=[], lists=[])
    makers = {fact.statement.maker for member in roll.members for fact in member.facts}
    front = front_matter("kind", roll.named, kind.definition, makers) | {"resource": kind.file}
    return Draft(roll.named, front, body, prose, remarks_on(makers, roll.waiting))


def _cells(member: Member, names: Sequence[str], prose: Prose) -> list[str]:
    facts = {fact.name: fact for fact in member.facts}
    return [_cell(facts[name], prose) if name in facts else "" for name in names]


def _cell(fact: Fact, prose: Prose) -> str:
    return cited_cell(f"{fact.written} ({fact.remark})" if fact.remark else fact.written, fact.statement, prose)


def _label(name: str) -> str:
    return safe.inline(name[0].upper() + name[1:].replace("_", " "))
