"""Measure how much of a source its claims rest on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from pipeline.core.records import Claim, Section

_PASSAGE_CHARS = 60
_SUBSTANTIAL_CHARS = 1_500


@dataclass(frozen=True)
class Coverage:
    passages: int
    covered: int
    """A passage is a paragraph of some length, and is covered if a quote starts in it."""
    uncovered: tuple[tuple[int, int], ...]
    """The first line and the characters of each substantial run of passages that no claim rests on."""


def coverage(sections: Iterable[Section], claims: Iterable[Claim]) -> Coverage:
    quoted = {line for claim in claims for line in range(claim.line, claim.line + claim.quote.count("\n") + 1)}
    passages = []
    for section in sections:
        for paragraph in re.finditer(r"(?:.*\S.*(?:\n|\Z))+", section.text):
            first = section.line + section.text.count("\n", 0, paragraph.start())
            is_covered = not quoted.isdisjoint(range(first, first + paragraph[0].rstrip().count("\n") + 1))
            if is_covered or len(paragraph[0]) >= _PASSAGE_CHARS:
                passages.append((is_covered, first, len(paragraph[0])))
    runs = (list(run) for is_covered, run in groupby(passages, lambda passage: passage[0]) if not is_covered)
    sized = ((run[0][1], sum(size for *_, size in run)) for run in runs)
    long = [is_covered for is_covered, _, size in passages if size >= _PASSAGE_CHARS]
    return Coverage(len(long), sum(long), tuple(run for run in sized if run[1] >= _SUBSTANTIAL_CHARS))
