"""Dates as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from functools import lru_cache

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = r"(?:[ t]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)日?(?:,[一二三四五])?{_TIME}")
_COMPACT = re.compile(rf"(\d{{4}})(\d\d)(\d\d)(?:\.0+)?{_TIME}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(\d{{4}}){_TIME}")
_NAMED_MONTH = re.compile(rf"(?:(\d\d?)[- ])?([a-z]{{3}})[a-z]*\.?[- ](?:(\d\d?),? )?(\d{{4}}){_TIME}")
_SERIAL = re.compile(r"([2-6]\d{4})(?:\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_BEIJING_MIDNIGHT = re.compile(r"[ t]16:00:00(?:\.0+)?(?:z|\+00:?00| utc)$")
_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?!\d)")


def _date(year: str | int, month: str | int, day: str | int) -> date | None:
    try:
        return date(int(year), int(month), int(day))
    except ValueError:
        return None


@lru_cache(maxsize=2**16)
def readings(text: str) -> tuple[date | None, date | None]:
    """The date that `text` spells if days come before months, and the one if months come first."""
    text, day = text.strip().lower(), None
    if match := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = match.groups()
        day = _date(year, second, first)
        if mark != ".":
            return day, _date(year, first, second)
    elif match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        day = _date(*match.groups())
    elif (match := _NAMED_MONTH.fullmatch(text)) and match[2] in _MONTHS:
        day = _date(match[4], _MONTHS.index(match[2]) + 1, match[1] or match[3] or 0)
    elif match := _SERIAL.fullmatch(text):
        day = _SPREADSHEET_EPOCH + timedelta(int(match[1]))
    # Databases store a Beijing date as 16:00 UTC on the day before; cutting off the time would look ahead.
    if day and _BEIJING_MIDNIGHT.search(text):
        day += timedelta(1)
    return day, day


def settled_order(column: Iterable[tuple[date | None, date | None]]) -> int | None:
    """Which of its `readings` a column uses; None if 01/02/2024 could be either, or it mixes both."""
    pairs = [pair for pair in column if pair[0] != pair[1]]
    possible = [order for order in (0, 1) if all(pair[order] for pair in pairs)]
    return possible[0] if len(possible) == 1 or not pairs else None


@lru_cache(maxsize=16)
def date_in(name: str) -> str | None:
    """The one date inside a file's name."""
    found = _IN_NAME.findall(name)
    return "-".join(found[0]) if len(found) == 1 else None
