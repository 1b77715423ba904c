"""Find the passage that a model's quote was taken from."""

from bisect import bisect_right
from difflib import SequenceMatcher
from functools import cached_property

from pipeline.core.words import FUNCTION_WORDS, NEGATIONS, WORD, Span, sentences, words

MAX_PASSAGE_CHARS = 1_500
_MIN_WORDS = 3
_SHORT_GAP = 3
"""A gap of up to this many words is inside a phrase; a longer one is a splice."""


class Aligner:
    """Models respace, drop markup and splice. They may not add or change a word that carries meaning."""

    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, quote: str, *, whole_lines: bool = False) -> Span | None:
        """Where the passage stands, widened to whole sentences so that no qualifier is cut off."""
        wanted = words(quote)
        exact = (
            self._text.find(quote.strip()) if len(wanted) >= _MIN_WORDS or (whole_lines and wanted) else -1
        )
        span = (exact, exact + len(quote.strip())) if exact >= 0 else self._match(wanted)
        if span is None:
            return None
        if whole_lines:
            stop = self._text.find("\n", span[1])
            return self._text.rfind("\n", 0, span[0]) + 1, stop if stop >= 0 else len(self._text)
        starts = [start for start, _ in self._sentences]
        first, last = (self._sentences[bisect_right(starts, offset) - 1] for offset in (span[0], span[1] - 1))
        return (first[0], last[1]) if last[1] - first[0] <= MAX_PASSAGE_CHARS else span

    def _match(self, wanted: list[str]) -> Span | None:
        if not _MIN_WORDS <= len(wanted) <= len(self._words) + _SHORT_GAP:
            return None
        anchor = SequenceMatcher(None, self._words, wanted, autojunk=False).find_longest_match()
        if anchor.size < _MIN_WORDS:
            return None
        # The narrowest neighbourhood that explains the quote, lest a common word match far away.
        for reach in (_SHORT_GAP, 30, 200):
            low = max(0, anchor.a - anchor.b - reach)
            near = self._words[low : anchor.a - anchor.b + len(wanted) + reach]
            blocks = SequenceMatcher(None, near, wanted, autojunk=False).get_matching_blocks()[:-1]
            if _is_faithful(near, wanted, [tuple(block) for block in blocks]):
                start = self._spans[low + blocks[0].a][0]
                stop = self._spans[low + blocks[-1].a + blocks[-1].size - 1][1]
                return (start, stop) if stop - start <= max(MAX_PASSAGE_CHARS, 12 * len(wanted)) else None
        return None

    @cached_property
    def _spans(self) -> list[Span]:
        return [found.span() for found in WORD.finditer(self._text)]

    @cached_property
    def _words(self) -> list[str]:
        return [self._text[start:stop].lower() for start, stop in self._spans]

    @cached_property
    def _sentences(self) -> list[Span]:
        return list(sentences(self._text))


def _is_faithful(source: list[str], quote: list[str], blocks: list[tuple[int, ...]]) -> bool:
    matched = {index for _, start, size in blocks for index in range(start, start + size)}
    added = [word for index, word in enumerate(quote) if index not in matched]
    if len(added) > len(quote) // 8 or not FUNCTION_WORDS.issuperset(added):
        return False
    if len(blocks) > 1 + len(quote) // 3:  # words gathered from all over are not a quote
        return False
    gaps = [
        source[start + size : following[0]]
        for (start, _, size), following in zip(blocks, blocks[1:], strict=False)
    ]
    return all(len(gap) > _SHORT_GAP or NEGATIONS.isdisjoint(gap) for gap in gaps)
