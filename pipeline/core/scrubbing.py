"""Take secrets out of conversations: our own rules, which the vault format fixes, then a rule set that is kept up."""

import re
from collections.abc import Sequence
from functools import cache

from pipeline.core.secrets import REDACTED, redact

_CONTROLS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ufeff\ud800-\udfff]")
_INNERMOST_PRIVATE = re.compile(r"(?is)<private>((?:(?!<private>).)*?)</private>")
_BLOB = re.compile(r"(?a)(?<![\w+/=-])[\w+/=-]{2000,}")
_WIDE_GAP = re.compile(r"( {32,})")
"""Some of the kept-up rules take minutes on a long run of encoded data, which is no knowledge anyway, or of spaces."""
_VALUE = re.compile(r"[\w+-]{8,}")
_MIN_SECRET_CHARS = 8
_COMMAND_LINES = (
    r"--(?:password|passwd|token|api-key|secret)[ =]['\"]?(?![$<{\[-])((?=[^\s'\"]*\d)[^\s'\"]{6,200})",
    r"\bcurl\b[^\n]{0,500}? (?:-u|--user) ['\"]?[^\s:]{1,100}:(?![$<{\[])([^\s'\"]{4,200})",
    r"\b[A-Z][A-Z\d_]{0,60}_(?:KEY|PASS|PWD)=['\"]?((?=[\w+/=-]*\d)[\w+/=-]{12,200})",
)
"""A transcript is full of commands, which neither set of rules was written for."""


def scrub(text: str) -> str:
    """`text` without secrets, private passages or what drives a terminal."""
    pieces = _WIDE_GAP.split(_BLOB.sub(REDACTED, redact(_without_private(_tidy(text))[0])))
    for rule in _rules():
        pieces[::2] = [rule.sub(_blank, piece) for piece in pieces[::2]]
    return "".join(pieces)


def scrub_together(texts: Sequence[str]) -> list[str]:
    """Scrub each, and take what is a secret in one out of the others too, where nothing may give it away."""
    scrubbed, secrets = [scrub(text) for text in texts], set()
    for before, after in zip(map(_tidy, texts), scrubbed, strict=True):
        if before != after:
            gone = set(_VALUE.findall(before)) - set(_VALUE.findall(after))
            secrets |= {value for value in gone if re.search(r"\d", value) and re.search(r"[A-Za-z]", value)}
            secrets |= {passage for passage in _without_private(before)[1] if len(passage) >= _MIN_SECRET_CHARS}
    for secret in sorted(secrets, key=lambda secret: (-len(secret), secret)):
        scrubbed = [text.replace(secret, REDACTED) for text in scrubbed]
    return scrubbed


def _tidy(text: str) -> str:
    return _CONTROLS.sub("", re.sub(r"\r\n?", "\n", text))


def _without_private(text: str) -> tuple[str, list[str]]:
    """From the inside out, so that the end of an inner passage does not end the outer one."""
    passages: list[str] = []
    while found := _INNERMOST_PRIVATE.findall(text):
        passages += (passage.strip() for passage in found)
        text = _INNERMOST_PRIVATE.sub(REDACTED, text)
    return text, passages


@cache
def _rules() -> list[re.Pattern[str]]:
    """Not the detectors that go by entropy or by a keyword alone, which take out commit hashes and code."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    detectors = sorted(get_mapping_from_secret_type_to_class().items())
    kept_up = [rule for _, kind in detectors if issubclass(kind, RegexBasedDetector) for rule in kind().denylist]
    return [*kept_up, *map(re.compile, _COMMAND_LINES)]


def _blank(found: re.Match[str]) -> str:
    """A rule's longest group is the secret, unless it is too short for one and only names its kind."""
    group = max(range(1, found.re.groups + 1), key=lambda number: len(found[number] or ""), default=0)
    if (found[group] or "").startswith(("{", "<", "%")):  # a placeholder
        return found[0]
    if len(found[group] or "") < 4:
        group = 0
    start, stop = (at - found.start() for at in found.span(group))
    secret = found[0][start:stop]
    return found[0][:start] + secret.replace(secret.strip(" \t\n\"'=:"), REDACTED) + found[0][stop:]
