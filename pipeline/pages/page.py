"""A generated page, and the stamp that lets a later build detect the user's edits."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from typing import Any

from pipeline.core.digests import digest, digest_bytes
from pipeline.core.front_matter import with_front_matter
from pipeline.pages import safe
from pipeline.vault.layout import WIKI, in_folder

STAMP_KEY = "wikimake"
GENERATED_KEYS = {
    "type": "y",
    "title": "t",
    "description": "d",
    "aliases": "a",
    "resource": "r",
    "origin": "o",
    "dated": "n",
    "written_by": "w",
    "okf_version": "v",
    "tags": "g",
}
Value = str | int | float | bool | date | list[str]
BARE_STAMP = re.compile(rf"^\[{STAMP_KEY}\]: # \"([^\"\n]*)\"[ \t]*$", re.M)
"""The root index cannot carry a stamp in its front matter, so it uses a link definition, which is not rendered."""
_STAMP_VERSION = "1"


@dataclass(frozen=True)
class UserParts:
    """What the user owns on a page."""

    keys: dict[str, str] = field(default_factory=dict)
    """The user's own front matter keys and comments, each with its YAML as typed."""
    items: dict[str, list[Any]] = field(default_factory=dict)
    """Items that the user added to a generated list, such as `aliases`."""
    notes: str = ""

    def __bool__(self) -> bool:
        return bool(self.keys or self.items or self.notes)


@dataclass(frozen=True)
class Page:
    path: str
    front: dict[str, str | list[str]]
    """Flat. Empty values are left out."""
    body: str
    fields: dict[str, Value] = field(default_factory=dict, kw_only=True)
    """Extra front matter from an owner-defined page kind."""

    @cached_property
    def own_stamp(self) -> str:
        """The stamp of the page without any user content. `own_text` is the matching text."""
        return self.stamp(UserParts())

    @cached_property
    def own_text(self) -> str:
        return self.text(UserParts())

    def stamp(self, user: UserParts) -> str:
        """The stamp's version, then hashes of the path, the body and each front matter value."""
        marks = (
            value_mark(key, item)
            for key, value in self._fields(user).items()
            for item in (as_list(value) if key in GENERATED_KEYS else [value])
        )
        return " ".join([_STAMP_VERSION, path_mark(self.path), body_mark(self.body), *marks])

    def text(self, user: UserParts) -> str:
        fields, body = self._fields(user), self.body
        for key, items in user.items.items():
            fields[key] = [*fields.get(key, []), *(item for item in items if item not in fields.get(key, []))]
        if "type" in fields:
            fields[STAMP_KEY] = self.stamp(user) if user else self.own_stamp
        else:
            body += f'\n[{STAMP_KEY}]: # "{self.stamp(user)}"\n'
        notes = f"\n## Notes\n\n{user.notes}\n" if user.notes else ""
        return with_front_matter(fields, body + notes, "".join(user.keys.values()))

    def _fields(self, user: UserParts) -> dict[str, Any]:
        """The generated front matter, without the keys that the user already owns."""
        given = {key: value for key, value in self.front.items() if value} | self.fields
        return {key: _as_text(value) for key, value in given.items() if key not in user.keys}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def source_path(resource: object) -> str:
    """The path from the vault for a source page's `resource`, which format 2 gives from the page."""
    return str(resource).removeprefix("../../")


def path_mark(path: str) -> str:
    """Hash of the path. A copied or renamed page no longer matches its stamp, and so becomes the user's."""
    return digest(unicodedata.normalize("NFC", in_folder(path, WIKI)), length=6)


def body_mark(body: str) -> str:
    """Hash of the body, ignoring white space and line endings, which editors and git change."""
    return digest_bytes("".join(body.replace(" ", "").split()).encode(), 10)  # splitting into words is slow


def key_mark(key: object) -> str:
    """A letter for a generated key, or a hash of the name for an owner-defined field."""
    return GENERATED_KEYS.get(str(key)) or f"k{digest(str(key), length=6)}"


def value_mark(key: str, value: object) -> str:
    """Hash of a value, prefixed with the key's mark to distinguish an edited value from a key that the user added."""
    return key_mark(key) + _text_mark(str(value))


@lru_cache(maxsize=1 << 10)
def _text_mark(text: str) -> str:
    return digest("".join(text.split()), length=3)


def _as_text(value: Value) -> Value:
    if isinstance(value, list):
        return [safe.value(item) for item in value]
    return safe.value(value) if isinstance(value, str) else value
