"""The job that writes a subject's page and, if it has too much for one, its sub-pages."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.core.data_model import Claim, is_retired, oldest_first
from pipeline.core.digests import digest_texts
from pipeline.core.phrasing import shorten
from pipeline.core.split import cut_into_runs
from pipeline.core.words import figures, terms
from pipeline.explain.plan import Sizes, Wiki
from pipeline.explain.points import Shown, in_runs, numbered, show, size_of
from pipeline.explain.subjects import Subject
from pipeline.explain.texts import Text, text_of
from pipeline.model.format2_requests import DraftPage, PageForm, WritePage
from pipeline.model.jobs import Job, ask, together

_OWN_SHARE = 5 / 6
"""The share of a request that a page's own claims may fill. It keeps the prose under about 20,000 characters."""
_RETOLD = 2
"""Up to this many claims from another page are repeated in full, since a summary would be no shorter."""
_NEWEST = 3
_PART_CHARS = 900
"""The fixed size assumed for each sub-page in its parent's request, so that a reworded lead moves no split point."""
_MUST_SHOW = ("decision", "preference", "lesson", "snippet")
Ties = Mapping[str, Sequence[tuple[str, Claim]]]


@dataclass(eq=False)
class Article:
    text: Text
    claims: Sequence[Claim]
    """The claims that this page or its sub-pages cover in full, oldest first."""
    parts: list["Article"] = field(default_factory=list)

    @property
    def span(self) -> str:
        """The range of dates or headings that distinguishes a sub-page from its siblings."""
        first, last = self.claims[0], self.claims[-1]
        if (first.document, first.date) == (last.document, last.date) or not last.date:
            places = (claim.place if first.document == last.document else claim.title for claim in (first, last))
            ends = [shorten(place, 40) for place in places]
            ends = ends if all(ends) else [shorten(first.title, 60) or first.date]
        else:
            length = next((n for n in (4, 7) if first.date[:n] != last.date[:n]), 10)
            ends = [first.date[: max(length, 7)], last.date[: max(length, 7)]]
        return " – ".join(dict.fromkeys(filter(None, ends)))


@dataclass(frozen=True)
class Writer:
    wiki: Wiki
    ties: Ties
    room: int

    def article(self, subject: Subject) -> Job[Article]:
        """Write a subject's page. Tasks and ended claims are not sent: the page lists them, so none is misworded."""
        wiki = self.wiki
        live = [c for c in subject.claims if c.kind != "task" and c.id not in wiki.standing.ended_by]
        homes = {claim.id: wiki.home(claim) or subject for claim in live}
        own = [show(claim) for claim in live if homes[claim.id] is subject]
        sequels = {claim.id: claim for claim in self._sequels(subject) if claim.id not in homes}
        homes |= {claim.id: wiki.home(claim) or subject for claim in sequels.values()}
        others = [claim for claim in live if homes[claim.id] is not subject] + [*sequels.values()]
        others = sorted((claim for claim in others if claim.kind not in ("snippet", "task")), key=oldest_first)
        parts: list[Article] = []
        room = int(self.room * _OWN_SHARE)
        if len(runs := in_runs(own, room)) > 1:
            parts = yield from together(self._write(subject, "part", run, run, []) for run in runs)
            while len(groups := _grouped(parts, room)) > 1:
                parts = yield from together(self._write(subject, "part", _leads(g), (), g) for g in groups)
        # A page with sub-pages is only a summary, and needs few of the other pages' claims.
        left = min(self.room - len(parts) * _PART_CHARS, self.room // 4) if parts else self.room - size_of(own)
        borrowed = self._borrowed(subject, others, homes, left)
        shown = sorted(borrowed + ([] if parts else own), key=lambda each: oldest_first(each.claim))
        form: PageForm = "story" if subject.sort == "story" else "theme" if subject.sort == "theme" else "subject"
        return (yield from self._write(subject, form, [*_leads(parts), *shown], () if parts else own, parts))

    def _sequels(self, subject: Subject) -> Iterator[Claim]:
        """Claims on other subjects that update this subject's claims or, for a theme, belong to its stories."""
        wiki, ended_by = self.wiki, self.wiki.standing.ended_by
        found = [later for claim in subject.claims for _, later in self.ties.get(claim.id, ())]
        if subject.sort == "theme":
            stories = Counter(s for claim in subject.claims for s in wiki.about(claim) if s.sort == "story")
            cases = (story for story, shared in stories.items() if 3 * shared >= len(story.claims))
            found += (claim for story in cases for claim in story.claims if claim.is_key or claim in story.claims[-2:])
        return (claim for claim in found if claim.id not in ended_by)

    def _borrowed(
        self, subject: Subject, claims: Sequence[Claim], homes: Mapping[str, Subject], room: int
    ) -> list[Shown]:
        """As many claims from other pages as fit: the newest first, then key claims from each page in turn."""
        sizes, turns = Counter(homes[claim.id] for claim in claims), Counter[Subject]()
        newest = {claim.id for claim in claims[-_NEWEST:]}
        ranks = {}
        for claim in sorted(claims, key=lambda claim: (not claim.is_key, claim.id)):
            turns[homes[claim.id]] += 1
            ranks[claim.id] = claim.id not in newest, turns[homes[claim.id]] * (1 if claim.is_key else 3), claim.id
        chosen, origins = [], set()
        for claim in sorted(claims, key=lambda claim: ranks[claim.id]):
            home, shown = homes[claim.id], show(claim)
            is_told_there = sizes[home] > _RETOLD and home is not subject
            shown = shown.marked(f"see {self.wiki.pages[home].title}") if is_told_there else shown
            room -= shown.size + (len(shown.origin) + 4) * (shown.origin not in origins)
            if room < 0:
                break
            chosen.append(shown)
            origins.add(shown.origin)
        return chosen

    def _write(
        self, subject: Subject, form: PageForm, shown: Sequence[Shown], own: Sequence[Shown], parts: Sequence[Article]
    ) -> Job[Article]:
        named = self.wiki.pages[subject]
        claims = [each.claim for each in own] or [claim for part in parts for claim in part.claims]
        # While a sub-page waits, the page above it would be paid for now and again in the next build.
        if not shown or any(part.text.waiting for part in parts):
            return Article(Text(waiting=bool(parts)), claims, [*parts])
        # Until it is known which of two decisions holds, both are listed with their dates.
        undecided = sum(each.kind == "decision" and each.claim.id in self.wiki.standing.unjudged for each in own) > 1
        request = WritePage(named.title, form, numbered(shown, self.ties), about=named.path)
        [answer] = [None] if undecided else (yield from ask([request]))
        if answer:
            text = text_of(answer, shown, named.title, WritePage.name)
            text.listed = _untold(text, answer.reply, shown, own)
        else:
            text = Text(listed=[] if parts else [each.claim for each in shown], waiting=True)
        return Article(text, claims, [*parts])


def writer_for(wiki: Wiki, ties: Ties, sizes: Sizes) -> Writer:
    return Writer(wiki, ties, sizes.room(WritePage("", "subject", (), about=""), 2))


def _grouped(parts: Sequence[Article], room: int) -> list[Sequence[Article]]:
    def rank(_: Article, after: Article) -> tuple[int, str]:
        return 0, digest_texts(after.claims[0].document, after.claims[0].date, after.claims[0].place)

    return cut_into_runs(parts, lambda _: _PART_CHARS, rank, max(room, 4 * _PART_CHARS))


def _leads(parts: Sequence[Article]) -> list[Shown]:
    shown = []
    for part in parts:
        room = _PART_CHARS - len(part.span) - 4
        for statement in part.text.lead or [*part.text.statements()][:1]:
            each = Shown(replace(statement, text=shorten(statement.text, _PART_CHARS // 2)), part.span)
            if (room := room - each.size) >= 0:
                shown.append(each)
    return shown


def _untold(text: Text, reply: DraftPage, shown: Sequence[Shown], own: Sequence[Shown]) -> list[Claim]:
    """The claims to list after the prose: important ones that the model omitted, and those of rejected statements."""
    statements = list(text.statements())
    if not statements:
        return [each.claim for each in own or shown if each.statement.text == each.claim.text]
    cited = {claim.id for statement in statements for claim in statement.claims}
    wanted = {shown[n - 1].claim.id for draft in reply.statements() for n in draft.claims if 1 <= n <= len(shown)}
    said = [(terms(statement.text), figures(statement.text)) for statement in statements]

    tables = [
        (terms(" ".join(each.columns)), " ".join([*each.columns, *(row.statement.text for row in each.rows)]))
        for each in text.chapters
    ]

    def is_told(claim: Claim) -> bool:
        meaning, numbers = terms(claim.text), figures(claim.text)
        is_plain = claim.kind != "snippet" and not claim.is_corrected
        is_said = any(2 * len(meaning & t) >= len(meaning) and numbers <= f for t, f in said)
        # A table spreads a claim over its rows, and keeps the figures but few of the words.
        holding = (table for head, table in tables if len(numbers) > 2 and head & meaning and numbers <= figures(table))
        return is_plain and (is_said or any(4 * len(meaning & terms(table)) >= len(meaning) for table in holding))

    def matters(claim: Claim) -> bool:
        is_main = (claim.is_key or claim.kind in _MUST_SHOW) and not is_retired(claim.status)
        return claim.id in wanted or claim.is_corrected or is_main

    return [
        each.claim for each in own if each.claim.id not in cited and matters(each.claim) and not is_told(each.claim)
    ]
