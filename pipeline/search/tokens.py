"""Turn any text into the words that the index holds, and a question into a query that FTS5 cannot misread."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date

from pipeline.core.patterns import on_first_use
from pipeline.core.words import FUNCTION_WORDS, ascii_words
from pipeline.search.forms import stem_by_script

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_ACCENTS = on_first_use("[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u065f]")
_MARKS = "\u0900-\u0963\u0966-\u0dff"
"""Indic vowel signs, which are part of a word but are not letters."""
_TOKEN = on_first_use(rf"(?P<run>[{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[{_MARKS}])+(?:\+\+|#(?!\w))?")
_SHARP = on_first_use(r"#(?<=[^\W_]#)")
_MONTHS = "January February March April May June July August September October November December".split()
_ASKING = (FUNCTION_WORDS - {"may"}) | frozenset(
    "am d don doing go got kind likely ll m many me much my re t tell type ve whom whose why".split()
)


def tokens(text: str) -> list[str]:
    """Split text into tokens. C, C++ and C# stay distinct; a script without spaces gives characters and bigrams."""
    if text.isascii() and "++" not in text and not _SHARP.search(text):
        return ascii_words(text)
    found: list[str] = []
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    for token in _TOKEN.finditer(text.casefold()):
        if run := token["run"]:
            found += (run[at : at + size] for at in range(len(run)) for size in (1, 2) if at + size <= len(run))
        else:
            found.append(token[0].replace("++", "plusplus").replace("#", "sharp"))
    return found


def indexed(*texts: str) -> str:
    return _stemmed(" ".join(tokens(" ".join(texts))))


def spoken(day: str) -> str:
    """A date with its month's name, as a question would give it."""
    return f"{day} {_MONTHS[date.fromisoformat(f'{day[:7]}-01').month - 1]} {day[8:].lstrip('0')}" if day[5:7] else day


def keywords(question: str) -> list[str]:
    """The words worth looking for or, if it has none, all of them."""
    every = list(dict.fromkeys(tokens(question)))
    pairs = (word for word in every if len(word) == 2 and not word.isascii() and re.match(f"[{_UNSPACED}]", word))
    paired = set("".join(pairs))
    return [word for word in every if word not in _ASKING and word not in paired] or every


def any_of(words: Iterable[str]) -> str:
    """An FTS5 query for any of `words`. Each is quoted, so none is read as an operator."""
    return " OR ".join(f'"{_stemmed(word)}"' for word in words)


def _stemmed(words: str) -> str:
    """Stem non-Latin words. English is left to FTS5's own stemmer."""
    return words if words.isascii() else " ".join(map(stem_by_script, words.split()))
