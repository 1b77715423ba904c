"""The reply cache: one file per reply, named by hashes of its request and its content."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from operator import itemgetter
from typing import Any

from pydantic_core import to_json

from pipeline.core.digests import digest
from pipeline.model.prompts import Call
from pipeline.model.replies import Reply
from pipeline.vault.layout import REPLIES, Vault

Entry = dict[str, Any]

_NAME = re.compile(r"/[0-9a-f]{32}-[0-9a-f]{12}-[0-9a-f]{8}\.json$")
_KEY, _SUBJECT, _CONTENT = slice(-59, -27), slice(-26, -14), slice(-13, -5)
"""The three hashes in that name."""


class _Index(dict[str, list[str]]):
    """Looks up cache files by one hash in their names. Uses bisection, since a small build makes few lookups."""

    def __init__(self, files: list[str], part: slice) -> None:
        self._files, self._hash = files, itemgetter(part)

    def __missing__(self, wanted: str) -> list[str]:
        start, stop = (find(self._sorted, wanted, key=self._hash) for find in (bisect_left, bisect_right))
        return sorted(filter(_NAME.search, self._sorted[start:stop]))

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._files, key=self._hash)


class ReplyCache:
    """Two machines that answer one request write identical or differently named files, so git never conflicts.

    If a request has several files, the one whose name sorts first wins.
    """

    def __init__(
        self,
        vault: Vault,
        warn: Callable[[str], None],
        folder: str = REPLIES,
        files: Iterable[str] | None = None,
    ) -> None:
        """Pass `files` if the folder has already been listed."""
        self._vault, self._warn, self._folder = vault, warn, folder
        self._damaged: set[str] = set()
        self.written: list[str] = []
        self._files = [*(vault.states(folder) if files is None else files)]
        self._by_key, self._by_subject = _Index(self._files, _KEY), _Index(self._files, _SUBJECT)

    @cached_property
    def paths(self) -> list[str]:
        return sorted(filter(_NAME.search, self._files))

    def answers_with(self, path: str) -> bool:
        """Whether `path` is the entry that `get` returns for its key."""
        return (hit := self.get(path[_KEY])) is not None and hit[0] == path

    def get(self, key: str) -> tuple[str, Entry] | None:
        return self._first_intact(self._by_key[key])

    def has_subject(self, subject: str) -> bool:
        return bool(self._by_subject[subject])

    def same_subject(self, call: Call) -> list[tuple[str, Entry]]:
        """Cached replies to the same material under any prompt or model, with offline replies last."""
        found = (self._first_intact([path]) for path in self._by_subject[call.subject])
        return sorted(filter(None, found), key=lambda item: (item[1]["backend"] == "offline", item[0]))

    def put(self, call: Call, reply: Reply) -> None:
        entry = {"backend": call.engine.backend, "model": call.engine.model, "reply": reply.model_dump()}
        name = f"{call.key}-{call.subject}-{digest(entry, length=8)}"
        path = f"{self._folder}/{call.request.name}/{name[0]}/{name}.json"
        self._vault.write(path, to_json(entry, indent=1) + b"\n")
        self.written.append(path)
        self._damaged.discard(path)
        self._by_key[call.key] = sorted({path, *self._by_key[call.key]})
        self._by_subject[call.subject] += [path]

    def _first_intact(self, paths: Iterable[str]) -> tuple[str, Entry] | None:
        for path in paths:
            if path in self._damaged:
                continue
            try:
                entry = json.loads(self._vault.read_bytes(path))
            except ValueError:
                entry = None
            if digest(entry, length=8) == path[_CONTENT]:
                return path, entry
            self._damaged.add(path)
            self._warn(f"{path} is damaged and was ignored. Restore it from git, or `wikimake gc` removes it.")
        return None


def key_of(path: str) -> str:
    return path[_KEY] if _NAME.search(path) else ""
