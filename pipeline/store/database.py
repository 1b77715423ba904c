"""Open the store's file, or a temporary stand-in, in one transaction. It imports nothing slow."""

import os
import sqlite3
import sys
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import pipeline
from pipeline.core.errors import cannot_write
from pipeline.vault.folder_listing import Listing
from pipeline.vault.layout import LOCAL, Vault

FILE = f"{LOCAL}/store.sqlite"
_TABLES = {
    "fact": "TABLE fact (name TEXT PRIMARY KEY, value)",
    "folder": "TABLE folder (path BLOB PRIMARY KEY, names BLOB, states BLOB)",
    "file": "TABLE file (path BLOB PRIMARY KEY, hash TEXT) WITHOUT ROWID",
    # A node is stale while it has a `why`.
    "node": "TABLE node (id INTEGER PRIMARY KEY, query TEXT, key BLOB, why BLOB, UNIQUE (query, key))",
    "row": "TABLE row (name TEXT, key BLOB, node INTEGER, value BLOB, UNIQUE (name, key, node))",
    # What a node has read is a text of short hashes. A full-text index leads from one back to its readers.
    "reads": "VIRTUAL TABLE reads USING fts5(marks, detail=none, columnsize=0, tokenize=ascii)",
    "way": "TABLE way (how TEXT, name TEXT)",
}
_INDEXES = ("stale ON node (query) WHERE why IS NOT NULL", "owned ON row (node)")
FOR_WRITING = (
    "PRAGMA page_size = 16384;"  # fewer system calls; it applies only to a new file, and only if it comes first
    "PRAGMA secure_delete = ON;"  # retracted text must not stay behind in free pages
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"  # other commands are not to wait for a build
)
"""How the store and the search index are both set up."""
_WAIT_SECONDS = 600
_PROGRAM = Vault(Path(pipeline.__file__).parent)


class Damaged(Exception):
    """The store does not hold what was written to it."""


@cache
def code_digest() -> str:
    """A hash of this program, and of the versions of Python and of the installed packages."""
    from pipeline.core.digests import digest_bytes  # slow to import

    files = sorted(prefix + name for prefix, found in _code_listings() for name in found.files())
    code = b"".join(_PROGRAM.read_bytes(path) for path in files if path.endswith((".py", ".j2")))
    if _code_states() != _states_now():  # this process has outlived an upgrade, and no other may trust its results
        return os.urandom(16).hex()
    return digest_bytes(code + os.fsencode(" ".join(installed_versions())))


@cache
def _code_states() -> str:
    """The times and sizes of what `code_digest` reads, at first use. If they are as stored, so is the digest."""
    return _states_now()


def _states_now() -> str:
    return repr((_code_listings(), installed_versions()))


def _code_listings() -> list[tuple[str, Listing]]:
    return [*_PROGRAM.listings("", _Bytecode())]


class _Bytecode:
    def __contains__(self, folder: object) -> bool:
        return str(folder).endswith("__pycache__/")


def installed_versions() -> list[str]:
    """Python's and the packages' versions, from folder names: reading metadata would take longer than a no-op build."""
    found = {sys.version}
    for folder in (folder for folder in sys.path if folder.endswith("-packages")):
        with suppress(OSError):
            found.update(name for name in os.listdir(folder) if name.endswith(("-info", ".egg")))  # noqa: PTH208
    return sorted(found)


def connect(vault: Vault, *, wait: bool) -> sqlite3.Connection:
    """Open the store. If it is read-only, or in use and `wait` is false, open a temporary copy."""
    for _ in range(2):
        try:
            (vault.root / LOCAL).mkdir(parents=True, exist_ok=True)
            return _begin(vault.root / FILE, _WAIT_SECONDS * wait)
        except (sqlite3.DatabaseError, OSError) as error:
            if cannot_write(error) or getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                break
            discard(vault)
    address = (vault.root / FILE).absolute().as_uri()
    # A reader makes two files beside the store. Where it cannot, it does without.
    for access in ("mode=ro", "immutable=1"):
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(f"{address}?{access}", uri=True)) as original:
            return _begin("", 0, original) if fact(original, "code") else scratch()
    return scratch()


def scratch(*, in_memory: bool = False) -> sqlite3.Connection:
    """An empty store that is not kept."""
    return _begin(":memory:" if in_memory else "", 0)


def discard(vault: Vault) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            vault.remove(FILE + suffix)


def clear(db: sqlite3.Connection) -> None:
    for name, definition in _TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {name}")
        db.execute(f"CREATE {definition}")
    for definition in _INDEXES:
        db.execute(f"CREATE INDEX {definition}")
    set_fact(db, "code", code_digest())
    set_fact(db, "code states", _code_states())


def fact(db: sqlite3.Connection, name: str) -> str:
    return next((str(value) for (value,) in db.execute("SELECT value FROM fact WHERE name = ?", [name])), "")


def set_fact(db: sqlite3.Connection, name: str, value: str) -> None:
    if fact(db, name) != value:
        db.execute("REPLACE INTO fact VALUES (?, ?)", [name, value])


def _begin(where: Path | str, timeout: float, original: sqlite3.Connection | None = None) -> sqlite3.Connection:
    db = sqlite3.connect(where, timeout=timeout, isolation_level=None, check_same_thread=False)
    try:
        if original:
            original.backup(db)
        db.executescript(f"{FOR_WRITING}; PRAGMA cache_size = -64000; PRAGMA trusted_schema = OFF; BEGIN IMMEDIATE")
        is_new = not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'fact'").fetchone()
        if is_new or (fact(db, "code states") != _code_states() and fact(db, "code") != code_digest()):
            clear(db)
        set_fact(db, "code states", _code_states())
    except sqlite3.Error:
        db.close()
        raise
    return db
