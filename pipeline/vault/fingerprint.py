"""Hashes that tell whether anything in a vault has changed. They import nothing slow."""

import marshal
import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from hashlib import file_digest

from pipeline.core.digests import digest, digest_bytes
from pipeline.vault.finding import Found, find_sources
from pipeline.vault.formats import size_limit
from pipeline.vault.layout import CONVERTED, LOCAL, NAMES, PROMPTS, QUESTIONS, REPLIES, SETTINGS, WIKI, State, Vault
from pipeline.vault.stores import FileFacts
from pipeline.vault.stores import code_digest as code_digest

CACHED = (REPLIES, NAMES, CONVERTED)
_STREAMED_BYTES = 1_000_000


class Census:
    """One look at a vault's files: each folder is listed once, when it is first asked for."""

    def __init__(self, vault: Vault, hashes: FileFacts[str] | None = None) -> None:
        self._vault = vault
        self._folders: dict[str, dict[str, State]] = {}
        self._states: dict[str, State] = {}
        self._found: Found | None = None
        self.hashes = hashes or FileFacts(vault, f"{LOCAL}/hashes.json", partial(_hash, vault))

    def again(self, folders: Iterable[str], touched: Collection[str]) -> "Census":
        """A new look, in which all but the `touched` files of these folders stand as they did in this one.

        So a file that someone else has changed meanwhile does not pass for the work of the build.
        """
        later = Census(self._vault, self.hashes)
        for folder in folders:
            states = later._folders[folder] = dict(self.states(folder))
            for path in (path for path in touched if path.startswith(f"{folder}/")):
                states.pop(path, None)
                with suppress(FileNotFoundError):
                    states[path] = self._vault.state(path)
            later._states |= states
        return later

    def states(self, folder: str) -> dict[str, State]:
        if folder not in self._folders:
            self._folders[folder] = self._vault.states(folder)
            self._states |= self._folders[folder]
        return self._folders[folder]

    def sources(self) -> Found:
        self._found = self._found or find_sources(self._vault)
        return self._found

    def hash_of(self, path: str) -> str:
        """The hash of a file's bytes. Empty if it is missing, too large or no regular file."""
        try:
            if not (state := self._states.get(path)):
                state = self._states[path] = self._vault.state(path)
            # On Windows, ctime is the time of creation, and a program can restore all the rest.
            return _hash(self._vault, path) if os.name == "nt" else self.hashes.of(path, state)
        except FileNotFoundError:
            return ""
        except OSError as error:  # the build reports it
            return str(error.errno)

    def inputs_digest(self) -> str:
        """Of this program, the settings, the prompts and the sources."""
        found = self.sources()
        # What is skipped is not compiled, but lint looks in it for secrets.
        unlinked = [path for path in found.skipped if not (self._vault.root / path).is_symlink()]
        contents = self._contents([SETTINGS, *sorted(self.states(PROMPTS)), *found.paths, *unlinked])
        return digest(code_digest(), contents, found.skipped, found.failed, found.missing)

    def cache_digest(self) -> str:
        """A cache file is named by its content. Its size and times only show that it may have been damaged since."""
        return digest([states_digest(self.states(folder)) for folder in CACHED])

    def wiki_digest(self) -> str:
        return self._contents([QUESTIONS, *sorted(path for path in self.states(WIKI) if path.endswith(".md"))])

    def _contents(self, paths: list[str]) -> str:
        return digest(paths, [*map(self.hash_of, paths)])


def states_digest(states: dict[str, State]) -> str:
    paths = sorted(states)
    # Version 2 writes equal values alike, whether or not they are one object.
    return digest_bytes(marshal.dumps([paths, [*map(states.get, paths)]], 2))


def inputs_digest(vault: Vault) -> str:
    return Census(vault).inputs_digest()


# No stage calls these three, which stay because they were released.
def cache_digest(vault: Vault) -> str:
    return Census(vault).cache_digest()


def wiki_digest(vault: Vault) -> str:
    return Census(vault).wiki_digest()


def cache_stats(vault: Vault) -> list[tuple[str, str]]:
    """Each cache file, with its size and time."""
    states = (item for folder in CACHED for item in sorted(vault.states(folder).items()))
    return [(path, f"{size} {modified}") for path, (_, modified, size, _) in states]


def _hash(vault: Vault, path: str) -> str:
    if not vault.is_file(path) or (size := vault.stat(path).st_size) > size_limit(path):
        return ""
    if size < _STREAMED_BYTES:
        return digest_bytes(vault.read_bytes(path))
    with (vault.root / path).open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest()[:32]
