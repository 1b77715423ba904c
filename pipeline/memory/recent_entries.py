"""Read the latest entries of the daily logs and notes, compiled or not. Keep its imports fast."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise

from pipeline.core.front_matter import FRONT_MATTER
from pipeline.core.light_dataclasses import record
from pipeline.core.markup import FENCED, without_comments
from pipeline.core.patterns import on_first_use
from pipeline.core.secrets import redact
from pipeline.memory.state_files import DAILY, NOTES
from pipeline.vault.layout import Vault

LOG_NAME = re.compile(r"\d{4}-\d\d-\d\d.*\.md")
_MOST_LOGS, _MOST_BYTES = 120, 2_000_000
"""How far back a hook has time to look. What is older is compiled, and comes from the search index."""
ENTRY_OPENING = re.compile(rf"(?ms){FENCED}|^#{{2,4}} [^\n]*?(?P<time>\d\d?:\d\d)[^\n]*$")
_PROJECT = on_first_use(r"(?im)^[-*_ ]*project[*_]*:[*_ ]*(\S.*)\n?")
_NOT_SHOWN = on_first_use(r"(?ms)^\*\*Excerpts:\*\*$(?:\n+> [^\n]*)*|^FLUSH_(?:OK|ERROR).*|^# [^\n]*\n\Z")


@record(frozen=True)
class Entry:
    path: str
    when: str
    text: str
    project: str = ""


def latest_entries(vault: Vault, project: str | None) -> Iterator[Entry]:
    """The project's entries and those without a project, newest first. A `project` of None means all."""
    return entries_in(vault, log_paths(vault)[-_MOST_LOGS:], project)


def log_paths(vault: Vault) -> list[str]:
    """The daily logs and the dated notes, oldest day first."""
    found: list[tuple[str, str]] = []
    for folder in (DAILY, NOTES):
        with suppress(OSError):
            names = filter(LOG_NAME.fullmatch, os.listdir(vault.root / folder))  # noqa: PTH208
            found += ((name, f"{folder}/{name}") for name in names)
    return [path for _, path in sorted(found)]


def entries_in(vault: Vault, paths: Sequence[str], project: str | None) -> Iterator[Entry]:
    """The entries of `paths`, newest first. `paths` must be sorted by day."""
    read = 0
    for day, same_day in groupby(reversed(paths), lambda path: path.rpartition("/")[2][:10]):
        found: list[Entry] = []
        for path in sorted(same_day, key=lambda path: _place_in_day(vault, path)):
            with suppress(OSError):
                if vault.is_file(path) and (read := read + vault.stat(path).st_size) <= _MOST_BYTES:
                    text = vault.read_bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                    found += (
                        Entry(path, f"{day} {t}".strip(), body, name) for t, body, name in _entries(text, project)
                    )
        for entry in reversed(sorted(found, key=lambda entry: entry.when)):  # noqa: C413  # of two in a minute, the later
            text = _NOT_SHOWN.sub("", without_comments(redact(entry.text))).strip()
            if re.search(r"(?m)^[^#\n]*\w", text):
                yield Entry(entry.path, entry.when, re.sub(r"\n{3,}", "\n\n", text), entry.project)


def _place_in_day(vault: Vault, path: str) -> float:
    """A tiebreak for entries of the same minute: logs by their numbers, then notes by modification time."""
    with suppress(OSError):
        return vault.stat(path).st_mtime if path.startswith(NOTES) else len(path)
    return 0


def _entries(log: str, project: str | None) -> Iterator[tuple[str, str, str]]:
    front, log = split_front_matter(log)  # a note's title may repeat the `%%` of its text
    if "<private>" in log.lower():  # a private passage may run over several entries
        log = redact(log)
    if re.search("%%|<!--(?! wikimake )", log):  # and so may a comment of the user's
        log = without_comments(log, any_length=True)
    openings = [(found.start(), found.end(), found["time"]) for found in ENTRY_OPENING.finditer(log) if found["time"]]
    whole_log = project_in(front) or project_in(log[: openings[0][0]] if openings else log)
    for (_, start, time), (stop, _, _) in pairwise([*(openings or [(0, 0, "")]), (len(log), 0, "")]):
        if (name := project_in(log[start:stop]) or whole_log) in (project, "") or project is None:
            yield time and time.zfill(5), _PROJECT.sub("", log[start:stop], count=1), name


def split_front_matter(text: str) -> tuple[str, str]:
    text = text.replace("\r\n", "\n")
    stop = found.end() if (found := FRONT_MATTER.match(text)) else 0
    return text[:stop], text[stop:]


def project_in(text: str) -> str:
    return found[1].strip("`\"' ") if (found := _PROJECT.search(text)) else ""
