"""Split a page on disk into generated and user-owned parts, and detect edits to the generated part."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

import yaml

from pipeline.core.front_matter import FRONT_MATTER, dump
from pipeline.core.markup import ANY_FENCED
from pipeline.core.patterns import on_first_use
from pipeline.pages.page import (
    BARE_STAMP,
    GENERATED_KEYS,
    STAMP_KEY,
    UserParts,
    as_list,
    body_mark,
    key_mark,
    path_mark,
    source_path,
    value_mark,
)

_KEY_START = on_first_use(r"^(?=[^\s#\-\]}])", re.M)
_STAMP = on_first_use(
    rf"{STAMP_KEY}[\]\"']?:[\s\"'>|#-]+"
    r"(?P<stamp>\d+\s+(?P<path>[0-9a-f]{6})\s+[0-9a-f]{10}\b(?:\s+(?:k[0-9a-f]{6}|[a-z])[0-9a-f]{3}\b(?!:))*)"
)
_CONFLICT = on_first_use(
    rf"(?ms){ANY_FENCED}|"
    r"^<{7} [^\n]*\n(?P<side1>.*?)(?:^\|{7}[^\n]*\n.*?)?^={7}\n(?P<side2>.*?)^>{7} [^\n]*\n?"
)
_LANDMARK = on_first_use(rf"(?ms){ANY_FENCED}|^(?P<mark>## [^\n]*|\[\^[0-9a-f]{{4,16}}\]: “)")
_NOTES = on_first_use(r"## +notes\s*", re.I)
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


@dataclass(frozen=True)
class OnDisk:
    stamp: str
    """Empty if the page must be rewritten regardless of its content."""
    user: UserParts
    edited: bool
    """Whether rewriting the page would lose an edit that is not captured in `user`."""


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def is_generated(text: str, path: str) -> bool:
    return any(found["path"] == path_mark(path) for found in _STAMP.finditer(text))


def stamp_in(text: str) -> str:
    found = _STAMP.search(text)
    return " ".join(found["stamp"].split()) if found else ""


def has_footnotes(text: str) -> bool:
    """Whether `text` has a footnote in the format that a build writes."""
    return bool(re.search(r"(?m)^\[\^[0-9a-f]{4,16}\]: “.*” — \[", text))


def resource_in(text: str) -> str:
    """The source path in a source page's front matter."""
    front = FRONT_MATTER.match(text)
    written = re.search(r"(?m)^resource:.*", front[1]) if front else None
    return next((source_path(value) for key, value, _ in _entries(written[0]) if key), "") if written else ""


def _side(text: str, number: int) -> str:
    """Resolve every merge conflict to side `number`. Markers inside a fenced block are left alone."""
    return _CONFLICT.sub(lambda found: found[0] if found["fence"] else found[f"side{number}"], text)


def take_apart(text: str) -> OnDisk:
    if "<<<<<<< " not in text or _side(text, 1) == text:
        return _one_version(text)
    ours, theirs = (_one_version(_side(text, number)) for number in (1, 2))
    keys, lost = dict(ours.user.keys), False
    for key, written in theirs.user.keys.items():
        if keys.setdefault(key, written) == written:
            continue
        one, other = (yaml.load(version, _LOADER)[key] for version in (keys[key], written))
        if one != other and (isinstance(one, list) or isinstance(other, list)):
            keys[key] = dump({key: _union(as_list(one), as_list(other))})
        elif one != other:
            lost = True
    items = {
        key: _union(ours.user.items.get(key, []), theirs.user.items.get(key, []))
        for key in ours.user.items | theirs.user.items
    }
    user = UserParts(keys, items, _interleave(ours.user.notes, theirs.user.notes))
    return OnDisk("", user, lost or ours.edited or theirs.edited)


def _one_version(text: str) -> OnDisk:
    front = FRONT_MATTER.match(text)
    entries = list(_entries(front[1])) if front else []
    body = text[front.end() :] if front else text
    stamp = next((str(value) for key, value, _ in entries if key == STAMP_KEY), "")
    if not stamp and (bare := BARE_STAMP.search(body)):
        stamp, body = bare[1], body[: bare.start()] + body[bare.end() :]
    expected, marks = "".join(stamp.split()[2:3]), stamp.split()[3:]
    notes, intact = _split_notes(body, expected)
    keys: dict[str, str] = {}
    items, edited = {}, not intact or "\ufffd" in notes
    stamped = {mark[:-3] for mark in marks}
    for key, value, written in entries:
        # If no tag is generated, the whole `tags` key is the user's and is kept as typed.
        if key == "tags" and not any(value_mark(key, item) in marks for item in as_list(value)):
            keys[key] = keys.get(key, "") + written
            continue
        if key in (None, STAMP_KEY, *GENERATED_KEYS) or key_mark(key) in stamped:
            keys |= {comment: comment for comment in re.findall(r"(?m)^#.*\n", written)}
        if key is None:
            edited = edited or bool(re.sub(r"(?m)^#.*", "", written).strip())
        elif key in ("aliases", "tags"):
            if added := [item for item in as_list(value) if value_mark(key, item) not in marks]:
                items[key] = added
        elif key_mark(key) in stamped or (key in GENERATED_KEYS and not stamp):
            has_remark = " #" in written.partition("\n#")[0] and "#" not in str(value)
            edited = edited or has_remark or value_mark(key, value) not in marks
        elif key != STAMP_KEY:
            keys[key] = keys.get(key, "") + written  # a repeated key is for lint to report
    edited = edited or not stamped <= {key_mark(key) for key, _, _ in entries}
    return OnDisk(stamp if intact else "", UserParts(keys, items, notes), edited)


def _entries(front: str) -> Iterator[tuple[Any, Any, str]]:
    """Each key, its value and its YAML. Keys are parsed one by one, so that a typo in one loses no other."""
    for written in _KEY_START.split(front):
        try:
            loaded = yaml.load(written, _LOADER) if written else None
        except (yaml.YAMLError, ValueError):  # an impossible date is a ValueError
            loaded = written
        if isinstance(loaded, dict):
            for key, value in loaded.items():
                yield key, value, written if len(loaded) == 1 and written[0] != "{" else dump({key: value})
        elif written.strip():
            yield None, None, written


def _split_notes(body: str, expected: str) -> tuple[str, bool]:
    """The text under `## Notes`, wherever that was put, and whether the rest hashes to `expected`."""
    if body_mark(body) == expected:
        return "", True
    marks = [found for found in _LANDMARK.finditer(body) if found["mark"]]
    opening = next((index for index, found in enumerate(marks) if _NOTES.fullmatch(found["mark"])), None)
    if opening is None:
        return "", False
    start, later = marks[opening], marks[opening + 1 :]
    again = [found for found in later if _NOTES.fullmatch(found["mark"])]

    def notes(*parts: str) -> str:
        return "\n\n".join(part.strip("\n") for part in parts if part.strip())

    if body_mark(body[: start.start()]) == expected:
        return notes(body[start.end() :]), True
    # Notes may have headings of their own, so try each possible end until the remaining text matches the hash.
    for last, rest in (*((found.start(), body[found.end() :]) for found in again), (len(body), "")):
        for stop in (found.start() for found in later if found.start() < last):
            if body_mark(body[: start.start()] + body[stop:last]) == expected:
                return notes(body[start.end() : stop], rest), True
    if not any(found["mark"].startswith("[") for found in later):
        return notes(body[start.end() :]), False
    return notes(body[start.end() : later[0].start()], *(body[found.end() :] for found in again[:1])), False


def _union(ours: list[Any], theirs: list[Any]) -> list[Any]:
    return [*ours, *(item for item in theirs if item not in ours)]


def _interleave(ours: str, theirs: str) -> str:
    """Merge the lines of both sides, keeping shared lines once."""
    one, other = ours.splitlines(), theirs.splitlines()
    lines = []
    for change, start, stop, other_start, other_stop in SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
        lines += one[start:stop]
        if change != "equal":
            lines += [""] * (change == "replace") + other[other_start:other_stop]
    return "\n".join(lines)
