"""What a note says of itself in Obsidian's ways: its tags, its aliases, and the times in a clipped transcript."""

import re
from dataclasses import replace

from pipeline.core.markup import CODE, FENCED, LINK, TAG, WIKILINK, plain
from pipeline.core.records import Source
from pipeline.read.header import Fields

_MAX_NAMES, _MAX_NAME_CHARS = 30, 80
_TAGS = re.compile(rf"(?ms:{FENCED})|{CODE}|{WIKILINK}|{LINK}|{TAG}")
_TIME = re.compile(r"\*\*(?:(\d\d?):)?(\d\d?):(\d\d)\*\* · ")


def own_names(source: Source, fields: Fields) -> Source:
    listed = (tag.lstrip("#") for item in fields.items("tags", "tag") for tag in re.split(r"[,\s]+", item))
    texts = (section.text for section in source.sections if "#" in section.text)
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
