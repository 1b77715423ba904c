"""Render a page's text as Markdown blocks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from pipeline.explain.plan import Wiki
from pipeline.explain.texts import Chapter, Row, Text
from pipeline.link.article_sections import passage_blocks
from pipeline.link.articles import Passage
from pipeline.link.prose import Prose
from pipeline.link.statements import Statement
from pipeline.pages import safe
from pipeline.pages.names import PageRef

_MOST_POINTERS, _MOST_SOURCES = 4, 3


def text_blocks(
    text: Text, wiki: Wiki | None, prose: Prose, own: Iterable[PageRef] = (), *, sourced: bool = False
) -> list[str]:
    """Render `text`. Pages in `own` get no "More" link. With `sourced`, tables get a Source column."""
    writer, own = prose.writer, set(own)
    blocks = [prose.paragraph(text.lead), *prose.snippets(text.lead)] if text.lead else []
    for number, chapter in enumerate(text.chapters):
        if chapter.heading or (number and text.chapters[number - 1].heading):
            blocks.append(f"## {safe.heading(chapter.heading) if chapter.heading else writer.label('Further points')}")
        blocks += passage_blocks(Passage("", "", [[*each] for each in chapter.paragraphs], text.maker), prose)
        blocks += [_table(chapter, prose, sourced)] if chapter.rows else []
        blocks += prose.snippets(row.statement for row in chapter.rows)
        blocks += (inference_block(statement, prose) for statement in chapter.inferences)
        told_on = _told_on(chapter, wiki) if wiki else []
        if more := [page for page in told_on if page not in own and page.path not in writer.linked]:
            blocks.append(f"*{writer.label('More')}:* {' · '.join(map(writer.link, more[:_MOST_POINTERS]))}")
    if text.listed:
        blocks += [f"## {writer.label('Further points')}"] * bool(blocks)
        blocks.append(prose.listing(text.listed, dated=True))
    return blocks


def inference_block(statement: Statement, prose: Prose) -> str:
    return f"> **{prose.writer.label('Inference')}:** {prose.statement(statement)}"


def _told_on(chapter: Chapter, wiki: Wiki) -> list[PageRef]:
    """The stories and themes that a chapter draws on. Prose seldom spells out their titles, so no link leads there."""
    claims = {claim.id: claim for statement in chapter.statements() for claim in statement.claims}
    uses = Counter(s for claim in claims.values() for s in wiki.about(claim) if s.sort in ("story", "theme"))
    return [wiki.pages[s] for s, n in uses.most_common() if n > 1 and (s.sort == "story" or 2 * n > len(claims))]


def table_of(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table. The cells must already be Markdown."""
    return "\n".join(map(_line, (head, ["---"] * len(head), *rows)))


def cited_cell(text: str, statement: Statement, prose: Prose) -> str:
    """Render a cited table cell. `statement` is its full meaning, including the row and column labels."""
    cell = prose.statement(replace(statement, text=text))
    prose.said[cell] = statement
    return cell


def _table(chapter: Chapter, prose: Prose, sourced: bool) -> str:
    writer = prose.writer
    if not sourced:
        return table_of([*map(safe.inline, chapter.columns)], (_cells(row, prose) for row in chapter.rows))

    def with_sources(row: Row) -> list[str]:
        claims, names = row.statement.claims, prose.names_in(row.statement)
        cells = [writer.prose(cell, names) for cell in row.cells]
        marks = "".join(dict.fromkeys(map(writer.cite, claims)))
        cells.append("; ".join([*dict.fromkeys(map(writer.source, claims))][:_MOST_SOURCES]) + marks)
        prose.said[_line(cells).removesuffix(" |")] = row.statement
        return cells

    return table_of([*map(writer.label, (*chapter.columns, "Source"))], map(with_sources, chapter.rows))


def _cells(row: Row, prose: Prose) -> list[str]:
    """Render a row's cells. Unless they are cited one by one, the row is one statement, cited in its last cell."""
    names, last = prose.names_in(row.statement), row.cells[-1]
    if row.cited:
        pairs = zip(row.cells, row.cited, strict=True)
        return [cited_cell(cell, said, prose) if said else safe.inline(cell) or "—" for cell, said in pairs]
    cells = [prose.writer.prose(cell, names) for cell in row.cells[:-1]]
    cells.append(prose.statement(replace(row.statement, text=last)))
    del prose.said[cells[-1]]
    prose.said[_line(cells).removesuffix(" |")] = row.statement
    return cells


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(safe.cell, cells))} |"
