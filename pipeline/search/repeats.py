"""Tell whether one text only repeats another."""

import re

from pipeline.core.words import LIST_MARKER, sentences

_NOISE = re.compile(rf"^[>\s]*{LIST_MARKER}|[\s*_`\"'“”‘’]|[.,;:!。](?!\d)")


def statements_in(text: str) -> frozenset[str]:
    """Its sentences, without what only layout adds. Signs stay, and a sentence inside a longer one is not that one."""
    return frozenset(_NOISE.sub("", text[start:stop].casefold()) for start, stop in sentences(text)) - {""}
