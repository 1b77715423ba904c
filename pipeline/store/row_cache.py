"""Keep loaded rows in memory, within a bound. It imports nothing slow."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

_MOST_BYTES, _BYTES_A_KEY = 16_000_000, 50
"""The bound, counted as the rows are stored. Loaded, they take some ten times as much."""
_FEWEST_MISSES, _KEYS_A_MISS, _MOST_KEYS = 64, 8, 1 << 16
"""A table's keys are listed once looking for missing ones has taken about as long as listing would."""
_LOADED_AT_ONCE = 100


class RowCache:
    def __init__(self, list_keys: Callable[[str, int], list[str]]) -> None:
        """`list_keys` gives the first so many keys of a table."""
        self.rows: dict[str, dict[str, list[Any]]] = defaultdict(dict)
        self.keys: dict[str, set[str]] = {}
        """All the keys of those tables that are often asked for one which they lack."""
        self._list_keys = list_keys
        self._bytes: dict[str, int] = defaultdict(int)
        self._all_bytes = 0
        self._misses: dict[str, int] = defaultdict(int)
        self._in_use: set[str] = set()
        self._lot_of: dict[str, tuple[Sequence[str], set[str]]] = {}
        """For each expected key: its lot, and the tables for which that has been taken."""

    def expect(self, keys: Sequence[str]) -> None:
        from pipeline.core.split import in_lots  # a build with nothing to do expects no key

        self._lot_of = {}
        for lot in in_lots(keys, _LOADED_AT_ONCE):
            self._lot_of |= dict.fromkeys(lot, (lot, set()))

    def take_lot(self, table: str, key: str) -> list[str]:
        """The keys to load along with `key`. A table gets each lot once, since it may prove too large to load."""
        lot, taken_for = self._lot_of.get(key, ((), set()))
        if table in taken_for:
            return []
        taken_for.add(table)
        return [each for each in lot if each not in self.rows[table]]

    def keep(self, table: str, rows: dict[str, list[Any]], stored_bytes: int) -> None:
        """When the cache is full, the largest table goes, but those that the running query has loaded go last."""
        self._in_use.add(table)
        self.rows[table].update(rows)
        size = _BYTES_A_KEY * len(rows) + stored_bytes
        self._bytes[table] += size
        self._all_bytes += size
        while self._all_bytes > _MOST_BYTES:
            dropped = max(self._bytes, key=lambda name: (name not in self._in_use, self._bytes[name]))
            self._all_bytes -= self._bytes.pop(dropped)
            del self.rows[dropped]

    def note_missing(self, table: str) -> None:
        """Count a look for a key that the table lacks. Listing its keys is tried whenever the count has doubled."""
        misses = self._misses[table] = self._misses[table] + 1
        most = misses * _KEYS_A_MISS
        is_power_of_two = misses.bit_count() == 1
        is_due = is_power_of_two and misses >= _FEWEST_MISSES and most <= _MOST_KEYS
        if is_due and len(keys := self._list_keys(table, most)) < most:
            self.keys[table] = set(keys)

    def note_change(self, table: str, key: str) -> None:
        self.rows[table].pop(key, None)
        self._misses.pop(table, None)
        self.keys.pop(table, None)

    def next_query(self) -> None:
        self._in_use.clear()
