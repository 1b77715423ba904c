"""Write untrusted text so that every Markdown reader, Obsidian and its plugins included, shows it as text."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache, lru_cache

from markdown_it import MarkdownIt

from pipeline.core.markup import CODE, MATHS, plain
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import one_line

_LOADS = r"(?P<opening>!(?=\[)|<(?=(?i:script|style|private>)|[A-Za-z][^\s/<>]*[\s/][^>]{0,2000}?=))"
"""The start of an image, a script, or a tag with an attribute. Also <private>, which untrusted text may not use."""
_IN_PROSE = on_first_use(rf"\\[\\`]|{CODE}|{_LOADS}")
_LANGUAGE = on_first_use(r"((?:`{3,}|~{3,})[ \t]*)([^\s`~]+)")
_JOINER = "\u2060"
"""An invisible word joiner. It breaks a plugin's trigger inside code, where nothing can be escaped."""
_VERBATIM = on_first_use(rf"(?P<code>{CODE})|{MATHS}")
_UNSAFE_MATHS = on_first_use(
    r"<|%%|\[\[|\[\^|\]\(|\]\[|!\[|\\(?:href|url|require|unicode|style|class|css|def|let|newc)"
)
_SPECIAL = on_first_use(r"[\\`*\[\]$~]|(?<![^\W_])_|_(?![^\W_])|(?<!\w)#(?=\S)|(?<=%)%|(?<==)=|(?<=:):|(?<=\s)\^")
_MAY_BE_MARKUP = on_first_use(r"[&<\\`*\[\]$~_#%=:^]")
_NEEDS_CARE = on_first_use(r"[^\w ,.;:!?'’“”()/…–-]|_|::|  |\A | \Z")
"""Text with no match needs no escaping."""
_CONTROLS = on_first_use(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_LANGUAGES = frozenset(
    """bash c cpp csharp css diff go haskell html ini java javascript js json jsx kotlin lua php python py ruby
    rust scala sh shell sql swift toml ts tsx typescript xml yaml zsh""".split()
)
_LEAD_IN = on_first_use(r"\A(?:.+\n){0,5}.*(?:::\n\n(?=\s)|:\n+(?=\|)|:\n\n\.\. \S+::.*\n)")
SNIPPET_QUOTE_CHARS = 300
"""The most of a code snippet that a footnote quotes."""
_FENCED = on_first_use(r"(?ms)^[ \t>]*(`{3,}|~{3,})[ \t]*(\S*)[^\n]*\n(.*?)(?:^[ \t>]*\1|\Z)")


def disarm(markdown: str, joiner: str) -> str:
    """Disable images, scripts and runnable code blocks. `joiner` is an invisible character that breaks each trigger."""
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
    """The code block languages that are only highlighted, never run."""
    from pygments.lexers import get_all_lexers  # slow to import, and `why` has no use for it

    return frozenset(alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases)


def pieces(text: str) -> Iterator[tuple[str, bool]]:
    """Split text, as one line, into (piece, is_verbatim) pairs. Code spans and safe maths are verbatim."""
    text, at = _CONTROLS.sub("", one_line(text)), 0
    for found in _VERBATIM.finditer(text) if "`" in text or "$" in text else ():
        if found["code"] or not _UNSAFE_MATHS.search(found[0]):
            yield text[at : found.start()], False
            yield _defused(found[0]), True
            at = found.end()
    yield text[at:], False


def escape(text: str) -> str:
    """Escape all inline Markdown and HTML."""
    if not _MAY_BE_MARKUP.search(text):
        return text
    text = re.sub(r"&(?=#?\w+;)", "&amp;", text).replace("<", "&lt;")
    return _SPECIAL.sub(r"\\\g<0>", text)


@lru_cache(maxsize=1 << 15)
def inline(text: str) -> str:
    """Escape text, keeping its code spans and maths."""
    if not _NEEDS_CARE.search(text):
        return text
    return "".join(piece if verbatim else escape(piece) for piece, verbatim in pieces(text))


def unescape(markdown: str) -> str:
    """The inverse of `inline`."""
    if "\\" not in markdown and "&" not in markdown:
        return markdown.replace(_JOINER, "")
    entities = {"&lt;": "<", "&amp;": "&"}
    escapes = rf"\\(?P<escaped>[^\w\n]|_)|&lt;|&amp;|{CODE}|{MATHS}"
    plain_text = re.sub(escapes, lambda found: found["escaped"] or entities.get(found[0], found[0]), markdown)
    return plain_text.replace(_JOINER, "")


def at_line_start(markdown: str) -> str:
    """Keep the start of a line from opening a heading, a list, a quotation or a rule."""
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+#>=|]))", r"\1\\", markdown)


def heading(text: str) -> str:
    """Escape a heading. "Notes" gets a suffix, because `## Notes` is reserved for the user."""
    written = inline(text).rstrip("# ") if text.endswith(" #") else inline(text)
    return f"{written} (from the sources)" if written.casefold() == "notes" else written


@lru_cache(maxsize=1 << 10)
def value(text: str) -> str:
    """Make text safe for front matter, which Obsidian and its plugins also scan for links and templates."""
    text = re.sub(r"<(?=[\w%/!?])", "‹", _CONTROLS.sub("", one_line(text)))
    return _defused(re.sub(r"(?<=\[)(?=\[)|(?<=\])(?=\()", _JOINER, text))


def snippet(text: str) -> str:
    """Render a snippet as a table with escaped cells if it is a table, otherwise as a code block."""
    rows = _LEAD_IN.sub("", text).strip().splitlines()
    if len(rows) < 3 or not all(row.strip().startswith("|") for row in rows) or re.search(r"[^\s|:-]", rows[1]):
        return code_block(text)
    cells = [re.split(r"(?<!\\)\|", row.strip().removesuffix("|"))[1:] for row in (rows[0], *rows[2:])]
    width = max(1, *map(len, cells))
    lines = [[cell(inline(plain(text.replace("\\|", "|")))) for text in (row + [""] * width)[:width]] for row in cells]
    return "\n".join(f"| {' | '.join(line)} |" for line in (lines[0], ["---"] * width, *lines[1:]))


def cell(markdown: str) -> str:
    return markdown.replace("|", "\\|")


def code_block(snippet: str) -> str:
    """A fenced block that the snippet cannot close, in a language that no plugin runs."""
    fenced = _FENCED.search(snippet)
    language = fenced[2].lower() if fenced and fenced[2].lower() in _LANGUAGES else "text"
    # Drop a sentence that introduces the code; the claim's text already says it.
    if fenced and not snippet[fenced.end() :].strip() and snippet[: fenced.start()].rstrip()[-1:] in ":":
        snippet = fenced[3]
    else:
        snippet = _LEAD_IN.sub("", snippet)
    code = _defused(textwrap.dedent(_CONTROLS.sub("", snippet)).strip("\n").rstrip())
    code = re.sub(r"\A(?=\s*\$?=)|(?m:^(?=<{7}|>{7}|={7}$))", _JOINER, code)  # Dataview; git's conflict markers
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def inert(markdown: str) -> str:
    """Make untrusted Markdown safe to save under raw/: the same words, with nothing that a viewer would run or load."""
    return _defused(disarm(markdown, _JOINER))


def _defused(code: str) -> str:
    """Break plugin triggers: Templater runs `<%` anywhere, and Dataview runs code spans that start with `=` or `$=`."""
    return re.sub(r"(?<=<)(?=%)|(?<=`)(?=\s*\$?=[^`])(?!\s*=+`)", _JOINER, code)
