"""Read links, headings, blocks and footnotes out of Obsidian's Markdown, and none out of code, maths or comments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.footnote import footnote_plugin

from pipeline.core.markup import without_comments
from pipeline.lint.parsed_files import HASH
from pipeline.vault.file_types import kind_of
from pipeline.vault.layout import WIKI

WIKILINK = re.compile(r"!?\[\[((?:[^\[\]\n]|\](?!\])){1,500})\]\]")
_BLOCK_ID = re.compile(r"\^(?<!\S\^)([A-Za-z0-9-]+)\s*$", re.M)
_HTML_ANCHOR = re.compile(r"<\w+ [^<>]*?\b(?:id|name)=[\"']([^\"'<>]+)")
_EXTERNAL = re.compile(r"[A-Za-z][\w+.-]*:|//|www\.")


@dataclass
class Body:
    links: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    headings: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    footnote_marks: list[tuple[str, int]] = field(default_factory=list)
    footnotes: set[str] = field(default_factory=set)


def read_body(text: str) -> Body:
    body, line, in_heading = Body(headings=["top", *_HTML_ANCHOR.findall(text)]), 1, False
    for token in _parser().parse(without_comments(text)):
        line = token.map[0] + 1 if token.map else line
        if token.type == "inline":
            body.headings += [token.content] * in_heading
            body.blocks += (block.lower() for block in _BLOCK_ID.findall(token.content))
            for child, child_line in _with_lines(token, line):
                if child.type == "footnote_ref":
                    body.footnote_marks.append((child.meta["label"], child_line))
                elif target := _target(child):
                    body.links[target].append(child_line)
        elif token.type == "footnote_reference_open":
            body.footnotes.add(token.meta["label"].lower())
        in_heading = token.type == "heading_open"
    return body


def wikilink_target(inside: str) -> str:
    """The target of a wikilink, prefixed with `[`. In a table, the bar before the label is escaped."""
    return "[" + inside.partition("|")[0].removesuffix("\\").strip()


def source_at(name: str, *, is_wikilink: bool, folder: str = WIKI) -> str:
    """The source that a generated link names. Empty if it names a page of the wiki."""
    if not is_wikilink:
        return name.removeprefix("../../") if name.startswith("../../") else ""
    return "" if name.startswith(f"{folder}/") else name if kind_of(name) else f"{name}.md"


def _target(token: Token) -> str:
    if token.type == "wikilink":
        return wikilink_target(token.content)
    url = str(token.attrs.get("href" if token.type == "link_open" else "src", ""))
    if not url or _EXTERNAL.match(url):
        return ""
    name, mark, anchor = url.partition("#")
    return f"({unquote(name).replace('#', HASH)}{mark}{unquote(anchor)}"


def _with_lines(inline: Token, first: int) -> Iterator[tuple[Token, int]]:
    """Pair inline tokens with lines. A break inside a code span has no token, so a later link is a line early."""
    above = 0
    for child in inline.children or ():
        above = child.meta.get("lines_above", above + (child.type in ("softbreak", "hardbreak")))
        yield child, first + above


def _wikilink_rule(state: StateInline, silent: bool) -> bool:
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or state.src.startswith("(http", found.end()):  # [[1]](https://…) is a link with a label of [1]
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.content, token.meta["lines_above"] = found[1], state.src.count("\n", 0, state.pos)
    state.pos = found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table").disable(["emphasis", "balance_pairs", "fragments_join"])
    vars(parser)["normalizeLink"] = str.strip  # the default is slow, and encodes what `_target` decodes
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.inline.ruler.before("link", "wikilink", _wikilink_rule)
    return parser
