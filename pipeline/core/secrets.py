"""Redact credentials and private passages before text reaches a request or a generated file."""

import re

from pipeline.core.patterns import on_first_use

REDACTED = "[redacted]"

_PRIVATE = r"(?is)(?<!`)(?P<secret><private>.*?(?:(?P<closed></private>)|\Z))"
_TOKENS = {
    r"sk-(?:ant-|proj-)?(?=[\w-]*[\dA-Z])[\w-]{20,}": "sk-",
    r"[sr]k_(?:live|test)_\w{16,}": "k_live_ k_test_",
    r"(?:gh[pousr]|github_pat|npm|hf)_\w{30,}": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ npm_ hf_",
    r"(?:glpat|pypi|xox[abeprs]|xapp)-(?=[\w-]*\d)[\w-]{18,}": "glpat- pypi- xox xapp-",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}": "AKIA ASIA",
    r"AIza[\w-]{35}": "AIza",
    r"SG\.[\w-]{22}\.[\w-]{43}": "SG.",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}": "eyJ",
}
_TOKEN_SIGNS = tuple(set(" ".join(_TOKENS.values()).split()))
# The `secret` group of each rule is taken out; the rest of its match only locates it.
_RULES = (
    (("<",), _PRIVATE),
    (
        ("-----BEGIN",),
        r"(?P<secret>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
        r"(?:(?:[\w\s+/=:,\\>]|-(?!----)){0,16000}+-----END [A-Z ]+-----"
        r"|(?:(?:[\s>]|\\n)++[\w+/=]{20,}+)++))",
    ),
    (_TOKEN_SIGNS, rf"(?<![\w-])(?P<secret>{'|'.join(_TOKENS)})"),
    (("@",), r"://[^\s:/@]{0,100}:(?![$<{\[])(?P<secret>[^\s/]{1,200})@"),
    (("hooks.slack",), r"hooks\.slack\.com/services/(?P<secret>[\w/]{20,})"),
    (("Bearer", "Basic"), r"(?:Bearer|Authorization: Basic) +(?P<secret>(?=[\w.~+/-]*[\d=])[\w.~+/=-]{16,})"),
)
"""Each rule follows its signs, one of which is in every match. They are far quicker to look for."""
_ASSIGNMENT = on_first_use(
    r"(?i)(?:passw(?:or)?d|passphrase|secret|token|(?:api|access|secret|private|account)[_ -]?key)"
    r"[\"'*`]{0,2}(?:[ \t]{0,3}[:=][ \t*]{0,3}| is )[\"'`]?(?P<secret>[^\s\"'`,;&]{6,200}(?<![.]))"
)
_ASSIGNED = ("passw", "passphrase", "secret", "token", "key")
"""Every _ASSIGNMENT match contains one of these words."""
_ANY_SIGN = on_first_use(
    "|".join(re.escape(sign.casefold()) for signs in (_ASSIGNED, *(signs for signs, _ in _RULES)) for sign in signs)
)
_SHORT_CHARS = 100
"""Below this, one search for all the signs is quicker than a search for each."""
_NAMED_TOKEN = on_first_use(r"(?<=[ *][Tt]oken)(?:\**:\**| is) (?=[A-Z][A-Za-z]{1,11}-\d{1,4}(?![\w-]))")
"""Prose such as "a token: Layer-1". Not reported as a secret, but still redacted so that cache keys stay the same."""
_REFERENCE = on_first_use(r"[$<{%\[(*]|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+\W*$|[\w.]+[(\[]|[A-Z]+(?:_[A-Z\d]+)+\W*$")


def redact(text: str) -> str:
    """`text` with each secret replaced by a mark. Every line keeps its number."""
    if len(text) < _SHORT_CHARS and not _ANY_SIGN.search(text.casefold()):
        return text
    for signs, rule in _RULES:
        if any(map(text.__contains__, signs)):
            text = re.sub(rule, _blank, text)
    if not any(map(text.casefold().__contains__, _ASSIGNED)):
        return text
    return _ASSIGNMENT.sub(lambda found: _blank(found) if _is_literal(found) else found[0], text)


def secret_lines(text: str) -> list[int]:
    """The numbers of the lines that contain a credential. Closed <private> passages do not count."""
    public = text
    if "<" in text:
        public = re.sub(_PRIVATE, lambda found: _blank(found) if found["closed"] else found[0], text)
        public = re.sub("(?i)<private>", "", public)
    public = _NAMED_TOKEN.sub(" ", public) if "oken" in public else public
    if (redacted := redact(public)) == public:
        return []
    pairs = enumerate(zip(public.split("\n"), redacted.split("\n"), strict=True), 1)
    return [number for number, (before, after) in pairs if before != after and REDACTED in after]


def has_unclosed_private(text: str) -> bool:
    return "<" in text and any(not found["closed"] for found in re.finditer(_PRIVATE, text))


def _is_literal(found: re.Match[str]) -> bool:
    """Whether the matched value is a real credential, not prose or a reference like `apiKey: env.API_KEY`."""
    value, lead = found["secret"], found.string[found.start() : found.start("secret")]
    if _REFERENCE.match(value):
        return False
    is_password = lead.lower().startswith("pass") and lead.endswith(("=", '"', "'"))
    return is_password or len(value) >= 24 or (bool(re.search(r"\d", value)) and bool(re.search(r"[A-Za-z]", value)))


def _blank(found: re.Match[str]) -> str:
    start, stop = found.span("secret")
    kept_lines = "\n" * found["secret"].count("\n")
    return found.string[found.start() : start] + REDACTED + kept_lines + found.string[stop : found.end()]
