"""Disarm what a Markdown reader would load or hand to a plugin, and leave code as it is."""

import re
from functools import cache

from markdown_it import MarkdownIt
from pygments.lexers import get_all_lexers

from pipeline.core.markup import CODE

_LOADS = r"(?P<opening>!(?=\[)|<(?=(?i:script|style|private>)|[A-Za-z][^\s/<>]*[\s/][^>]{0,2000}?=))"
"""What opens an image, a script or a tag with an attribute. A stranger does not say what is private, either."""
_IN_PROSE = re.compile(rf"\\[\\`]|{CODE}|{_LOADS}")
_LANGUAGE = re.compile(r"((?:`{3,}|~{3,})[ \t]*)([^\s`~]+)")


def disarm(markdown: str, joiner: str) -> str:
    """`joiner` is an invisible character to break each trigger with."""
    lines = re.sub(r"\r\n?", "\n", markdown).split("\n")

    def broken(found: re.Match[str]) -> str:
        is_whole_span = found[0][0] != "`" or not re.search(r"[\n|]", found[0])  # a table would cut it in two
        return (
            found[0] + joiner * bool(found["opening"]) if is_whole_span else re.sub(_LOADS, rf"\g<0>{joiner}", found[0])
        )

    for token in MarkdownIt("commonmark").disable("inline").parse("\n".join(lines)):
        start, stop = token.map or (0, 0)
        text = "\n".join(lines[start:stop])
        if token.type == "fence" and token.info.split() and token.info.split()[0].lower() not in _languages():
            lines[start] = _LANGUAGE.sub(r"\1text", lines[start], count=1)
        elif token.type == "inline":
            lines[start:stop] = _IN_PROSE.sub(broken, text).split("\n")
        elif token.type == "html_block":
            lines[start:stop] = re.sub(_LOADS, rf"\g<0>{joiner}", text).split("\n")
    result = "\n".join(lines)
    # With its tags broken, an HTML block is Markdown, and may hold a fence.
    return result if result == markdown else disarm(result, joiner)


@cache
def _languages() -> frozenset[str]:
    """Those that are only highlighted."""
    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)
