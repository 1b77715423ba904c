"""Take secrets out of conversations: our own rules, which the vault format fixes, then a rule set that is kept up."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from pipeline.core.secrets import REDACTED, redact

_CONTROLS = re.compile(r"\x1b\[[\d;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ufeff\ud800-\udfff]")
_INNERMOST_PRIVATE = re.compile(r"(?is)<private>((?:(?!<private>).)*?)</private>")
_BLOB = re.compile(r"(?a)(?<![\w+/=-])[\w+/=-]{2000,}")
_WIDE_GAP = re.compile(r"( {32,})")
"""Some of the kept-up rules take minutes on a long run of encoded data, which is no knowledge anyway, or of spaces."""
_VALUES = re.compile(r"[\w+-]{8,}"), re.compile(r"[^\s\"'`:=,;]{7,200}[^\s\"'`:=,;.]")
_MIN_SECRET_CHARS, _MIN_LINE_CHARS = 8, 16
_TELLTALE = re.compile(r"(?i)(?:(?:pass\w{0,6}|pwd|secret|token|key)[\"']?[ \t]{0,3}[:=]|://[^\s/@]{1,200}@).{0,250}")
_COMMAND_LINES = (
    r"--(?:password|passwd|token|api-key|secret)[ =]['\"]?(?![$<{\[-])((?=[^\s'\"]*\d)[^\s'\"]{6,200})",
    r"\bcurl\b[^\n]{0,500}? (?:-u|--user) ['\"]?[^\s:]{1,100}:(?![$<{\[])([^\s'\"]{4,200})",
    r"\b[A-Z][A-Z\d_]{0,60}_(?:KEY|PASS|PWD)=['\"]?((?=[\w+/=-]*\d)[\w+/=-]{12,200})",
    r"\b(?:mysql\w{0,6}|mariadb)\b[^\n;|&]{0,200}? -p['\"]?(?![$<{\[])([^\s'\";]{4,200})",
    r"\b(?:sshpass -p|docker login\b[^\n;|&]{0,200}? -p|redis-cli\b[^\n;|&]{0,200}? -a) "
    r"['\"]?(?![$<{\[])([^\s'\";]{4,200})",
    r"(?i)(?:\bAuthorization: \w{1,20} |[?&](?:key|sig|[\w-]{0,20}signature)=)((?=[\w%+/.-]*\d)[\w%+/=.-]{16,})",
    r"(?i)\bCookie: ([\w.-]{1,100}=(?![$<{\[])[^\n'\"`]{8,})",
)
"""A transcript is full of commands, which neither set of rules was written for."""


def scrub(text: str) -> str:
    """`text` without secrets, private passages or what drives a terminal."""
    pieces = _WIDE_GAP.split(_BLOB.sub(REDACTED, redact(_without_private(_tidy(text))[0])))
    for rule in _rules():
        pieces[::2] = [rule.sub(_blank, piece) for piece in pieces[::2]]
    return "".join(pieces)


def scrub_together(texts: Sequence[str], unsent: Iterable[str] = ()) -> list[str]:
    """Scrub each, and take what is a secret in one out of the others too, where nothing may give it away.

    `unsent` is more text whose secrets they may repeat. It can be huge, so only its likely places are looked at.
    """
    scrubbed = [scrub(text) for text in texts]
    secrets = {secret for pair in zip(texts, scrubbed, strict=True) for secret in _secrets(*pair)}
    for place in {place for text in unsent for place in _likely_places(text)}:
        secrets.update(_secrets(place, scrub(place)))
    everything = "\0".join(scrubbed)  # which none of them holds
    for secret in sorted(secrets, key=lambda secret: (-len(secret), secret)):
        everything = everything.replace(secret, REDACTED)
    return everything.split("\0") if texts else []


def _secrets(text: str, scrubbed: str) -> Iterator[str]:
    """Those that can be told elsewhere. A plain word cannot: `postgres` is a common password."""
    if (text := _tidy(text)) == scrubbed:
        return
    for value in _VALUES:
        gone = Counter(value.findall(text)) - Counter(value.findall(scrubbed))
        yield from (word for word in gone if re.search(r"\d", word) and re.search(r"[A-Za-z]", word))
    for passage in _without_private(text)[1]:
        yield from [passage] * (len(passage) >= _MIN_SECRET_CHARS)
        yield from (line for line in map(str.strip, passage.split("\n")) if len(line) >= _MIN_LINE_CHARS)


def _likely_places(text: str) -> Iterator[str]:
    yield from (f"<private>{passage}</private>" for passage in _without_private(text)[1])
    for found in _TELLTALE.finditer(text):
        yield text[max(0, found.start() - 60) : found.start()].rpartition("\n")[2] + found[0]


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
