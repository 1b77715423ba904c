"""Cut a sequence: into even lots, or into bounded runs whose cuts an edit moves only nearby."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

T = TypeVar("T")
Rank = tuple[int, str]


def cut_into_runs(
    items: Sequence[T], size: Callable[[T], int], rank: Callable[[T, T], Rank], limit: int, *, are_groups: bool = False
) -> list[Sequence[T]]:
    """Halve `items` at the best-ranked gap until every run fits `limit` or is a single item.

    `rank` judges the gap between two neighbours: how natural a break it is, then a hash of what follows.
    Packing from the left would be simpler, but then one insertion would shift every later run, and each
    shifted run is a paid call.

    If the items `are_groups` of smaller ones, a run that may need a cut inside a group is left too long. Cutting each
    run's members then gives the same as cutting all members at once, provided that gaps between groups rank highest.
    """
    ends = [0, *accumulate(map(size, items))]
    if ends[-1] <= limit:
        return [items] if items else []
    ranks = [(0, ""), *(rank(before, after) for before, after in pairwise(items))]
    least = limit // 4
    runs = []
    spans = [(0, len(items))]
    while spans:
        start, stop = spans.pop()
        roomy = range(bisect_left(ends, ends[start] + least), bisect_right(ends, ends[stop] - least))
        if stop - start == 1 or ends[stop] - ends[start] <= limit or (are_groups and not roomy):
            runs.append(items[start:stop])
            continue
        gaps = roomy or range(start + 1, stop)
        best = max(window := ranks[gaps.start : gaps.stop])
        tied = [gaps[window.index(best)]] if window.count(best) == 1 else [gap for gap in gaps if ranks[gap] == best]
        cut = tied[len(tied) // 2]
        spans += [(cut, stop), (start, cut)]
    return runs


def in_lots(items: Sequence[T], size: int | None) -> Iterator[Sequence[T]]:
    """Lots of `size` items, or one of all. Unfit for prompts, since an insertion shifts every later lot."""
    size = size or len(items) or 1
    return (items[start : start + size] for start in range(0, len(items), size))
