"""Turn rows into bytes and back. Equal values give equal bytes, provided that they hold no set."""

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from datetime import date
from functools import cache, lru_cache
from hashlib import blake2b
from importlib import import_module
from io import BytesIO
from operator import attrgetter
from sys import intern
from typing import Any

from pipeline.core.data_model import Card, Claim, Faults, Header, Mention, Section, Source
from pipeline.store.database import Damaged

_COMPRESSED_BYTES = 1_000
_WINDOW_BITS = 12
"""Setting up the default window takes longer than compressing a page does."""
_MOST_CLAIMS, _DROPPED_AT_ONCE = 80_000, 10_000
_fields_of_claim = attrgetter(*Claim.__slots__)
_SHARED_FIELDS = [
    *map(Claim.__slots__.index, "kind aspect date source title place document maker outlet source_kind".split())
]
"""The texts that many claims have alike. Sharing them saves memory."""


def _claim(name: str) -> Claim:
    """A placeholder in pickles. The loader puts `Values.claim` in its place."""
    raise Damaged(name)


@lru_cache(maxsize=1 << 15)
def _mention(*fields: Any) -> Mention:
    """Many claims name a topic alike, and share one record of it."""
    return Mention(*fields)


def _reducer(make: Callable[..., object], kind: Any) -> Callable[[Any], tuple[Any, Any]]:
    """Pickle a record with slots as a call of `make`, which is quicker than its own way."""
    fields_of = attrgetter(*kind.__slots__)
    return lambda record: (make, fields_of(record))


_REDUCERS: dict[type, Any] = {kind: _reducer(kind, kind) for kind in (Card, Faults, Header, Section, Source)}
_REDUCERS[Mention] = _reducer(_mention, Mention)


class Values:
    """Encodes rows. A claim is in many rows, so it is stored once, under its hash, and the rows refer to that."""

    def __init__(self, load_claim: Callable[[str], bytes]) -> None:
        self._load_claim = load_claim
        self._claims: dict[str, Claim] = {}
        self._names: dict[int, str] = {}
        self._new_claims: dict[str, bytes] = {}
        self._find_class = cache(lambda module, name: self.claim if name == "_claim" else _record_type(module, name))
        self._dump_row, self._dump_claim = _dumper({Claim: self._refer}), _dumper({})

    def dump(self, value: object, new_claims: dict[str, bytes]) -> bytes:
        """`new_claims` gains those that did not come from the store."""
        self._new_claims = new_claims
        return self._dump_row(value)

    def _refer(self, claim: Claim) -> tuple[Any, tuple[str]]:
        if not (name := self._names.get(id(claim))):
            data = self._dump_claim([*_fields_of_claim(claim)])
            self._new_claims[name := blake2b(data, digest_size=9).hexdigest()] = data
        return _claim, (name,)

    def load(self, data: bytes) -> Any:
        return self.load_all([data])[0]

    def load_all(self, blobs: Sequence[bytes]) -> list[Any]:
        """Decode many rows with one loader, since making a loader takes longer than reading a small row."""
        loader = _Loader(BytesIO(b"".join(map(_body, blobs))))
        vars(loader)["find_class"] = self._find_class
        return [loader.load() for _ in blobs]

    def claim(self, name: str) -> Claim:
        if not (claim := self._claims.get(name)):
            if len(self._claims) >= _MOST_CLAIMS:
                # Each query goes through all the claims in turn, so dropping the oldest would leave none to be reused.
                for _ in range(_DROPPED_AT_ONCE):
                    del self._names[id(self._claims.popitem()[1])]
            fields = self.load(self._load_claim(name))
            for place in _SHARED_FIELDS:
                fields[place] = intern(fields[place])
            claim = self._claims[name] = Claim(*fields)
            self._names[id(claim)] = name
        return claim


class _Loader(pickle.Unpickler):
    """It is given a `find_class` of its own."""


def _record_type(module: str, name: str) -> Any:
    """Allow only our own record types, since a cloned vault may come with a store that someone else made."""
    if (module, name) == (__name__, "_mention"):
        return _mention
    if (module, name) == ("datetime", "date"):
        return date
    is_ours = module.startswith("pipeline.") and "__" not in module
    found = getattr(import_module(module), name, None) if is_ours else None
    if not (isinstance(found, type) and is_dataclass(found) and found.__module__ == module):
        raise Damaged(name)
    return found


def _body(data: bytes) -> bytes:
    body = data[4:]
    if not body or zlib.crc32(body).to_bytes(4) != data[:4]:
        raise Damaged
    return body if body[0] == pickle.PROTO[0] else zlib.decompress(body)


def _dumper(reducers: dict[type, Any]) -> Callable[[object], bytes]:
    """A function that encodes values with one pickler, since making one takes longer than a small row does."""
    pickler = pickle.Pickler(stream := BytesIO(), 4)
    pickler.fast = True  # with no memo, it does not matter which objects are one
    pickler.dispatch_table = _REDUCERS | reducers

    def dump(value: object) -> bytes:
        stream.seek(0)
        stream.truncate()
        pickler.dump(value)
        body = stream.getvalue()
        body = zlib.compress(body, 1, _WINDOW_BITS) if len(body) > _COMPRESSED_BYTES else body
        return zlib.crc32(body).to_bytes(4) + body

    return dump
