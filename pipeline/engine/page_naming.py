"""Give pages their paths and titles. This is not a query, because it writes the committed name records."""

from collections.abc import Callable, Iterable

from pipeline.link.tables import PageFamily
from pipeline.link.view import Lookup
from pipeline.pages.names import NameRecords, Record, case_blind
from pipeline.store.nodes import Recorder, Store
from pipeline.store.queries import Table
from pipeline.vault.layout import Vault

_RECORD = Table[tuple[int, str, str, tuple[()], str]]("record")  # one of its keys
_RESERVED = Table[str]("reserved")  # a path, whatever its case
_HOLDER = Table[str]("holder")  # a family and a path: the key of the request that has it


class StoredRecords(NameRecords):
    """Name records that are looked up in the store one at a time, not all loaded."""

    def __init__(self, vault: Vault, is_users: Callable[[str], bool], store: Store) -> None:
        super().__init__(vault, is_users, ())
        self._store = store

        def latest(key: str) -> Record | None:
            return Record(*max(rows)) if (rows := store.rows(_RECORD, key)) else None

        self._latest = Lookup(latest)
        self.paths = Lookup[str, bool](lambda path: path in store.rows(_RESERVED, case_blind(path)) or None)

    def read(self, files: Iterable[str]) -> None:
        """Update the store from these record files, which are new, changed or gone."""
        self._store.save(map(self._node_of, files))

    def _node_of(self, file: str) -> Recorder:
        node = self._store.node(_RECORD.name, file)
        if record := self._load(file):
            node.add(_RESERVED, case_blind(record.path), record.path)
            for key in record.keys:
                node.add(_RECORD, key, (record.turn, record.path, record.title, (), file))
        return node

    def name(self, naming: PageFamily, *, saves: bool, is_shown: Callable[[str], bool] | None = None) -> None:
        """Name the pages whose requests have changed, and any page that holds a path which one of them may take."""
        store, family = self._store, naming.names.name
        store.flush()
        stale = store.stale(family)
        store.expect([*stale])
        wanted = {
            self.path_of(key) for each in stale for request in store.rows(naming.requests, each) for key in request.keys
        }
        rivals = {key for path in wanted for key in store.rows(_HOLDER, family + path)}
        keys = sorted({*stale, *rivals, *(store.keys(naming.requests) if is_shown else ())})
        requests = {key: request for key in keys for request in store.rows(naming.requests, key)}
        names = dict(zip(requests, self.assign([*requests.values()]), strict=True))
        nodes = [store.node(family, key, stale.get(key, "")) for key in keys]
        for node in nodes:
            if named := names.get(node.key):
                node.is_provisional = bool(is_shown or (self._new and not saves))
                node.add(_HOLDER, family + named.path, node.key)
                if not is_shown or is_shown(named.path):
                    node.add(naming.names, node.key, named)
        store.save(nodes)

    def _is_reserved(self, path: str) -> bool:
        return super()._is_reserved(path) or self._store.has(_RESERVED, case_blind(path))
