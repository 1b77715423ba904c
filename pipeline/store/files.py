"""Find the files that have changed since the store last saw them. It imports nothing slow."""

import json
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from sqlite3 import DatabaseError
from typing import TypeVar

from pipeline.store import database
from pipeline.store.nodes import FILE, Store, to_bytes, to_text
from pipeline.vault.file_types import size_limit
from pipeline.vault.folder_listing import Listing, State
from pipeline.vault.layout import CACHE, CACHED, CONVERTED, PROMPTS, QUESTIONS, SETTINGS, UNLOCKED, Vault

COARSEST_CLOCK_NS = 3 * 10**9
"""A file that changed this recently can change again and keep its times. As in git, it is hashed again next time."""
CHANGED = "changed file"
"""The name of the nodes that stand for a change which no build has looked into yet."""
ANY_FILE = "*"
"""The key of FILE that changes with every file."""
_TOP = "."
_UNSETTLED: State = 0, 0, 0, 1
T = TypeVar("T")
_STREAMED_BYTES = 1_000_000
_WORTH_KEEPING, _COMPARED_IN_A_HASH = 200, 5


class Files:
    """One scan of the folders that a build reads or writes."""

    def __init__(self, vault: Vault, store: Store, earlier: "Files | None" = None) -> None:
        """`earlier` spares listing the folders again, if no command has finished with the store since."""
        self._vault, self.store, self._db = vault, store, store.db
        self._began, self._turn = time.time_ns(), database.fact(store.db, "turn")
        self.idle_mark = idle_mark(vault)
        self._listings: dict[str, Listing] = {}
        self._written: dict[str, dict[str, bool]] = {}
        self.work = 0.0
        """The files that were hashed, and as many more as took the time of comparing the changed folders."""
        self._own = (*CACHED, PROMPTS, vault.wiki)
        if earlier and earlier._turn == self._turn and earlier._vault == vault:
            self._began, self._listings = earlier._began, earlier._listings
        else:
            top = (path for path in (SETTINGS, QUESTIONS) if vault.holds(path))
            self._listings[_TOP] = Listing.of({path: vault.state(path) for path in top})
        self.scan(json.loads(database.fact(store.db, "roots") or "[]"))

    def scan(self, roots: list[str]) -> None:
        """Scan the vault's own folders and the source folders in `roots`, and mark what has changed."""
        for folder in (*self._own, *roots):
            self._listings.update(self._vault.listings(folder, self._listings))
        database.set_fact(self._db, "roots", json.dumps(roots))
        stored = {to_text(path): Listing(*found) for path, *found in self._db.execute("SELECT * FROM folder")}
        for folder in stored.keys() | self._listings.keys():
            now = self._listings.get(folder)
            # On Windows, ctime is the time of creation, and a program can restore all the rest.
            is_trusted = os.name != "nt" or folder.startswith(CACHE)
            if not is_trusted or stored.get(folder) != now:
                self._compare(folder, _states(stored.get(folder)), _states(now), is_trusted)
        self.store.flush()

    def paths(self, folder: str) -> Iterator[str]:
        below = [item for item in self._listings.items() if item[0].startswith(f"{folder}/")]
        return (prefix + name for prefix, found in below for name in found.files())

    def is_watched(self, path: str) -> bool:
        return path.rpartition("/")[0] + "/" in self._listings and "/." not in f"/{path}"

    def is_own(self, path: str) -> bool:
        """Whether a path is one of wikimake's own files, and so never a source."""
        return path in (SETTINGS, QUESTIONS) or path.startswith(tuple(f"{own}/" for own in self._own))

    def knows(self, path: str) -> bool:
        return bool(self._known_hash(path))

    def learn(self, path: str) -> None:
        """Hash a source before it is read. The others in its folder may be ignored, and large."""
        self._set_hash(path, self._hash(path))

    def wrote(self, path: str, content: str | None = None) -> None:
        """Record a written file, so that no scan takes it for a change. `content` is its hash, or empty."""
        self._set_hash(path, content := self._hash(path) if content is None else content)
        self._touch(path, f"{path} was written")
        folder, _, name = path.rpartition("/")
        self._written.setdefault(f"{folder}/", {})[name] = bool(content)

    def finish(self) -> None:
        """Mark the written files for hashing in the next scan, since they may have been changed or removed by then."""
        for folder, names in self._written.items():
            stored = self._db.execute("SELECT names, states FROM folder WHERE path = ?", [to_bytes(folder)]).fetchone()
            states = (_states(stored and Listing(*stored)) or {}) | dict.fromkeys(names, _UNSETTLED)
            self._set_states(folder, {name: state for name, state in states.items() if names.get(name, True)})
        database.set_fact(self._db, "turn", os.urandom(8).hex())

    def _compare(
        self, folder: str, before: dict[str, State] | None, now: dict[str, State] | None, is_trusted: bool
    ) -> None:
        prefix = "" if folder == _TOP else folder
        is_own = folder == _TOP or self.is_own(folder)
        if (before is None or now is None) and not is_own:
            self._note(folder, "")
        old, new = before or {}, dict(now or {})
        self.work += len(new) / _COMPARED_IN_A_HASH
        for name in old.keys() - new.keys():
            self._set_hash(prefix + name, "")
            self._note(prefix + name, "was removed")
        for name, state in [item for item in new.items() if not is_trusted or old.get(item[0]) != item[1]]:
            path = prefix + name
            known = self._known_hash(path)
            found = self._hash(path) if known or is_own else ""
            if not found or found != known:
                self._set_hash(path, found)
                self._note(path, "changed" if name in old else "is new")
            if max(state[:2]) >= self._began - COARSEST_CLOCK_NS:
                new[name] = _UNSETTLED
        if now is None:
            self._db.execute("DELETE FROM folder WHERE path = ?", [to_bytes(folder)])
        elif before is None or list(new.items()) != list(old.items()):
            self._set_states(folder, new)

    def _note(self, path: str, what: str) -> None:
        why = f"{path} {what or 'changed'}"
        self.store.mark(CHANGED, [path] * (path != self._vault.log), why)
        self._touch(path, why)

    def _touch(self, path: str, why: str) -> None:
        for key in (path, ANY_FILE, *[CONVERTED] * path.startswith(CONVERTED)):
            self.store.touch(FILE, key, why)

    def _set_states(self, folder: str, states: dict[str, State]) -> None:
        self._db.execute("REPLACE INTO folder VALUES (?, ?, ?)", [to_bytes(folder), *Listing.of(states)])

    def _known_hash(self, path: str) -> str:
        return str(next(self._db.execute("SELECT hash FROM file WHERE path = ?", [to_bytes(path)]), [""])[0])

    def _set_hash(self, path: str, value: str) -> None:
        if value:
            self._db.execute("REPLACE INTO file VALUES (?, ?)", [to_bytes(path), value])
        else:
            self._db.execute("DELETE FROM file WHERE path = ?", [to_bytes(path)])

    def _hash(self, path: str) -> str:
        """A file's hash. Empty if it is missing, too large, unreadable or not a regular file."""
        vault, self.work = self._vault, self.work + 1
        with suppress(OSError):
            if vault.is_file(path) and (size := vault.stat(path).st_size) <= size_limit(path):
                return _digest_of(vault, path, size)
        return ""


def _digest_of(vault: Vault, path: str, size: int) -> str:
    from hashlib import file_digest  # a build with nothing to do hashes nothing

    from pipeline.core.digests import digest_bytes

    if size < _STREAMED_BYTES:
        return digest_bytes(vault.read_bytes(path))
    with (vault.root / path).open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()[:32]


def idle_mark(vault: Vault) -> bytes:
    """It stays the same until a build begins. Empty while one runs, and after one was killed."""
    with suppress(OSError):
        return vault.read_bytes(UNLOCKED)
    return b""


def peek(vault: Vault, use: Callable[[Files], T], *, keeps: bool = False) -> T | None:
    """For a command that hopes to do without a build: the store, with the changes marked. None if there is none.

    Unless it `keeps` what it adds, it writes only to spare the next command a long scan.
    """
    if vault.is_file(database.FILE):
        with suppress(DatabaseError, database.Damaged), closing(database.connect(vault, wait=False)) as db:
            result = use(files := Files(vault, Store(db)))
            with suppress(DatabaseError):
                if keeps or files.work >= _WORTH_KEEPING:
                    files.store.commit()
            return result
    return None


def _states(listing: Listing | None) -> dict[str, State] | None:
    try:
        return listing.states() if listing else None
    except (ValueError, TypeError, AttributeError, struct.error) as error:
        raise database.Damaged from error
