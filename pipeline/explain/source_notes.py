"""Take notes on one source: its summary, its card, and the claims that pass the checks."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import urlsplit

from pipeline.backends import is_offline
from pipeline.core.data_model import Card, Claim, ClaimKind, Dropped, Header, Mention, Section, Source
from pipeline.core.markup import plain
from pipeline.core.phrasing import one_line, shorten
from pipeline.core.words import WORD, Span, sentences, words
from pipeline.explain.figures import as_date, numbers_in, unfounded
from pipeline.link import tables
from pipeline.link.shared_queries import add_summary
from pipeline.model.format2_requests import DraftCard, DraftNote, DraftSubject, Notes, TakeNotes
from pipeline.model.jobs import Answer, Job, ask
from pipeline.store.queries import Node, query
from pipeline.summarize.align import MAX_PASSAGE_CHARS, Aligner
from pipeline.summarize.claims import MAX_CLAIM_CHARS, MAX_NAME_CHARS, claim_at
from pipeline.summarize.summaries import Summarized, sum_up
from pipeline.vault.choices import PART_CHARS

MAX_SUBJECTS = 6
_SHORT_QUOTE_CHARS = 450
"""A quote is widened to whole sentences, so that no qualifier is cut off, unless that makes it longer than this."""
_GAP = re.compile(r"\s(?:…|\.\.\.)\s")
_ENTITIES = ("person", "organisation", "product", "place")
_TO_DO = re.compile(r"(?i)\[ \]|\bto-?do\b|\baction items?\b")


def check_notes(source: Source, index: int, answer: Answer[Notes]) -> tuple[list[Claim], list[Dropped]]:
    """The claims of one section in the order of its text, and the drafts that were dropped."""
    section, header = source.sections[index], source.header
    aligner, subjects = Aligner(section.text), _subjects(answer.reply.subjects)
    names = {name for subject in subjects.values() for name in (subject.name, *subject.other_names)}
    heading = " ".join((header.title, section.date, *section.trail, *(value for _, value in header.facts)))
    evidence = f"{heading} {section.text}"
    claims: dict[str, Claim] = {}
    drops = []
    for draft in answer.reply.claims:
        text, span = one_line(draft.text), _find(draft, section, aligner)
        if not 0 < len(text) <= MAX_CLAIM_CHARS:
            reason = f"its text is empty, or over {MAX_CLAIM_CHARS:,} characters"
        elif span is None:
            reason = "its quote is not in the source"
        elif extra := unfounded(text, evidence, names, section.date):
            reason = f"the section does not give the figure {min(extra)}"
        else:
            wanted = unfounded(text, f"{heading} {section.text[slice(*span)]}", names, section.date)
            when, about = as_date(draft.when), _about(draft.about, subjects)
            claim = claim_at(
                source,
                index,
                _widened(span, section.text, wanted) if wanted and draft.kind != "snippet" else span,
                text=text,
                kind=draft.kind,
                aspect="overview" if draft.key else "history",
                topics=about,
                replaces=shorten(draft.replaces, 200),
                maker=answer.maker,
                by="" if unfounded(draft.by, evidence, names) else shorten(draft.by, 120),
                when="" if unfounded(when[:4], evidence, (), section.date) else when,
                is_key=draft.key,
                lookup=shorten(draft.lookup, 200),
            )
            claims.setdefault(claim.id, claim)
            continue
        drops.append(Dropped(shorten(text, 300), shorten(draft.quote, 300), reason, section.line))
    return sorted(claims.values(), key=lambda claim: claim.order), drops


def _find(draft: DraftNote, section: Section, aligner: Aligner) -> Span | None:
    """Find a draft's quote in the section. A quote may be abbreviated as "first words … last words"."""
    quote, is_code = draft.quote, draft.kind == "snippet" or section.is_code
    if len(ends := _GAP.split(quote)) > 1 and quote not in section.text:
        first, last = (r"\W+".join(map(re.escape, re.findall(r"\w+", end))) for end in (ends[0], ends[-1]))
        found = re.finditer(rf"(?s)(?=({first}.{{0,{MAX_PASSAGE_CHARS}}}?{last}))", section.text)
        if first and last and (whole := min((each[1] for each in found), key=len, default="")):
            quote = whole
    is_line = " " in quote.strip() and quote.strip() in map(str.strip, section.text.splitlines())
    if is_line and len(words(quote)) < 3:  # such as "Status: Rejected"
        return aligner.find(quote, whole_lines=True)
    return aligner.find(quote, whole_lines=is_code, longest=_SHORT_QUOTE_CHARS)


def _widened(span: Span, text: str, wanted: set[str]) -> Span:
    """Extend the span by an adjacent sentence, if that sentence has one of the `wanted` numbers."""
    spans = list(sentences(text))
    near = [each for each in spans if each[1] <= span[0]][-1:] + [each for each in spans if each[0] >= span[1]][:1]
    for start, stop in near:
        wider = min(start, span[0]), max(stop, span[1])
        if wanted & numbers_in(text[start:stop]) and wider[1] - wider[0] <= _SHORT_QUOTE_CHARS:
            return wider
    return span


def _subjects(drafts: Iterable[DraftSubject]) -> dict[str, Mention]:
    """The subjects, keyed by every name that a claim might use: as written, and case-folded."""
    subjects = [
        Mention(
            name,
            "entity" if draft.kind in _ENTITIES else "concept",
            draft.kind,
            shorten(draft.gloss, 150),
            tuple(other for other in dict.fromkeys(map(_name, draft.other_names)) if other not in ("", name))[:6],
            _name(draft.part_of),
        )
        for draft in drafts
        if (name := _name(draft.name))
    ]
    by_other = {other.casefold(): subject for subject in subjects for other in subject.other_names}
    return by_other | {subject.name.casefold(): subject for subject in subjects} | {s.name: s for s in subjects}


def _about(names: Iterable[str], subjects: Mapping[str, Mention]) -> tuple[Mention, ...]:
    """Resolve a claim's subject names, adding the parent of each part. Undeclared names become concepts."""
    named = [
        subjects.get(name) or subjects.get(name.casefold()) or Mention(name, "concept", "concept")
        for name in filter(None, map(_name, names))
    ][:MAX_SUBJECTS]
    wholes = (
        subjects.get(part.part_of.casefold()) or Mention(part.part_of, part.kind, part.sort)
        for part in named
        if part.part_of
    )
    return tuple(dict.fromkeys((*named, *wholes)))


def _name(text: str) -> str:
    name = text if text.isidentifier() else plain(text[:400]).replace("`", "").strip()
    return name if WORD.search(name) and len(name) <= MAX_NAME_CHARS else ""


@query(tables.SOURCE)
def summarize(node: Node) -> Job[None]:
    add_summary(node, (yield from take_notes(node.one(tables.SOURCE, node.key), node.one(tables.PART_CHARS))))


def take_notes(source: Source, limit: int = PART_CHARS) -> Job[Summarized]:
    header = source.header
    site, author = site_of(header), _author(header)
    answers = yield from ask(
        TakeNotes(header.title, section.date, site, author, section.trail, section.text, about=source.path)
        for section in source.sections
    )
    checked = [check_notes(source, index, answer) if answer else ([], []) for index, answer in enumerate(answers)]
    drafts = [answer.reply.card for answer in answers if answer]
    is_judged = not any(answer and is_offline(answer.maker) for answer in answers)
    card = (
        _card(source, drafts, is_judged)
        if drafts
        else Card(kind="log" * source.is_log, author=author, date=header.date)
    )
    outlet = shorten(site or author, 40)
    kept = [
        [
            replace(
                c,
                outlet=outlet,
                source_kind=card.kind,
                kind=_kind(c, card),
                date=card.date if c.date == header.date else c.date,
            )
            for c in claims
        ]
        for claims, _ in checked
    ]
    summed = yield from sum_up(source, answers, kept, [len(drops) for _, drops in checked], limit)
    return replace(summed, card=card, drops=tuple(drop for _, drops in checked for drop in drops))


def _card(source: Source, drafts: Sequence[DraftCard], is_judged: bool) -> Card:
    """Merge the sections' cards. Kind and area go by majority; author and date must appear in the first section."""
    first, header, opening = drafts[0], source.header, source.sections[0].text
    written = as_date(first.written)
    # A clipping's header has the date on which it was saved, so an earlier date in the text is better.
    is_earlier = written and (not header.date or written < header.date[: len(written)])
    is_better = is_earlier and {written[:4], written[8:].lstrip("0")} - {""} <= numbers_in(opening)
    areas = Counter(shorten(draft.area, 60) for draft in drafts if draft.area.strip())
    kinds = Counter(draft.kind for draft in drafts if draft.kind != "log")  # one log-like section does not make a log
    return Card(
        short_name="" if source.is_log else header.number or shorten(first.short_name, 60),
        kind="log" if source.is_log else max(kinds, key=kinds.__getitem__, default="log") * is_judged,
        author=_author(header) or (shorten(first.author, 100) if first.author in opening else ""),
        date=written if is_better and not source.is_log else header.date,
        area=max(areas, key=areas.__getitem__, default=""),
    )


def _kind(claim: Claim, card: Card) -> ClaimKind:
    """Correct a claim's kind: a task in a third-party document is a proposal, and prose with inline code is a fact."""
    inline = re.findall(r"`[^`\n]+`", claim.quote)
    if claim.kind == "snippet" and "\n" not in claim.quote and any(code in claim.text for code in inline):
        return "fact"
    is_own = claim.project or card.kind in ("", "log", "note") or _TO_DO.search(claim.quote)
    return "proposal" if claim.kind == "task" and not is_own else claim.kind


def site_of(header: Header) -> str:
    try:
        return (urlsplit(header.origin).hostname or "").removeprefix("www.")
    except ValueError:
        return ""


def _author(header: Header) -> str:
    return next((shorten(value, 100) for name, value in header.facts if name in ("Author", "Authors")), "")
