"""The unit of work that a stage hands to doit, and how doit is set up to run it."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
NO_DATABASE = {"backend": "sqlite3", "dep_file": ":memory:"}
"""doit's settings. What is built is recorded in the store, and a database of doit's could only disagree."""
PLAIN_OUTPUT = {"io": {"capture": False}, "verbosity": 0}
"""A task's settings. doit's output capture swaps sys.stdout, which is not safe with threads."""


@dataclass(frozen=True)
class Step:
    name: str
    action: Callable[[], None]
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Wave:
    """Stale steps that can run side by side. A stage goes on when all have run."""

    label: str
    steps: Sequence[Step]
    is_quick: bool = False
    """Whether its steps only read or write a file."""


Waves = Generator[Wave, None, T]
