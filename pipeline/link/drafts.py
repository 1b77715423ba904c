"""Lay out the body of each kind of page. A draft lacks only what depends on the other pages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from urllib.parse import quote

from pipeline.backends import is_offline
from pipeline.core.records import Claim
from pipeline.core.words import sentences, shorten, terms
from pipeline.link.articles import Article, Passage
from pipeline.link.connections import Connection
from pipeline.link.linker import Linked
from pipeline.link.prose import Prose
from pipeline.link.topics import Topic
from pipeline.model.requests import GROUPS
from pipeline.pages import safe
from pipeline.pages.names import Named
from pipeline.pages.templating import fill
from pipeline.summarize.summaries import Summarized

_DESCRIPTION_CHARS = 200
_LEAD_MARKS = 4
"""A sentence in a long article's lead may rest on hundreds of claims, all of them cited further down."""
_FLAT_SECTIONS = 10
"""With more sections than this, an article files them under their groups' headings."""
_NO_MODEL = "No model wrote this page: the offline backend picked its sentences from the sources."
_WAITING = "Part of this page is waiting for a model call. The next build will try again."


@dataclass(frozen=True)
class Draft:
    named: Named
    front: dict[str, str | list[str]]
    body: str
    prose: Prose
    remarks: list[str]


def source_draft(source: Summarized, named: Named, topics: Sequence[Named], prose: Prose) -> Draft:
    pen, header = prose.pen, source.header
    facts = [("File", pen.file_link(source.path))]
    facts += [("Origin", f"[{safe.escape(shorten(header.origin, 80))}]({quote(header.origin, ':/?#@&=+,;%')})")] * bool(
        header.origin
    )
    stated = [("Date", header.date), ("Project", header.project), ("Status", header.status), *header.facts]
    facts += [(name, prose.linked(value, source.path)) for name, value in stated if value]
    links = [pen.link(page) for page in topics]
    summary = [safe.at_line_start(prose.linked(paragraph, source.path)) for paragraph in source.summary]
    claims = sorted(source.claims, key=lambda claim: (claim.line, claim.position))
    places = [
        (_heading(place) if place else pen.label("Claims"), prose.listing(members))
        for place, members in groupby(claims, lambda claim: claim.place)
    ]
    body = fill(
        "source",
        title=_heading(named.title),
        label=pen.label,
        facts=facts,
        summary=summary,
        topics=links,
        places=places,
    )
    front = _front("source", named, source.summary[0] if source.summary else "", source.makers)
    front |= {"resource": source.path, "origin": header.origin, "dated": header.date}
    return Draft(named, front, body, prose, _remarks(source.makers, source.waiting > 0))


def topic_draft(topic: Topic, linked: Linked, connections: Sequence[Named], prose: Prose) -> Draft:
    pen, named, article, standing = prose.pen, linked.pages[topic], linked.articles[topic], linked.standing
    blocks = [prose.paragraph(article.lead, _LEAD_MARKS)] if article.lead else []
    sections = _article_blocks(article, named.title, prose)
    blocks += [*prose.snippets(article.lead), *sections]
    conflicts = {(a.id, b.id): (a, b) for claim in topic.claims for a, b in standing.conflicts.get(claim.id, ())}
    ended = [(claim, standing.ended_by[claim.id]) for claim in reversed(topic.claims) if claim.id in standing.ended_by]
    tasks = [claim for claim in topic.claims if claim.kind == "task" and claim.id not in standing.ended_by]
    sides = [[_side(claim, prose) for claim in pair] for pair in conflicts.values()]
    lists = [
        ("Open tasks", [prose.claim(claim, dated=True, labelled=False) for claim in tasks]),
        ("History", [_ending(claim, later, prose) for claim, later in ended]),
        ("Connections", [pen.link(page) for page in connections]),
    ]
    # Topics that its claims name in other words than their titles, so that no link has been made yet.
    named_too = {linked.pages[other] for c in topic.claims for other in linked.topics.of(c) if other in linked.pages}
    unlinked = [page for page in by_title(named_too) if page.path not in pen.linked and page != named]
    lists.append(("See also", [pen.link(page) for page in unlinked]))
    lists.append(("Sources", [pen.link(page) for page in by_title(linked.sources[path][1] for path in topic.sources)]))
    body = fill("topic", title=_heading(named.title), label=pen.label, blocks=blocks, conflicts=sides, lists=lists)
    makers = article.makers or {claim.maker for claim in topic.claims}
    opening = article.lead[0].text if article.lead else ""
    front = _front("entity" if "/entities/" in named.path else "concept", named, opening, makers)
    front["description"] = front["description"] or _provenance(topic, linked)
    front["aliases"] = sorted(
        {name.lower(): name for name in topic.names if name.lower() != named.title.lower()}.values()
    )
    return Draft(named, front, body, prose, _remarks(makers, article.waiting))


def connection_draft(connection: Connection, named: Named, linked: Linked, prose: Prose) -> Draft:
    paragraphs = [[s] for s in connection.statements] if is_offline(connection.maker) else [connection.statements]
    blocks = [prose.paragraph(paragraph) for paragraph in paragraphs]
    lists = [("Topics", [prose.pen.link(linked.pages[end]) for end in connection.ends])]
    body = fill("topic", title=_heading(named.title), label=prose.pen.label, blocks=blocks, conflicts=[], lists=lists)
    front = _front("connection", named, connection.statements[0].text, [connection.maker])
    return Draft(named, front, body, prose, _remarks([connection.maker], waiting=False))


def by_title(pages: Iterable[Named]) -> list[Named]:
    return sorted(set(pages), key=lambda page: (page.title.casefold(), page.path))


def _article_blocks(article: Article, title: str, prose: Prose) -> list[str]:
    """Parts were written apart, so sections under one heading are brought together here."""
    sections: dict[tuple[str, str], list[Passage]] = {}
    nested = article.parts > 1 and len({passage.heading for passage in article.passages}) > _FLAT_SECTIONS
    passages = article.passages
    if nested or not any(passage.heading for passage in passages):  # otherwise the writer's order stands
        passages = sorted(passages, key=lambda passage: list(GROUPS).index(passage.group))
    for passage in passages:
        group = prose.pen.label(GROUPS[passage.group])
        heading = _heading(passage.heading) if passage.heading else group
        sections.setdefault((group if nested else "", heading.casefold()), []).append(passage)
    blocks, last_group = [], ""
    for (group, _), members in sections.items():
        heading = _heading(members[0].heading) if members[0].heading else prose.pen.label(GROUPS[members[0].group])
        if group != last_group:
            blocks.append(f"## {group}")
        if not nested:
            blocks.append(f"## {heading}")
        elif heading != group or group == last_group:
            blocks.append(f"### {heading if heading != group else prose.pen.label('Further points')}")
        last_group = group
        for passage in _home_first(members, title):
            blocks += _passage_blocks(passage, prose)
    return blocks


def _home_first(passages: Sequence[Passage], title: str) -> Sequence[Passage]:
    """Offline paragraphs do not lean on each other, so those of the source named for the topic can open."""
    if not all(is_offline(passage.maker) for passage in passages):
        return passages
    paragraphs = sorted(
        (paragraph for passage in passages for paragraph in passage.paragraphs),
        key=lambda paragraph: (not terms(title) <= terms(paragraph[0].claims[0].title), paragraph[0].claims[0].order),
    )
    return [replace(passages[0], paragraphs=paragraphs)]


def _passage_blocks(passage: Passage, prose: Prose) -> list[str]:
    if not passage.maker:
        return [prose.listing((paragraph[0].claims[0] for paragraph in passage.paragraphs), dated=True)]
    blocks, speaker = [], ""
    for paragraph in passage.paragraphs:
        # Lifted sentences say "we" and "now", so the reader must first know who speaks, and when.
        said_by = prose.attribution(paragraph[0].claims[0]) if is_offline(passage.maker) else ""
        opening, speaker = f"**{said_by}:** " if said_by != speaker else "", said_by
        blocks += [opening + prose.paragraph(paragraph), *prose.snippets(paragraph)]
    return blocks


def _provenance(topic: Topic, linked: Linked) -> str:
    """For a page with no lead, the sources that say most tell a reader more than any one of its claims would."""
    sources = Counter(linked.sources[claim.source][1].title for claim in topic.claims)
    more = f" and {len(sources) - 2} more" if len(sources) > 2 else ""
    return f"From {'; '.join(shorten(title, 70) for title, _ in sources.most_common(2))}{more}"


def _side(claim: Claim, prose: Prose) -> str:
    return safe.cell(f"“{safe.inline(claim.quote)}”{prose.pen.cite(claim)} — {prose.pen.origin(claim)}")


def _ending(claim: Claim, later: Claim, prose: Prose) -> str:
    verb = prose.pen.label("Closed" if claim.kind == "task" else "Superseded")
    was, now = prose.claim(claim, dated=True), prose.claim(later, labelled=False)
    return f"{was} **{verb}, {later.date}:** {now}"


def _heading(text: str) -> str:
    heading = safe.inline(text).rstrip("# ") if text.endswith(" #") else safe.inline(text)
    return f"{heading} (from the sources)" if heading.casefold() == "notes" else heading  # `## Notes` is the user's


def _front(kind: str, named: Named, opening: str, makers: Iterable[str]) -> dict[str, str | list[str]]:
    start, stop = next(sentences(opening), (0, 0))
    description = shorten(opening[start:stop] if stop - start > 30 else opening, _DESCRIPTION_CHARS)
    return {
        "type": kind,
        "title": named.title,
        "description": description,
        "written_by": ", ".join(sorted(makers)),
    }


def _remarks(makers: Iterable[str], waiting: bool) -> list[str]:
    return [_NO_MODEL] * any(map(is_offline, makers)) + [_WAITING] * waiting
