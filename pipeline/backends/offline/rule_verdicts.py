"""Judge names, clashes and web pages by rule. The rules are strict, because a wrong verdict is worse than none."""

import re
from functools import lru_cache
from itertools import product, starmap
from typing import NamedTuple, Protocol

from pipeline.backends.offline.cues import DONE
from pipeline.backends.offline.lexicon import english, lexicon_for
from pipeline.core.words import figures, is_negated, likeness, sentences, singular, stem, terms, words
from pipeline.model.build_requests import CompareNames, Reconcile, Verify
from pipeline.model.query_requests import Fitness, JudgePage
from pipeline.model.replies import Check, Checks, Relation, Sameness, Verdict, Verdicts

_DECIDING = terms("decided decision chose agreed use using team because")
_LABEL = re.compile(
    r"\b(?:[A-Z]\w*|version|step|batch|run|item|note|test|case|part) ?v?\d+(?:\.\d+)*"
    r"|\b\d+\.\d+[a-z]+\d|^\W*\d[\d.]*"
)
_ASKED, _IN_ONE_SENTENCE = 0.75, 0.5
"""The share of the gap's words that must appear in the page, and in a single sentence of it."""
_COMMON_ZIPF = 5.0
_SHARED_WORDS, _SHARED_SHARE = 2, 0.2


class Said(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def replaces(self) -> str: ...


def compare_names(request: CompareNames) -> Sameness:
    first, second = (plain_spelling(name) for name in (request.first, request.second))
    return Sameness(same=request.abbreviation or first == second)


def plain_spelling(name: str) -> str:
    """Normalise British spellings. Case and plurals count only where they distinguish a name from a common word."""
    if " " in name or english().zipf(name.lower()) < 3.7:
        name = singular(name.lower()).replace(" ", "")
    name = name.lower() if name[1:].islower() else name
    return re.sub(r"(?<=\w{3})is(?=ation|e\b)", "iz", re.sub(r"(?<=\w{3})our", "or", name))


def reconcile(request: Reconcile) -> Verdicts:
    return Verdicts(verdicts=[Verdict(pair=p.number, relation=relation_of(p.earlier, p.later)) for p in request.pairs])


def verify(request: Verify) -> Checks:
    """Count a statement as supported if at least half of its content words are in its passages."""
    checks = []
    for statement in request.statements:
        said, evidence = terms(statement.text), terms(" ".join(f"{p.title} {p.quote}" for p in statement.passages))
        supported = len(said & evidence) >= len(said) / 2
        reason = "" if supported else "most of its words are not in its passages"
        checks.append(Check(statement=statement.number, reason=reason, supported=supported))
    return Checks(checks=checks)


def relation_of(earlier: Said, later: Said) -> Relation:
    if earlier.kind not in ("task", "decision", "preference"):
        return "conflict" if _contradicts(earlier.text, later.text) else "none"
    before, after = terms(earlier.text) - _DECIDING, terms(later.text) - _DECIDING
    alike = likeness(before, after)
    if earlier.kind == "task":
        return "closes" if DONE.search(later.text) and len(before & after) >= max(2, 0.6 * len(before)) else "none"
    if later.kind in ("decision", "preference"):
        # The later claim names what it replaces; check whether that is what the earlier one chose.
        given_up = terms(later.replaces.partition(" ")[2]) - _DECIDING
        chosen = terms(earlier.text.replace(earlier.replaces, "") if earlier.replaces else earlier.text)
        if given_up & chosen and (len(given_up) <= 2 or alike >= 0.25):
            return "supersedes"
        return "supersedes" if _contradicts(earlier.text, later.text) else "none"
    return "conflict" if _contradicts(earlier.text, later.text) else "none"


class _Sentence(NamedTuple):
    labels: set[str]
    figures: set[str]
    terms: frozenset[str]
    is_negated: bool


@lru_cache(maxsize=1 << 10)
def _sentences_in(text: str) -> list[_Sentence]:
    """Cached, because a request compares each of its claims with all the others."""
    found = (text[start:stop] for start, stop in sentences(text))
    return [_Sentence(set(_LABEL.findall(each)), figures(each), terms(each), is_negated(each)) for each in found]


def _contradicts(earlier: str, later: str) -> bool:
    return any(starmap(_differs_in_one_point, product(_sentences_in(earlier), _sentences_in(later))))


def _differs_in_one_point(one: _Sentence, other: _Sentence) -> bool:
    """Whether two sentences are the same except for one number or a negation."""
    if one.labels != other.labels:
        return False  # about different versions or runs
    here, there, alike = one.figures, other.figures, likeness(one.terms, other.terms)
    if one.is_negated != other.is_negated:
        return alike == 1 and here == there
    return alike >= 0.7 and len(here - there) == len(there - here) == 1


def judge_page(request: JudgePage) -> Fitness:
    asked, page = terms(request.subject), terms(f"{request.title} {request.text}")
    said = [request.text[start:stop] for start, stop in sentences(request.text)]
    best = max(said, key=lambda sentence: (len(words(sentence)) > 4, len(asked & terms(sentence))), default="")
    if len(asked & page) < _ASKED * len(asked) or len(asked & terms(best)) < _IN_ONE_SENTENCE * len(asked):
        return Fitness(reason="it lacks words of the question", same_subject=False, quote="")
    # A page about a namesake has the name, but not the words that appear near that name in the vault.
    lexicon = lexicon_for(request.text)
    known = [word for word in words(request.subject) if terms(word) & terms(" ".join(request.context))]
    name = min(known, key=lambda word: (word.capitalize() not in request.subject[1:], lexicon.zipf(word)), default="")
    around = " ".join(passage for passage in request.context if stem(name) in terms(passage))
    company = terms(" ".join(word for word in words(around) if lexicon.zipf(word) < _COMMON_ZIPF)) - asked
    if company and len(company & page) < min(len(company), max(_SHARED_WORDS, _SHARED_SHARE * len(company))):
        return Fitness(
            reason=f"it has few of the words that the vault uses with “{name}”", same_subject=False, quote=""
        )
    return Fitness(reason="it has the words of the question and of the vault", same_subject=True, quote=best)
