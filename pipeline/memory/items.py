"""A memory item: a compiled claim, or a log line that is not built yet. Keep this module's imports fast."""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.core.markup import plain
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import shorten
from pipeline.core.words import LIST_MARKER
from pipeline.memory.recent_entries import Entry
from pipeline.memory.state_files import DAILY, NOTES

COLUMNS = (
    "units.text, kind, path, trim(ifnull(date, '') || ' ' || ifnull(time, '')), ifnull(quote, ''), status, "
    "ifnull(units.page, ''), ifnull(claim, ''), ifnull(ended_by, ''), units.id"
)
"""An item's fields, from the search index's units and sources."""
_KINDS = {"decision": "decision", "lesson": "lesson", "gotcha": "lesson", "action": "task", "preference": "preference"}
_BLOCK = on_first_use(
    rf"(?ms)(?:^[^\n]*:\n\n)?^(?P<fence>`{{3,}}).*?^(?P=fence)|^[^\n]+(?:\n(?![ \t]*{LIST_MARKER}|\*\*|[#>`])[^\n]+)*"
)
_OPENING = on_first_use(
    rf"\s*(?:\*\*(?P<label>[^*\n]{{1,40}}):\*\*|#+ (?P<heading>.*))?\s*(?:{LIST_MARKER})?(?:\[(?P<box>[ xX])\] )?"
)


class Item(NamedTuple):
    text: str
    kind: str
    """A claim's kind. An unbuilt line may also be `note`, `pin`, `context` or `done`."""
    source: str
    when: str
    """The date, and the time if there is one."""
    quote: str
    status: str = "current"
    page: str = ""
    claim: str = ""
    ended_by: str = ""
    unit: int = 0
    around: str = ""
    """Extra text to match on: the entry's context line, and the search terms that a model suggested."""

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Item":
        """`row` begins with COLUMNS."""
        return cls(*row[:10])

    @property
    def key(self) -> str:
        """A comparison key, equal for a line and for a claim that quotes the whole line."""
        return letters(self.quote or self.text)

    @property
    def is_own(self) -> bool:
        """Whether the item comes from the user's logs and notes, rather than from another source."""
        return self.source.startswith((f"{DAILY}/", f"{NOTES}/"))

    def line(self, remark: str = "") -> str:
        remarks = ", ".join(filter(None, (self.when[:10], "" if self.status == "current" else self.status, remark)))
        return f"- {shorten(self.text, 500)}" + (f" ({remarks})" if remarks else "")


def letters(text: str) -> str:
    """The text without its case, spacing, punctuation and markup."""
    return re.sub(r"&(?:lt|amp);|[\W_]+", "", text).casefold()


def plain_line(markdown: str) -> str:
    """The text without markup, and without the escapes that capture added."""
    return plain(markdown.replace("\u2060", "")).replace("&lt;", "<").replace("&amp;", "&")


def blocks_in(text: str) -> Iterator[re.Match[str]]:
    """The paragraphs, list items and code blocks of `text`."""
    return _BLOCK.finditer(text)


def label_and_words(block: str) -> tuple[str, str, str]:
    """The label or heading that opens a block, its checkbox, and the rest."""
    opening = _OPENING.match(block)
    assert opening
    return (opening["label"] or opening["heading"] or "").lower(), opening["box"] or "", block[opening.end() :]


def context_in(entry: str) -> str:
    return found[1] if (found := re.search(r"\*\*Context:\*\*(.{0,300})", entry)) else ""


def items_in(entry: Entry) -> Iterator[Item]:
    """An entry's lines as items. Each takes its kind from the label above it."""
    usual = kind = "note" if entry.path.startswith(f"{NOTES}/") else "fact"
    around = context_in(entry.text)
    for block in blocks_in(entry.text):
        label, box, said = label_and_words(block[0])
        if label:
            kind = next((kind for cue, kind in _KINDS.items() if label.startswith(cue)), usual)
        if letters(said):
            is_task = box == " " or re.match("(?i)to-?do:", said)
            own = "task" if is_task else "done" if box else "context" if label == "context" else kind
            yield Item(plain_line(said), own, entry.path, entry.when, said, around=around)
