"""Keep each node's rows and what it read, and mark the nodes that a change reaches. It imports nothing slow."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import groupby, islice
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, TypeVar

from pipeline.store.queries import Table
from pipeline.store.row_cache import RowCache

if TYPE_CHECKING:
    from pipeline.store.values import Values

V = TypeVar("V")
FILE = Table[None]("file")
"""A table without rows. A node depends on a path in it, and runs again when that file changes."""
_CLAIMS = "claim"
SAVED_AT_ONCE = 100
"""The nodes that share one statement, since a statement takes longer than a small node does."""
_LOT_BYTES = 1_000_000
_ON_DEMAND = "lint"
"""Queries whose names start with this run only on demand. Their stale rows are deleted."""
_VALUE, _PRESENCE, _WHOLE, _KEYS = "v", "p", "w", "k"
"""The ways of reading a table: a key's values, whether it has any, all rows, or all keys."""
_Read = tuple[str, str, str]
"""The way, the table's name and the key."""
_Place = tuple[str, str]
"""A table's name and a key."""
_way_of = itemgetter(0, 1)


class Store:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.ran: dict[str, int] = defaultdict(int)
        """The number of nodes of each query that were run."""
        self._watchers: dict[str, list[str]] = defaultdict(list)
        self._followed: dict[str, set[str]] = {}
        self._inputs: dict[str, Callable[[str], Any]] = {}
        self._cache = RowCache(partial(_keys, db))
        self._changes: dict[_Read, str] = {}
        self._reads: dict[int, str] = {}
        self._read_tables: set[str] = set()

    def watch(self, query: str, tables: Iterable[Table[Any]]) -> None:
        """Give the query a node for each key of these tables."""
        for table in tables:
            self._watchers[table.name].append(query)

    def follow(self, table: Table[Any]) -> set[str]:
        """A set that gains each key of the table whose rows change from now on."""
        return self._followed.setdefault(table.name, set())

    def provide(self, table: Table[V], look_up: Callable[[str], V], why: str) -> None:
        """Feed a table from outside the store, as with a setting. Each key in use is looked up again now."""
        self._inputs[table.name] = look_up
        nodes = [self.node(table.name, key, why.format(key)) for key in self.keys(table)]
        for node in nodes:
            if self._readers(_VALUE, table.name, node.key, most=1):
                node.add(table, node.key, look_up(node.key))
        self.save(nodes)
        self.flush()

    def mark(self, query: str, keys: Iterable[str], why: str) -> None:
        self._mark_each((query, key, why) for key in keys)

    def _mark_each(self, nodes: Iterable[tuple[str, str, str]]) -> None:
        self.db.executemany(
            "INSERT INTO node (query, key, why) VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET why = excluded.why WHERE why IS NULL OR why = x''",
            ((query, to_bytes(key), to_bytes(why)) for query, key, why in nodes),
        )

    def touch(self, table: Table[Any], key: str, why: str) -> None:
        """Make the readers of this key stale at the next `flush`."""
        self._changes.setdefault((_VALUE, table.name, key), why)

    def stale(self, query: str) -> dict[str, str]:
        """The keys of a query's stale nodes, in order, each with the change that caused it."""
        sql = "SELECT key, why FROM node INDEXED BY stale WHERE query = ? AND why IS NOT NULL ORDER BY key"
        return {to_text(key): to_text(why) for key, why in self.db.execute(sql, [query])}

    def forget(self, query: str) -> None:
        """Delete a query's nodes. Only for those that have no rows."""
        self.db.execute("DELETE FROM node WHERE query = ?", [query])

    def stale_queries(self) -> set[str]:
        found = self.db.execute("SELECT DISTINCT query FROM node INDEXED BY stale WHERE why IS NOT NULL")
        return {name for (name,) in found if not name.startswith(_ON_DEMAND)}

    def node(self, query: str, key: str, why: str = "") -> "Recorder":
        return Recorder(self, query, key, why)

    @contextmanager
    def step(self, query: str, key: str = "", why: str = "") -> Iterator["Recorder"]:
        """A node for work that cannot be a query, because it reads or writes files."""
        yield (node := self.node(query, key, why))
        self.save([node])

    def is_fresh(self, query: str, key: str = "") -> bool:
        sql = "SELECT 1 FROM node WHERE query = ? AND key = ? AND why IS NULL"
        return bool(self.db.execute(sql, [query, to_bytes(key)]).fetchone())

    def remembered(self, table: Table[V], key: str, work_out: Callable[["Recorder"], V]) -> V:
        """A row of one of lint's tables, worked out only if it is missing or stale."""
        if found := self.rows(table, key) if self.is_fresh(table.name, key) else None:
            return found[0]
        with self.step(table.name, key) as node:
            node.add(table, key, value := work_out(node))
        return value

    def rows(self, table: Table[V], key: str = "") -> list[V]:
        """Unlike a node's reads, those of the store itself are not recorded."""
        name, cache = table.name, self._cache
        if (found := cache.rows[name].get(key)) is not None:
            return found
        if name in cache.keys and key not in cache.keys[name] and name not in self._inputs:
            return []
        is_input = name in self._inputs
        loaded, stored_bytes = self._load(name, key, [] if is_input else cache.take_lot(name, key))
        if not loaded[key] and is_input:
            loaded[key].append(self._inputs[name](key))
            self._insert_input(name, key, loaded[key])
        elif not loaded[key]:
            cache.note_missing(name)
        cache.keep(name, loaded, stored_bytes)
        return loaded[key]

    def expect(self, keys: Sequence[str]) -> None:
        """Name the keys that will be read next, of whatever table, so that their rows are loaded a lot at a time.

        It replaces the keys expected before, and changes nothing but speed.
        """
        self._cache.expect(keys)

    def _load(self, name: str, key: str, lot: Sequence[str]) -> tuple[dict[str, list[Any]], int]:
        """The values of `key` and, unless they are large, of the others in its lot. Also their size as stored."""
        loaded: dict[str, list[Any]] = {each: [] for each in (key, *lot)}
        sql = f"SELECT value, key FROM row WHERE name = ? AND key IN {_slots(loaded)}"
        rows, size = [], 0
        for row in self.db.execute(sql, (name, *map(to_bytes, loaded))):
            rows.append(row)
            size += len(row[0])
            if lot and size > _LOT_BYTES:
                return self._load(name, key, [])
        rows.sort()  # by value, so that the order in which the nodes ran does not show
        for (_, of_key), values in zip(rows, self.values.load_all([data for data, _ in rows]), strict=True):
            loaded[to_text(of_key)] += values
        return loaded, size

    def has(self, table: Table[Any], key: str = "") -> bool:
        if (keys := self._cache.keys.get(table.name)) is not None:
            return key in keys
        if (found := self._cache.rows[table.name].get(key)) is not None:
            return bool(found)
        if not (is_there := self._count(table.name, to_bytes(key), most=1) > 0):
            self._cache.note_missing(table.name)
        return is_there

    def present(self, table: Table[Any], keys: Collection[str]) -> set[str]:
        """Those of a few keys that have a row."""
        sql = f"SELECT DISTINCT key FROM row WHERE name = ? AND key IN {_slots(keys)}"
        return {to_text(key) for (key,) in self.db.execute(sql, (table.name, *map(to_bytes, keys)))}

    def every(self, table: Table[V], most: int = -1) -> Iterator[tuple[str, V]]:
        found = self.db.execute("SELECT key, value FROM row WHERE name = ? ORDER BY key LIMIT ?", [table.name, most])
        rows = sorted(found)
        loaded = zip(rows, self.values.load_all([data for _, data in rows]), strict=True)
        return ((to_text(key), value) for (key, _), values in loaded for value in values)

    def keys(self, table: Table[Any]) -> list[str]:
        return _keys(self.db, table.name)

    def count(self, table: Table[Any]) -> int:
        """The number of a table's keys."""
        sql = "SELECT count(*) FROM (SELECT DISTINCT key FROM row WHERE name = ?)"
        return int(self.db.execute(sql, [table.name]).fetchone()[0])

    def tally(self, table: Table[Any]) -> dict[str, int]:
        """The number of nodes that have added to each key."""
        sql = "SELECT key, count(*) FROM row WHERE name = ? GROUP BY key"
        return {to_text(key): nodes for key, nodes in self.db.execute(sql, [table.name])}

    def flush(self) -> None:
        """Mark what the changes since the last flush have made stale."""
        self._write_reads()
        changes, self._changes = self._changes, {}
        self._cache.next_query()
        watched: dict[str, dict[str, str]] = defaultdict(dict)
        for (how, name, key), why in changes.items():
            if how in self._ways[name]:
                self.db.executemany(
                    "UPDATE node SET why = ? WHERE id = ? AND (why IS NULL OR why = x'')",
                    [(to_bytes(why), node) for node in self._readers(how, name, key)],
                )
            for query in self._watchers.get(name, ()) if how == _VALUE else ():
                watched[query][key] = watched[query].get(key) or why
        self._mark_each((query, key, why) for query, keys in watched.items() for key, why in keys.items())

    def commit(self) -> None:
        self.flush()
        sql = f"SELECT query, key FROM node INDEXED BY stale WHERE why IS NOT NULL AND query GLOB '{_ON_DEMAND}*'"
        self.save([self.node(query, to_text(key)) for query, key in self.db.execute(sql)])
        self.flush()
        self.db.execute("COMMIT")

    @cached_property
    def values(self) -> "Values":
        from pipeline.store.values import Values  # a build with nothing to do reads no row

        def load_claim(name: str) -> bytes:
            sql = "SELECT value FROM row WHERE name = ? AND key = ?"
            return bytes(next(self.db.execute(sql, (_CLAIMS, name.encode())), [b""])[0])

        return Values(load_claim)

    def save(self, nodes: Iterable["Recorder"]) -> None:
        """Store the nodes, some at a time. A node that has read and added nothing is deleted."""
        for query, alike in groupby(nodes, attrgetter("query")):
            while some := {to_bytes(node.key): node for node in islice(alike, SAVED_AT_ONCE)}:
                self._save(query, some)

    def _save(self, query: str, nodes: dict[bytes, "Recorder"]) -> None:
        db = self.db
        numbers: dict[bytes, int] = {}
        stored: dict[bytes, dict[_Place, bytes]] = defaultdict(dict)
        sql = "SELECT node.key, id, name, row.key, value FROM node LEFT JOIN row ON node = id WHERE query = ?"
        for name, number, table, key, data in db.execute(f"{sql} AND node.key IN {_slots(nodes)}", (query, *nodes)):
            numbers[name] = number
            if table:
                stored[name][table, to_text(key)] = data
        kept, dropped, gone, rows = [], [], [], []
        changes: dict[_Place, list[Any]] = {}  # the first reason, and the number of rows gained
        for name, node in nodes.items():
            is_kept = node.reads or node.added or node.is_provisional
            if name not in numbers and not is_kept:
                continue
            sql = "INSERT INTO node (query, key) VALUES (?, ?)"
            number = numbers.get(name) or db.execute(sql, (query, name)).lastrowid or 0
            if is_kept:
                kept.append((to_bytes(node.why) if node.is_provisional else None, number))
            else:
                dropped.append((number,))
            self._reads[number] = " ".join(sorted(_marks(node.reads)))
            old, new = stored.get(name, {}), self._rows_of(node)
            for place in old.keys() - new.keys():
                gone.append((place[0], to_bytes(place[1]), number))
                changes.setdefault(place, [node.why, 0])[1] -= 1
            for place, data in new.items():
                if old.get(place) != data:
                    rows.append((place[0], to_bytes(place[1]), number, data))
                    changes.setdefault(place, [node.why, 0])[1] += place not in old
        db.executemany("UPDATE node SET why = ? WHERE id = ?", kept)
        db.executemany("DELETE FROM node WHERE id = ?", dropped)
        db.executemany("DELETE FROM row WHERE name = ? AND key = ? AND node = ?", gone)
        db.executemany("REPLACE INTO row VALUES (?, ?, ?, ?)", sorted(rows))  # so that a table's rows lie together
        self._note_ways({way for node in nodes.values() for way in map(_way_of, node.reads)})
        for place, (why, gained) in changes.items():
            if place[0] != _CLAIMS:
                self._note_change(place, why, gained)
        if len(self._reads) >= 2_000:
            self._write_reads()

    def _rows_of(self, node: "Recorder") -> dict[_Place, bytes]:
        """What a node has added, encoded, with a row for each claim in it that the store does not have."""
        claims: dict[str, bytes] = {}
        rows = {place: self.values.dump(values, claims) for place, values in node.added.items()}
        rows.update(((_CLAIMS, key), data) for key, data in claims.items())
        return rows

    def _note_change(self, place: _Place, why: str, gained: int) -> None:
        name, key = place
        # A query that adds to a table after another has read it would leave that one stale until the next build.
        assert name not in self._read_tables or name.startswith(_ON_DEMAND), f"`{name}` is written after it is read"
        self._cache.note_change(name, key)
        if name in self._followed:
            self._followed[name].add(key)
        ways = self._ways[name]
        if _VALUE in ways or name in self._watchers:
            self._changes.setdefault((_VALUE, name, key), why)
        if _WHOLE in ways:
            self._changes.setdefault((_WHOLE, name, ""), why)
        if gained and _KEYS in ways:
            self._changes.setdefault((_KEYS, name, ""), why)
        if gained and _PRESENCE in ways and self._count(name, to_bytes(key), most=abs(gained) + 1) == max(gained, 0):
            self._changes.setdefault((_PRESENCE, name, key), why)

    def _insert_input(self, name: str, key: str, values: Sequence[Any]) -> None:
        self._cache.note_change(name, key)
        number = self.db.execute("INSERT INTO node (query, key) VALUES (?, ?)", (name, to_bytes(key))).lastrowid
        self.db.execute(
            "INSERT INTO row VALUES (?, ?, ?, ?)", (name, to_bytes(key), number, self.values.dump(values, {}))
        )

    def _write_reads(self) -> None:
        """Save the nodes' reads in order of id, or FTS5 would flush its index for each."""
        reads, self._reads = sorted(self._reads.items()), {}
        sql = "SELECT reads.rowid, marks FROM json_each(?) AS node CROSS JOIN reads ON reads.rowid = node.value"
        old = dict(self.db.execute(sql, [str([node for node, _ in reads])])) if reads else {}
        reads = [(node, marks) for node, marks in reads if old.get(node, "") != marks]
        self.db.executemany("DELETE FROM reads WHERE rowid = ?", [(node,) for node, _ in reads if node in old])
        self.db.executemany("INSERT INTO reads (rowid, marks) VALUES (?, ?)", [each for each in reads if each[1]])

    @cached_property
    def _ways(self) -> dict[str, set[str]]:
        """The ways in which each table has ever been read. A change needs no readers looked up for the others."""
        ways = defaultdict(set)
        for how, name in self.db.execute("SELECT how, name FROM way"):
            ways[name].add(how)
        return ways

    def _note_ways(self, ways: Iterable[tuple[str, str]]) -> None:
        for how, name in ways:
            self._read_tables.add(name)
            if how not in self._ways[name]:
                self._ways[name].add(how)
                self.db.execute("INSERT INTO way VALUES (?, ?)", (how, name))

    def _readers(self, how: str, name: str, key: str, most: int = -1) -> list[int]:
        sql = "SELECT rowid FROM reads WHERE reads MATCH ? LIMIT ?"
        return [node for (node,) in self.db.execute(sql, (*_marks([(how, name, key)]), most))]

    def _count(self, name: str, key: bytes, most: int) -> int:
        return len(
            self.db.execute("SELECT 1 FROM row WHERE name = ? AND key = ? LIMIT ?", (name, key, most)).fetchall()
        )


class Recorder:
    """A running node. It records what it reads and adds."""

    def __init__(self, store: Store, query: str, key: str, why: str) -> None:
        self._store, self.query, self.key, self.why = store, query, key, why
        self.is_provisional = False
        """Whether the node rests on a failed call, or on something not yet saved, and so must run again."""
        self.added: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self.reads: set[_Read] = set()

    def rows(self, table: Table[V], key: str = "") -> list[V]:
        self.reads.add((_VALUE, table.name, key))
        return self._store.rows(table, key)

    def get(self, table: Table[V], key: str = "") -> V | None:
        return rows[0] if (rows := self.rows(table, key)) else None

    def one(self, table: Table[V], key: str = "") -> V:
        return self.rows(table, key)[0]

    def has(self, table: Table[Any], key: str = "") -> bool:
        self.reads.add((_PRESENCE, table.name, key))
        return self._store.has(table, key)

    def every(self, table: Table[V], most: int = -1) -> list[tuple[str, V]]:
        self.depend(table, "", _WHOLE)
        return list(self._store.every(table, most))

    def keys(self, table: Table[Any]) -> list[str]:
        self.depend(table, "", _KEYS)
        return self._store.keys(table)

    def add(self, table: Table[V], key: str, value: V) -> None:
        self.added[table.name, key].append(value)

    def room_in(self, request: Any) -> int:
        raise NotImplementedError("only the node of a query has the prompts")

    def depend(self, table: Table[Any], key: str = "", how: str = _VALUE) -> None:
        self.reads.add((how, table.name, key))


def to_bytes(text: str) -> bytes:
    """Encode a key, which may be a file name that is not valid Unicode."""
    return text.encode("utf-8", "surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _slots(values: Collection[Any]) -> str:
    return f"({','.join('?' * len(values))})"


def _keys(db: sqlite3.Connection, name: str, most: int = -1) -> list[str]:
    sql = "SELECT DISTINCT key FROM row WHERE name = ? ORDER BY key LIMIT ?"
    return [to_text(key) for (key,) in db.execute(sql, (name, most))]


def _marks(reads: Iterable[_Read]) -> list[str]:
    """A hash of each read. A collision leaves a node stale for the next build, and 32 bits collide in a large vault."""
    import hashlib  # a build with nothing to do hashes nothing

    texts = [f"{how}{name}\0{key}".encode("utf-8", "surrogatepass") for how, name, key in reads]
    return [hashlib.blake2s(text).hexdigest()[:14] for text in texts]
