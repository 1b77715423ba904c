"""The search index file: its tables, connections and freshness checks. Keep this module's imports fast."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pipeline.core.errors import cannot_write as cannot_write
from pipeline.store.database import FOR_WRITING
from pipeline.vault.layout import LOCAL, Vault

FOLDER = f"{LOCAL}/search"
OWN_PAGE = "own page"
NOT_EVIDENCE = ("answer", OWN_PAGE)
"""The kinds of unit that can be found, and never support a statement."""
RELIABLE = "status != 'unreliable'"
"""The units that the owner has not set aside as unreliable."""
MAY_BE_RULE = "(kind = 'preference' OR text LIKE '%never%' OR text LIKE '%always%')"
_FILE = f"{FOLDER}/index.sqlite"
_VERSION = 3
"""Raise it when the tables or the tokens change."""
_TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value);
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp, page, title, chars, digest, tags);
CREATE TABLE IF NOT EXISTS names (opening TEXT, name TEXT, source INTEGER);
CREATE TABLE IF NOT EXISTS sections (id INTEGER PRIMARY KEY, source INTEGER, text TEXT);
CREATE TABLE IF NOT EXISTS units (
    id INTEGER PRIMARY KEY, source INTEGER, section INTEGER, start, stop, line, kind TEXT, text TEXT, quote TEXT,
    place, date, time, project TEXT, status TEXT, claim TEXT, ended_by, page, reference DEFAULT 0
);
CREATE TABLE IF NOT EXISTS mentions (topic TEXT, page TEXT, unit INTEGER, source INTEGER);
CREATE TABLE IF NOT EXISTS forms (stem TEXT, word TEXT, sections INTEGER, PRIMARY KEY (stem, word)) WITHOUT ROWID;
CREATE VIRTUAL TABLE IF NOT EXISTS unit_words USING fts5(text, context, tokenize="{_TOKENIZER}");
CREATE VIRTUAL TABLE IF NOT EXISTS section_words USING fts5(text, tokenize="{_TOKENIZER}");
CREATE INDEX IF NOT EXISTS names_by_opening ON names (opening);
CREATE INDEX IF NOT EXISTS names_by_source ON names (source);
CREATE INDEX IF NOT EXISTS sections_by_source ON sections (source);
CREATE INDEX IF NOT EXISTS units_by_section ON units (section);
CREATE INDEX IF NOT EXISTS units_by_source ON units (source);
CREATE INDEX IF NOT EXISTS units_by_claim ON units (claim);
CREATE INDEX IF NOT EXISTS units_by_kind ON units (kind, project, date, time, ended_by, source, {MAY_BE_RULE});
CREATE INDEX IF NOT EXISTS units_to_filter ON units (id, reference, source, date, project);
CREATE INDEX IF NOT EXISTS units_that_refer ON units (id) WHERE reference;
CREATE INDEX IF NOT EXISTS mentions_by_topic ON mentions (topic);
CREATE INDEX IF NOT EXISTS mentions_by_page ON mentions (page);
CREATE INDEX IF NOT EXISTS mentions_by_source ON mentions (source);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_WAIT_SECONDS = 600
_spares: dict[Path, tuple[str, sqlite3.Connection]] = {}
"""By vault: the URI of an in-memory index that replaces the file, and the connection that keeps it alive."""


class NoIndex(Exception):
    """The index is missing, damaged, or behind a wiki that was built elsewhere."""


@contextmanager
def reading(vault: Vault, *, fresh: bool = True) -> Iterator[sqlite3.Connection]:
    """Open a consistent view of the index. Raises NoIndex, also if damage shows only during a query."""
    spare = _spares.get(vault.root)
    if not spare and not vault.is_file(_FILE):
        raise NoIndex
    try:
        with closing(_connect(spare[0]) if spare else _connect_to_read(vault)) as db:
            db.execute("BEGIN")
            built_for = fact(db, "wiki") if _version(db) == _VERSION else None
            if built_for is None or (fresh and built_for != _wiki_mark(vault)):
                raise NoIndex
            yield db
    except sqlite3.DatabaseError as error:
        if not cannot_write(error):
            discard(vault)
        raise NoIndex from error


@contextmanager
def writing(vault: Vault) -> Iterator[sqlite3.Connection]:
    """Write in one transaction, so that a killed build leaves the old index."""
    (vault.root / FOLDER).mkdir(parents=True, exist_ok=True)
    with closing(_connect(vault.root / _FILE)) as db:
        db.executescript(f"{FOR_WRITING}; PRAGMA cache_size = -32000")
        if _version(db) == 0:
            db.executescript(_TABLES)
        elif _version(db) != _VERSION:
            raise sqlite3.DatabaseError("the index is of another version")
        db.execute("BEGIN IMMEDIATE")
        yield db
        db.execute("COMMIT")
    _spares.pop(vault.root, None)


@contextmanager
def writing_spare(vault: Vault) -> Iterator[sqlite3.Connection]:
    """For a vault that cannot be written: a copy of its index in memory, which this process reads from then on."""
    db = _connect(address := f"file:{os.urandom(8).hex()}?mode=memory&cache=shared")
    with suppress(NoIndex), reading(vault, fresh=False) as old:
        if old.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
            old.backup(db)
    db.executescript(_TABLES)
    db.execute("BEGIN")
    yield db
    db.execute("COMMIT")
    _spares[vault.root] = address, db


def is_current(vault: Vault) -> bool:
    with suppress(NoIndex), reading(vault):
        return True
    return False


def is_as_built(vault: Vault) -> bool:
    """Whether the index is current, and was last written by a build."""
    with suppress(NoIndex), reading(vault) as db:
        return fact(db, "by") == "build"
    return False


def mark_current(db: sqlite3.Connection, vault: Vault, *, by_build: bool, since: int) -> None:
    """Record that the index matches the wiki. `since` is when reading of the sources began, in nanoseconds."""
    set_fact(db, "since", str(since))
    set_fact(db, "wiki", _wiki_mark(vault))
    set_fact(db, "by", "build" if by_build else "other")


def has_changed(db: sqlite3.Connection, vault: Vault, path: str) -> bool:
    """Whether a source may have changed since it was indexed. A note indexed ahead of a build counts as unchanged."""
    if not vault.is_file(path):
        return True
    stat, is_read = vault.stat(path), db.execute("SELECT stamp != '' FROM sources WHERE path = ?", [path]).fetchone()[0]
    return bool(is_read) and (stat.st_mtime_ns if os.name == "nt" else stat.st_ctime_ns) > int(fact(db, "since") or 0)


def fact(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT value FROM facts WHERE name = ?", [name]).fetchone()
    return str(row[0]) if row else None


def set_fact(db: sqlite3.Connection, name: str, value: str) -> None:
    db.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])


def discard(vault: Vault) -> None:
    _spares.pop(vault.root, None)
    for path in vault.files(FOLDER):
        with suppress(OSError):
            vault.remove(path)


def _connect(where: Path | str) -> sqlite3.Connection:
    """`where` is a file or a URI."""
    is_uri = isinstance(where, str)
    db = sqlite3.connect(where, timeout=_WAIT_SECONDS, isolation_level=None, uri=is_uri, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA temp_store = MEMORY")
    return db


def _connect_to_read(vault: Vault) -> sqlite3.Connection:
    """Connect to read. If SQLite cannot create its WAL files, open as immutable, unless a write is under way."""
    db = _connect(file := vault.root / _FILE)
    try:
        _version(db)
    except sqlite3.DatabaseError as error:
        db.close()
        if not cannot_write(error) or (vault.is_file(log := f"{_FILE}-wal") and vault.stat(log).st_size):
            raise
        return _connect(f"{file.absolute().as_uri()}?immutable=1")
    return db


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _wiki_mark(vault: Vault) -> str:
    """A fingerprint of the wiki's index and log. Builds that change a page add to the log, so a pull shows here."""
    stats = (vault.stat(path) for path in (vault.index, vault.log) if vault.is_file(path))
    return " ".join(f"{stat.st_size}:{stat.st_mtime_ns}" for stat in stats)
