"""Pick a section's most informative sentences as its claims."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from pipeline.backends.offline.candidates import Passage, close_up, headings_in, passages, remarks_in
from pipeline.backends.offline.cues import DEFINES, REVERSES, aspect_of, kind_of
from pipeline.backends.offline.key_phrases import KeyPhrases
from pipeline.backends.offline.lexicon import Lexicon, lexicon_for
from pipeline.core.data_model import is_code
from pipeline.core.phrasing import shorten
from pipeline.core.words import words
from pipeline.model.build_requests import Extract
from pipeline.model.replies import DraftClaim, Extraction

_LEANS_BACK = re.compile(
    r"(?i)\W*(?:it|its|it's|they|their|he|she|his|her|th(?:at|ese|ose)|such|thus|hence|therefore|so|then|also|but|and|or"
    r"|however|instead|otherwise|yet|again|here|both|the (?:latter|former|same)|in (?:this|that|these|other)"
    r"|for (?:example|instance)|as a result|this(?! (?:\w+ )?(?:propos|describ|introduc|specifi|defin|document)))\b"
    r"|它|[他她]们|[这這]|因此|所以|但是|然而|[こそ](?:れ|の)|しかし|また、"
)
_POINTS_AWAY = re.compile(
    r"(?i)\b(?:(?:see|described|shown|listed|discussed) (?:above|below)|as follows"
    r"|the above|following section|below (?:is|are)|^below)\b"
)
_MAX_JOINED_CHARS = 420
_REMARKABLE = ("decision", "preference", "task", "lesson")


def extract(request: Extract) -> Extraction:
    if is_code(request.trail):
        request = replace(request, text=remarks_in(request.text), trail=request.trail[1:])
    lexicon = lexicon_for(request.text)
    found = passages(request.text, request.trail[-1] if request.trail else "")
    found = [replace(passage, heading="") if passage.heading == request.title else passage for passage in found]
    phrases = KeyPhrases(found, request.title, [*request.trail[-1:], *headings_in(request.text)], lexicon)
    claims = []
    for _, paragraph in groupby(found, lambda passage: passage.paragraph):
        drafts = [_draft(thought, phrases, request.text) for thought in _thoughts(list(paragraph))]
        worth = {draft.quote: _worth(draft, lexicon) + 0.5 * (draft is drafts[0]) for draft in drafts}
        if drafts and drafts[0].topics and request.text.find(drafts[0].quote) < 4 and not request.trail:
            worth[drafts[0].quote] += 2.5  # a note's first line says what it is about, even as a fragment
        # A long paragraph mostly elaborates, so keep only its best sentences; _REMARKABLE kinds always pass.
        bar = max(2.0, min(4.0, sorted(worth.values())[-2])) if len(worth) > 2 else 2.0
        claims += [draft for draft in drafts if worth[draft.quote] >= bar]
    return Extraction(claims=claims, summary=summary_of(claims))


def summary_of(claims: Sequence[DraftClaim]) -> str:
    telling = [claim.text for claim in claims if claim.kind != "snippet"] or [claim.text for claim in claims]
    decided = [claim.text for claim in claims if claim.kind == "decision"]
    return shorten(" ".join(dict.fromkeys(telling[:1] + decided[:1])), 600)


def _thoughts(paragraph: Sequence[Passage]) -> Iterator[list[Passage]]:
    """Group sentences. One that refers back, like "It also…", joins the previous sentence or is dropped."""
    thought: list[Passage] = []
    for passage in paragraph:
        is_whole = not passage.text.endswith(("?", "？", ",", ";")) and (passage.code or not passage.text.endswith(":"))
        if not _LEANS_BACK.match(passage.text) or (kind_of(passage) != "fact" and not thought):
            yield from [thought] if thought else []
            thought = [passage] if is_whole else []
        elif (
            thought
            and not thought[0].code
            and is_whole
            and not passage.code
            and sum(len(p.text) for p in (*thought, passage)) <= _MAX_JOINED_CHARS
        ):
            thought.append(passage)
        else:
            yield from [thought] if thought else []
            thought = []
    yield from [thought] if thought else []


def _draft(thought: Sequence[Passage], phrases: KeyPhrases, section: str) -> DraftClaim:
    first, last = thought[0], thought[-1]
    start = section.index(first.quote, first.paragraph)
    ending = first.code or last.quote
    text = close_up(" ".join(passage.text for passage in thought))
    if len(re.findall('["“”]', text)) == 1:  # a sentence out of a longer quotation
        text = re.sub('^["“]|["”]$', "", text)
    kind = "snippet" if first.code else kind_of(replace(first, text=text))
    reverses = REVERSES.search(text) if kind in ("decision", "preference") else None
    return DraftClaim(
        quote=section[start : section.index(ending, start + len(first.quote) * bool(first.code)) + len(ending)],
        text=text[0].upper() + text[1:] if text.split()[0].isalpha() and text.split()[0].islower() else text,
        kind=kind,
        aspect=aspect_of(first),
        topics=phrases.topics(first, eager=kind in _REMARKABLE or bool(first.box)),
        replaces=shorten(re.split(r"[,;.] | because ", text[reverses.start() :])[0], 80) if reverses else "",
    )


def _worth(draft: DraftClaim, lexicon: Lexicon) -> float:
    if draft.kind in _REMARKABLE:
        return 5
    found = words(draft.text)
    is_fragment = len(found) < 9 and not re.search(r"[.!。！:][\"')”]?$", draft.text)
    has_filler = any(map(lexicon.is_filler, found)) or not draft.text.isascii()
    rare = sum(len(word) > 0 and lexicon.zipf(word) == 0 and word.isalpha() for word in set(found))
    return (
        1
        + 1.5 * bool(draft.topics)
        + bool(DEFINES.match(draft.text))
        + bool(re.search(r"\d", draft.text))
        + 0.5 * min(rare, 3)
        + 0.5 * bool(re.search(r"(?i)\b(?:because|must|never|always)\b", draft.text))
        - 2.5 * (is_fragment or (not has_filler and len(found) > 7))
        - 2 * bool(_POINTS_AWAY.search(draft.text))
        - 1 * (draft.kind == "snippet")
    )
