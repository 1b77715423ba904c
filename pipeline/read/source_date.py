"""Choose a source's date, from edition 3 on, among those that it gives for its creation, publication and revision."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache

from pipeline.core.data_model import Header
from pipeline.core.patterns import on_first_use
from pipeline.core.phrasing import shorten
from pipeline.read.dates import find_date, parse_date, respell_dates
from pipeline.read.header import NEAR_TOP, Fields

_LANGUAGES = """ar ar_SY bg ca cs da de de_AT el en es et fi fr he hi hr hu id it lt lv nb nl pl pt ro ru sk sl sr sv tr
    uk""".split()
_DAY, _YEAR = r"(?P<day>\d\d?)(?:\.?[º°]|\.|er|-?го)?", r"(?P<year>(?:19|20)\d\d)"
_MONTH = r"(?P<month>(?:[^\W\d_]|[\u0900-\u094f]){3,14}(?: (?:الأول|الثاني))?)\.?"
_SPELLINGS = [
    on_first_use(rf"(?i)(?<![^\W_]){spelling}(?!\d)")
    for spelling in (
        rf"{_DAY}(?:[ _-]|(?<=\.))(?:de |d['’]|ב)?{_MONTH}[,،]?[ _-](?:del? )?{_YEAR}",
        rf"{_YEAR}\.? (?:m\. )?{_MONTH} {_DAY}",
        rf"{_MONTH} {_DAY}, {_YEAR}",
    )
]
_STATED = "date datum fecha дата 日期 日付 published publish pub publication posted issued".split()
_CREATED = "created creation ctime erstellt créé creado создано 创建时间".split()
_REVISED = "updated update modified modification mod edited revised mtime geändert 更新时间".split()
_KEY = on_first_use(
    rf"^(?:dcterms|dc)?(?:date(?:of)?)?(?:last)?({'|'.join(_STATED + _CREATED + _REVISED)})(?:date|time|at|on|am)?$"
)
_LINE = on_first_use(r"(?m)^(?:[-*>] )?[*_]*([^\W\d][\w -]{1,24}?)[*_]* ?(?:::?|：|=)[*_ ]*(\S.{3,60})$")
_CORRECTION = timedelta(30)
"""A revision this soon after publication does not change the source's date."""
_WIKI = on_first_use(r"https?://[^/]*(?<!wikinews\.org)/wiki/")


def respell_months(text: str) -> str:
    """Rewrite dates with month names, in any of `_LANGUAGES`, as YYYY-MM-DD."""

    def iso(found: re.Match[str]) -> str:
        month = _months().get(_folded(found["month"]))
        return f"{found['year']}-{month:02}-{int(found['day']):02}" if month else found[0]

    if not re.search(r"\d{4}", text):
        return text
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    for spelling in _SPELLINGS:
        text = spelling.sub(iso, text)
    return text


def month_and_year(value: str) -> str:
    """`value` as YYYY-MM if it is only a month and a year, else empty."""
    found = re.fullmatch(rf"{_MONTH} (?:del? )?{_YEAR}(?: г\.)?", value)
    month = found and _months().get(_folded(found["month"]))
    return f"{found['year']}-{month:02}" if found and month else ""


@cache
def _months() -> dict[str, int]:
    """Month numbers by name, without ambiguous names such as "listopad", which differs in Czech and Croatian."""
    from babel import Locale

    meanings: dict[str, set[int]] = defaultdict(set)
    for language in _LANGUAGES:
        months = Locale.parse(language).months
        for context in ("format", "stand-alone"):
            for number, name in (*months[context]["wide"].items(), *months[context]["abbreviated"].items()):
                meanings[_folded(re.sub(r"^(?:de |d’)|\.$", "", name))].add(number)
    return {name: min(numbers) for name, numbers in meanings.items() if len(numbers) == 1} | {"maerz": 3, "mrz": 3}


def _folded(name: str) -> str:
    return name.casefold().translate(str.maketrans("éû", "eu"))


def respell(text: str) -> str:
    return respell_months(respell_dates(text))


def with_date(header: Header, fields: Fields, text: str, file_stem: str) -> Header:
    """Set the header's date. A date that cannot be read adds a warning to `fields`."""
    given = defaultdict(list)
    for key, value, is_field in (*((key, value, True) for key, value in fields.values.items()), *_near_top(text)):
        given[_bare(key)].append((key, value, is_field))

    def first(names: list[str]) -> str:
        for key, value, is_field in (entry for name in names for entry in given[name]):
            try:
                if value.lower() not in ("", "true", "false", "yes", "no"):
                    return _parse(value)
            except ValueError as error:
                if is_field and names is not _REVISED:
                    fields.warnings.append(f"`{key}: {shorten(value, 40)}` {error}, and was ignored; write YYYY-MM-DD")
        return ""

    stated = first(_STATED)
    named = find_date(respell(re.sub(r"[\da-f]{32}", "", file_stem))) or find_date(respell(header.title))
    # A wiki's page is "published" when its first line is written, and a clipping of it is of the day it was made.
    is_living = "published" in fields.values and _WIKI.match(header.origin)
    earliest = (first(_CREATED) if is_living or not stated else stated) or ("" if is_living else named)
    revised = first(_REVISED)
    if named and earliest and not is_living:  # a note dated by its name keeps that date
        revised = ""
    if stated and not is_living and revised and _day(revised) - _day(stated) <= _CORRECTION:
        revised = ""
    chosen = (revised or earliest or named) if is_living else max(earliest, revised)
    first_date = stated or earliest
    facts = [("First dated", first_date)] * ("" < first_date < chosen)
    return replace(header, date=chosen, facts=(*header.facts, *facts))


def _near_top(text: str) -> Iterator[tuple[str, str, bool]]:
    """Lines such as Notion's `Created time: …` above the first subheading. One that recurs dates only a part."""
    top = re.split(r"(?m)^(?:##|```|~~~)", text.lstrip()[:NEAR_TOP])[0]
    lines = _LINE.findall("\n".join(top.split("\n")[:25]))
    for key, value in lines:
        is_only_a_date = re.match(r"\W*(?:\w+,? )?\d{4}[-./]\d", respell(value))
        if is_only_a_date and sum(key == other for other, _ in lines) == 1:
            yield key, value.strip("*_\"' "), False


def _bare(key: str) -> str:
    """Normalize a key, so that `last_modified_at`, `dateModified` and `Last modified time` are equal."""
    return _KEY.sub(r"\1", re.sub(r"[\W_]", "", key.lower()))


def _parse(value: str) -> str:
    if re.fullmatch(r"1\d{9}(?:\d{3})?", value):  # seconds or milliseconds since 1970
        return datetime.fromtimestamp(int(value[:10]), UTC).date().isoformat()
    return month_and_year(value) or parse_date(respell(value))


def _day(iso: str) -> date:
    return date.fromisoformat(f"{iso}-01-01"[:10])
