"""Lay out the pages of subjects, their sub-pages and their relations."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from pipeline.core.data_model import Claim
from pipeline.core.words import opens_with
from pipeline.explain.blocks import text_blocks
from pipeline.explain.differences import Difference
from pipeline.explain.own_pages import own_pages_on
from pipeline.explain.plan import Wiki
from pipeline.explain.relations import Relation
from pipeline.explain.subject_articles import Article
from pipeline.explain.subjects import Subject
from pipeline.explain.texts import Text
from pipeline.link.drafts import Draft, by_title, ending, front_matter, remarks_on
from pipeline.link.prose import Prose
from pipeline.pages import safe
from pipeline.pages.names import PageRef, slug
from pipeline.pages.templating import fill

_MOST_LISTED, _MOST_RELATED = 30, 12
"""Length limits for lists that grow with the sources and are available in full elsewhere."""


@dataclass(frozen=True)
class Layout:
    wiki: Wiki
    prose_for: Callable[[str], Prose]
    """Makes the `Prose` for a page path."""
    part_names: Mapping[Article, PageRef]
    connections: Mapping[Subject, Sequence[PageRef]]
    disputes: Mapping[Subject, Sequence[tuple[Difference, PageRef]]]
    """Each subject's differences, with the page that lists each."""

    def subject(self, subject: Subject, article: Article) -> Iterator[Draft]:
        wiki, named = self.wiki, self.wiki.pages[subject]
        prose, ended_by = self.prose_for(named.path), wiki.standing.ended_by
        writer = prose.writer
        blocks = text_blocks(article.text, wiki, prose, [named])
        newest = subject.claims[::-1]
        tasks = [claim for claim in newest if claim.kind == "task" and claim.id not in ended_by]
        ended = [c for c in newest if c.id in ended_by and subject in (wiki.home(c), *wiki.about(c)[:2])]
        disputes = self.disputes.get(subject, ())[-_MOST_RELATED:]
        lists = [
            ("In detail", self._parts(article, prose)),
            ("Open tasks", _capped(tasks, lambda claim: prose.claim(claim, dated=True, labelled=False), prose)),
            ("History", _capped(ended, lambda claim: ending(claim, ended_by[claim.id], prose), prose)),
            ("Where sources differ", [writer.link(page, difference.question) for difference, page in disputes]),
            ("Your own pages", [*map(writer.link, own_pages_on(subject, wiki.node))]),
            ("Connections", [*map(writer.link, by_title(self.connections.get(subject, ())[:_MOST_LISTED]))]),
        ]
        near = Counter(other for claim in subject.claims for other in wiki.about(claim) if other is not subject)
        related = [wiki.pages[other] for other, _ in near.most_common() if wiki.pages[other].path not in writer.linked]
        lists.append(("See also", [*map(writer.link, by_title(related[:_MOST_RELATED]))]))
        kind = "story" if subject.sort == "story" else subject.kind
        holding = [claim for claim in subject.claims if claim.id not in ended_by] or [ended_by[newest[0].id]]
        draft = _draft(kind, named, article.text, holding, blocks, lists, prose)
        variants = (part for part in wiki.parts_of(subject) if part.sort == "product")
        names = (*subject.names, *(part.names[0] for part in variants))
        draft.front["aliases"] = sorted({n.lower(): n for n in names if n.lower() != named.title.lower()}.values())
        draft.front["tags"] = [f"area/{slug(area)}"] if (area := wiki.area_of(subject.claims)) else []
        yield draft
        yield from self._sub_pages(article, named, kind)

    def relation(self, relation: Relation, named: PageRef) -> Draft:
        prose, ends = self.prose_for(named.path), [self.wiki.pages[end] for end in relation.ends]
        blocks = text_blocks(relation.text, self.wiki, prose)
        lists = [("Topics", [*map(prose.writer.link, ends)])]
        return _draft("connection", named, relation.text, relation.text.lead[0].claims, blocks, lists, prose)

    def _sub_pages(self, article: Article, above: PageRef, kind: str) -> Iterator[Draft]:
        for part in article.parts:
            named = self.part_names[part]
            prose = self.prose_for(named.path)
            blocks = [f"*{prose.writer.label('Part of')}:* {prose.writer.link(above)}"]
            blocks += text_blocks(part.text, self.wiki, prose)
            yield _draft(kind, named, part.text, part.claims, blocks, [("In detail", self._parts(part, prose))], prose)
            yield from self._sub_pages(part, named, kind)

    def _parts(self, article: Article, prose: Prose) -> list[str]:
        return [prose.writer.link(self.part_names[part]) for part in article.parts]


def _capped(claims: Sequence[Claim], line: Callable[[Claim], str], prose: Prose) -> list[str]:
    more = f"… {len(claims) - _MOST_LISTED:,} {prose.writer.label('older ones, which `wikimake search` finds')}"
    return [*map(line, claims[:_MOST_LISTED]), *[more] * (len(claims) > _MOST_LISTED)]


def _draft(
    kind: str,
    named: PageRef,
    text: Text,
    claims: Sequence[Claim],
    blocks: Sequence[str],
    lists: Sequence[tuple[str, Sequence[str]]],
    prose: Prose,
) -> Draft:
    body = fill(
        "topic", title=safe.heading(named.title), label=prose.writer.label, blocks=blocks, conflicts=[], lists=lists
    )
    makers = {text.maker} if text.maker else {claim.maker for claim in claims}
    # With no statement, the description comes from one of `claims`, which are all current.
    best = max(claims[::-1], key=lambda claim: (opens_with(claim.text, named.title), claim.is_key))
    opening = next((statement.text for statement in text.statements()), best.text)
    return Draft(named, front_matter(kind, named, opening, makers), body, prose, remarks_on(makers, text.waiting))
