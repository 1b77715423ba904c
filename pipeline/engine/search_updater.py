"""Bring the search index in line with the store."""

import os
from functools import partial
from sqlite3 import Connection

from pipeline.link.shared_queries import GAP
from pipeline.link.view import Lookup
from pipeline.search import catalog
from pipeline.store.database import fact, set_fact
from pipeline.store.nodes import Store
from pipeline.vault.layout import Vault

_REVISION = "search revision"


class SearchUpdater:
    """The two files are committed apart, so both record the revision at which they last agreed."""

    def __init__(self, vault: Vault, store: Store, began: int) -> None:
        """Make it before any query runs. `began` is when reading of the sources began, in nanoseconds."""
        self._vault, self._store, self._began = vault, store, began
        self._revision, self._changed = fact(store.db, _REVISION), store.follow(catalog.STAMP)
        set_fact(store.db, _REVISION, "")  # in case this run changes the store and not the index

    def update(self, *, by_build: bool, is_last: bool = True) -> None:
        """`is_last` says that no query will run after this."""
        store, revision = self._store, catalog.Revision(self._revision, os.urandom(8).hex(), self._changed)
        entries, gaps = Lookup(self._entry, partial(store.keys, catalog.STAMP)), [n for _, (_, n) in store.every(GAP)]
        store.expect(sorted(self._changed))
        catalog.update_index(self._vault, entries, gaps, by_build=by_build, since=self._began, revision=revision)
        self._revision = revision.name
        self._changed.clear()
        set_fact(store.db, _REVISION, revision.name * is_last)

    def _entry(self, path: str) -> catalog.Entry | None:
        def insert(db: Connection, stamp: str) -> None:
            catalog.insert_entry(self._store.node("", path), db, stamp)

        return next(((stamp, insert) for stamp in self._store.rows(catalog.STAMP, path)), None)
