"""Detect numbers that a model made up: those that no evidence, date or name accounts for."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta

from pipeline.core.words import figures, words

_DATE = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12]\d|3[01]))?)?")
_SPELLED = {
    word: str(number)
    for names, numbers in (
        ("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", range(16)),
        ("sixteen seventeen eighteen nineteen dozen hundred thousand", (16, 17, 18, 19, 12, 100, 1_000)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
        ("first second third fourth fifth sixth seventh eighth ninth tenth", range(1, 11)),
    )
    for word, number in zip(names.split(), numbers, strict=True)
}
_COMPOUND = re.compile(r"(?i)\b([a-z]+ty)[- ]([a-z]+)")
_NEAR_DAYS = 7
_YEAR, _SEASON = re.compile(r"[12]\d{3}"), re.compile(r"\b([12]\d{3})[–/-](\d\d)\b(?![/-]\d)")
_YEARS = re.compile(r"(?i)[\w-]+[ -]?(?:years?|Jahren?|ans|años|anni|anos|jaar|лет|года?)\b|\d+年")


def as_date(text: str) -> str:
    """YYYY, YYYY-MM or YYYY-MM-DD; empty for anything else."""
    return text.strip() if _DATE.fullmatch(text.strip()) else ""


def numbers_in(text: str) -> set[str]:
    """The numbers in `text`, written in digits or English words, normalised."""
    spelled = _SPELLED.keys() & words(text)
    found = _digits(text) | {_SPELLED[word] for word in spelled}
    compounds = _COMPOUND.findall(text) if any(word.endswith("ty") for word in spelled) else ()
    pairs = ([_SPELLED.get(word.lower(), "") for word in pair] for pair in compounds)
    return found | {str(int(tens) + int(ones)) for tens, ones in pairs if tens and ones}


def unfounded(text: str, evidence: str, names: Iterable[str] = (), day: str = "") -> set[str]:
    """The figures of `text` that `evidence` lacks, that are part of none of `names`, and that `day` does not imply."""
    if not (extra := _digits(text)) or extra <= _digits(evidence):
        return set()
    if not (extra := extra - (known := numbers_in(evidence))):
        return set()
    # A number in a name counts only within that name: DDR5 does not support "5 modules".
    for name in sorted(names, key=len, reverse=True):
        if _digits(name) and re.search(r"[^\W\d]", name):
            for form in (name, *re.findall(r"\b[^\W\d]+-?\d[\w.-]*", name)):
                text = re.sub(rf"(?i)(?<!\w){re.escape(form)}(?!\d)", " ", text)
    # "Last year", "two years later": counted from the source's date, or from a year that the evidence gives.
    spans = (numbers_in(found[0]) for found in _YEARS.finditer(evidence))
    steps = {int(figure) for span in spans for figure in span if figure.isdigit() and len(figure) < 3}
    years = [(int(figure), steps) for figure in known if _YEAR.fullmatch(figure)]
    years += [(int(day[:4]), {0, 1, *steps})] if day else []
    extra -= {str(year + sign * step) for year, away in years for step in away for sign in (-1, 1)}
    text = _SEASON.sub(lambda found: found[1] if (int(found[1]) + 1) % 100 == int(found[2]) else found[0], text)
    return extra & _digits(_without_near_days(text, day) if day else text)


def _digits(text: str) -> set[str]:
    return {figure.rstrip("0").rstrip(".") or "0" if figure.count(".") == 1 else figure for figure in figures(text)}


def _without_near_days(text: str, day: str) -> str:
    """Remove the dates within a week of `day`, since a model turns "yesterday" and "on Tuesday" into dates."""
    with suppress(ValueError, OverflowError):
        for step in range(-_NEAR_DAYS, _NEAR_DAYS + 1):
            near = date.fromisoformat(day) + timedelta(step)
            number, month = rf"(?<![\d.,$£€])0?{near.day}(?:st|nd|rd|th|\.)?(?![\d%])", _MONTHS[near.month - 1]
            forms = (
                near.isoformat(),
                rf"{number}(?= (?:of )?{month}| (?:de )?[^\W\d]+ (?:de )?{near.year})",
                rf"{month}\w*\.? {number}",
                rf"0?{near.month}月0?{near.day}日",
            )
            text = re.sub("|".join(forms), " ", text)
    return text


_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
