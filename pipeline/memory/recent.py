"""Read the latest entries of the daily logs, compiled or not. It imports nothing slow."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, pairwise

from pipeline.core.markup import FENCED, without_comments
from pipeline.core.secrets import redact
from pipeline.memory.files import DAILY
from pipeline.vault.layout import Vault

LOG_NAME = re.compile(r"\d{4}-\d\d-\d\d.*\.md")
_MOST_LOGS, _MOST_BYTES = 120, 2_000_000
"""How far back a hook has time to look. What is older is compiled, and comes from the search index."""
_OPENING = re.compile(rf"(?ms){FENCED}|^#{{2,4}} [^\n]*?(?P<time>\d\d?:\d\d)[^\n]*$")
_PROJECT = re.compile(r"(?im)^[-*_ ]*project[*_]*:[*_ ]*(\S.*)\n?")
_NOT_SHOWN = re.compile(
    r"(?ms)^\*\*Excerpts:\*\*$(?:\n+> [^\n]*)*|^FLUSH_(?:OK|ERROR).*|\A---\n.*?\n---$|^# [^\n]*\n\Z"
)


@dataclass(frozen=True)
class Entry:
    path: str
    when: str
    text: str


def latest_entries(vault: Vault, project: str) -> Iterator[Entry]:
    """Newest first: the project's, and those that name none."""
    names, read = [], 0
    with suppress(OSError):
        names = sorted(filter(LOG_NAME.fullmatch, os.listdir(vault.root / DAILY)))[-_MOST_LOGS:]  # noqa: PTH208
    for day, same_day in groupby(reversed(names), lambda name: name[:10]):
        found: list[Entry] = []
        for path in (f"{DAILY}/{name}" for name in sorted(same_day, key=len)):
            with suppress(OSError):
                if vault.is_file(path) and (read := read + vault.stat(path).st_size) <= _MOST_BYTES:
                    text = vault.read_bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
                    found += (Entry(path, f"{day} {time}".strip(), body) for time, body in _entries(text, project))
        for entry in reversed(sorted(found, key=lambda entry: entry.when)):  # noqa: C413  # of two in a minute, the later
            text = _NOT_SHOWN.sub("", without_comments(redact(entry.text))).strip()
            if re.search(r"(?m)^[^#\n]*\w", text):
                yield Entry(entry.path, entry.when, re.sub(r"\n{3,}", "\n\n", text))


def _entries(log: str, project: str) -> Iterator[tuple[str, str]]:
    if "<private>" in log.lower():  # a private passage may run over several entries
        log = redact(log)
    if re.search("%%|<!--(?! wikimake )", log):  # and so may a comment of the user's
        log = without_comments(log, any_length=True)
    openings = [(found.start(), found.end(), found["time"]) for found in _OPENING.finditer(log) if found["time"]]
    whole_log = _project_in(log[: openings[0][0]] if openings else log)
    for (_, start, time), (stop, _, _) in pairwise([*(openings or [(0, 0, "")]), (len(log), 0, "")]):
        if (_project_in(log[start:stop]) or whole_log) in (project, ""):
            yield time and time.zfill(5), _PROJECT.sub("", log[start:stop], count=1)


def _project_in(text: str) -> str:
    return found[1].strip("`\"' ") if (found := _PROJECT.search(text)) else ""
