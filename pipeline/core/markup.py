"""Reduce the inline markup of Markdown and reStructuredText to plain words, keeping code and maths."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import one_line

CODE = r"(?<!`)(?:``(?!`)(?:[^`]|`(?!`)){1,400}``|`[^`]{1,400}`)(?!`)"
MATHS = r"(?<![\w$\\])\$(?![\s$])[^$`]{1,300}(?<![\s\\])\$(?![\w$])"
FENCED = r"^(?P<fence>`{3,})[^\n`]*\n.*?^(?P=fence)"
"""A fenced block, under the flags `m` and `s`."""
ANY_FENCED = r"^[ ]{0,3}(?P<fence>`{3,}(?=[^\n`]*\n)|~{3,})[^\n]*\n.*?^[ ]{0,3}(?P=fence)"
"""Like FENCED, but also matches tilde fences and indented fences."""
WIKILINK = r"\[\[(?P<target>[^\[\]|]{1,200})(?:\|(?P<label>[^\[\]]{0,200}))?\]\]"
LINK = r"\[(?P<text>[^\[\]]{0,300})\]\((?P<url><[^<>]{0,600}>|(?:[^()]|\([^()]{0,100}\)){0,600})\)"
TAG = r"(?<!\S)#(?![\da-fA-F]{6}\b)(?P<tag>(?=[\w/-]{0,80}[^\W\d])\w[\w/-]{0,80})"
"""An Obsidian tag. Hex colours such as #ff8800 do not match."""

_INLINE = on_first_use(
    r":(?P<role>[a-z][\w:+-]{0,20}):`(?P<subject>[^`]{1,300})`"
    r"|(?<!`)`(?P<reference>[^`]{1,400})`__?(?!\w)"
    rf"|(?P<keep>{CODE}|{MATHS})"
    rf"|(?P<embed>!)?(?:{WIKILINK}|{LINK})"
    r"|(?P<drop> ?\[(?:\^[\w-]{1,40}\]|[#\w-]{1,40}\]_)|</?(?:br|b|i|u|em|strong|mark|su[bp]|span|cite)/?>)"
    r"|\\(?P<escaped>[\\`*_\[\]#$<>|])"
    r"|(?<![\w*])(?P<mark>\*{1,3}|_|==)(?![\s*_])(?P<stressed>.{1,400}?)(?<![\s*])(?P=mark)(?![\w*])"
)
_MARKED = on_first_use(r"[`\[<>\\*_=]")
"""Text with none of these has no markup to take out."""
_VERBATIM = rf"(?m)^[ \t>]*(?P<fence>```+|~~~+)(?s:.*?)(?:^[ \t>]*(?P=fence)|\Z)|{CODE}"
_COMMENT = on_first_use(_VERBATIM + r"|(?P<comment>(?s:%%(?:(?!%%).){0,5000}+%%(?!\w)|<!--.{0,5000}?-->))")
_ANY_COMMENT = on_first_use(
    _VERBATIM + r"|(?P<comment>(?s:%%(?:(?!%%).)*+%%(?![A-Za-z\d])|<!--(?:(?!<!--|-->).)*+-->))"
)
_CONFLICT = on_first_use(rf"(?ms){ANY_FENCED}|^<{{7}} ")
_TEXT_ROLES = {"ref", "doc", "term", "abbr", "dfn", "sub", "sup", "emphasis", "strong"}


def plain(text: str) -> str:
    """Strip inline markup, except code spans and maths, and collapse the text to one line."""
    if not _MARKED.search(text):
        return one_line(text)
    return one_line(_INLINE.sub(_unmark, one_line(re.sub(r"(?m)^[ \t]*(?:> ?)+(?=\s|[^\W\d]|$)", "", text))))


def without_comments(markdown: str, *, any_length: bool = False) -> str:
    """Remove Obsidian and HTML comments, keeping their line breaks so that line numbers do not change."""
    if "%%" not in markdown and "<!--" not in markdown:
        return markdown
    comment = _ANY_COMMENT if any_length else _COMMENT
    return comment.sub(lambda found: "\n" * found[0].count("\n") if found["comment"] else found[0], markdown)


def linked_notes(markdown: str) -> Iterator[str]:
    """The names of the notes that `markdown` links to, skipping attachments and daily notes."""
    for link in re.finditer(rf"(?<!!)(?:{WIKILINK}|{LINK})", re.sub(CODE, "", markdown)) if "[" in markdown else ():
        target = link["target"] or unquote(link["url"]).strip("<>")
        name = target.partition("#")[0].rpartition("/")[2].removesuffix(".md").strip()
        is_note = link["target"] or (":" not in target and ".md" in target)
        if is_note and re.search(r"[^\W\d]{2}", name) and not re.search(r"\.\w{2,4}$", name):
            yield name.replace("-", " ") if name.islower() and " " not in name else name


def conflict_line(text: str) -> int:
    """The line of git's first conflict marker outside a fenced block, or 0."""
    marks = _CONFLICT.finditer(text) if "<<<<<<< " in text else ()
    return next((text.count("\n", 0, mark.start()) + 1 for mark in marks if not mark["fence"]), 0)


def _unmark(found: re.Match[str]) -> str:
    if found["role"]:
        return _role(found["role"], found["subject"])
    if found["reference"]:
        return found["reference"].partition("<")[0].strip()
    if code := found["keep"]:
        if code[0] == "$":
            return code.replace("<", r"\lt ")  # the same maths, in a form that no reader takes for a tag
        return f"`{code[2:-2]}`" if code.startswith("``") and "`" not in code[2:-2] else code
    if found["embed"] or found["drop"]:
        return ""
    if found["target"]:
        return found["label"] or found["target"].rpartition("/")[2].replace("#", " ").strip()
    return found["escaped"] or _INLINE.sub(_unmark, found["text"] or found["stressed"] or "")


def _role(role: str, subject: str) -> str:
    label, bracket, _ = subject.partition("<")
    if bracket or role in _TEXT_ROLES:
        return label.strip()
    if re.match(r"\d+(#|$)", subject):  # a numbered document, as in :rfc:`2119`
        return f"{role.upper()} {subject.partition('#')[0]}"
    return f"`{subject.lstrip('~!')}`"
