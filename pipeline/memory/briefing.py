"""What an agent is told when a conversation starts. It imports nothing slow."""

import os
import re
import shlex
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pipeline.core.errors import BuildError
from pipeline.core.phrasing import one_line, shorten
from pipeline.core.secrets import redact
from pipeline.memory.files import DAILY, as_table
from pipeline.memory.frame import claim_line, framed, size
from pipeline.memory.health import Health, stuck
from pipeline.memory.recent import latest_entries
from pipeline.search.store import NoIndex, reading
from pipeline.vault.layout import INDEX, PROMPTS, RAW, SETTINGS, WIKI, Vault
from pipeline.vault.memory_choices import START_CHARS, START_CHARS_RANGE

_MOST_ENTRIES, _MOST_CLAIMS = 8, 100
_INDEX_LINE = re.compile(r"\* (?P<link>\[\[(?P<wiki>[^|\]]+)[^\]]*\]\]|\[.*?(?<!\\)\]\(<?(?P<path>[^)>]+)>?\))")


class _Part:
    """Whole items under a heading, taken in their order for as long as there is room."""

    def __init__(self, heading: str, items: Iterable[str], share: float) -> None:
        self.share, self._heading = share, f"\n\n## {heading}\n"
        self._items = iter(items)
        self._next = next(self._items, None)
        self.text = ""

    def grow(self, room: float) -> int:
        """Returns the room that it took."""
        before = size(self.text)
        while self._next is not None:
            longer = f"{self.text or self._heading}\n{self._next}"
            if size(longer) - before > room:
                break
            self.text, self._next = longer, next(self._items, None)
        return size(self.text) - before


def briefing(vault: Vault, project: str) -> str:
    head = _head(vault, project)
    try:
        with reading(vault, fresh=False) as db:
            return _filled(vault, project, head, db)
    except NoIndex:
        return _filled(vault, project, head, None)


def _filled(vault: Vault, project: str, head: str, db: sqlite3.Connection | None) -> str:
    parts = [
        _Part("The wiki's own rules", _rules(vault), 0.25),
        _Part("Current decisions", _claims(db, project, "decision", "preference"), 0.25),
        _Part("Open tasks", _claims(db, project, "task"), 0.1),
        _Part("Latest log entries, newest first", _entry_lines(vault, project), 0.28),
        _Part(f"From {INDEX}", _index_lines(vault, project, db), 0.12),
    ]
    whole = room = _cap(vault) - size(framed(head))
    for part in parts:
        room -= part.grow(min(room, part.share * whole))
    rules, decisions, tasks, entries, index = parts
    for part in (decisions, tasks, entries, index, rules):  # what one left over goes to the others
        room -= part.grow(room)
    return framed(head + "".join(part.text for part in parts))


def _head(vault: Vault, project: str) -> str:
    command, health = shlex.join([_program(), "-C", str(vault.root)]), Health.of(vault)
    lines = [
        f"Project: {project}. Paths are relative to the vault, {vault.root}.",
        f'This is only a part of the wiki. For more, run `{command} search "WORDS"` or read {INDEX}.',
        f"Begin every wikimake command like that, and give `remember` `--project={shlex.quote(project)}`.",
    ]
    if failure := health.capture_failure or health.build_failure or stuck(vault):
        lines.append(f"Background work has been failing: {shorten(failure, 240)}. `wikimake doctor` names the fix.")
    return "\n".join(lines)


def _program() -> str:
    """Claude Code is seldom started inside the virtual environment that wikimake was installed in."""
    ours = Path(sys.executable).with_name("wikimake.exe" if os.name == "nt" else "wikimake")
    is_on_path = any(os.access(Path(folder, ours.name), os.X_OK) for folder in os.get_exec_path())
    return "wikimake" if is_on_path or not ours.exists() else ours.as_posix()


def _cap(vault: Vault) -> int:
    with suppress(OSError, BuildError, ValueError):
        if "start_chars" in (settings := vault.read_text(SETTINGS)):
            import tomllib

            chars = as_table(tomllib.loads(settings).get("memory")).get("start_chars")
            if isinstance(chars, int) and chars in START_CHARS_RANGE:
                return chars
    return START_CHARS


def _rules(vault: Vault) -> Iterator[str]:
    """The owner's rulebook without its preface, then how an agent is to use the wiki."""
    for path, start in ((f"{PROMPTS}/schema.md", r"(?m)^## "), ("AGENTS.md", r"\A")):
        text = redact(_text_of(vault, path)[:20_000])
        body = text[found.start() :] if (found := re.search(start, text)) else ""
        body = re.sub(r"(?m)^#+ +(.*)\n+", r"\1:\0", re.sub(r"\A# .*\n", "", body))
        yield from (
            one_line(item).replace("\0", "\n") for item in re.split(r"\n\n|\n(?=- |\d+\. )", body) if item.strip()
        )


def _claims(db: sqlite3.Connection | None, project: str, *kinds: str) -> Iterator[str]:
    """Newest first: the project's, then those of the user's own logs and notes that name no project."""
    of_user = f"AND (SELECT path LIKE '{DAILY}/%' OR path LIKE '{RAW}/notes/%' FROM sources WHERE id = source)"
    shown = set()
    for owner, only in ((project, ""), ("", of_user)):
        sql = (
            f"SELECT text, date, status FROM units WHERE kind IN ({', '.join('?' * len(kinds))}) AND project = ? "
            f"AND status IN ('current', 'disputed') {only} ORDER BY date DESC, time DESC LIMIT {_MOST_CLAIMS}"
        )
        for claim in db.execute(sql, [*kinds, owner]).fetchall() if db else ():
            if claim["text"] not in shown:
                shown.add(claim["text"])
                yield claim_line(claim)


def _entry_lines(vault: Vault, project: str) -> Iterator[str]:
    """Item by item, so that a long entry still shows its decisions, which come first."""
    for _, entry in zip(range(_MOST_ENTRIES), latest_entries(vault, project), strict=False):
        text = re.sub(r"(?m)^(\*\*[^*\n]+:\*\*)\n+", "\\1\0", entry.text)  # a label stays with its first item
        items = (found[0] for found in re.finditer(r"(?ms)(?:^[^\n]*:\n\n)?^(`{3,}).*?^\1|^[^\n]+", text))
        lines = [
            item.replace("\0", "\n") if len(item) < 1_000 else shorten(item.replace("\0", " "), 800) for item in items
        ]
        yield f"### {entry.when} ({entry.path})\n{lines[0]}"
        yield from lines[1:]


def _index_lines(vault: Vault, project: str, db: sqlite3.Connection | None) -> Iterator[str]:
    for line in _text_of(vault, INDEX).splitlines():
        if found := _INDEX_LINE.match(line):
            page = f"{found['wiki'].removeprefix(f'{WIKI}/')}.md" if found["wiki"] else unquote(found["path"])
            ours, others = _owners(db, f"{WIKI}/{page}", project) if db else (True, True)
            # A page's description may be what another project decided.
            if ours:
                yield found[0] if others else line


def _owners(db: sqlite3.Connection, page: str, project: str) -> tuple[bool, bool]:
    """Whether this project may see the page, and whether it may rest on anything of another project's."""
    if page.startswith(f"{WIKI}/sources/"):
        on_page, order = "units WHERE source = (SELECT id FROM sources WHERE page = :page)", "id"
    else:
        on_page, order = "mentions JOIN units ON units.id = unit WHERE mentions.page = :page", "mentions.rowid"

    def has(test: str) -> bool:
        # Last indexed first: those are likely the logs, which name projects.
        sql = f"SELECT 1 FROM {on_page} AND project {test} (:project, '') ORDER BY {order} DESC LIMIT 1"
        return bool(db.execute(sql, {"page": page, "project": project}).fetchone())

    others = has("NOT IN")
    return not others or has("IN"), others or page.startswith(f"{WIKI}/connections/")


def _text_of(vault: Vault, path: str) -> str:
    with suppress(OSError, BuildError):
        return vault.read_text(path)
    return ""
