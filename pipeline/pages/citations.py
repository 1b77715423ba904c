"""Write one page's links and footnotes."""

import posixpath
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from pipeline.core.data_model import OPINION, PRIMARY, Claim
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import shorten
from pipeline.core.words import FUNCTION_WORDS, WORD, singular
from pipeline.pages import safe
from pipeline.pages.names import PageRef
from pipeline.pages.safe import SNIPPET_QUOTE_CHARS
from pipeline.vault.layout import WIKI, is_web

_TOKEN = on_first_use(rf"_*(?:{WORD.pattern})(?:_+(?:{WORD.pattern}))*[_+#]*|\S")
_NO_LINK_AFTER = tuple("!^\\/.:@=-")
"""A link would split a longer name or an address, or become an image."""
_LONGEST_NAME = 6
_UNSAFE_IN_URL = on_first_use(r"[^\w./~,+;=@$&-]|&(?=#?\w+;)|\$(?=.*\$)|(?<==)=")
"""Obsidian does not decode the escapes of `, + ; = @ $ &`, so those are left unescaped unless they would be markup."""
_NO_WIKILINK = on_first_use(r"^.{190}|[#|^\[\]<%`$\\]|[^\S ]|\s\s|\s\.|\.\w+\.md$")
CORRECTED = "corrected by the owner"
_TRUST = {OPINION: OPINION, PRIMARY: "primary source"}
Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Style:
    wikilinks: bool
    labels: Mapping[str, str]
    """The owner's replacements for the fixed labels on pages."""
    folder: str = WIKI
    """The output folder."""
    for_quartz: bool = False

    @property
    def index(self) -> str:
        return f"{self.folder}/index.md"

    def words(self, fixed: str) -> str:
        return self.labels.get(fixed, fixed)


@dataclass(frozen=True)
class Linkable:
    """The names that may become links in some text."""

    pages: Mapping[Phrase, PageRef | None]
    """None for a name that has no page; it still stops shorter names inside it from being linked."""
    openers: Container[str]
    """Contains the first word of every name, so that most words of the text can be skipped quickly."""
    wary: bool = False
    """Whether to skip a name next to a capitalised word or a number, as it may be part of a longer name."""
    has_pairs: bool = False
    """Whether `openers` also has the first two words of each longer name, with a line break between them."""


def phrase(name: str) -> Phrase:
    """Normalise a name into the tokens that are matched in prose."""
    return tuple(_fold(token) for token in _TOKEN.findall(name) if token != "-")


def is_distinct(words: Phrase) -> bool:
    """Whether a name is distinctive enough to link from any source. A single ordinary word is too ambiguous."""
    return len(words) > 1 or bool(words and len(words[0]) > 2 and not (words[0].isalpha() and words[0].islower()))


@lru_cache(maxsize=1 << 16)
def _fold(token: str) -> str:
    if token[1:] != token[1:].lower():
        return token.removesuffix("s") if token[:-1].isupper() else token
    return singular(token.lower())


class CitationWriter:
    """Writes one page's links and footnotes. All Markdown that it returns is already escaped."""

    def __init__(self, path: str, style: Style, source_pages: Mapping[str, PageRef] | None = None) -> None:
        self._path, self._style, self._source_pages = path, style, source_pages or {}
        self._cited: dict[str, Claim] = {}
        self.linked: set[str] = set()
        self.for_quartz = style.for_quartz
        self.own_source = ""
        """On a source's page, the link that footnotes use instead of the link to the source file."""

    def label(self, words: str) -> str:
        return safe.inline(self._style.words(words))

    def link(self, page: PageRef, label: str = "") -> str:
        self.linked.add(page.path)
        is_ours = not self._style.wikilinks or page.path.startswith(f"{self._style.folder}/")
        return self._link(page.path, label or page.title, wikilink=is_ours or not _NO_WIKILINK.search(page.path))

    def file_link(self, path: str) -> str:
        """Link to a source file. Falls back to a Markdown link if the path cannot be written as a wikilink."""
        return self._link(path, path, wikilink=not _NO_WIKILINK.search(path))

    def prose(self, text: str, names: Linkable) -> str:
        """`text`, with a link at the page's first mention of each of `names`."""
        written = ""
        for piece, verbatim in safe.pieces(text):
            if not verbatim:
                written += self._link_mentions(piece, names)
            elif piece[0] == "`" and not written.endswith(_NO_LINK_AFTER):
                page = self._unlinked(names, phrase(piece.strip("`").removesuffix("()")))
                written += self.link(page, piece) if page else piece
            else:
                written += piece
        return written

    def cite(self, claim: Claim) -> str:
        """A footnote mark, derived from the claim's id so that a new claim renumbers nothing and diffs stay small."""
        marks = (claim.id[:length] for length in range(4, len(claim.id) + 1))
        mark = next(mark for mark in marks if self._cited.setdefault(mark, claim).id == claim.id)
        return f"[^{mark}]"

    def source(self, claim: Claim) -> str:
        """The claim's source, with its date."""
        page = self._source_pages[claim.source]
        if page.path == self._path:
            return self.own_source or self.file_link(claim.source)
        web = f" ({self.label('web')})" if is_web(claim.source) else ""
        mark = CORRECTED if claim.is_corrected else _TRUST.get(claim.trust)
        said = f", {self.label(mark)}" if mark else ""
        return self.link(page) + web + ("" if claim.date in page.title else f", {claim.date}") + said

    def origin(self, claim: Claim) -> str:
        """The claim's source, and the place in it."""
        places = filter(None, (claim.place and f"§ {claim.place}", claim.locator))
        return ", ".join([self.source(claim), *map(safe.inline, places)])

    def dates(self) -> list[str]:
        """The distinct dates of the cited claims, oldest first."""
        return sorted({claim.date for claim in self._cited.values() if claim.date[:4].isdigit()})

    def footnotes(self) -> str:
        return "\n".join(f"[^{mark}]: {self._footnote(claim)}" for mark, claim in self._cited.items())

    def _footnote(self, claim: Claim) -> str:
        now = f". **{self.label('Correction')}:** {safe.inline(claim.text)}" if claim.is_corrected else ""
        return f"“{_quote(claim)}” — {self.origin(claim)}{now}"

    def _link(self, path: str, label: str, *, wikilink: bool = True) -> str:
        if self._style.wikilinks and wikilink:
            shown = safe.value(re.sub("%+", "%", re.sub(r"[\[\]|`$*]", "", safe.value(label))))
            return f"[[{path.removesuffix('.md')}|{shown}]]"
        return f"[{safe.inline(label)}]({_relative_url(path, self._path.rpartition('/')[0])})"

    def _unlinked(self, names: Linkable, key: Phrase) -> PageRef | None:
        page = names.pages.get(key)
        return page if page and page.path != self._path and page.path not in self.linked else None

    def _link_mentions(self, text: str, names: Linkable) -> str:
        tokens = [token for token in _TOKEN.finditer(text) if token[0] != "-"]
        folded = tuple(_fold(token[0]) for token in tokens)
        written, at, seen = [], 0, 0
        for index in (index for index, token in enumerate(folded) if token in names.openers):
            goes_on = not names.has_pairs or "\n".join(folded[index : index + 2]) in names.openers
            lengths = range(min(_LONGEST_NAME if goes_on else 1, len(tokens) - index), 0, -1)
            length = next((n for n in lengths if folded[index : index + n] in names.pages), 0)
            if length and index >= seen:
                start, stop, seen = tokens[index].start(), tokens[index + length - 1].end(), index + length
                inside = text[:start].endswith(_NO_LINK_AFTER) or re.match(r"[/.@-]\w", text[stop:])
                is_whole = not inside and not (names.wary and _is_in_longer_name(text, start, stop))
                if is_whole and (page := self._unlinked(names, folded[index:seen])):
                    written += [safe.escape(text[at:start]), self.link(page, text[start:stop])]
                    at = stop
        return "".join([*written, safe.escape(text[at:])])


def _is_in_longer_name(text: str, start: int, stop: int) -> bool:
    """Whether the match is part of a longer name, like York in "New York" or Boeing in "Boeing 737"."""
    before, after = text[:start].split()[-2:], text[stop : stop + 2]
    if after[:1] == " " and (after[1:].isupper() or after[1:].isdigit()):
        return not text[start].islower()
    is_word = " " not in text[start:stop] and text[start].isupper()
    opens = before[-1:] and before[-1].lower() in FUNCTION_WORDS
    return bool(is_word and before and not opens and before[-1].isalpha() and before[-1].istitle())


def _relative_url(path: str, folder: str) -> str:
    parent, _, name = path.rpartition("/")
    return _encoded(_way(parent, folder) + name)


@lru_cache(maxsize=1 << 12)
def _way(to: str, folder: str) -> str:
    return f"{posixpath.relpath(f'/{to}', f'/{folder}')}/".removeprefix("./")


def _encoded(path: str) -> str:
    return _UNSAFE_IN_URL.sub(lambda found: quote(found[0], errors="surrogateescape"), path)


def _quote(claim: Claim) -> str:
    """The quote for a footnote. A snippet is shortened, because the page already shows it in full."""
    if claim.kind != "snippet":
        return safe.inline(claim.quote)
    start = re.sub(r"\A\s*(?:```|~~~).*\n", "", claim.quote).strip()
    return safe.inline(shorten(re.split(r"\n\s*(?:\n|```|~~~)", start)[0], SNIPPET_QUOTE_CHARS).removesuffix("…"))
