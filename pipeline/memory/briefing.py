"""Build the briefing that is injected when a conversation starts. Keep its imports fast."""

import math
import os
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from pipeline.core.errors import BuildError
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import shorten
from pipeline.core.words import ascii_words, terms
from pipeline.memory.already_told import Shown
from pipeline.memory.frame import framed, size
from pipeline.memory.health import Health, stuck
from pipeline.memory.items import Item
from pipeline.memory.named_files import NamedFiles
from pipeline.memory.project_memory import CLAIMS, Remembered, with_memory
from pipeline.memory.recent_entries import latest_entries
from pipeline.memory.state_files import as_table
from pipeline.vault.choices import START_CHARS, START_CHARS_RANGE
from pipeline.vault.layout import SETTINGS, Vault

_RULE = frozenset({"always", "never", "must", "policy", "convention"})
_COSTLY = frozenset(
    """again blocker blocking blocks broke corrupt corrupted customer customers day days downtime hour hours leak
    leaked leaks loss lost outage prod production security silently twice urgent wiped""".split()
)
_REASONED = frozenset({"because", "instead", "rather", "so"})
_MOST_ENDED = 20
"""How many superseded claims to keep as candidates: their replacement may have been deleted, a slow check."""
_RECENCY = 0.6
"""The score bonus of the newest claim: less than that of one word from `_COSTLY`."""
_SAME_TOPIC, _SAME_DAY = 0.5, 0.2
"""A claim's penalty for each higher-ranked claim on the same topic, and from the same day."""
_MOST_ENTRIES = 3
_INDEX_LINE = on_first_use(r"\* (?P<link>\[\[(?P<wiki>[^|\]]+)[^\]]*\]\]|\[.*?(?<!\\)\]\(<?(?P<path>[^)>]+)>?\))")


def is_rule(item: Item) -> bool:
    return (
        item.kind == "preference" or not _RULE.isdisjoint(ascii_words(item.text)) or "from now on" in item.text.lower()
    )


def by_importance(memory: Remembered, items: Sequence[Item]) -> list[Item]:
    """Rank `items` (given newest first) by signs of cost, a stated reason, repetition, topic frequency and recency."""
    topics: dict[int, list[str]] = defaultdict(list)
    sql = (
        "SELECT unit, topic FROM mentions WHERE source IN "
        f"(SELECT source FROM units WHERE id IN ({','.join(str(item.unit) for item in items)}))"
    )
    for unit, topic in memory.query(sql):
        topics[unit].append(topic)
    met = Counter(topic for each in topics.values() for topic in each)
    said = Counter(item.text for item in items)
    enders = {item.ended_by for item in items} - {""}

    def worth(place: int, item: Item) -> float:
        words = ascii_words(item.text)
        subject = max(map(met.__getitem__, topics[item.unit]), default=1)
        return (
            min(len(_COSTLY.intersection(words)), 3)
            + 0.7 * (not _REASONED.isdisjoint(words))
            + 0.7 * (item.claim in enders)
            + min(said[item.text] - 1, 2)
            + min(math.log(subject) / 2, 1.5)
            + _RECENCY * (1 - place / len(items))
            - 10 * bool(item.ended_by)
        )

    kept = [item for item in items if not item.ended_by] + [item for item in items if item.ended_by][:_MOST_ENDED]
    ranked = sorted(((worth(place, item), item) for place, item in enumerate(kept)), key=lambda pair: -pair[0])
    before: Counter[str] = Counter()
    spread = []
    for score, item in ranked:
        topic, day = next(iter(topics[item.unit]), item.text), item.when[:10]
        spread.append((score - _SAME_TOPIC * before[topic] - _SAME_DAY * before[day], item))
        before[topic] += 1
        before[day] += 1
    return [item for _, item in sorted(spread, key=lambda pair: -pair[0])]


class _Line(NamedTuple):
    text: str
    item: Item | None = None
    under: str = ""
    """A subheading, printed before the first line that has it."""


class _Part:
    """A briefing section: whole lines under a heading, in order, while they fit. No item appears in two sections."""

    def __init__(self, heading: str, lines: Iterable[_Line], share: float) -> None:
        self.share, self._heading = share, f"\n\n## {heading}\n"
        self._lines = iter(lines)
        self._next = next(self._lines, None)
        self.text = ""

    def grow(self, room: float, told: dict[str, Item]) -> int:
        """Add lines that fit in `room`, and return the size added."""
        before = size(self.text)
        while self._next is not None:
            line, item, under = self._next
            if not (item and (item.text in told or (item.key in told and not (item.unit and told[item.key].unit)))):
                longer = f"{self.text or self._heading}\n{'' if under in self.text else under}{line}"
                if size(longer) - before > room:
                    break
                self.text = longer
                told |= dict.fromkeys((item.text, item.key), item) if item else {}
            self._next = next(self._lines, None)
        return size(self.text) - before


def briefing(vault: Vault, project: str, shown: Shown | None = None, root: Path | None = None) -> str:
    """The project's briefing; its items are recorded in `shown`. `root` is the project's folder."""
    head, files = _head(vault, project), NamedFiles(vault, root)
    text, told = with_memory(vault, project, lambda memory: _filled(memory, head, files))
    if shown:
        shown.brief(told)
    return text


def pin_room(vault: Vault) -> int:
    """How much of a briefing the pins may take."""
    return _cap(vault) // 2


def _filled(memory: Remembered, head: str, files: NamedFiles) -> tuple[str, set[Item]]:
    def lines(items: Iterable[Item]) -> Iterator[_Line]:
        return (_Line(item.line(files.remark(item)), item) for item in filter(None, map(memory.live, items)))

    decided = by_importance(memory, memory.claims("decision", "preference"))
    parts = [
        _Part("Pinned", (_Line(pin.line(), pin) for pin, _ in memory.pins()), 1),
        _Part("Noted since the last build", lines(item for item in memory.fresh if item.kind == "note"), 0.15),
        _Part("Standing rules", lines(filter(is_rule, decided)), 0.14),
        _Part("Current decisions", lines(item for item in decided if not is_rule(item)), 0.22),
        _Part("Lessons", lines(by_importance(memory, memory.claims("lesson"))), 0.2),
        _Part("Open tasks", lines(by_importance(memory, memory.claims("task"))), 0.1),
        _Part("Latest log entries, newest first", _entry_lines(memory, files), 0.14),
        _Part(f"From {memory.vault.index}", _index_lines(memory), 0.05),
    ]
    told: dict[str, Item] = {}
    room = _cap(memory.vault) - size(framed(head))
    whole = room = room - parts[0].grow(room, told)
    for part in parts[1:]:
        room -= part.grow(min(room, part.share * whole), told)
    for step in (room / 4, room):  # share out the room that is left
        for part in parts[1:]:
            room -= part.grow(min(room, step), told)
    return framed(head + "".join(part.text for part in parts)), set(told.values())


def _head(vault: Vault, project: str) -> str:
    command, health = shlex.join([_program(), "-C", str(vault.root)]), Health.of(vault)
    lines = [
        f"Project: {project or 'none'}. Paths are relative to the vault, {vault.root}.",
        f'This is only a part of the wiki. For more, run `{command} search "WORDS"` or read {vault.index}.',
        f"Begin every wikimake command like that, and give `remember` `--project={shlex.quote(project)}`.",
    ]
    if failure := health.capture_failure or health.build_failure or stuck(vault):
        lines.append(f"Background work has been failing: {shorten(failure, 240)}. `wikimake doctor` names the fix.")
    return "\n".join(lines)


def _program() -> str:
    """The command that runs wikimake: a full path if it is not on PATH, as outside its virtual environment."""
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


def _entry_lines(memory: Remembered, files: NamedFiles) -> Iterator[_Line]:
    """Lines of the latest entries, without superseded or closed items and the context lines that introduce them."""
    for entry in islice(latest_entries(memory.vault, memory.project), _MOST_ENTRIES):
        items = {item: memory.live(item) for item in memory.told_in(entry)}
        ended = [terms(item.text) for item, live in items.items() if not live]
        for item in filter(None, items.values()):
            if item.kind != "context" or not any(len(terms(item.text) & each) > 1 for each in ended):
                line = item._replace(when="").line("done" if item.kind == "done" else files.remark(item))
                yield _Line(line, item, f"### {entry.when} ({entry.path})\n")


def _index_lines(memory: Remembered) -> Iterator[_Line]:
    """The index's links, without descriptions, which may state another project's decision or a reversed one."""
    with suppress(OSError, BuildError):
        for found in filter(None, map(_INDEX_LINE.match, memory.vault.read_text(memory.vault.index).splitlines())):
            page = f"{found['wiki'].partition('/')[2]}.md" if found["wiki"] else unquote(found["path"])
            if _may_see(memory, f"{memory.vault.wiki}/{page}"):
                yield _Line(found[0])


def _may_see(memory: Remembered, page: str) -> bool:
    """Whether to list a page: it cites no claim, or one that this project may see and that is still in its source.

    The page of a log or a note is left out: its title is a date, or words that may have been reversed.
    """
    if is_of_source := page.startswith(f"{memory.vault.wiki}/sources/"):
        on_page = f"{CLAIMS} WHERE sources.id = (SELECT id FROM sources WHERE page = ?)"
    else:
        on_page = f"{CLAIMS} JOIN mentions ON units.id = unit WHERE mentions.page = ?"
    ours = memory.query(f"{on_page} AND +project IN (?, '') LIMIT 5", page, memory.project)
    shown = (item for item in map(Item.of, ours) if not (item.is_own and is_of_source))
    return any(map(memory.is_there, shown)) or not (is_of_source or memory.query(f"{on_page} LIMIT 1", page))
