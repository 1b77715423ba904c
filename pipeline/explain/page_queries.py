"""The queries that write and lay out the pages of sources, subjects, relations and answers, and the overview."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pipeline.backends import is_offline
from pipeline.explain.guide_pages import DISPUTES_ON
from pipeline.explain.link_targets import prose_for
from pipeline.explain.overview import CARD, add_rank, overview_draft, write_overview
from pipeline.explain.own_kinds import Member, Roll, with_facts
from pipeline.explain.plan import Wiki, guide_page
from pipeline.explain.points import sizes_of
from pipeline.explain.relations import RELATION, Relation, ends_of
from pipeline.explain.subject_articles import Article, writer_for
from pipeline.explain.subject_layout import Layout
from pipeline.explain.texts import Chapter, Text
from pipeline.link import articles as lead_for_lint
from pipeline.link import tables
from pipeline.link.backlinks import finish
from pipeline.link.drafts import Draft, answer_draft, source_draft
from pipeline.link.shared_queries import ANSWER, add_page
from pipeline.link.view import add_article, add_draft, add_said
from pipeline.model.jobs import Job
from pipeline.pages.names import NameRequest
from pipeline.store.queries import ONCE, Node, Table, query
from pipeline.vault.layout import WIKI, in_folder


@dataclass(frozen=True)
class Filing:
    """A page's position in the index."""

    area: str
    sort: str
    """A subject's sort, or the page type for any other page."""
    weight: int = 0


FILING = Table[Filing]("filing")  # by page path
MEMBER = Table[tuple[Roll, Member]]("member")  # by page path, for members of owner-defined kinds
OVERVIEW = Table[tuple[str, str, str]]("overview heading")  # its path, title and description
# By a subject's id.
_ARTICLE = Table[Article]("full article")
_OPENING = Table[Text]("opening")
_AREA = Table[str]("area of subject")
_IS_FILLED = Table[bool]("is filled")  # by area: present if it has a subject page


@query(tables.TOPIC_PAGES.names)
def write(node: Node) -> Job[None]:
    wiki = Wiki(node)
    subject, seen = wiki.subject(node.key), Counter[tuple[int, str]]()
    main, area = wiki.pages[subject], wiki.area_of(subject.claims)
    article = yield from writer_for(wiki, wiki.ties, sizes_of(node)).article(subject)
    text = article.text
    node.add(_ARTICLE, node.key, article)
    add_article(node, lead_for_lint.Article(text.lead, waiting=text.waiting), main)
    inferences = [Chapter("", (), inferences=each.inferences[:1]) for each in text.chapters if each.inferences]
    node.add(_OPENING, node.key, replace(text, chapters=inferences, listed=[]))
    node.add(_AREA, node.key, area)
    node.add(_IS_FILLED, area, True)
    add_rank(node, subject, main.path, area)
    for key, above, depth, part in _sub_pages(node.key, article):
        seen[id(above), part.span] += 1
        number = seen[id(above), part.span]
        title = f"{main.title}: {part.span or '1'}" + f" ({number})" * (number > 1)
        # A sub-page keeps its path for as long as it opens with one of the same claims.
        keys = {f"part {in_folder(main.path, WIKI)} {depth} {claim.id}": 1 for claim in part.claims[:3]}
        node.add(tables.SUB_PAGES.requests, key, NameRequest(main.path.split("/")[1], keys, (title,)))


@query(RELATION)
def lay_out_relation(node: Node) -> None:
    wiki, (text, order) = Wiki(node), node.one(RELATION, node.key)
    named, relation = node.one(tables.CONNECTION_PAGES.names, node.key), Relation(ends_of(wiki), text)
    draft = Layout(wiki, prose_for(wiki), {}, {}, {}).relation(relation, named)
    add_filed(node, draft, Filing(wiki.area_of(text.lead[0].claims), "connection"))
    for end in relation.ends:
        node.add(tables.CONNECTED, end.id, (order, named))


@query(_ARTICLE)
def lay_out_subject(node: Node) -> None:
    wiki, article, area = Wiki(node), node.one(_ARTICLE, node.key), node.one(_AREA, node.key)
    subject = wiki.subject(node.key)
    part_names = {part: node.one(tables.SUB_PAGES.names, key) for key, _, _, part in _sub_pages(node.key, article)}
    connections = [named for _, named in sorted(node.rows(tables.CONNECTED, node.key), key=lambda row: row[0])]
    disputes = [row[1:] for row in sorted(node.rows(DISPUTES_ON, node.key), key=lambda row: row[0])]
    layout = Layout(wiki, prose_for(wiki), part_names, {subject: connections}, {subject: disputes})
    main, *parts = layout.subject(subject, article)
    # With no model, all that is known of a subject is whether it has a proper name.
    add_filed(
        node, main, Filing(area, subject.kind if is_offline(subject.claims[0].maker) else subject.sort, subject.weight)
    )
    for draft in parts:
        add_filed(node, draft, Filing(area, "part"))


@query(tables.HINTED)
def lay_out_source(node: Node) -> None:
    """Lay out a source's page. If its area has no subject pages, it is filed in its subjects' commonest area."""
    wiki = Wiki(node)
    source, named = wiki.sources[node.key]
    about = [subject for claim in source.claims for subject in wiki.about(claim)]
    topics = [wiki.pages[subject] for subject, _ in Counter(about).most_common()]
    if not node.has(_IS_FILLED, area := wiki.areas.get(node.key, "")):
        near = Counter(area for subject in about for area in node.rows(_AREA, subject.id))
        area = max(near, key=near.__getitem__, default=area)
    add_filed(node, source_draft(source, named, topics, prose_for(wiki)(named.path)), Filing(area, "source"))
    node.add(CARD, node.key, (source.card.kind, source.claims[0].outlet if source.claims else "", source.card.date))


@query(ANSWER)
def lay_out_answer(node: Node) -> None:
    wiki, answer = Wiki(node), node.one(ANSWER, node.key)
    area = wiki.area_of(claim for statement in answer.statements for claim in statement.claims)
    add_filed(node, answer_draft(answer, prose_for(wiki)(answer.named.path)), Filing(area, "answer"))


@query(ONCE)
def sum_up(node: Node) -> Job[None]:
    """Write the overview. It is stored with the index pages, because lint does not check it."""
    wiki, named = Wiki(node), guide_page(node, "Overview")
    text = yield from write_overview(wiki, lambda subject: node.one(_OPENING, subject.id), sizes_of(node), named.path)
    draft = overview_draft(named, text, wiki, prose_for(wiki)(named.path))
    add_page(node, finish(draft, ()), tables.GUIDE)
    add_said(node, draft)
    node.add(OVERVIEW, "", (named.path, named.title, str(draft.front["description"])))


def add_filed(node: Node, draft: Draft, filing: Filing) -> None:
    if resource := draft.front.get("resource"):  # Open Knowledge Format resolves it from the page
        draft.front["resource"] = f"{'../' * draft.named.path.count('/')}{resource}"
    add_draft(node, with_facts(draft, *member) if (member := node.get(MEMBER, draft.named.path)) else draft)
    node.add(FILING, draft.named.path, filing)


def _sub_pages(key: str, above: Article, depth: int = 0) -> Iterator[tuple[str, Article, int, Article]]:
    """Each sub-page, recursively, as (store key, parent, depth, sub-page)."""
    for number, part in enumerate(above.parts):
        yield (own := f"{key}\0{number:04}"), above, depth, part
        yield from _sub_pages(own, part, depth + 1)
