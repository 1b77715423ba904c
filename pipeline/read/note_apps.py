"""Handle Kindle clippings, Logseq properties, and Obsidian's tags, aliases and transcript times."""

import re
from collections import defaultdict
from dataclasses import replace

from pipeline.core.data_model import Source
from pipeline.core.markup import CODE, FENCED, LINK, TAG, WIKILINK, plain
from pipeline.core.patterns import on_first_use
from pipeline.read.header import Fields

_CLIPPING = on_first_use(r"(?m)^(?P<book>\S.*)\n- (?P<about>.*\|.*)\n[ \t]*\n(?P<text>(?:(?!={10}).*\n)*+)={10}[ \t]*$")
_NOTE = on_first_use(r"(?i)\b(?:note|notiz|nota|notitie|заметка)\b|メモ|笔记")
_PAGE = on_first_use(r"(?i)(?:page|seite|p[aá]gina|странице) (\w+)|(\d+) ?(?:ページ|页)")
_LOCATION = on_first_use(r"(?i)(?:\bloc|\bposi|emplacement|位置|мест)\D{0,12}(\d+)")
_ADJUSTMENTS = 5
"""A Kindle keeps every version of an adjusted highlight. Each is compared with this many later ones."""
_PROPERTY = r"[ \t]*(?:- )?([\w.-]+):: ?(.*)"
_OF_THE_PAGE = on_first_use(rf"\s*(?:{_PROPERTY}(?:\n|\Z))+")
_HEADER = "title|alias|aliases|tags|icon|public|filters|date|created|updated|status|project|source|url|author"
_BOOKKEEPING = on_first_use(
    r"(?ms)^[ \t]*(?:- )?(?:id:: [\da-f-]{36}|(?:collapsed|heading|background-color|(?:created|updated)-at|ls-type"
    r"|(?:logseq\.|hl-|card-|query-)[\w.-]+):: [^\n]*|:LOGBOOK:\n(?:[^\n]*(?:CLOCK:|\* State)[^\n]*\n)*[ \t]*:END:)$"
)
_MAX_NAMES, _MAX_NAME_CHARS = 30, 80
_TAGS = on_first_use(rf"(?ms:{FENCED})|{CODE}|{WIKILINK}|{LINK}|{TAG}")
_TIME = on_first_use(r"\*\*(?:(\d\d?):)?(\d\d?):(\d\d)\*\* · ")


def is_clippings(text: str) -> bool:
    return "\n==========" in text and bool(_CLIPPING.match(text.lstrip()))


def under_books(text: str) -> str:
    by_book: dict[str, list[re.Match[str]]] = defaultdict(list)
    for found in _CLIPPING.finditer(text):
        if not _NOTE.search(found["about"]):
            by_book[found["book"]].append(found)
    replaced = {
        one.start()
        for highlights in by_book.values()
        for at, one in enumerate(highlights, 1)
        if any(_replaces(later, one) for later in highlights[at : at + _ADJUSTMENTS])
    }
    book = ""

    def rewritten(found: re.Match[str]) -> str:
        nonlocal book
        if found.start() in replaced or not found["text"].strip():
            return "\n" * found[0].count("\n")
        heading, book = f"## {found['book']}" * (found["book"] != book), found["book"]
        return f"{heading}\n\n\n" + "The reader's note: " * bool(_NOTE.search(found["about"])) + found["text"]

    return _CLIPPING.sub(rewritten, text)


def clipping_places(original: str) -> list[tuple[int, str]]:
    """The page or location in force from each line on."""
    marks, line, counted = [], 0, 0
    for found in _CLIPPING.finditer(original):
        line, counted = line + original.count("\n", counted, found.start()), found.start()
        page, location = _PAGE.search(found["about"]), _LOCATION.search(found["about"])
        marks.append((line, f"p. {page[1] or page[2]}" if page else f"location {location[1]}" if location else ""))
    return marks


def _replaces(later: re.Match[str], one: re.Match[str]) -> bool:
    shorter, longer = sorted((one["text"].strip(), later["text"].strip()), key=len)
    places = [int(found[1]) if (found := _LOCATION.search(each["about"])) else 0 for each in (one, later)]
    return bool(shorter) and shorter in longer and abs(places[0] - places[1]) <= 1 + len(longer) // 100


def without_properties(text: str, fields: Fields) -> str:
    """Blank Logseq's own properties, keeping line numbers. Page properties go into `fields`; the user's stay."""
    if "::" not in text and ":LOGBOOK:" not in text:
        return text
    if top := _OF_THE_PAGE.match(text):
        for name, value in re.findall(rf"(?m)^{_PROPERTY}", top[0]):
            if fields.values.get(name.lower(), ":").startswith(":"):
                fields.values[name.lower()] = value.strip()
        text = re.sub(rf"(?mi)^[ \t]*(?:- )?(?:{_HEADER})::.*", "", top[0]) + text[top.end() :]
    return _BOOKKEEPING.sub(lambda found: "\n" * found[0].count("\n"), text)


def own_names(source: Source, fields: Fields) -> Source:
    listed = (tag.lstrip("#") for item in fields.items("tags", "tag") for tag in re.split(r"[,\s]+", item))
    texts = (section.text for section in source.sections if re.search(r"#\w", section.text))
    tags = _names([*listed, *(found["tag"] or "" for text in texts for found in _TAGS.finditer(text))])
    # An alias with a slash is an old address of the note, kept for a site's redirects.
    aliases = _names([plain(alias) for alias in fields.items("aliases", "alias") if not re.search(r"[a-z]/|^/", alias)])
    facts = [(name, ", ".join(values)) for name, values in (("Aliases", aliases), ("Tags", tags)) if values]
    header = replace(source.header, facts=(*source.header.facts, *facts))
    return replace(source, header=header, tags=tags, aliases=aliases)


def transcript_times(text: str) -> list[tuple[int, str]]:
    """The time in force from each line on, up to the next heading."""
    marks: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n") if "** · " in text else ()):
        if found := _TIME.match(line):
            marks.append((number, ":".join(f"{part or 0:0>2}" for part in found.groups())))
        elif marks and line.startswith("#"):
            marks.append((number, ""))
    return marks


def _names(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if 0 < len(name) <= _MAX_NAME_CHARS))[:_MAX_NAMES]
