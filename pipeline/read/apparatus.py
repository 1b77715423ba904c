"""Take lists of references and of navigation links out of a text, so that no call is spent on them."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from pipeline.core.markup import LINK
from pipeline.core.patterns import on_first_use
from pipeline.read.outline import Block

_REFERENCES = on_first_use(
    r"(?i)[\d. ]*(?:references?(?: and notes)?|notes and references|bibliogra\w+|works cited|literature cited|citations"
    r"|sources|further reading|literatur(?:verzeichnis)?|einzelnachweise|quellen|r[ée]f[ée]r[eê]n[cz]\w+"
    r"|notes et références|литература|примечания|参考文献|參考文獻|脚注|المراجع):?"
)
_NAVIGATION = on_first_use(
    r"(?i)(?:see also|external links|(?:table of )?contents|navigation(?: menu)?|on this page|related (?:articles|posts"
    r"|stories)|weblinks|siehe auch|voir aussi|liens externes|véase también|enlaces externos|см\. также|ссылки):?"
)
_MARKER = on_first_use(r"\s*(?:[-*+] |\d+[.)] |\[\^?[\w-]+\]:? |\.\. \[[^\]]+\] |\^ )")
_FETCHED = on_first_use(
    r"\b(?:Retrieved|Accessed|Abgerufen am|[Cc]onsulté le) (?:on )?(?:\d\d?\.? )?(?:\w+\.? )?(?:\d\d?, )?"
    r"(?:19|20)\d\d\b|Archived from the original"
)
_CATALOGUED = on_first_use(r"\bISBN\b|\bdoi[:.]|\barXiv[: ]")
_CREDITED = on_first_use(r"\b[A-Z][\w-]+,? [A-Z]\.|\b[A-Z]\. [A-Z]|\bet al\b|\(\d{4}\)[.,]|\bpp?\. ?\d")
_DATED = on_first_use(r"[(,.] ?(?:\w+ ){0,2}(?:\d\d?, )?(?:1[5-9]|20)\d\d[a-z]?[).,;:]")
_URL = on_first_use(r"https?://")
_SENTENCE = on_first_use(r"\b(?:is|are|was|were|has|have|had|should|must|will|we|I)\b")
_CITATION_CHARS, _REMARK_WORDS = 700, 12
_RUN = 5
"""This many citations or links in a row count as a list, under any heading."""


def without_apparatus(text: str, blocks: Sequence[Block], *, is_from_web: bool) -> str:
    """Blank the lists, keeping line numbers. Explanatory notes stay, and so does a text that is only such lists."""
    kept, done = [], 0
    for start, stop in _apparatus(text, blocks, is_from_web):
        kept += [text[done:start], "\n" * text.count("\n", start, stop)]
        done = stop
    rest = "".join(kept) + text[done:]
    return rest if re.search(r"(?m)^(?!#).*?\w", rest) else text


def _apparatus(text: str, blocks: Sequence[Block], is_from_web: bool) -> Iterator[tuple[int, int]]:
    # Footnotes follow each other with no blank line, and so make one block.
    starts = {block.start: block for block in blocks}
    if "```" not in text:
        starts = {found.start(): Block(found.start()) for found in re.finditer(r"(?m)^\[\^[\w-]+\]:", text)} | starts
    blocks = [starts[start] for start in sorted(starts)]
    spans = [(block, following.start) for block, following in pairwise([*blocks, Block(len(text))])]
    cuts = [at for at, (block, _) in enumerate(spans) if block.level]
    for first, last in pairwise(sorted({0, *cuts, len(spans)})):
        head = spans[first][0]
        body = [(block.start, stop) for block, stop in spans[first + bool(head.level) : last]]
        heading = re.sub(r" ?\[+edit\]+$", "", head.heading)
        is_references, is_navigation = _REFERENCES.fullmatch(heading), _NAVIGATION.fullmatch(heading)
        kinds = [_kind(text[start:stop], bool(is_references), is_from_web) for start, stop in body]
        if is_navigation and is_from_web:  # a converted page has lost its links, and a list of titles is left
            kinds = [
                kind or "links" * bool(_MARKER.match(text, start) and not _SENTENCE.search(text, start, stop))
                for kind, (start, stop) in zip(kinds, body, strict=True)
            ]
        found = []
        for kind, group in groupby(zip(kinds, body, strict=True), lambda pair: pair[0]):
            run = [span for _, span in group]
            is_long = text.count("\n", run[0][0], run[-1][1]) >= _RUN and (len(run) >= _RUN or kind == "links")
            is_plain = kind == "citation" and (is_long or text.startswith("[^", run[0][0]))
            if kind and (is_references or is_navigation or is_plain or (is_long and is_from_web)):
                found += run
        if head.level and body and len(found) == len(body) and (is_references or is_navigation):
            yield head.start, body[-1][1]
        else:
            yield from found


def _kind(block: str, is_references: bool, is_from_web: bool) -> str:
    """Classify a block as "citation" or "links". Empty for ordinary content."""
    if "```" in block or "~~~" in block:
        return ""
    unlinked = re.sub(LINK, "", block) if "](" in block else block
    is_between_notes = not is_from_web and not re.search(r"\]\((?:#|https?:)", block)
    if unlinked != block and not is_between_notes and not re.search(r"[^\W\d]", unlinked):
        return "links"
    words = re.sub(LINK, r"\g<text>", block) if "](" in block else block
    if len(words) > _CITATION_CHARS or not (is_references or _MARKER.match(block)):
        return ""
    untitled = re.sub(r'"[^"]*"|“[^”]*”|\*[^*]+\*|https?://\S+', "", unlinked)
    is_brief = len(re.findall(r"\b[a-z]\w+", untitled)) <= _REMARK_WORDS
    is_cited = _FETCHED.search(words) or ((is_references or is_from_web) and _CATALOGUED.search(words))
    if is_references or (is_from_web and block.startswith("[^")):
        is_cited = is_cited or (_CREDITED.search(words) and _DATED.search(words)) or (is_brief and _URL.search(block))
    return "citation" if is_cited and not _SENTENCE.search(untitled) else ""
