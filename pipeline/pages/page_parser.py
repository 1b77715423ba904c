"""Read a page back from its text: its front matter, its footnotes, its statements and its links."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from urllib.parse import unquote

import yaml

from pipeline.core.digests import digest_texts
from pipeline.core.front_matter import FRONT_MATTER
from pipeline.core.markup import ANY_FENCED, CODE
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import one_line
from pipeline.pages import safe
from pipeline.pages.ownership import decode, is_generated
from pipeline.pages.page import BARE_STAMP, as_list, source_path
from pipeline.vault.layout import Vault

LINK = (
    r"\[\[(?P<target>[^\[\]|\\\n]+)(?:\\?\|(?P<alias>[^\[\]\n]*))?\]\]"
    r"|\[(?P<label>(?:\\.|`[^`\n]*`|[^\[\]\\\n])*+)\]\((?P<url>[^()\s]+)\)"
)
"""A generated link, in wikilink or Markdown style."""
LINKS = re.compile(rf"(?<!\\)(?:{LINK})")
MARKS = re.compile(r"(?<!\\)(?:\[\^[0-9a-f]{4,16}\])+")
FOOTNOTE = re.compile(rf"(?m)^\[\^(?P<mark>[0-9a-f]{{4,16}})\]: “(?P<quote>.*)” — (?:{LINK})(?P<place>.*)\n?")
NOTES = re.compile(rf"(?ms){ANY_FENCED}|^(?P<heading>## +(?i:notes)[ \t]*$)")
_FENCED = on_first_use(rf"(?ms){ANY_FENCED}")
_INLINE = on_first_use(rf"\\.|{LINK}|{CODE}|(?P<stress>\*+)")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
GUIDES = ("overview", "timeline", "disagreements", "index")
"""The types of page that are about the whole wiki."""
DECLARED = ("report", "kind")
"""The types of page that the owner asks for in prompts/."""


@dataclass(frozen=True)
class Footnote:
    quote: str
    link: str
    """The path of the source's page or, on that page, of the source file. A wikilink target gets `.md` appended."""
    label: str
    place: str
    """What follows the link: a date, a heading, a page."""

    @property
    def key(self) -> str:
        """Identifies the quoted passage, whichever page cites it and wherever its source moves."""
        return digest_texts(self.quote)[:12]


@dataclass(frozen=True)
class Said:
    """A statement, as plain text."""

    text: str
    footnotes: tuple[Footnote, ...]


class CitedPage:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        front = FRONT_MATTER.match(text)
        self._front, self._rest = (front[1], text[front.end() :]) if front else ("", text)

    @classmethod
    def on_disk(cls, vault: Vault, path: str) -> "CitedPage | None":
        """Load the page at `path`. None if it is unreadable or not generated."""
        with suppress(OSError):
            if (page := cls(path, decode(vault.read_bytes(path)))).is_generated:
                return page
        return None

    @cached_property
    def is_generated(self) -> bool:
        return is_generated(self.text, self.path)

    def field(self, key: str) -> str:
        return next(iter(self.fields(key)), "")

    def fields(self, key: str) -> list[str]:
        return [one_line(item) for item in as_list(self._fields.get(key)) if isinstance(item, str)]

    @property
    def kind(self) -> str:
        """The page's `type`, or "index" for the root index, which has none."""
        return self.field("type") or "index" * (self.is_generated and bool(self.field("okf_version")))

    @cached_property
    def title(self) -> str:
        heading = re.match(r"\s*# +(.+)", self._rest)
        return self.field("title") or (as_text(heading[1]) if heading else posixpath.basename(self.path)[:-3])

    @cached_property
    def parts(self) -> tuple[str, str]:
        """The generated body, and the owner's Notes section from its heading on."""
        body = BARE_STAMP.sub("", self._rest)
        headings = NOTES.finditer(body) if self.is_generated and re.search(r"(?i)\n## +notes", body) else ()
        start = next((found.start() for found in headings if found["heading"]), len(body))
        return body[:start], body[start:]

    @cached_property
    def prose(self) -> str:
        """The body without its footnotes."""
        return FOOTNOTE.sub("", self.parts[0])

    @cached_property
    def footnotes(self) -> dict[str, Footnote]:
        """The page's footnotes, keyed by mark."""
        return {
            found["mark"]: Footnote(
                _unescaped(found["quote"]), self.target(found), label_of(found), _unescaped(found["place"]).strip(", ")
            )
            for found in FOOTNOTE.finditer(self._rest)
        }

    @cached_property
    def resource(self) -> str:
        """A source page's source path. Prefers the first link, since front matter may alter special characters."""
        if not (self.is_generated and self.kind == "source"):
            return ""
        stated, link = source_path(self.field("resource")), LINKS.search(self._rest)
        return self.target(link) if link and (link["url"] or "").startswith("../../") else stated

    def target(self, link: re.Match[str]) -> str:
        """The vault-relative path that a generated link points to."""
        return f"{link['target']}.md" if link["target"] else _joined(self.path.rpartition("/")[0], link["url"])

    def source_page(self, footnote: Footnote) -> str:
        return self.path if self.resource else footnote.link

    def cited_in(self, markdown: str) -> tuple[Footnote, ...]:
        return tuple(self.footnotes[mark] for mark in dict.fromkeys(marks_in(markdown)) if mark in self.footnotes)

    def said(self, markdown: str) -> Said:
        text = as_text(re.sub(r"^(?:[-*>|] )+", "", markdown.strip()).replace(" | ", " · "))
        return Said(text, self.cited_in(markdown))

    def statements(self, citing: Collection[str]) -> Iterator[Said]:
        """The statements that cite any of the footnote marks in `citing`."""
        wanted = re.compile(rf"\[\^(?:{'|'.join(citing)})\]")
        for line in filter(wanted.search, _FENCED.sub("", self.prose).split("\n")):
            yield from map(self.said, filter(wanted.search, split_statements(line)[:-1]))

    @cached_property
    def _fields(self) -> dict[str, object]:
        try:
            fields = yaml.load(self._front, _LOADER)
        except (yaml.YAMLError, RecursionError):
            fields = dict(re.findall(r"(?m)^(type|title|resource): (.+)", self._front))
        return fields if isinstance(fields, dict) else {}


Pages = Callable[[str], CitedPage | None]
"""Looks up a page by its path."""


def marks_in(markdown: str) -> list[str]:
    return re.findall(r"\w+", "".join(MARKS.findall(markdown)))


def split_statements(line: str) -> list[str]:
    """Split a line after each run of footnote marks. The last item is the uncited remainder."""
    cuts = [0, *(marks.end() for marks in MARKS.finditer(line)), len(line)]
    return [line[start:stop] for start, stop in pairwise(cuts)]


def label_of(link: re.Match[str]) -> str:
    return _unescaped(link["label"] or "") if link["url"] else link["alias"] or link["target"]


def as_text(markdown: str) -> str:
    """Generated Markdown as plain text, without links, footnote marks or emphasis."""

    def bare(found: re.Match[str]) -> str:
        if found["target"] or found["url"]:
            return found["label"] or found["alias"] or found["target"] or ""
        return "" if found["stress"] else found[0]

    return one_line(_unescaped(_INLINE.sub(bare, MARKS.sub("", markdown))))


def _unescaped(markdown: str) -> str:
    """`safe.unescape`, with a fast path for the usual case of text with no escapes."""
    return safe.unescape(markdown) if "\\" in markdown or "&" in markdown or "\u2060" in markdown else markdown


@lru_cache(maxsize=1 << 16)
def _joined(folder: str, url: str) -> str:
    return url if re.match(r"\w+://", url) else posixpath.normpath(f"{folder}/{unquote(url.partition('#')[0])}")
