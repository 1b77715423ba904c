"""Read a date as people write one."""

import re
from datetime import date, datetime

from pipeline.core.patterns import on_first_use

_ISO = on_first_use(r"(?<!\d)((?:1[5-9]|2[01])\d\d)([-_./])(\d\d?)\2(\d\d?)(?!\d)")
_COMPACT = on_first_use(r"(?<!\d)((?:19|20)\d\d)()(\d\d)(\d\d)(?!\d)")
_NUMERIC = on_first_use(r"\s*(\d\d?)[-./](\d\d?)[-./]\d{2,4}\b")
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = [
    on_first_use(rf"(?i)(?<![a-z\d]){spelling}(?!\d)")
    for spelling in (
        rf"{_MONTH}[ _-]{_DAY},?[ _-]{_YEAR}",
        rf"{_DAY}[ _-](?:of )?{_MONTH},?[ _-]{_YEAR}",
        rf"{_YEAR}[ _-]{_MONTH}[ _-]{_DAY}",
        rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]",
        rf"(?P<day>1[3-9]|[23]\d)[-./](?P<month>0?[1-9]|1[0-2])[-./]{_YEAR}",
        rf"(?P<month>0?[1-9]|1[0-2])[-./](?P<day>1[3-9]|[23]\d)[-./]{_YEAR}",
    )
]


def respell_dates(text: str) -> str:
    """Rewrite each unambiguous date in `text` as YYYY-MM-DD."""

    def iso(found: re.Match[str]) -> str:
        month = found["month"]
        number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
        return f"{found['year']}-{number:02}-{int(found['day']):02}"

    for spelling in _SPELLINGS if re.search(r"\d{4}", text) else ():
        text = spelling.sub(iso, text)
    return text


def is_date(line: str) -> bool:
    """Whether a line is a date and nothing more."""
    return len(line) < 40 and bool(_ISO.fullmatch(respell_dates(line.strip("*_ "))))


def find_date(text: str) -> str:
    """The first year-month-day in a file name or a heading, as YYYY-MM-DD; empty if there is none."""
    for found in (*_ISO.finditer(text), *_COMPACT.finditer(text)):
        try:
            return date(int(found[1]), int(found[3]), int(found[4])).isoformat()
        except ValueError:
            continue
    return ""


def parse_date(value: str) -> str:
    """A header field as YYYY-MM-DD, or as much of that as it gives. Raises ValueError, with the cause."""
    if found := find_date(value):
        return found
    numeric = _NUMERIC.match(value)
    if numeric and int(numeric[1]) != int(numeric[2]) and max(int(numeric[1]), int(numeric[2])) <= 12:
        raise ValueError("could be day first or month first")
    from dateutil import parser  # slow to import, and most dates are plain

    try:
        # Whatever differs under two defaults is not in the text.
        one, other = (
            parser.parse(value[:80], default=default, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except (ValueError, OverflowError) as error:
        raise ValueError("is not a date") from error
    if one.year != other.year or f"{one.year}" not in value or _ISO.search(value):
        raise ValueError("is not a date")
    return one.date().isoformat()[: 4 if one.month != other.month else 7 if one.day != other.day else 10]
