"""Find sentences, words and figures in prose."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import count as count
from pipeline.core.phrasing import one_line as one_line
from pipeline.core.phrasing import shorten as shorten

Span = tuple[int, int]

CJK = "\u3040-\u30ff\u3400-\u9fff"
WORD = on_first_use(rf"[{CJK}]|[^\W_{CJK}]+")
"""In scripts written without spaces, each character counts as a word."""
LIST_MARKER = r"(?:[-*+•]|\d{1,3}[.)]|#\.)[ \t]+"
NEGATIONS = frozenset("not no never cannot t nor neither without non nicht kein pas 不 没 非".split())
FUNCTION_WORDS = frozenset(
    """a about after all also an and any are as at be because been before being both but by can could did do does
    each for from had has have he her his how i if in into is it its may more most must of on one only or other
    our over s shall she should so some such than that the their them then there these they this those to too up
    us very was we were what when where which while who will with would you your""".split()
)

_ASCII_WORDS = bytes(ord(char.lower() if char.isalnum() else " ") for char in map(chr, range(128))).ljust(256)
_BREAK = on_first_use(rf"\n[ \t>]*\n|\n(?=[ \t>]*(?:{LIST_MARKER}|#{{1,6}} |\||```|\*\*[^*\n]{{1,40}}:))")
_END = on_first_use(
    r"``?[^`]{1,200}``?|\[[^\[\]]{1,200}\]"  # a full stop in code or in a link's label ends nothing
    r"|\b(?:[A-Z]|e\.g|i\.e|cf|vs|etc|al|Mrs?|Ms|Dr|Prof|St|Fig|No|approx)\."
    r"|(?P<end>[.!?][\"')\]*_”’]{0,4}(?=\s+[^\sa-z])|[。！？][」』”]?)"
)
_FIGURE = on_first_use(r"\d\d*(?:[.,]\d+)*")  # with `\d+` in front, `re` would try a match at every character
_THOUSANDS = on_first_use(r"[,\u00a0\u202f](?=\d{3}(?!\d))")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()


def sentences(text: str) -> Iterator[Span]:
    """The span of each sentence, list item or other block of text."""
    cuts = {len(text), *(gap.start() for gap in _BREAK.finditer(text))}
    cuts.update(mark.end() for mark in _END.finditer(text) if mark["end"] and not _ends_marker(text, mark))
    start = 0
    for stop in sorted(cuts):
        piece = text[start:stop]
        if piece.strip():
            yield start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop


def _ends_marker(text: str, mark: re.Match[str]) -> bool:
    before = text[max(0, mark.start() - 16) : mark.start()]
    return before.rpartition("\n")[2].strip(" \t>#").isdigit()


def words(text: str) -> list[str]:
    return ascii_words(text) if text.isascii() else WORD.findall(text.lower())


def ascii_words(text: str) -> list[str]:
    """The runs of ASCII letters and digits, in lower case. Splitting bytes is quicker than a regex."""
    return text.encode("ascii", "replace").translate(_ASCII_WORDS).decode().split()


def singular(word: str) -> str:
    """The singular of a regular English plural; any other word as it is."""
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is", "ics", "ias", "series")):
        return word
    if word.endswith("ies") and len(word) > 4 and not word.endswith(("ookies", "ovies", "ombies")):
        return word[:-3] + "y"
    if word.endswith(("sses", "shes", "xes", "tches", "nches", "rches", "oaches", "iases", "tuses")):
        return word[:-2]
    return word[:-1]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """A crude stem that matches a word's other forms in most languages."""
    return re.sub(r"(?<=\w{3})(?:ing|ed|e)$", "", singular(word))[:6]


def terms(text: str) -> frozenset[str]:
    """The stems of the content words: no function words, negations or numbers."""
    return frozenset(
        stem(word)
        for word in words(text)
        if word not in FUNCTION_WORDS and word not in NEGATIONS and not word[0].isdigit()
    )


def opens_with(sentence: str, name: str) -> bool:
    wanted = [stem(word) for word in words(name)]
    return [stem(word) for word in words(re.sub(r"(?i)^(?:an?|the) ", "", sentence))[: len(wanted)]] == wanted


def likeness(left: frozenset[str], right: frozenset[str]) -> float:
    """Dice's coefficient: 0 with nothing in common, 1 when equal."""
    return 2 * len(left & right) / (len(left) + len(right) or 1)


def is_negated(text: str) -> bool:
    return not NEGATIONS.isdisjoint(words(text))


def figures(text: str) -> set[str]:
    """The numbers written in digits, normalised."""
    found = _FIGURE.findall(_THOUSANDS.sub("", text))
    return {figure.replace(",", ".").lstrip("0") or "0" for figure in found}


def adds_figures(statement: str, evidence: str) -> bool:
    """Whether `statement` gives a number that `evidence` has neither in digits nor as a word."""
    extra = figures(statement)
    if extra:
        extra -= figures(evidence)
    if extra:
        extra -= {str(_NUMBER_WORDS.index(word)) for word in words(evidence) if word in _NUMBER_WORDS}
    return bool(extra)


def raised(text: str) -> str:
    """Write `text` as a superscript, so that it is not read as part of the preceding number."""
    if re.fullmatch(r"[-−–+]?\d+|\W*|st|nd|rd|th|\d+(?:[,–-] ?\d+)+,?|\d+[,.]", text):
        return re.sub("^[-−–](?=[⁰¹²³⁴-⁹])", "⁻", text.translate(str.maketrans("0123456789+", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺")))
    return f"^{text}" if text.isalnum() else f"^({text})"
