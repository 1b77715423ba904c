"""Cut a section into the passages that a search returns: paragraphs, list items and turns of speech."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from pipeline.core.words import LIST_MARKER, Span, sentences

PASSAGE_CHARS = 900
_LABEL = r"\[[^\]\n]{1,30}\] |\**[^\W_][^\n:.]{0,30}(?::\d+\W*[^\n:.]{0,30})?:\** "
_BREAK = re.compile(
    r"(?ms)(?P<code>^[ \t]*```.*?^[ \t]*```)"
    r"|\n[ \t>]*\n(?![ \t]{3})"  # an indented block belongs to the paragraph that leads into it
    rf"|\n(?=[ \t>]*(?:{LIST_MARKER}|#{{1,6}} |{_LABEL}))"
    r"|\n(?<=[^\n]{140}\n)"  # a line this long was not wrapped, so its end is meant
)
_HEADING = re.compile(r"#{1,6} [^\n]*|(?:[^\w\s]{3,}\n)?[^\n]*\n[^\w\s]{3,}")


def cut_passages(text: str, apart: Iterable[Span] = ()) -> Iterator[Span]:
    """Each of `apart` gets passages of its own. A bare heading is none."""
    cuts = {0, len(text), *(at for span in apart for at in span)}
    cuts.update(found.start() for found in _BREAK.finditer(text) if not found["code"])
    for start, stop in pairwise(sorted(cuts)):
        for begin, end in pairwise([start, *_inner_cuts(text, start, stop), stop]):
            piece = text[begin:end].strip()
            if re.search(r"\w", piece) and not _HEADING.fullmatch(piece):
                yield (at := text.index(piece, begin)), at + len(piece)


def _inner_cuts(text: str, start: int, stop: int) -> Iterator[int]:
    """Into pieces of like length, between sentences or else between lines or words."""
    if stop - start <= PASSAGE_CHARS:
        return
    ends = [start + end for _, end in sentences(text[start:stop])]
    while stop - start > PASSAGE_CHARS:
        low, high = start + PASSAGE_CHARS // 4, min(start + PASSAGE_CHARS, stop - PASSAGE_CHARS // 4)
        gaps = (max((end for end in ends if end <= high), default=0), *(text.rfind(gap, low, high) for gap in "\n "))
        yield (start := next((gap for gap in gaps if gap >= low), high))
