"""A project's current memory: the last build's claims, corrected for what has changed since.

Calls no model. Keep its imports fast.
"""

import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from operator import attrgetter
from typing import TypeVar

from pipeline.core.markup import without_comments
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import CORRECTION
from pipeline.core.secrets import redact
from pipeline.core.words import likeness, terms
from pipeline.memory.health import last_good_build_at
from pipeline.memory.items import COLUMNS, Item, blocks_in, items_in, label_and_words, letters, plain_line
from pipeline.memory.recent_entries import Entry, entries_in, log_paths, project_in, split_front_matter
from pipeline.memory.state_files import DAILY, MEMORY, NOTES, PINNED, read_json, state_folder, write_json
from pipeline.search import index_file
from pipeline.search.tokens import indexed
from pipeline.vault.layout import Vault

_GIVES_UP = on_first_use(
    r"(?i)\b(?:instead of|in place of|rather than|no longer|stopped|stop using|dropp(?:ed|ing)|abandon\w*|ditch\w*"
    r"|revert\w*|revers\w*|retir\w*|replac(?:ed|es?|ing)(?! by)|supersedes|(?:do not|don't|never) use|, not"
    r"|(?:switch|mov|migrat)\w+ (?:[\w'-]+ ){0,4}?(?:from|off))\s(?P<after>.+?)"
    r"(?=[,;:]|\.(?:\s|$)| (?:to|with|and|but|because|since|in favou?r)\b|$)"
    r"|(?P<before>[^.,;:]{2,60}) (?:is|are|was|has been) (?:no longer|dropped|replaced|retired|abandoned)\b"
)
_CHANGES = on_first_use(r"(?i)\b(?:now|instead|no longer|any ?more|switch\w*|chang\w+|correction|revers\w+)\b")
_FINISHED = on_first_use(r"(?i)\b(?:done|finished|completed|fixed|resolved|shipped|cancell?ed)\b")
_FILLER = terms("use using decided decision chose earlier old previous now instead todo more any")
MAYBE_ENDED = "a later note may replace it"
T = TypeVar("T")
CLAIMS = f"SELECT {COLUMNS} FROM units JOIN sources ON sources.id = units.source"
_MOST_CLAIMS, _MOST_FRESH_LOGS, _MOST_FRESH_LINES = 400, 60, 300
"""Limits that keep a hook fast."""
_LIVE = ("current", "disputed", MAYBE_ENDED)


class Later:
    """A log line that is not built yet, and that may supersede or close an earlier item."""

    def __init__(self, item: Item) -> None:
        self._item, self._terms = item, _terms(item.text)
        self._given_up = _given_up(item.text) if item.kind != "task" else []
        self._finishes = item.kind == "done" or bool(_FINISHED.search(item.text))
        self._changes = item.kind in ("note", "decision") and bool(_CHANGES.search(item.text))
        self.is_change = bool(self._given_up or self._finishes or self._changes)

    def ends(self, earlier: Item) -> bool:
        """Whether this line completes the `earlier` task, or abandons by name what the `earlier` decision chose."""
        if not self._follows(earlier):
            return False
        said = _terms(earlier.text)
        if earlier.kind == "task":
            return self._finishes and likeness(said, self._terms) >= 0.5
        named = [found for found in self._given_up if found and len(found & said) > len(found) * 0.6]
        chosen = said.difference(*_given_up(earlier.text)) if named else said
        return any(len(found & chosen) > len(found) * 0.6 for found in named) and len(said & self._terms) > 1

    def may_end(self, earlier: Item) -> bool:
        """Whether this line reports a change on the same subject, without naming what it replaces."""
        is_vague = self._changes and not self._given_up
        return is_vague and self._follows(earlier) and len(_terms(earlier.text) & self._terms) > 1

    def _follows(self, earlier: Item) -> bool:
        """Whether this line is newer than `earlier` and of a kind to end it. Lessons outlive reversed decisions."""
        later = self._item
        can_end = earlier.kind in ("decision", "preference", "note", "task") and later.kind not in ("lesson", "context")
        is_note_on_log = later.kind == "note" and later.source != earlier.source
        return can_end and (earlier.when < later.when or (earlier.when == later.when and is_note_on_log))


@cache
def _terms(text: str) -> frozenset[str]:
    return terms(text) - _FILLER


@cache
def _given_up(text: str) -> list[frozenset[str]]:
    """For each thing that `text` gives up, the terms of its name, without what it was for."""
    phrases = (found["after"] or found["before"] for found in _GIVES_UP.finditer(text))
    return [_terms(re.split(r" (?:for|as|in|on) ", phrase)[0]) for phrase in phrases]


def with_memory(vault: Vault, project: str | None, use: Callable[["Remembered"], T]) -> T:
    """Call `use` with a project's memory (None means all). Without a search index it holds only the newest logs."""
    try:
        with index_file.reading(vault, fresh=False) as db:
            return use(Remembered(vault, project, db))
    except index_file.NoIndex:
        return use(Remembered(vault, project, None))


class Remembered:
    def __init__(self, vault: Vault, project: str | None, db: sqlite3.Connection | None) -> None:
        self.vault, self.project, self.db = vault, project, db
        self._texts: dict[str, str | None] = {}
        self._compiled: dict[str, list[tuple[str, Item]]] = {}

    def query(self, sql: str, *values: object) -> list[sqlite3.Row]:
        return self.db.execute(sql, values).fetchall() if self.db else []

    def pins(self) -> Iterator[tuple[Item, str]]:
        """The pins, each with its project. Oldest first, so that a new pin never pushes an old one out."""
        paths = (path for path in self.vault.files(PINNED) if path.endswith(".md"))
        for path in sorted(paths, key=lambda path: _changed_at(self.vault, path)):
            with suppress(OSError):
                front, body = split_front_matter(self.vault.read_bytes(path).decode("utf-8-sig", errors="replace"))
                text = plain_line(re.sub(r"(?m)^#+ .*", "", without_comments(redact(body))))
                if text and ((owner := project_in(front)) in (self.project, "") or self.project is None):
                    yield Item(text.removeprefix("- "), "pin", path, "", text), owner

    def claims(self, *kinds: str) -> list[Item]:
        """The project's claims, and project-less ones from logs and notes, newest first. Filter them with `live`."""
        # If there are more than a hook has time for, a rule is kept whatever its age.
        order = f"ORDER BY ended_by != '', {index_file.MAY_BE_RULE} DESC, date DESC, time DESC"
        is_own = f"SELECT path LIKE '{DAILY}/%' OR path LIKE '{NOTES}/%' FROM sources WHERE id = source"
        chosen = (
            f"SELECT id FROM units WHERE kind IN ({', '.join('?' * len(kinds))}) AND project IN (?, '') "
            f"AND (project != '' OR ({is_own})) {order} LIMIT {_MOST_CLAIMS}"
        )
        sql = f"{CLAIMS} WHERE units.id IN ({chosen}) {order}"
        built = sorted(map(Item.of, self.query(sql, *kinds, self.project)), key=attrgetter("when"), reverse=True)
        return [item for item in self.fresh if item.kind in kinds] + built

    @cached_property
    def fresh(self) -> list[Item]:
        """The lines of changed logs and notes that have no claim yet, newest first."""
        since = min(int(index_file.fact(self.db, "since") or 0) / 1e9, last_good_build_at(self.vault)) if self.db else 0
        changed = [path for path in log_paths(self.vault) if _changed_at(self.vault, path) > since]
        entries = entries_in(self.vault, changed[-_MOST_FRESH_LOGS:], self.project)
        lines = (line for entry in entries for line in items_in(entry))
        found = (line for _, line in zip(range(_MOST_FRESH_LINES), lines, strict=False))
        return [line for line in found if not self._claims_of(line)]

    def told_in(self, entry: Entry) -> list[Item]:
        """An entry's claims, and the lines that have none. Check with `live`."""
        return list(dict.fromkeys(item for line in items_in(entry) for item in self._claims_of(line) or [line]))

    def live(self, item: Item) -> Item | None:
        """The item with its current status, or None if it has been deleted, superseded or closed."""
        if item.unit and (item.source.startswith(f"{PINNED}/") or not self.is_there(item)):
            return None
        if ended_by := item.ended_by or self._endings.get(item.claim):
            enders = [*map(Item.of, self.query(f"{CLAIMS} WHERE claim = ?", ended_by))]
            if not enders or any(ender.ended_by or self.is_there(ender) for ender in enders):
                return None
            item = item._replace(status="current")  # what ended it has been deleted
        if item.kind == "task" and self._is_ticked(item):
            return None
        laters = [later for place, later in self._later if place < self._places.get(item, len(self.fresh))]
        if item.status not in _LIVE or any(later.ends(item) for later in laters):
            return None
        return item._replace(status=MAYBE_ENDED) if any(later.may_end(item) for later in laters) else item

    def is_there(self, item: Item) -> bool:
        """Whether a claim's source still says it."""
        path = item.source
        if item.quote.startswith(CORRECTION):
            return True
        if path not in self._texts:
            self._texts[path] = None
            if self.db and index_file.has_changed(self.db, self.vault, path):
                self._texts[path] = _letters_of(self.vault, path)
        return (text := self._texts[path]) is None or (bool(text) and item.key in text)

    def _is_ticked(self, task: Item) -> bool:
        """Whether a later log or note has the task's own line with its box ticked. A build may have missed that."""
        said = label_and_words(task.quote)[2]
        rows = self.query(
            f"{CLAIMS} WHERE units.id IN (SELECT rowid FROM unit_words WHERE unit_words MATCH ?) AND +kind = 'passage' "
            "AND +project IN ('', coalesce((SELECT project FROM units WHERE id = ?), ?, project))",
            f'"{indexed("x", said)}"',
            task.unit,
            self.project,
        )
        for later in (item for item in map(Item.of, rows) if item.is_own and item.when > task.when):
            lines = (label_and_words(block[0]) for block in blocks_in(later.text))
            if any(box.strip() and letters(words) == letters(said) for _, box, words in lines) and self.is_there(later):
                return True
        return False

    def _claims_of(self, line: Item) -> Sequence[Item]:
        if line.source not in self._compiled:
            rows = self.query(f"{CLAIMS} WHERE path = ? AND claim IS NOT NULL ORDER BY units.id", line.source)
            self._compiled[line.source] = [(claim.key, claim) for claim in map(Item.of, rows)]
        own = line.key
        return [
            claim
            for key, claim in self._compiled[line.source]
            if (key in own or own in key) and claim.when[11:] == line.when[11:] and self.is_there(claim)
        ]

    @cached_property
    def _later(self) -> list[tuple[int, Later]]:
        return [(place, later) for place, later in enumerate(map(Later, self.fresh)) if later.is_change]

    @cached_property
    def _places(self) -> dict[Item, int]:
        """Each fresh item's position, which orders two notes written in the same minute."""
        return {item: place for place, item in enumerate(self.fresh)}

    @cached_property
    def _endings(self) -> dict[str, str]:
        """Saved endings, for an index rebuilt from the cache alone, which lacks the verdicts on changed logs."""
        return {} if _is_whole(self.vault, self.db) else read_json(self.vault.root / MEMORY / "endings.json")


def keep_endings(vault: Vault) -> None:
    """Save which claims the last good build found superseded or closed, and by which claim."""
    with suppress(index_file.NoIndex), index_file.reading(vault, fresh=False) as db:
        if _is_whole(vault, db):
            sql = (
                "SELECT claim, ended_by FROM units WHERE kind IN ('decision', 'preference', 'task') AND ended_by != ''"
            )
            write_json(state_folder(vault) / "endings.json", dict(db.execute(sql).fetchall()))


def _is_whole(vault: Vault, db: sqlite3.Connection | None) -> bool:
    return db is not None and int(index_file.fact(db, "since") or 0) / 1e9 <= last_good_build_at(vault)


def _changed_at(vault: Vault, path: str) -> float:
    with suppress(OSError):
        return vault.stat(path).st_mtime if os.name == "nt" else vault.stat(path).st_ctime
    return 0


def _letters_of(vault: Vault, path: str) -> str | None:
    """A file's `letters`. Empty if the file is gone, and None if only a build can read it."""
    if not vault.is_file(path):
        return ""
    with suppress(OSError, UnicodeDecodeError):
        if path.endswith((".md", ".txt")):
            return letters(without_comments(redact(vault.read_bytes(path).decode()), any_length=True))
    return None
