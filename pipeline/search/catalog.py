"""Update the search index for the sources that changed, and detect which passages are references or navigation."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from pipeline.core.data_model import UNRELIABLE, Claim, Section, Source
from pipeline.core.digests import digest, digest_texts
from pipeline.core.errors import BuildError
from pipeline.core.words import LIST_MARKER, Span
from pipeline.link import tables
from pipeline.link.claim_statuses import claim_status, stated_status
from pipeline.link.linker import Linked
from pipeline.link.live_answers import LiveAnswer
from pipeline.link.shared_queries import ANSWER
from pipeline.link.statements import Statement
from pipeline.link.view import View, by_key
from pipeline.pages.names import PageRef
from pipeline.search import index_file
from pipeline.search.forms import count_forms
from pipeline.search.owner_marks import as_steered, set_aside
from pipeline.search.passages import cut_passages
from pipeline.search.tokens import indexed, spoken, tokens
from pipeline.store.queries import Node, Table, query
from pipeline.vault.layout import PROMPTS, Vault

_HEADING = re.compile(
    r"(?i)\W*(?:[\d.]+ )?(?:(?:notes and )?references(?: and \w+)?|bibliography|citations|sources|works cited"
    r"|literature(?: cited)?|further reading|external links|see also|related (?:articles|pages|posts|news|stories)"
    r"|navigation(?: menu)?|(?:table of )?contents|einzelnachweise|literatur(?:verzeichnis)?|quellen|weblinks"
    r"|siehe auch|(?:notes et )?références|bibliographie|liens externes|voir aussi|refer[eê]ncias|bibliograf[ií]a"
    r"|enlaces externos|véase también|примечания|литература|ссылки|см\. также"
    r"|参考文献|参考资料|外部链接|脚注|المراجع|مراجع)"
    r"(?:\W*edit)?\W*"
)
_DAY = r"(?:\d{1,2}\.? (?:de )?\w+\.?,? (?:de )?\d{4}|\w+\.? \d{1,2}, \d{4}|\d{4}-\d\d-\d\d)"
_CITATION = re.compile(
    rf"[.,;)\]>*_\"”] +[(\[]?(?:Retrieved|Accessed|[Aa]bgerufen am|[Cc]onsulté le|Consultado el|Дата обращения)"
    rf"(?: on)?:? {_DAY}|\bArchived\b.{{0,200}} from \[?the original\b"
)
_ANY_YEAR = re.compile(r"\d\d{3}")
"""Every _DAY and _YEAR has one, and it is far quicker to look for."""
_ENTRY = re.compile(rf"[>\s]*(?:{LIST_MARKER}|\\?\[\^?\w{{1,20}}\\?\]:?|\.\. [\[_]|[\^↑])")
_BACK_LINK = re.compile(rf"[>\s]*(?:{LIST_MARKER})?[*\[]*(?:[\^↑][*\] ]|Jump up)")
_PUBLISHED = re.compile(r"(?i)\b(?:ISBN|ISSN|PMID|arXiv|doi)\b\W.{0,80}?\d{4}|\b\d+ ?\(\d+\): ?\d+|\bpp\. ?\d+")
_AUTHOR = re.compile(r"[^\W\d]+, (?:[A-Z]\.|[A-Z]\w+[ ,;.(])|[A-Z]\. ?(?:[A-Z]\. ?)*[A-Z]\w+,")
_YEAR = re.compile(r"\b(?:1[5-9]|20)\d\d[a-z]?\b")
_LINK = re.compile(r"!?\[[^\[\]\n]{0,300}\]\((?:[^()\n]|\([^()\n]*\)){0,500}\)|\[\[[^\[\]\n]{1,200}\]\]|https?://\S+")
_QUOTED_LINK = re.compile(r'\[["“][^\]\n]{1,300}["”]\]\(\S+\)\. ')
_MENU_MARK = re.compile(r" [|·•»›] ")
_SHORT_CHARS, _ENTRY_CHARS = 100, 450
_REPORT_STATEMENTS = 5
_NOT_SPACE = re.compile(r"\S")
Entry = tuple[str, Callable[[sqlite3.Connection, str], None]]
"""A file's stamp, which changes whenever its rows would, and a function that inserts those rows."""
STAMP = Table[str]("search stamp")  # the path of a source, an answer's record or a declaration
REPORTED = Table[tuple[PageRef, list[Statement]]]("reported")  # a declaration's file


def is_reference(text: str, place: str) -> bool:
    """Whether a passage is a reference or navigation. Its heading, `place`, does not decide alone."""
    rest, links = _LINK.subn(" ", text) if "[" in text or "://" in text else (text, 0)
    is_entry = bool(_ENTRY.match(text))
    may_have_year = bool(_ANY_YEAR.search(text))
    citations = _CITATION.findall(text) if may_have_year or "Archived" in text else ()
    if len(rest) < _ENTRY_CHARS * len(citations) or _BACK_LINK.match(text):
        return True
    is_authored = may_have_year and bool(_YEAR.search(rest) and _AUTHOR.match(_ENTRY.sub("", text, 1).lstrip()))
    if any(map(_HEADING.fullmatch, re.split(" [>›] ", place))):
        is_sentence = text.rstrip().endswith((".", "。")) and not (links or _YEAR.search(rest))
        is_short = len(rest) < _SHORT_CHARS
        if is_authored or _PUBLISHED.search(text) or (not is_sentence and (is_entry or is_short)):
            return True
    is_menu = len(marks := _MENU_MARK.findall(rest)) > 3 and len(rest.split()) < 4 * len(marks)
    is_menu = is_menu and not re.search(r"(?m)\d|^\s*\|", rest)
    only_links = links > 0 and len(re.findall(r"[^\W\d_]", rest)) <= 2 * (links - 1)
    is_cited = is_entry and bool(_YEAR.search(rest) and _QUOTED_LINK.search(text))
    return is_menu or only_links or is_cited or (is_authored and bool(_PUBLISHED.search(text)))


@dataclass(frozen=True)
class _LinkedClaim:
    """A claim, with what linking found out about it."""

    claim: Claim
    topics: tuple[tuple[str, str], ...]
    """Each topic's key, and its page if it has one."""
    ended_by: str
    status: str


def source_entries(sources: Mapping[str, Source], marks: Mapping[str, str], linked: Linked) -> dict[str, Entry]:
    """The index entry of each source. `marks` has a value per source that changes whenever its text does."""

    def stamp(path: str) -> str:
        summarized, named = linked.sources[path]
        steering = summarized.trust, summarized.card.date, set_aside(summarized)
        claims = [_linked(claim, linked) for claim in summarized.claims]
        return digest_texts(marks[path], named.path, repr([claims, steering]))

    return {path: (stamp(path), partial(_insert_source, path, sources, linked)) for path in linked.sources}


def _linked(claim: Claim, linked: Linked) -> _LinkedClaim:
    ended_by = linked.standing.ended_by.get(claim.id)
    topics = ((min(t.keys), page.path if (page := linked.pages.get(t)) else "") for t in linked.topics.of(claim))
    return _LinkedClaim(claim, tuple(topics), ended_by.id if ended_by else "", claim_status(claim, linked.standing))


def _insert_source(
    path: str, sources: Mapping[str, Source], linked: Linked, db: sqlite3.Connection, stamp: str
) -> None:
    summarized, named = linked.sources[path]
    source, claims = as_steered(sources[path], summarized)
    filed = [_linked(claim, linked) for claim in claims]
    filed += (_LinkedClaim(claim, (), *how) for claim, *how in set_aside(summarized))
    _insert(source, named.path, filed, db, stamp, UNRELIABLE * (summarized.trust == UNRELIABLE))


def answer_entries(answers: Sequence[LiveAnswer]) -> dict[str, Entry]:
    return {each.record: _entry(each.record, each.named, each.statements, each.saved.date) for each in answers}


def _entry(file: str, named: PageRef, statements: Sequence[Statement], day: str = "") -> Entry:
    """The index entry of an answer or a report. It is not evidence itself, but stores the quotes that it cites."""
    text, quotes = " ".join(s.text for s in statements), "\n".join(c.quote for s in statements for c in s.claims)

    def insert(db: sqlite3.Connection, stamp: str) -> None:
        row = {"source": _add_file(db, file, stamp, named.path, named.title, 0), "kind": "answer", "line": 1}
        row |= {"text": text, "page": named.path, "date": day, "quote": quotes, "status": "current", "start": 0}
        _add_unit(db, row | {"stop": 0}, indexed(named.title, named.title))

    return digest(text, quotes, day, named.path, named.title), insert


@query(tables.HINTED, ANSWER, tables.OWN_PAGE)
def stamp_for_search(node: Node) -> None:
    node.add(STAMP, node.key, entry_of(node)[0])


@query(REPORTED)
def stamp_report(node: Node) -> None:
    if (report := node.one(REPORTED, node.key))[1]:
        node.add(STAMP, node.key, _report_entry(node.key, *report)[0])


def _report_entry(file: str, named: PageRef, statements: Sequence[Statement]) -> Entry:
    """Index only a report's opening: that is enough to find it, and all of it would crowd out the sources."""
    return _entry(file, named, statements[:_REPORT_STATEMENTS])


def entry_of(node: Node) -> Entry:
    if node.key.startswith(f"{PROMPTS}/"):
        return _report_entry(node.key, *node.one(REPORTED, node.key))
    if page := node.get(tables.OWN_PAGE, node.key):
        return node.one(tables.SOURCE_MARK, node.key), partial(_insert_own_page, page)
    if answer := node.get(ANSWER, node.key):
        return answer_entries([answer])[node.key]
    marks = by_key(node, tables.SOURCE_MARK)
    return source_entries(by_key(node, tables.SOURCE), marks, View(node, sources=[node.key]))[node.key]


def insert_entry(node: Node, db: sqlite3.Connection, stamp: str) -> None:
    """Insert the entry of a node's key. A source's stamp, which is slow to work out, is not worked out again."""
    if node.has(tables.HINTED, node.key):
        _insert_source(node.key, by_key(node, tables.SOURCE), View(node), db, stamp)
    else:
        entry_of(node)[1](db, stamp)


@dataclass(frozen=True)
class Revision:
    """What has changed since the index was last updated, so that the rest need not be compared."""

    before: str
    """The name of that update's revision. If the index has another, everything is compared."""
    name: str
    paths: Collection[str]


def update_index(
    vault: Vault,
    entries: Mapping[str, Entry],
    gaps: Sequence[str],
    *,
    by_build: bool,
    since: int,
    revision: Revision | None = None,
) -> None:
    """Make the index match `entries`. `gaps` are the names of the topics that no source explains.

    If the file cannot be written, a build fails, but a search falls back to an index in memory.
    """

    def update(transaction: AbstractContextManager[sqlite3.Connection]) -> None:
        with transaction as db:
            if revision and revision.before and revision.before == index_file.fact(db, "revision"):
                paths = {*revision.paths}
            else:
                paths = {*entries, *(path for (path,) in db.execute("SELECT path FROM sources"))}
            for path in sorted(paths):
                [held] = db.execute("SELECT stamp FROM sources WHERE path = ?", [path]).fetchone() or [None]
                if not (entry := entries.get(path)) or entry[0] != held:
                    if held is not None:
                        _delete(db, path)
                    if entry:
                        entry[1](db, entry[0])
            index_file.set_fact(db, "revision", revision.name if revision else "")
            index_file.set_fact(db, "gaps", json.dumps(gaps))
            index_file.mark_current(db, vault, by_build=by_build, since=since)

    try:
        try:
            update(index_file.writing(vault))
        except sqlite3.DatabaseError as error:
            if index_file.cannot_write(error) and not by_build:
                raise
            index_file.discard(vault)
            update(index_file.writing(vault))
    except (sqlite3.DatabaseError, OSError) as error:
        if by_build:
            raise BuildError(f"The search index in {index_file.FOLDER}/ cannot be written: {error}.") from error
        update(index_file.writing_spare(vault))


def add_uncompiled(vault: Vault, source: Source) -> None:
    """Make a new source searchable before the next build. With no current index, the next search adds it."""
    if index_file.is_current(vault):
        try:
            with index_file.writing(vault) as db:
                if not db.execute("SELECT 1 FROM sources WHERE path = ?", [source.path]).fetchone():
                    _insert(source, "", [], db, "")
                    index_file.set_fact(db, "by", "other")
                    index_file.set_fact(db, "revision", "")
        except sqlite3.DatabaseError:
            index_file.discard(vault)


def _add_file(
    db: sqlite3.Connection,
    path: str,
    stamp: str,
    page: str,
    title: str,
    chars: int,
    text_digest: str = "",
    tags: Sequence[str] = (),
) -> int:
    row = [path, stamp, page, title, chars, text_digest, json.dumps(tags)]
    return db.execute("INSERT INTO sources VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0


def _add_unit(db: sqlite3.Connection, row: Mapping[str, object], context: str) -> int:
    """Insert a unit and return its id. `context` holds extra words that should match it."""
    columns, values = ", ".join(row), ", ".join("?" * len(row))
    unit = db.execute(f"INSERT INTO units ({columns}) VALUES ({values})", [*row.values()]).lastrowid or 0
    db.execute(
        "INSERT INTO unit_words (rowid, text, context) VALUES (?, ?, ?)", [unit, indexed(str(row["text"])), context]
    )
    return unit


def _delete(db: sqlite3.Connection, path: str) -> None:
    for (source,) in db.execute("DELETE FROM sources WHERE path = ? RETURNING id", [path]).fetchall():
        db.execute("DELETE FROM unit_words WHERE rowid IN (SELECT id FROM units WHERE source = ?)", [source])
        db.execute("DELETE FROM section_words WHERE rowid IN (SELECT id FROM sections WHERE source = ?)", [source])
        for (text,) in db.execute("SELECT text FROM sections WHERE source = ?", [source]).fetchall():
            count_forms(db, text, -1)
        for table in ("names", "sections", "units", "mentions"):
            db.execute(f"DELETE FROM {table} WHERE source = ?", [source])


def _insert_own_page(page: Source, db: sqlite3.Connection, stamp: str) -> None:
    """Index one of the owner's pages. Its passages belong to no section, so nothing can cite them."""
    owner = _add_file(db, page.path, stamp, page.path, page.name, 0, tags=page.tags)
    for section in page.sections:
        for start, stop in cut_passages(section.text, (), is_code=False):
            place, line = section.place_at(start), section.line + section.text.count("\n", 0, start)
            row = {"source": owner, "kind": index_file.OWN_PAGE, "text": section.text[start:stop], "page": page.path}
            row |= {"line": line, "place": place, "date": section.date, "status": "current", "start": 0, "stop": 0}
            _add_unit(db, row, indexed(page.name, place, *page.aliases))


def _insert(
    source: Source, page: str, filed: Sequence[_LinkedClaim], db: sqlite3.Connection, stamp: str, status: str = ""
) -> None:
    chars = sum(len(each.text) for each in source.sections)
    owner = _add_file(db, source.path, stamp, page, source.name, chars, source.text_digest, source.tags)
    db.executemany(
        "INSERT INTO names VALUES (?, ?, ?)", [(" ".join(n[:2]), " ".join(n), owner) for n in _names(source)]
    )
    located, mentions = _locate(source, filed), []
    for number, section in enumerate((*source.sections, *source.apparatus)):
        home = db.execute("INSERT INTO sections VALUES (NULL, ?, ?)", [owner, section.text]).lastrowid
        count_forms(db, section.text, 1)
        units = list(_units(section, located[number], status or stated_status(source.header.status)))
        references = [
            (start, stop)
            for (start, stop), fields, _, _ in units
            if fields["kind"] == "passage"
            and not section.is_code
            and (number >= len(source.sections) or is_reference(fields["text"], section.place_at(start)))
        ]
        edges = [0, *(edge for span in references for edge in span), len(section.text)]
        prose = (section.text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))
        day = spoken(section.date)
        whole = indexed(source.name, day, *prose)
        db.execute("INSERT INTO section_words (rowid, text) VALUES (?, ?)", [home, whole])
        for (start, stop), fields, topics, lookup in units:
            heading = section.place_at(start)
            place = ", ".join(filter(None, (heading, section.locator_at(start))))
            row = {"source": owner, "section": home, "start": start, "stop": stop, "place": place, "page": page}
            row |= {"line": section.line + section.text.count("\n", 0, start), "date": section.date}
            row |= {"time": section.time, "project": section.project}
            row["reference"] = any(low <= start < high for low, high in references)
            context = indexed(source.name, heading, day, section.project, *source.tags, *source.aliases, lookup)
            unit = _add_unit(db, row | fields, context)
            mentions += [(*topic, unit, owner) for topic in topics]
    db.executemany("INSERT INTO mentions VALUES (?, ?, ?, ?)", mentions)


def _units(
    section: Section, claims: Sequence[tuple[Span, _LinkedClaim]], status: str
) -> Iterator[tuple[Span, dict[str, str], Sequence[tuple[str, str]], str]]:
    """Yield a section's passages in order, then its claims, each with its topics and extra search terms.

    Superseded or closed text gets a passage of its own, so that it can be marked.
    """
    marked = [(span, each) for span, each in claims if each.status != status]
    for start, stop in cut_passages(
        section.text, (span for span, each in marked if each.ended_by), is_code=section.is_code
    ):
        within = [each for span, each in marked if span[0] < stop and start < span[1]]
        worst = max(within, key=lambda each: each.ended_by, default=None)
        standing = {"status": worst.status, "ended_by": worst.ended_by} if worst else {"status": status}
        # A passage is returned in place of its claims, so it links to their page.
        pages = (page for s, each in claims if each.claim.lookup and start <= s[0] < stop for _, page in each.topics)
        told = next(({"page": page} for page in pages if page), {})
        yield (start, stop), {"kind": "passage", "text": section.text[start:stop], **standing, **told}, (), ""
    for span, each in claims:
        claim, page = each.claim, next(({"page": page} for _, page in each.topics if page), {})
        fields = {"kind": claim.kind, "text": claim.text, "quote": claim.quote, "claim": claim.id, **page}
        yield span, fields | {"status": each.status, "ended_by": each.ended_by}, each.topics, claim.lookup


def _locate(source: Source, filed: Sequence[_LinkedClaim]) -> dict[int, list[tuple[Span, _LinkedClaim]]]:
    """Find each claim's span, grouped by section. A quote matches its source except in white space."""
    located = defaultdict(list)
    for each in filed:
        start, letters = each.claim.position[1], len("".join(each.claim.quote.split()))
        filled = _NOT_SPACE.finditer(source.sections[each.claim.section].text, start)
        located[each.claim.section].append(((start, next(islice(filled, letters - 1, None)).end()), each))
    return located


def _names(source: Source) -> set[tuple[str, ...]]:
    """The tokenized names by which another text may refer to this source."""
    title = source.header.title
    names = title, re.sub(r" \([^()]*\)$", "", source.name), source.header.number, PurePosixPath(source.path).stem
    return {tuple(tokens(name)) for name in (*names, *source.aliases) if re.search(r"[^\W\d_]", name)}
