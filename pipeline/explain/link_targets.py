"""Decide which page a name in a statement leads to, and cite sources by their short names."""

from collections import ChainMap
from collections.abc import Callable, Iterable
from functools import partial

from pipeline.core.data_model import Claim
from pipeline.core.phrasing import shorten
from pipeline.explain.plan import Wiki
from pipeline.explain.points import told
from pipeline.explain.subjects import Subject
from pipeline.link import tables
from pipeline.link.prose import Prose
from pipeline.link.shared_queries import add_number
from pipeline.link.statements import Statement
from pipeline.link.view import NamesAnywhere, add_name, add_openers, by_key
from pipeline.pages.citations import CitationWriter, Linkable, Phrase, Style, is_distinct, phrase
from pipeline.pages.names import PageRef
from pipeline.store.queries import Node, Table, query

_Names = dict[Phrase, PageRef | None]


_MAIN_NAME = Table[bool]("main name")  # by a name's words
_NAMES_OF = Table[_Names]("names of")  # by subject id


@query(tables.TOPIC)
def list_names(node: Node) -> None:
    wiki = Wiki(node)
    subject = wiki.subject(node.key)
    for words in map(phrase, subject.names):
        if subject in wiki.pages:
            node.add(_MAIN_NAME, "\n".join(words), True)
        if is_distinct(words):
            add_name(node, words, _page(subject, wiki))


@query(tables.TOPIC)
def name_subject(node: Node) -> None:
    """Record the names that link to a subject. Only an entity may use an alias that is another page's main name."""
    wiki = Wiki(node)
    subject = wiki.subject(node.key)
    is_thing = subject.kind == "entity"
    others = (w for w in map(phrase, subject.other_names) if is_thing or not node.has(_MAIN_NAME, "\n".join(w)))
    names: _Names = dict.fromkeys(
        filter(None, (*map(phrase, (*subject.names, *subject.titles)), *others)), _page(subject, wiki)
    )
    node.add(_NAMES_OF, node.key, names)
    for words in names:
        add_openers(node, words)


@query(tables.HINTED)
def name_source(node: Node) -> None:
    wiki = Wiki(node)
    source, named = wiki.sources[node.key]
    node.add(tables.SOURCE_NAMES, node.key, _in_claims(source.claims, wiki))
    node.add(tables.CITED_AS, node.key, PageRef(named.path, source.card.short_name or shorten(named.title, 80)))
    add_number(node, wiki)


class Names:
    """Resolves a name to a page: first by the statement's own claims, then by its source, then across the wiki."""

    def __init__(self, wiki: Wiki) -> None:
        self._wiki = wiki
        self._anywhere = NamesAnywhere(wiki.node, lambda pages: pages[0] if len(set(pages)) == 1 else None)
        self._in_source = by_key(wiki.node, tables.SOURCE_NAMES)
        self.source_pages = by_key(wiki.node, tables.CITED_AS)

    def __getitem__(self, source: str) -> Linkable:
        return self._before_any(self._in_source[source])

    def of(self, statement: Statement) -> Linkable:
        return self._before_any(_in_claims(statement.claims, self._wiki), self._in_source[statement.claims[0].source])

    def _before_any(self, *names: _Names) -> Linkable:
        return Linkable(ChainMap(*names, self._anywhere), self._anywhere.openers, wary=True, has_pairs=True)


def _in_claims(claims: Iterable[Claim], wiki: Wiki) -> _Names:
    subjects = dict.fromkeys(subject for claim in claims for subject in wiki.topics.of(claim))
    return _merged(wiki.node.one(_NAMES_OF, subject.id) for subject in subjects)


def _page(subject: Subject, wiki: Wiki) -> PageRef | None:
    """The page that a subject links to. A product variant links to its product; a division has no such fallback."""
    return wiki.pages.get(wiki.wholes.get(subject, subject) if subject.sort == "product" else subject)


class _PassageCitationWriter(CitationWriter):
    """A CitationWriter in which claims that quote the same passage share a footnote."""

    def __init__(self, path: str, style: Style, names: Names) -> None:
        super().__init__(path, style, names.source_pages)
        self._by_passage: dict[tuple[str, str], Claim] = {}

    def cite(self, claim: Claim) -> str:
        return super().cite(self._by_passage.setdefault((claim.source, claim.quote), claim))


class PageProse(Prose):
    def __init__(self, path: str, style: Style, names: Names) -> None:
        super().__init__(_PassageCitationWriter(path, style, names), names)
        self._of = names.of

    def names_in(self, statement: Statement) -> Linkable:
        return self._of(statement)

    def alone(self, claim: Claim) -> Statement:
        return told(claim)


def prose_for(wiki: Wiki) -> Callable[[str], Prose]:
    """A factory that makes the `Prose` for a page path."""
    return partial(PageProse, style=wiki.node.one(tables.STYLE), names=Names(wiki))


def _merged(vocabularies: Iterable[_Names]) -> _Names:
    """Merge name tables. An ambiguous name maps to None and is not linked."""
    names: _Names = {}
    for vocabulary in vocabularies:
        for words, page in vocabulary.items():
            names[words] = page if names.get(words, page) == page else None
    return names
