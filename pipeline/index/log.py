"""Keep log.md: what each day's builds created, changed and removed, newest first, and what the last one added."""

import re
from collections.abc import Iterator, Sequence

from pipeline.core.phrasing import count, shorten
from pipeline.index.additions import Additions
from pipeline.pages import safe
from pipeline.pages.citations import CitationWriter
from pipeline.pages.names import PageRef
from pipeline.pages.page_files import Change
from pipeline.pages.page_parser import CitedPage

_DAY = re.compile(r"(?m)^## (\d{4}-\d\d-\d\d)[ \t]*\n+")
_CONFLICT_MARKER = re.compile(r"(?m)^(?:<{7} .*|\|{7}.*|={7}|>{7} .*)\n")
_DETAIL = re.compile(r"(?m)^  \* \*(?:New (?:source|subject|on)|Contradicts|Overtakes|Overtaken|Closes|More):\* .*\n?")
_MOST_LINES, _MOST_FOR_A_PAGE, _LINE_CHARS = 20, 3, 300


def without_details(log: str) -> str:
    """The log less the last build's details. They repeat the pages' text, which the next change may retract."""
    return _DETAIL.sub("", log) if "\n  * *" in log else log


def without_entries(log: str) -> str:
    """The log's other text, at its own line numbers."""
    return re.sub(r"(?m)^\* \*\*(?:Created|Changed|Removed)\*\* `[^`\n]+`$", "", _DETAIL.sub("\n", log))


def extend_log(log: str, day: str, changes: Sequence[Change]) -> str:
    """Add a day's changes, and keep all existing lines. Pages are named in code, not linked: the log outlives them."""
    lines = "".join(
        f"* **{change.kind.capitalize()}** `{change.path.partition('/')[2]}`\n"
        for change in sorted(changes, key=lambda change: (change.kind != "created", change.kind, change.path))
    )
    return _with_lines(log, day, lines)


def with_additions(log: str, day: str, added: Additions, writer: CitationWriter) -> str:
    details = "".join(f"  * *{label}:* {text}\n" for label, text in _details(added, writer))
    return _with_lines(log, day, f"* **Added** {added.summary()}\n{details}" if details else "")


def _details(added: Additions, writer: CitationWriter) -> Iterator[tuple[str, str]]:
    def link(page: CitedPage) -> str:
        return writer.link(PageRef(page.path, page.title))

    def text(words: str) -> str:
        return safe.inline(shorten(words, _LINE_CHARS))

    clashes = []
    for clash in added.clashes:
        sides = (f"{text(side.text)} ({text(side.footnotes[0].label)})" for side in clash.sides if side.footnotes)
        clashes.append((clash.effect.capitalize(), f"{text(clash.question) or link(clash.page)} — {' / '.join(sides)}"))
    groups = (
        [("New source", link(page)) for page in added.sources],
        [("New subject", f"{link(page)} — {text(page.field('description'))}") for page in added.subjects],
        clashes,
        [
            ("New on", f"{link(page)} — {text(each.text)}")
            for page, said in added.statements
            for each in said[:_MOST_FOR_A_PAGE]
        ],
    )
    yield from (line for group in groups for line in group[:_MOST_LINES])
    left = sum(len(group[_MOST_LINES:]) for group in groups)
    if left := left + sum(len(said[_MOST_FOR_A_PAGE:]) for _, said in added.statements):
        yield "More", f"{count(left, 'line')}, which `wikimake changes` gives"


def _with_lines(log: str, day: str, lines: str) -> str:
    if "<<<<<<< " in log:
        log = _CONFLICT_MARKER.sub("", log)
    if not lines:
        return log
    newest = _DAY.search(log)
    if newest is None:
        return f"{log.rstrip() or '# Log'}\n\n## {day}\n\n{lines}"
    if newest[1] == day:
        return log[: newest.end()] + lines + log[newest.end() :]
    return f"{log[: newest.start()]}## {day}\n\n{lines}\n{log[newest.start() :]}"
