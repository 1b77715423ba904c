"""The job that writes a declared page, and that page's layout."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass

from pipeline.core.data_model import Claim
from pipeline.core.phrasing import shorten
from pipeline.explain.blocks import text_blocks
from pipeline.explain.claim_filter import Matcher, main_claims, within
from pipeline.explain.composition import Composed, Composer, as_they_stand
from pipeline.explain.declarations import DeclaredPage
from pipeline.explain.differences import Difference
from pipeline.explain.plan import Sizes, Wiki
from pipeline.explain.points import Shown, show
from pipeline.explain.subject_articles import Ties
from pipeline.explain.texts import Row, Text
from pipeline.link.drafts import Draft, front_matter, remarks_on
from pipeline.link.prose import Prose
from pipeline.model.jobs import Job, ask, together
from pipeline.model.report_requests import FindScope
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.templating import fill
from pipeline.read.dates import find_date
from pipeline.read.source_date import respell

GAPS = "What the sources do not cover"
_MOST_WORDS, _MOST_DISPUTES = 60, 12
FreePath = Callable[[str, Container[str]], str]


@dataclass(frozen=True)
class Report:
    declared: DeclaredPage
    named: PageRef
    composed: Composed
    claims: Sequence[Claim]
    """All claims that match the brief, oldest first."""
    unmatched: Sequence[str] = ()
    """The names in `about` that no claim has."""


def write_reports(
    wiki: Wiki, pages: Sequence[DeclaredPage], ties: Ties, sizes: Sizes, folder: str, free_path: FreePath
) -> Job[list[Report]]:
    """Write all the declared pages. `folder` is the output folder."""
    paths, matcher = CaselessPaths(), Matcher(wiki)
    names = [PageRef(paths.take(free_path(f"{folder}/reports/{page.name}", paths)), page.title) for page in pages]
    return together(write_report(matcher, page, named, ties, sizes) for page, named in zip(pages, names, strict=True))


def write_report(matcher: Matcher, declared: DeclaredPage, named: PageRef, ties: Ties, sizes: Sizes) -> Job[Report]:
    wiki, brief = matcher.wiki, declared.brief
    groups = {name: within(brief, matcher.about(name)) for name in brief.about}
    details: list[Claim] = []
    if not brief.about and wiki.claims:
        [scope] = yield from ask([FindScope(str(brief), brief.form, about=named.path)])
        if not scope:
            return Report(declared, named, Composed(Text(waiting=True)), ())
        words = dict.fromkeys(shorten(word, 100) for word in scope.reply.words[:_MOST_WORDS])
        groups = {word: within(brief, matcher.having(word)) for word in words}
        if scope.reply.everything or not words:
            groups = {"": main_claims(brief, within(brief, wiki.claims))}
        else:
            details = matcher.beside(claim for group in groups.values() for claim in group)
    matching = [claim for group in groups.values() for claim in group]
    # Add the claims that update or end a matching one, since they may use other words.
    ended_by = wiki.standing.ended_by
    sequels = [later for claim in matching for _, later in ties.get(claim.id, ())]
    claims = within(brief, [*matching, *details, *sequels, *(ended_by[c.id] for c in matching if c.id in ended_by)])
    composed = yield from Composer(brief, ties, sizes, named.path).compose(
        [shown_as_it_stands(c, wiki) for c in claims]
    )
    if isinstance(composed, str):
        # With no model to present them as history, ended claims would read as current.
        live = {name: [ended_by.get(claim.id, claim) for claim in group] for name, group in groups.items()}
        composed = Composed(as_they_stand(brief, groups if brief.form == "timeline" else live, composed))
    return Report(declared, named, composed, claims, [name for name in brief.about if not groups[name]])


def shown_as_it_stands(claim: Claim, wiki: Wiki) -> Shown:
    is_ended = claim.id in wiki.standing.ended_by
    return show(claim).marked(*["closed" if claim.kind == "task" else "no longer holds"] * is_ended)


def report_draft(report: Report, wiki: Wiki, disputes: Mapping[Difference, PageRef], prose: Prose) -> Draft:
    """Lay out a declared page. `disputes` maps each difference to the page that lists it."""
    writer, named, text, brief = prose.writer, report.named, report.composed.text, report.declared.brief
    blocks = text_blocks(text, wiki, prose, sourced=brief.is_list)
    cited = {claim.id for statement in text.statements() for claim in statement.claims}
    differing = [
        writer.link(page, difference.question)
        for difference, page in disputes.items()
        if difference.kind == "conflict" and any(claim.id in cited for claim in difference.claims)
    ]
    lists = [(GAPS, _gaps(report, prose)), ("Where sources differ", differing[-_MOST_DISPUTES:])]
    if not blocks and not text.waiting:
        blocks = [writer.label("The sources have nothing on this.")]
    body = fill("topic", title=safe.heading(named.title), label=writer.label, blocks=blocks, conflicts=[], lists=lists)
    makers = [text.maker] * bool(text.maker)
    opening = text.lead[0].text if text.lead else brief.text or ", ".join(brief.about)
    front = front_matter("report", named, opening, makers)
    return Draft(named, front | {"resource": report.declared.file}, body, prose, remarks_on(makers, text.waiting))


def _gaps(report: Report, prose: Prose) -> list[str]:
    """What the sources do not cover: unmatched names, the gaps that the model reported, and dates."""
    label, brief = prose.writer.label, report.declared.brief
    gaps = [f"{label('No claim is about')} “{safe.inline(name)}”" for name in report.unmatched]
    gaps += (safe.at_line_start(safe.inline(gap[0].upper() + gap[1:])) for gap in report.composed.missing)
    rows = (row for chapter in report.composed.text.chapters for row in chapter.rows) if brief.is_list else ()
    if any(_has_report_date(row) for row in rows):
        gaps.append(label("The exact day of a row that has the same date as its source: it may have been earlier"))
    newest = max((claim.date for claim in report.claims), default="")
    if newest and (not brief.until or newest[: len(brief.until)] < brief.until):
        gaps.append(f"{label('Anything later than the newest source on this')} ({newest})")
    return gaps


def _has_report_date(row: Row) -> bool:
    """Whether a row may be dated by when it was reported. A log or a note is written on the day."""
    claims = (claim for claim in row.statement.claims if claim.source_kind not in ("log", "note") and not claim.time)
    days = {claim.date for claim in claims if claim.when in ("", claim.date)} - {""}
    return any(find_date(respell(cell)) in days for cell in row.cells)


class CaselessPaths(set[str]):
    """A case-insensitive set of paths, since macOS and Windows ignore case in file names."""

    def take(self, path: str) -> str:
        self.add(path.casefold())
        return path

    def __contains__(self, path: object) -> bool:
        return super().__contains__(str(path).casefold())
