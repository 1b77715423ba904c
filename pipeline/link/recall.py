"""Carry results from one build to the next, each under a hash of all that it was made from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pipeline.core.digests import digest_texts
from pipeline.core.records import Claim
from pipeline.model.jobs import Job

T = TypeVar("T")
Memo = tuple[list[str], Any]
"""The cache entries that a result rests on, and the result as JSON."""

key_of = digest_texts  # its released name


@dataclass
class Recall:
    """A new one knows nothing, so everything is worked out."""

    marks: Mapping[str, str] = field(default_factory=dict)
    """For each source, a name that changes whenever its claims could."""
    earlier: Mapping[str, Memo] = field(default_factory=dict)
    holds: Callable[[Iterable[str]], bool] = lambda entries: True
    """Whether the cache would answer with these entries again."""
    kept: dict[str, Memo] = field(default_factory=dict)
    """For the next build: what this one has used or made."""

    def key(self, kind: str, claims: Iterable[Claim], *more: str) -> str:
        return digest_texts(kind, *[claim.id + self.marks.get(claim.source, claim.source) for claim in claims], *more)

    def get(self, key: str) -> Memo | None:
        if (memo := self.earlier.get(key)) and self.holds(memo[0]):
            self.kept[key] = memo
            return memo
        return None

    def put(self, key: str, value: Any, entries: Iterable[str] = ()) -> None:
        """What rests on a missing reply, a guess or a stand-in has an empty entry, and is not kept."""
        if all(used := list(entries)):
            self.kept[key] = used, value

    def job(self, key: str, job: Job[T]) -> Job[T]:
        """The result of `job`, which must be JSON, without running it if that is known."""
        if memo := self.get(key):
            known: T = memo[1]
            return known
        result, entries = yield from with_entries(job)
        self.put(key, result, entries)
        return result


def with_entries(job: Job[T]) -> Job[tuple[T, list[str]]]:
    """Also gives the cache entry of each answer."""
    entries: list[str] = []
    answers: Any = None
    while True:
        try:
            requests = job.send(answers)
        except StopIteration as stop:
            return stop.value, entries
        answers = yield requests
        entries += (answer.entry if answer else "" for answer in answers)
