"""The queries that both formats share: from summaries to hinted claims, and from drafts to pages."""

from collections.abc import Callable
from dataclasses import replace

from pipeline.core.data_model import Mention
from pipeline.link import tables
from pipeline.link.backlinks import with_foot
from pipeline.link.drafts import by_title
from pipeline.link.hints import hinted, rank_as_copy, spellings, subject_of_note, unshared
from pipeline.link.linker import source_name_request
from pipeline.link.live_answers import LiveAnswer, revive
from pipeline.link.view import View, add_name, by_key
from pipeline.pages.citations import CitationWriter, phrase
from pipeline.pages.page import Page
from pipeline.store.queries import ONCE, Node, Query, Table, query
from pipeline.store.results import CALLED, DROPS, REMARKS, STAMP, name_key
from pipeline.summarize.summaries import Summarized

CLAIMS_KEPT = Table[bool]("claims kept")  # by a source's numbers of claims kept and dropped, with a space between
IS_WITNESS = Table[bool]("is witness")  # by source path: present if the source counts as evidence, not as a copy
ANSWER = Table[LiveAnswer]("answer")  # by the saved answer's path
GAP = Table[tuple[str, str]]("gap")  # most mentioned first: a topic's id and name
_SPELLING = Table[Mention]("spelling")
_SAME_EVIDENCE = Table[tuple[bool, str, str, str, str]]("same evidence")
_SAME_TEXT = Table[str]("same text")
_ALIASES = Table[tuple[str, tuple[str, ...]]]("aliases")


def add_summary(node: Node, source: Summarized) -> None:
    node.add(tables.SUMMARY, source.path, source)
    node.add(CLAIMS_KEPT, f"{len(source.claims)} {source.dropped}", True)
    node.add(DROPS, source.path, source.drops)
    node.add(_SAME_TEXT, source.text_digest, source.path)
    if source.evidence:
        node.add(_SAME_EVIDENCE, source.evidence, rank_as_copy(source))
    for key, mention in spellings(mention for claim in source.claims for mention in claim.topics).items():
        node.add(_SPELLING, key, mention)


@query(tables.SUMMARY)
def hint(node: Node) -> None:
    add_hinted(node, hinted_source(node))


def hinted_source(node: Node) -> Summarized:
    return hinted(node.one(tables.SUMMARY, node.key), lambda key: spellings(node.rows(_SPELLING, key)).get(key))


def add_hinted(node: Node, source: Summarized, is_set_aside: Callable[[str], bool] = lambda path: False) -> None:
    """Store a hinted source. Among copies of a text, a set-aside one counts as evidence only if all are set aside."""
    node.add(tables.HINTED, node.key, source)
    node.add(
        tables.SOURCE_PAGES.requests,
        node.key,
        source_name_request(source, len(node.rows(_SAME_TEXT, source.text_digest))),
    )
    copies = node.rows(_SAME_EVIDENCE, source.evidence) if source.evidence else ()
    if not copies or max(copies, key=lambda rank: (not is_set_aside(rank[-1]), rank))[-1] == node.key:
        node.add(IS_WITNESS, node.key, True)
    if source.aliases and not is_set_aside(node.key):
        node.add(_ALIASES, "", (subject_of_note(source), source.aliases))


def synonyms_of(node: Node) -> list[list[str]]:
    return unshared(node.rows(_ALIASES))


def add_number(node: Node, view: View) -> None:
    """Make a source's number, such as RFC 2119, link to its page."""
    source, named = view.sources[node.key]
    if words := phrase(source.header.number):
        add_name(node, words, named, is_number=True)


@query(ONCE)
def revive_answers(node: Node) -> None:
    view = View(node)
    live, lapsed = revive(dict(node.every(tables.SAVED_ANSWER)), by_key(node, tables.SOURCE), view, view)
    for answer in live:
        node.add(ANSWER, answer.record, answer)
    for path, why in lapsed.items():
        node.add(REMARKS, "", ("lapsed-answer", path, 1, f"The answer has lapsed: {why}. Ask again, or delete it."))


def finishing(most_backlinks: int | None) -> Query:
    @query(tables.DRAFT)
    def finish_page(node: Node) -> None:
        """Add backlinks, except from pages that this page links to. Over the limit, source pages are cut first."""
        laid, has_backlinks = node.one(tables.DRAFT, node.key)
        linked, sources = set(laid.links), f"{node.one(tables.FOLDER)}/sources/"
        found = node.rows(tables.LINKED_FROM, node.key) if has_backlinks else ()
        inbound = by_title(page for page in found if page.path not in linked)
        if most_backlinks:
            inbound = sorted(inbound, key=lambda page: page.path.startswith(sources))[:most_backlinks]
        page = with_foot(laid, CitationWriter(node.key, node.one(tables.STYLE)), inbound)
        add_page(node, replace(page, fields=node.get(tables.FIELDS, node.key) or {}))

    return finish_page


def add_page(node: Node, page: Page, table: Table[Page] = tables.PAGE) -> None:
    node.add(table, page.path, replace(page))  # without the texts that it has cached
    names = page.path.rpartition("/")[2][:-3], str(page.front.get("title", "")), *page.front.get("aliases", ())
    for key in {*map(name_key, names)} - {""} if page.front.get("type") != "pointer" else ():
        node.add(CALLED, key, page.path)
    # The overview lists the open questions, and asking one must not fail the next commit.
    if page.front.get("type") != "overview":
        node.add(STAMP, page.path, page.own_stamp)
