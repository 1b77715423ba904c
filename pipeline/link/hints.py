"""Let a source's own links, tags and aliases inform the topics, and count copies of a text once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from pipeline.core.markup import CODE, TAG, linked_notes
from pipeline.core.records import TOPIC_KINDS, Claim, Mention
from pipeline.core.words import CJK, opens_with, singular, words
from pipeline.link.spelling import name_key
from pipeline.summarize.claims import MAX_NAME_CHARS
from pipeline.summarize.summaries import Summarized

_MAX_HINTS = 3


def with_hints(sources: Sequence[Summarized]) -> Sequence[Summarized]:
    """A claim is also about the notes that its passage links to, and about each tag of its source that it uses."""

    @cache
    def known() -> dict[str, Mention]:
        """A name that the model used too keeps the model's spelling and kind."""
        mentions = {mention for source in sources for claim in source.claims for mention in claim.topics}
        return {name_key(m): m for m in sorted(mentions, key=lambda m: (m.kind, m.name), reverse=True)}

    def hinted(claim: Claim, tags: Sequence[str]) -> Claim:
        if not (names := [name for name in _names(claim, tags) if len(name) <= MAX_NAME_CHARS]):
            return claim
        keys = {name_key(mention): mention for mention in claim.topics}
        for name in names:
            one, other = (name_key(Mention(name, kind)) for kind in TOPIC_KINDS)
            if one not in keys and other not in keys and len(keys) < len(claim.topics) + _MAX_HINTS:
                keys[one] = known().get(one) or known().get(other) or Mention(name, "concept")
        return replace(claim, topics=tuple(dict.fromkeys((*claim.topics, *keys.values()))))

    return [
        replace(source, claims=tuple(hinted(claim, source.tags) for claim in source.claims))
        if source.evidence and (source.tags or any("[" in claim.quote for claim in source.claims))
        else source
        for source in sources
    ]


def without_copies(sources: Sequence[Summarized]) -> list[Summarized]:
    """Of the sources with one text, only the latest is evidence. No path decides, so a rename costs no call."""
    ranked = sorted(sources, key=lambda s: (bool(s.claims), s.header.date, s.header.title, s.text_digest, s.path))
    witnesses = {source.evidence: source for source in ranked}
    return [source for source in sources if not source.evidence or witnesses[source.evidence] is source]


def synonyms(sources: Sequence[Summarized]) -> list[list[str]]:
    """Each note's subject with its aliases, less any alias that notes on different subjects share."""
    named = [(_subject(source), source.aliases) for source in sources if source.aliases]
    subjects = defaultdict(set)
    for subject, aliases in named:
        for alias in aliases:
            subjects[alias.casefold()].add(subject.casefold())
    return sorted([subject, *(a for a in aliases if len(subjects[a.casefold()]) == 1)] for subject, aliases in named)


def _subject(source: Summarized) -> str:
    """Its title or else the topic that it opens with. The file's name must not count."""
    opening = (m.name for claim in source.claims[:1] for m in claim.topics if opens_with(claim.quote, m.name))
    return source.header.title or next(opening, source.aliases[0])


def _names(claim: Claim, tags: Sequence[str]) -> Iterator[str]:
    if claim.kind == "snippet":
        return
    yield from linked_notes(claim.quote)
    # A tag such as `draft` or `clippings` files a note and says nothing of its subject, so a claim must use the words.
    said = _spelled(f"{claim.text} {re.sub(f'{CODE}|{TAG}', '', claim.quote)}") if tags else ""
    inline = {found["tag"] for found in re.finditer(f"{CODE}|{TAG}", claim.quote)} if "#" in claim.quote else set()
    for tag in tags:
        name = re.sub(r"[-_]+", " ", tag.rstrip("/").rpartition("/")[2]).strip()
        if (len(name) > 2 or re.match(f"[{CJK}]{{2}}", name) or name.isupper()) and (
            tag in inline or _spelled(name) in said
        ):
            yield name


def _spelled(text: str) -> str:
    return f" {' '.join(map(singular, words(text)))} "
