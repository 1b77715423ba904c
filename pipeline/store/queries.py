"""How a step of the build reads and writes, so that the store knows all that it depends on.

A query runs once for each key of the tables that it is `over`. One such run is a node. A node reads rows that earlier
queries added and adds rows of its own. It runs again only when something that it read has changed.
"""

from collections.abc import Callable, Generator
from typing import Any, Generic, Protocol, TypeVar

from pipeline.core.light_dataclasses import record

V = TypeVar("V")


class Table(Generic[V]):
    """Values by key. Many nodes may add to one key, which is how claims are grouped by subject."""

    def __init__(self, name: str) -> None:
        self.name = name


ONCE = Table[bool]("once")
"""A table with one key, for queries about the whole wiki."""


class Node(Protocol):
    key: str

    def rows(self, table: Table[V], key: str = "") -> list[V]:
        """A key's values, in an order that depends on the values alone. They are shared: do not change them."""

    def get(self, table: Table[V], key: str = "") -> V | None:
        """The first of the rows, if there is any."""

    def one(self, table: Table[V], key: str = "") -> V:
        """The first of the rows, which must exist."""

    def has(self, table: Table[Any], key: str = "") -> bool:
        """Whether a key has a row. The node does not come to depend on the values."""

    def every(self, table: Table[V], most: int = -1) -> list[tuple[str, V]]:
        """All rows or the first few, by key."""

    def keys(self, table: Table[Any]) -> list[str]:
        """A table's keys, in order."""

    def add(self, table: Table[V], key: str, value: V) -> None: ...

    def room_in(self, request: Any) -> int:
        """The characters that may be added to a request, under the vault's prompts."""


Run = Callable[[Node], Generator[Any, Any, None] | None]
"""A query's function. One that asks a model is a job, as in `model/jobs.py`."""


@record(frozen=True)
class Query:
    name: str
    over: tuple[Table[Any], ...]
    run: Run


def query(*over: Table[Any], name: str = "") -> Callable[[Run], Query]:
    return lambda run: Query(name or run.__name__, over, run)
