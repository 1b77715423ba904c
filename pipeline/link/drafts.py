"""Lay out the body of each kind of page. A draft lacks only what depends on the other pages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from urllib.parse import quote

from pipeline.backends import is_offline
from pipeline.core.data_model import Claim
from pipeline.core.phrasing import shorten
from pipeline.core.words import sentences
from pipeline.link.article_sections import section_blocks
from pipeline.link.connections import Connection
from pipeline.link.linker import Linked
from pipeline.link.live_answers import LiveAnswer
from pipeline.link.prose import Prose
from pipeline.link.topics import Topic
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.templating import fill
from pipeline.summarize.summaries import Summarized
from pipeline.vault.layout import is_web

_DESCRIPTION_CHARS = 200
_LEAD_MARKS = 4
"""A sentence in a long article's lead may summarize hundreds of claims, all of them cited further down."""
_NO_MODEL = "No model wrote this page: the offline backend picked its sentences from the sources."
_SAVED = "A saved answer. It is not evidence, and it lapses when a passage that it cites goes."
_WEB = "This source is a page from the web. Delete its file to retract it."
_WAITING = "Part of this page is waiting for a model call. The next build will try again."


@dataclass
class Draft:
    named: PageRef
    front: dict[str, str | list[str]]
    body: str
    prose: Prose
    remarks: list[str]
    footnotes: str = field(init=False)
    links: list[str] = field(init=False)
    """The pages that the body and footnotes link to. Excludes backlinks, which are added later."""

    def __post_init__(self) -> None:
        self.footnotes = self.prose.writer.footnotes()
        self.links = sorted(self.prose.writer.linked)
        if self.prose.writer.for_quartz:
            dates = [self.front["dated"]] if self.front.get("dated") else [*self.prose.writer.dates()]
            self.front |= {"created": dates[0], "modified": dates[-1]} if dates else {}


@dataclass(frozen=True)
class LaidOutPage:
    """A draft without its `Prose` object, so that the store can keep it."""

    named: PageRef
    front: dict[str, str | list[str]]
    body: str
    remarks: list[str]
    footnotes: str
    links: list[str]

    @classmethod
    def of(cls, draft: Draft) -> "LaidOutPage":
        return cls(draft.named, draft.front, draft.body, draft.remarks, draft.footnotes, draft.links)


def source_draft(source: Summarized, named: PageRef, topics: Sequence[PageRef], prose: Prose) -> Draft:
    writer, header, card = prose.writer, source.header, source.card
    date = card.date or header.date
    origin = f"[{safe.escape(shorten(header.origin, 80))}]({quote(header.origin, ':/?#@&=+,;%')})"
    # Without this link, only the front matter names the file, and that cannot hold every path exactly.
    has_file_link = not writer.for_quartz or safe.value(source.path) != source.path
    facts = [("File", writer.file_link(source.path))] * has_file_link + [("Origin", origin)] * bool(header.origin)
    if writer.for_quartz:
        writer.own_source = origin if header.origin else writer.link(named)
        writer.linked.discard(named.path)
    facts += [("Cited as", safe.inline(card.short_name))] * bool(card.short_name)
    facts += [("Kind", writer.label(card.kind))] * bool(card.kind)
    stated = [("Date", date), ("Project", header.project), ("Status", header.status), *header.facts]
    stated += [("Author", card.author)] * {"Author", "Authors"}.isdisjoint(dict(header.facts))
    facts += [(name, prose.linked(value, source.path)) for name, value in stated if value]
    marks = ", ".join(map(writer.label, filter(None, (source.trust, "date" * source.is_redated))))
    facts += [("Set by the owner", marks)] * bool(marks)
    links = [writer.link(page) for page in topics]
    summary = [safe.at_line_start(prose.linked(paragraph, source.path)) for paragraph in source.summary]
    claims = sorted(source.claims, key=lambda claim: (claim.line, claim.position))
    places = [
        (safe.heading(place) if place else writer.label("Claims"), prose.listing(members))
        for place, members in groupby(claims, lambda claim: claim.place)
    ]
    corrected = {claim.quote for claim in claims if claim.is_corrected}
    if aside := [claim for claim in source.set_aside if claim.quote not in corrected]:
        places.append((writer.label("Set aside by the owner"), prose.listing(aside)))
    body = fill(
        "source",
        title=safe.heading(named.title),
        label=writer.label,
        facts=facts,
        summary=summary,
        topics=links,
        places=places,
    )
    front = front_matter("source", named, source.summary[0] if source.summary else "", source.makers)
    front |= {"resource": source.path, "origin": header.origin, "dated": date}
    return Draft(
        named,
        front,
        body,
        prose,
        [_WEB] * is_web(source.path) + remarks_on(source.makers, source.waiting > 0),
    )


def topic_draft(topic: Topic, linked: Linked, connections: Sequence[PageRef], prose: Prose) -> Draft:
    writer, named, article, standing = prose.writer, linked.pages[topic], linked.articles[topic], linked.standing
    blocks = [prose.paragraph(article.lead, _LEAD_MARKS)] if article.lead else []
    sections = section_blocks(article, named.title, prose)
    blocks += [*prose.snippets(article.lead), *sections]
    conflicts = standing.conflicts_of(claim.id for claim in topic.claims)
    ended = [(claim, standing.ended_by[claim.id]) for claim in reversed(topic.claims) if claim.id in standing.ended_by]
    tasks = [claim for claim in topic.claims if claim.kind == "task" and claim.id not in standing.ended_by]
    sides = [[_side(claim, prose) for claim in pair] for pair in conflicts]
    lists = [
        ("Open tasks", [prose.claim(claim, dated=True, labelled=False) for claim in tasks]),
        ("History", [ending(claim, later, prose) for claim, later in ended]),
        ("Connections", [writer.link(page) for page in connections]),
    ]
    # Topics that its claims name in other words than their titles, so that no link has been made yet.
    named_too = {linked.pages[other] for c in topic.claims for other in linked.topics.of(c) if other in linked.pages}
    unlinked = [page for page in by_title(named_too) if page.path not in writer.linked and page != named]
    lists.append(("See also", [writer.link(page) for page in unlinked]))
    lists.append(
        ("Sources", [writer.link(page) for page in by_title(linked.sources[path][1] for path in topic.sources)])
    )
    body = fill(
        "topic", title=safe.heading(named.title), label=writer.label, blocks=blocks, conflicts=sides, lists=lists
    )
    makers = article.makers or {claim.maker for claim in topic.claims}
    opening = article.lead[0].text if article.lead else ""
    front = front_matter("entity" if "/entities/" in named.path else "concept", named, opening, makers)
    front["description"] = front["description"] or _provenance(topic, linked)
    front["aliases"] = sorted(
        {name.lower(): name for name in topic.names if name.lower() != named.title.lower()}.values()
    )
    return Draft(named, front, body, prose, remarks_on(makers, article.waiting))


def connection_draft(connection: Connection, named: PageRef, linked: Linked, prose: Prose) -> Draft:
    paragraphs = [[s] for s in connection.statements] if is_offline(connection.maker) else [connection.statements]
    blocks = [prose.paragraph(paragraph) for paragraph in paragraphs]
    lists = [("Topics", [prose.writer.link(linked.pages[end]) for end in connection.ends])]
    body = fill(
        "topic", title=safe.heading(named.title), label=prose.writer.label, blocks=blocks, conflicts=[], lists=lists
    )
    front = front_matter("connection", named, connection.statements[0].text, [connection.maker])
    return Draft(named, front, body, prose, remarks_on([connection.maker], waiting=False))


def answer_draft(answer: LiveAnswer, prose: Prose) -> Draft:
    saved, statements = answer.saved, answer.statements
    blocks = [
        prose.paragraph(each) for each in ([[s] for s in statements] if is_offline(saved.model) else [statements])
    ]
    blocks += [prose.writer.label("This is only part of the answer.")] * saved.partial
    body = fill(
        "topic", title=safe.heading(answer.named.title), label=prose.writer.label, blocks=blocks, conflicts=[], lists=[]
    )
    front = front_matter("answer", answer.named, statements[0].text, [saved.model]) | {
        "resource": answer.record,
        "dated": saved.date,
    }
    return Draft(answer.named, front, body, prose, [_SAVED, *remarks_on([saved.model], waiting=False)])


def by_title(pages: Iterable[PageRef]) -> list[PageRef]:
    return sorted(set(pages), key=lambda page: (page.title.casefold(), page.path))


def _provenance(topic: Topic, linked: Linked) -> str:
    """A description for a page with no lead: the sources that contribute the most claims."""
    sources = Counter(linked.sources[claim.source][1].title for claim in topic.claims)
    more = f" and {len(sources) - 2} more" if len(sources) > 2 else ""
    return f"From {'; '.join(shorten(title, 70) for title, _ in sources.most_common(2))}{more}"


def _side(claim: Claim, prose: Prose) -> str:
    return safe.cell(f"“{safe.inline(claim.quote)}”{prose.writer.cite(claim)} — {prose.writer.origin(claim)}")


def ending(claim: Claim, later: Claim, prose: Prose) -> str:
    verb = prose.writer.label("Closed" if claim.kind == "task" else "Superseded")
    was, now = prose.claim(claim, dated=True), prose.claim(later, labelled=False)
    return f"{was} **{verb}, {later.date}:** {now}"


def front_matter(kind: str, named: PageRef, opening: str, makers: Iterable[str]) -> dict[str, str | list[str]]:
    start, stop = next(sentences(opening), (0, 0))
    description = shorten(opening[start:stop] if stop - start > 30 else opening, _DESCRIPTION_CHARS)
    return {
        "type": kind,
        "title": named.title,
        "description": description,
        "written_by": ", ".join(sorted(makers)),
    }


def remarks_on(makers: Iterable[str], waiting: bool) -> list[str]:
    return [_NO_MODEL] * any(map(is_offline, makers)) + [_WAITING] * waiting
