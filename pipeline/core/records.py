"""The frozen data that passes between stages: sources, their sections, and claims."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

ClaimKind = Literal["fact", "decision", "lesson", "preference", "proposal", "task", "snippet"]
Aspect = Literal["overview", "mechanism", "usage", "tradeoffs", "history"]
TopicKind = Literal["concept", "entity"]

_RETIRED = re.compile(r"\W*(rejected|withdrawn|superseded|replaced|obsolete|deprecated|abandoned|deferred)", re.I)


def is_retired(status: str) -> bool:
    """Whether a source's own status line says that it does not hold, as a superseded design record's does."""
    return bool(_RETIRED.match(status))


@dataclass(frozen=True, slots=True)
class Section:
    """As much of a source as one request holds. `text` is a verbatim slice, less secrets and comments."""

    text: str
    line: int
    trail: tuple[str, ...]
    """The headings above the section."""
    places: tuple[tuple[int, str], ...]
    """The heading in force from each offset on."""
    date: str
    time: str
    project: str


@dataclass(frozen=True, slots=True)
class Header:
    """What a source says about itself. Anything it does not say is empty."""

    title: str = ""
    date: str = ""
    origin: str = ""
    status: str = ""
    project: str = ""
    number: str = ""
    """Its designation in a series, such as "RFC 2119"."""
    facts: tuple[tuple[str, str], ...] = ()
    """Further header fields worth showing, such as the author."""


@dataclass(frozen=True, slots=True)
class Faults:
    """What lint reports in a source that compiles all the same."""

    secret_lines: tuple[int, ...] = ()
    conflict_line: int = 0


@dataclass(frozen=True, slots=True)
class Source:
    path: str
    header: Header
    text_digest: str
    sections: tuple[Section, ...]
    is_log: bool = False
    warnings: tuple[str, ...] = ()
    faults: Faults = Faults()

    @property
    def name(self) -> str:
        """For pages only: a request never holds a file's name."""
        return self.header.title or PurePosixPath(self.path).stem


@dataclass(frozen=True, slots=True)
class Mention:
    """A topic as one claim names it."""

    name: str
    kind: TopicKind


@dataclass(frozen=True, slots=True)
class Claim:
    id: str
    """Equal for the same words in the same project, wherever they stand."""
    text: str
    quote: str
    kind: ClaimKind
    aspect: Aspect
    topics: tuple[Mention, ...]
    replaces: str
    project: str
    date: str
    time: str
    source: str
    title: str
    status: str
    place: str
    line: int
    document: str
    """Tells sources apart without their paths, and survives an edit where the source has a title."""
    position: tuple[int, int]
    """Its section's place in the document, and its own in the section."""
    maker: str
    """The model that extracted it."""

    @property
    def order(self) -> tuple[str, str, str, tuple[int, int], str]:
        """Oldest first, then as written. No path takes part, so a rename reorders no request."""
        return self.date, self.time, self.document, self.position, self.id
