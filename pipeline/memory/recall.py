"""Find the few claims that match a prompt strongly. It imports nothing slow."""

import math
import sqlite3
from itertools import accumulate, islice

from pipeline.core.words import sentences, stem
from pipeline.memory.frame import claim_line, framed
from pipeline.search.store import NoIndex, reading
from pipeline.search.tokens import any_of, keywords, tokens
from pipeline.vault.layout import Vault

_MOST_CLAIMS, _MOST_CANDIDATES = 3, 60
_PROMPT_CHARS, _MOST_WORDS = 4_000, 60
_MOST_POSTINGS = 5_000
"""Bounds the time: the commonest words are not looked for, and no word is counted further."""
_STRONG = 0.5
"""The share of one of the prompt's sentences, by the rarity of its words, that a claim must have."""
_CHATTER = frozenset("again just let lets look need now ok okay please remind thanks want yes".split())


def recall(vault: Vault, project: str, prompt: str) -> str:
    """Empty for most prompts: a near miss costs the agent more attention than it saves."""
    prompt = prompt[:_PROMPT_CHARS]
    if prompt.lstrip().startswith("<task-notification>"):
        return ""
    try:
        with reading(vault, fresh=False) as db:
            claims = _matching(db, project, prompt)
    except NoIndex:
        return ""
    return framed("\n".join(f"{claim_line(claim)} [{claim['page']}]" for claim in claims)) if claims else ""


def _matching(db: sqlite3.Connection, project: str, prompt: str) -> list[sqlite3.Row]:
    asked = list(islice((word for word in keywords(prompt) if word not in _CHATTER), _MOST_WORDS))
    count = f"SELECT count(*) FROM (SELECT 1 FROM unit_words WHERE unit_words MATCH ? LIMIT {_MOST_POSTINGS})"
    counts = {word: db.execute(count, [any_of([word])]).fetchone()[0] for word in asked}
    known = sorted(filter(counts.get, counts), key=counts.__getitem__)
    rare = known[: sum(total < _MOST_POSTINGS for total in accumulate(map(counts.__getitem__, known)))]
    if len(known) < 2 or not rare:
        return []
    candidates = db.execute(
        "SELECT units.* FROM unit_words JOIN units ON units.id = unit_words.rowid WHERE unit_words MATCH ? "
        "AND kind NOT IN ('passage', 'answer', 'proposal') AND project IN (?, '') "
        f"AND status IN ('current', 'disputed') ORDER BY rank LIMIT {_MOST_CANDIDATES}",
        [any_of(rare), project],
    )
    total = db.execute("SELECT max(id) FROM units").fetchone()[0]
    # A word that the wiki lacks says no more against a claim than its rarest word says for it.
    weights = {word: math.log(1 + total / (found or counts[rare[0]])) for word, found in counts.items()}
    thoughts = [
        {stem(word): weights[word] for word in tokens(prompt[start:stop]) if word in weights}
        for start, stop in sentences(prompt)
    ]
    scored = {claim["text"]: (_strength(claim["text"], thoughts), claim) for claim in candidates}
    best = sorted(scored.values(), key=lambda pair: -pair[0])[:_MOST_CLAIMS]
    return [claim for strength, claim in best if strength > _STRONG]


def _strength(claim: str, thoughts: list[dict[str, float]]) -> float:
    said = set(map(stem, tokens(claim)))
    met = ((thought, shared) for thought in thoughts if len(shared := said.intersection(thought)) > 1)
    return max((sum(map(thought.__getitem__, shared)) / sum(thought.values()) for thought, shared in met), default=0)
